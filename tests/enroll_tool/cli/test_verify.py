import json
import stat
from types import SimpleNamespace

import cv2
import pytest
from click.testing import CliRunner

from device.vision.phase import Problem
from enroll_tool import advice
from enroll_tool.admin.enrolling import Draft, Request
from enroll_tool.cli.main import main
from enroll_tool.drawn_faces import PEOPLE, perform, photo, write_clip
from enroll_tool.site.site import Site
from enroll_tool.site.takes import Source, Take
from tests.speech import PASSWORD, takes

PASSPHRASE = "a long passphrase"
NAME = "$x$ 李"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    draft = Draft(Site.new(folder / "site", PASSPHRASE, "UTC"), Request(NAME))
    draft.takes = {n: Take(each.to_bytes(), source=Source.CLIP) for n, each in takes().items()}
    draft.keep()
    (folder / "empty.mp4").touch()
    return SimpleNamespace(
        site=folder / "site",
        right=write_clip(folder / "RIGHT.MOV", perform(PEOPLE[0], PASSWORD, 9)),
        wrong=write_clip(folder / "wrong.mp4", perform(PEOPLE[0], "my wifi is off")),
        photo=write_clip(folder / "photo.mp4", photo(PEOPLE[0], 1)),
        empty=folder / "empty.mp4",
    )


def verify(scene, *arguments):
    command = ["verify", "--site", *map(str, (scene.site, *arguments))]
    return CliRunner(env={"LIPGATE_PASSPHRASE": PASSPHRASE}).invoke(main, command)


def test_json_has_a_line_for_each_clip_and_an_error_stops_nothing(scene):
    result = verify(scene, "--json", scene.empty, scene.right, scene.wrong, scene.photo)
    error, right, wrong, still = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 2
    assert (error["decision"], error["score"]) == ("error", None)
    assert "empty.mp4" in error["reason"]
    assert (right["clip"], right["decision"], right["user"]) == (str(scene.right), "grant", NAME)
    assert (wrong["decision"], wrong["user"], wrong["reason"]) == ("deny", None, "wrong password")
    assert right["score"] >= 0 > wrong["score"]
    assert (still["decision"], still["reason"], still["score"]) == ("deny", "no motion", None)


@pytest.mark.parametrize(
    ("clip", "status", "sentence"),
    [
        ("right", 0, f"Granted: this is {NAME}'s face and password."),
        ("wrong", 1, "because the face was recognised but the password was not. Mouth it alone"),
        ("photo", 1, "because the lips hardly moved. Mouth the password more clearly."),
    ],
)
def test_explain_draws_a_private_picture_for_any_verdict(scene, tmp_path, clip, status, sentence):
    picture = tmp_path / "why.png"
    result = verify(scene, "--user", NAME, "--explain", picture, getattr(scene, clip))
    assert (result.exit_code, result.stderr) == (status, "")
    assert sentence in result.stdout
    assert cv2.imread(str(picture)).std() > 10
    assert stat.S_IMODE(picture.stat().st_mode) == 0o600


def test_explain_names_a_folder_that_is_missing(scene, tmp_path):
    result = verify(scene, "--explain", tmp_path / "gone" / "why.png", scene.right)
    assert result.exit_code == 2
    assert f"there is no folder {tmp_path / 'gone'}" in result.output


def test_explain_never_overwrites_a_clip_given_in_its_place(scene):
    before = scene.right.read_bytes()
    assert verify(scene, "--explain", scene.right, scene.wrong).exit_code == 2
    assert scene.right.read_bytes() == before


@pytest.mark.parametrize("problem", Problem)
def test_every_problem_with_a_picture_has_its_remedy(problem):
    assert advice.remedy(problem) != advice.remedy("something new")


def test_an_unknown_user_is_an_error(scene):
    result = verify(scene, "--user", "nobody", scene.right)
    assert (result.exit_code, "nobody" in result.stderr) == (2, True)
