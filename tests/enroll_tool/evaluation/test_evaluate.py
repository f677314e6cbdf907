"""`lipgate evaluate` on drawn faces, which prove the plumbing and say nothing of accuracy."""

import csv
import json
import shutil
import zlib

import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from device.matching.matcher import Matcher
from device.matching.profile import Profile
from device.vision.face_network import load_face_network
from enroll_tool.admin import evaluation
from enroll_tool.cli.main import main
from enroll_tool.drawn_faces import PEOPLE, perform, photo, write_clip
from enroll_tool.evaluation import footage, product
from enroll_tool.evaluation.methods import METHODS
from enroll_tool.recording import judge, record_clip
from enroll_tool.training.enrolment import enrol

PASSWORD, WRONG = "open sesame", "fluffy walrus"
ROWS = [
    *[("=ann", PASSWORD, "enrol")] * 3,
    ("=ann", "bring my coat", "decoy"),
    ("=ann", PASSWORD, "test"),
    ("=ann", WRONG, "test"),
    ("bo", PASSWORD, "test"),
    ("bo", "photo", "test"),
    ("bo", WRONG, "enrol"),  # one take is too few
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("corpus")
    lines = ["clip,person,phrase,role,word_starts"]
    for number, (name, phrase, role) in enumerate(ROWS):
        person = PEOPLE[name == "bo"]
        frames = photo(person, 0.5) if phrase == "photo" else perform(person, phrase, number)
        write_clip(folder / f"{number}.mp4", frames)
        lines.append(f"{number}.mp4,{name},{phrase},{role},{'10 20' * (phrase == PASSWORD)}")
    (folder / "clips.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(autouse=True)
def default_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "DEFAULT_FOLDER", tmp_path)


def evaluate(corpus, *options, status=0):
    defaults = ["--jobs", 1, "--cache", corpus / "cache"]
    result = CliRunner().invoke(main, ["evaluate", *map(str, [corpus, *defaults, *options])])
    assert result.exit_code == status, result.output or result.exception
    return json.loads(result.stdout) if "--json" in options else result.output


def scores(corpus, *options):
    evaluate(corpus, "--scores", corpus / "scores.csv", *options)
    with (corpus / "scores.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_scores_are_the_doors(corpus, models):
    rows = scores(corpus)
    assert list(rows[0]) == ["person", "phrase", "clip", "score", "decision"]
    assert [row["person"] for row in rows] == ["'=ann"] * 4 + ["bo"] * 4
    assert [row["decision"] for row in rows] == ["grant"] + ["deny"] * 7
    assert [row["score"] for row in rows[3:]] == ["-inf"] * 5

    *takes, decoy, test = (record_clip(corpus / f"{n}.mp4", models) for n in range(5))
    takes = {f"{n}.mp4": each.take for n, each in enumerate(takes)}
    network = load_face_network(models)
    stored = enrol(takes, {"3.mp4": decoy.take}, 2, network=network).profile.to_bytes()
    with threadpool_limits(1):  # as at the door, so that sums round alike
        verdict = judge(Matcher({"a": Profile.from_bytes(stored)}, network), test)
    assert float(rows[0]["score"]) == pytest.approx(verdict.score, abs=1e-5)


def test_added_takes_join_a_profile_that_was_made_without_them(corpus, tmp_path, monkeypatch):
    def spy(takes, decoys, stored=(), **options):
        calls.append((len(takes), len(stored)))
        return enrol(takes, decoys, stored=stored, **options)

    calls = []
    monkeypatch.setattr(product, "enrol", spy)
    shutil.copytree(corpus, tmp_path, dirs_exist_ok=True)
    lines = (corpus / "clips.csv").read_text().splitlines()[:7]
    lines[5] = lines[5].replace(",test,", ",add,")
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    assert [row["decision"] for row in scores(tmp_path)] == ["deny"]
    assert calls == [(3, 0), (4, 4)]  # the decoy is stored too


def test_a_run_leaves_no_readable_picture_and_erases_the_first_releases(corpus, tmp_path):
    (tmp_path / f"{'a' * 64}.track").write_bytes(b"a face")
    before = set(corpus.iterdir()) | {corpus / "cache"}
    evaluate(corpus)
    assert set(corpus.iterdir()) == before
    assert not list(tmp_path.iterdir())
    entries = [path.read_bytes() for path in (corpus / "cache").glob("*.sealed")]
    assert len(entries) >= len(ROWS)
    assert all(len(zlib.compress(entry)) > len(entry) for entry in entries)


def test_workers_and_a_warm_cache_change_nothing(corpus, monkeypatch):
    expected = scores(corpus)
    assert scores(corpus, "--jobs", 2) == expected
    monkeypatch.delattr(footage, "record")
    assert scores(corpus) == expected


def test_the_table_json_and_report_agree(corpus):
    options = ("--only", "15-fps,photo,face-swap")
    table = evaluate(corpus, *options, "--report", corpus / "report.html")
    figures = evaluate(corpus, *options, "--json")
    assert figures["sessions"]["1"]["failures_to_acquire"] == 1
    assert [failure["person"] for failure in figures["failures_to_enrol"]] == ["bo"]
    assert figures["conditions"]["15-fps"]["frr"]["errors"] == 0
    assert [attack["granted"]["errors"] for attack in figures["attacks"].values()] == [0, 0]
    assert figures["rosters"][0]["false_accepts"]["trials"] == 4
    for text in (table, (corpus / "report.html").read_text()):
        assert all(part in text for part in ("1 of 4 clips", "15-fps", "face-swap", "0/2"))
        assert figures["headline"] in text


@pytest.mark.parametrize("method", [name for name in METHODS if name != "default"])
def test_a_papers_method_ranks_the_owner_above_a_stranger(corpus, method):
    genuine, _, stranger, still = (
        float(row["score"]) for row in scores(corpus, "--method", method)[:4]
    )
    assert genuine > stranger >= still == float("-inf")


def test_the_papers_report_their_own_measures(corpus):
    ramli = evaluate(corpus, "--method", "ramli", "--json")["findings"]
    assert ramli["TSR of denying everyone"] == pytest.approx(4 / 5)
    assert ramli["Best TSR, MACE, fused"] == 1
    liu_cheung = evaluate(corpus, "--method", "liu-cheung", "--json")
    assert "other accounts' enrol rows" in liu_cheung["note"]
    assert 0 < liu_cheung["findings"]["Segmentation error, valley search"] < 1


def test_each_ablation_changes_the_scores(corpus):
    ablations = [(), ("--features", "shape,dct"), ("--subspace", 0.5)]
    wrong = {scores(corpus, "--method", "liu-cheung", *each)[1]["score"] for each in ablations}
    assert len(wrong) == 3


def test_mouth_clips_run_without_a_face(corpus, tmp_path):
    shutil.copytree(corpus, tmp_path, dirs_exist_ok=True)
    header, *rows = (corpus / "clips.csv").read_text().splitlines()
    (tmp_path / "clips.csv").write_text(
        "\n".join([f"{header},view", *(f"{r},mouth" for r in rows)])
    )
    assert evaluate(tmp_path, "--only", "roll", "--json")["conditions"] == {"roll": None}
    assert "found" not in evaluate(tmp_path, "--method", "ramli").partition("own measures")[2]
    options = ("--method", "liu-cheung", "--features", "shape")
    assert "no shape features" in evaluate(tmp_path, *options, status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--only", "rain"), "'rain' is not one of side-light"),
        (("--subspace", "0.5"), "ablations are of --method liu-cheung"),
        (("--report", "no/such/report.html"), "cannot write in"),
        (("--scores", "clips.csv"), "would replace"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(tmp_path, options, message):
    assert message in evaluate(tmp_path, *options, status=2)


def test_a_clip_that_is_no_video_is_named(tmp_path, models):
    for name in "ab":
        (tmp_path / f"{name}.mp4").write_text("not a video")
    (tmp_path / "clips.csv").write_text("clip,person,phrase,role\na.mp4,p,x,enrol\nb.mp4,p,x,test")
    assert "a.mp4: " in evaluate(tmp_path, status=2)
