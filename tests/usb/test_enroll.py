import functools
import json
import shutil
import zipfile
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest

from device.link.door import Glimpse
from device.link.errors import LinkError
from device.vision.frame import Frame
from device.vision.model_files import ModelError
from device.vision.phase import Phase, Problem
from enroll_tool import face_models
from enroll_tool.admin import enrolling
from enroll_tool.admin.enrolling import AnotherPerson, Draft, Request
from enroll_tool.drawn_faces import PEOPLE, perform, photo, write_clip
from enroll_tool.recording import record
from enroll_tool.site import profiles
from enroll_tool.site.errors import SiteError
from enroll_tool.site.takes import MATERIAL_DOCUMENT, Material, Source, Take
from enroll_tool.training.enrolment import EnrolmentError
from enroll_tool.usb import coach, webcam
from tests.usb.clips import OTHER_PHRASES, PASSWORD, clip, takes
from tests.usb.support import Laptop, snapshot

SECOND_PASSWORD = "we move to paris"
pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture(scope="module")
def ada(tmp_path_factory):
    return takes(tmp_path_factory.mktemp("ada"), numbers=range(3))


@pytest.fixture(scope="module")
def spoken(models):
    """Takes by (person, phrase), each tracked once."""

    @functools.cache
    def take(person=0, phrase=PASSWORD, number=0):
        return record(perform(PEOPLE[person], phrase, number), models).take

    return take


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return tmp_path_factory.mktemp("template") / "site"


@pytest.fixture
def enrolled(laptop, ada, template):
    """The laptop has ada, who is trained only once for all of these tests."""
    if not template.exists():
        Laptop(template)("enroll", "ada", "--takes", ada, "--consent", "2020-02-03")
    shutil.copytree(template, laptop.folder)
    return laptop.site.user("ada")


def draft_of(laptop, spoken, how="new", person=0, phrase=PASSWORD, numbers=range(3)):
    draft = Draft(laptop.site, Request("ada", how))
    for number in numbers:
        take = spoken(person, phrase, number).to_bytes()
        draft.takes[f"clip {number}"] = Take(take, 1e9, Source.CLIP)
    return draft


def facts(laptop):
    return json.loads(laptop("users", "--json"))


def test_a_folder_as_people_fill_it(laptop, ada, tmp_path):
    folder = shutil.copytree(ada, tmp_path / "my takes")
    first = min(folder.iterdir()).rename(folder / "IMG_0001.MP4")
    shutil.copy(first, folder / "IMG_0001_copy.mov")
    max(folder.glob("0 *")).rename(folder / "00001.MTS")
    (folder / "cut.mp4").write_bytes(first.read_bytes()[:2000])
    for name in ("empty.webm", "Thumbs.db", ".DS_Store", "._IMG_0001.MP4"):
        (folder / name).touch()
    write_clip(folder / "still.mp4", photo(PEOPLE[0]))
    write_clip(
        folder / "wall.mp4", (Frame(n / 25, np.full((96, 96, 3), 99, np.uint8)) for n in range(9))
    )
    clip(folder, person=1).rename(folder / "stranger.mp4")
    decoys = clip(tmp_path / "decoys", phrase=OTHER_PHRASES[0]).parent

    output = laptop("enroll", "Ада", "--takes", folder, "--decoys", decoys, "--words", 3)
    for expected in (
        "Creating a new site",
        "[10/10]",
        "Thumbs.db: skipped",
        "IMG_0001_copy.mov: left out: a copy of",
        "cut.mp4: left out: not a video, or damaged or cut short",
        "empty.webm: left out: the file is empty",
        "still.mp4: left out: no motion",
        "wall.mp4: left out: no face",
        "stranger.mp4: left out: a different person",
        f"Enrolled Ада from 3 takes and 1 decoy, with consent dated {date.today()}",
        "Password strength: ",
    ):
        assert expected in output
    assert "._IMG" not in output


def test_a_failed_first_enrolment_leaves_no_site(laptop, tmp_path):
    (tmp_path / "takes").mkdir()
    assert "holds no clips" in laptop("enroll", "ada", "--takes", tmp_path / "takes", status=2)
    laptop("enroll", "ada", "--takes", takes(tmp_path / "takes", numbers=[0]), status=2)
    assert not laptop.folder.exists()


def test_nobody_is_replaced_doubled_or_half_enrolled(laptop, enrolled, ada, tmp_path, monkeypatch):
    before, bo = snapshot(laptop.folder), takes(tmp_path / "bo", person=1, numbers=range(3))
    assert "already enrolled; give" in laptop("enroll", "ADA", "--takes", bo, status=2)
    assert "already enrolled, as ada" in laptop("enroll", "alias", "--takes", ada, status=2)
    assert "a different person" in laptop("enroll", "ada", "--add", "--takes", bo, status=2)
    assert "already stored" in laptop("enroll", "ada", "--add", "--takes", ada, status=2)
    assert "consent cannot" in laptop(
        "enroll", "bo", "--takes", bo, "--consent", "2999-01-01", status=2
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(enrolling.changes, "put", interrupt)
    assert "Aborted" in laptop("enroll", "bo", "--takes", bo, status=1)
    assert snapshot(laptop.folder) == before


def test_adding_and_replacing_keep_the_id_and_the_rules(laptop, enrolled, tmp_path, monkeypatch):
    laptop("users", "set", "ada", "--card", 7, "--suspend")
    before = facts(laptop)
    assert before["consented"] == "2020-02-03"
    monkeypatch.setattr(enrolling, "MAX_TAKES", 4)
    output = laptop("enroll", "ada", "--add", "--takes", takes(tmp_path / "more", numbers=[5, 6]))
    assert "stored take 1: left out: the oldest makes room" in output
    assert facts(laptop) | {"strength": None} == before | {"takes": 4, "strength": None}

    new = takes(tmp_path / "new", numbers=range(3), phrase=SECOND_PASSWORD)
    laptop("enroll", "ada", "--replace", "--takes", new)
    after = facts(laptop)
    assert [after[key] for key in ("id", "card", "suspended")] == [before["id"], 7, True]
    assert len(list((laptop.folder / "blobs").iterdir())) == 2
    laptop("verify", clip(tmp_path, phrase=SECOND_PASSWORD, take=9))
    laptop("verify", clip(tmp_path, take=9), status=1)


def test_retraining_mends_old_profiles_and_names_those_that_it_cannot(laptop, enrolled, tmp_path):
    site = laptop.site
    with site.edit():
        user = site.user("ada")
        user.training = replace(user.training, profile=site.vault.put(b"of another version"))
    attempt = clip(tmp_path, take=9)
    assert "Retraining ada" in laptop("verify", attempt)
    laptop.add("abe", material=b"not a track")
    output = laptop("users", "retrain", status=2)
    assert "abe: left as it was" in output
    assert "ada: retrained" in output
    laptop("verify", "--user", "ada", attempt)


@pytest.mark.parametrize("how", ["add", "replace"])
def test_an_enrolment_that_a_removal_overtakes_brings_nobody_back(laptop, spoken, how):
    laptop.add("ada", material=MATERIAL_DOCUMENT.dump(Material((), ())))
    slow = draft_of(laptop, spoken, how)
    laptop("users", "remove", "ada")
    laptop("users", "add", "ada")
    with pytest.raises(SiteError, match="removed meanwhile"):
        slow.keep()
    assert not facts(laptop)["enrolled"]


def test_added_takes_never_bring_an_old_password_back_nor_undo_new_rules(laptop, enrolled, spoken):
    slow = draft_of(laptop, spoken, "add", numbers=[3])
    quick = draft_of(laptop, spoken, "replace", phrase=SECOND_PASSWORD)
    laptop("users", "set", "ada", "--suspend", "--rename", "Ada L")
    user = quick.keep()
    assert (user.name, user.rules.suspended) == ("Ada L", True)
    with pytest.raises(SiteError, match="changed meanwhile"):
        slow.keep()
    assert laptop.site.user("Ada L") == user


def test_of_two_first_enrolments_under_one_name_the_slower_is_refused(laptop, spoken):
    slow = draft_of(laptop, spoken)
    laptop.add("ADA")
    with pytest.raises(SiteError, match="already a user named ADA"):
        slow.keep()


def test_replacing_with_another_face_asks(laptop, enrolled, spoken):
    draft = draft_of(laptop, spoken, "replace", person=1)
    with pytest.raises(AnotherPerson):
        draft.keep()
    assert laptop.site.user("ada") == enrolled
    assert draft.keep(another_person=True).training != enrolled.training


def test_someone_imported_enrols_with_their_rules_and_can_take_their_data_away(
    laptop, ada, tmp_path
):
    laptop("groups", "set", "staff")
    laptop("users", "add", "ada", "--join", "staff")
    assert "no door named attic" in laptop(
        "enroll", "ada", "--takes", ada, "--only-door", "attic", status=2
    )
    laptop("enroll", "ada", "--takes", ada, "--until", "2031-05-20 22:00")
    (member,) = laptop.site.roster().members
    assert (str(member.rules.valid_until), len(member.rules.groups)) == ("2031-05-20 22:00", 1)

    laptop("users", "export", "ada", "--output", tmp_path / "ada.zip")
    with zipfile.ZipFile(tmp_path / "ada.zip") as archive:
        recordings = json.loads(archive.read("person.json"))["recordings"]
        assert [each["source"] for each in recordings] == ["clip"] * 3
        assert archive.read("profile.safetensors") == member.profile
        assert "recordings/take-3-pictures.png" in archive.namelist()
        assert ": until 2031-05-20 22:00" in archive.read("log.csv").decode()


def test_a_duress_password_outlasts_added_takes_until_it_is_erased(laptop, enrolled, spoken):
    def verdict(phrase):
        verdict = profiles.matcher(laptop.site).judge(spoken(0, phrase, 9))
        return verdict.granted, verdict.duress

    with pytest.raises(EnrolmentError):
        draft_of(laptop, spoken, "duress", numbers=range(3, 6)).keep()
    draft_of(laptop, spoken, "duress", phrase=SECOND_PASSWORD).keep()
    draft_of(laptop, spoken, "add", numbers=[3]).keep()
    assert (verdict(PASSWORD), verdict(SECOND_PASSWORD)) == ((True, False), (True, True))
    laptop("users", "set", "ada", "--no-duress")
    assert (verdict(PASSWORD), verdict(SECOND_PASSWORD)) == ((True, False), (False, False))
    site = laptop.site
    assert not profiles.material_of(site, site.user("ada").training).duress


def test_a_live_enrolment_asks_again_for_the_decoys_that_it_cannot_use(laptop, spoken):
    draft, asked = Draft(laptop.site, Request("ada")), []

    def answer(decoy_person):
        while prompt := draft.next_prompt():
            asked.append(prompt.label)
            decoy = decoy_person, OTHER_PHRASES[0], prompt.number
            take = spoken(*decoy) if prompt.kind == "decoy" else spoken(0, PASSWORD, prompt.number)
            draft.add(prompt, take, Source.DOOR, "front")

    answer(decoy_person=1)
    with pytest.raises(EnrolmentError, match="decoy"):
        draft.train()
    assert draft.ask_again()
    answer(decoy_person=0)
    assert asked[8:] == ["decoy 1", "decoy 2", "decoy 3"]
    material = profiles.material_of(draft.site, draft.keep().training)
    assert {(each.source, each.door) for each in material.takes} == {(Source.DOOR, "front")}
    assert date.fromtimestamp(material.decoys[0].recorded) == date.today()


def test_without_the_face_network_enrolment_says_so(laptop, ada, monkeypatch):
    def offline():
        raise ModelError("cannot fetch the face network")

    monkeypatch.setattr(face_models, "ensure_face_network", offline)
    output = laptop("enroll", "ada", "--takes", ada)
    assert "cannot fetch the face network" in output
    assert "ada: known by the mouth alone (UMACE)" in output
    assert "`lipgate users retrain ada`" in laptop("users")


class FakeWebcam:
    """Plays each performance after a pause, on a clock of its own."""

    def __init__(self, performances):
        self.now, self.released = 0.0, False
        self._images = self._play(performances)

    def _play(self, performances):
        for frames in performances:
            images = [frame.image for frame in frames]
            yield from [images[0]] * 25 + images + [images[-1]] * 40

    def read(self):
        self.now += 1 / 25
        image = next(self._images, None)
        return image is not None, image

    def release(self):
        self.released = True


def plug_in(monkeypatch, performances):
    camera = FakeWebcam(performances)
    monkeypatch.setattr(webcam.cv2, "VideoCapture", lambda number: camera)
    monkeypatch.setattr(webcam, "time", SimpleNamespace(monotonic=lambda: camera.now))
    return camera


def test_at_the_desk(laptop, monkeypatch):
    script = [*[PASSWORD] * 5, *OTHER_PHRASES, PASSWORD]
    camera = plug_in(monkeypatch, (perform(PEOPLE[0], *said[::-1]) for said in enumerate(script)))
    output = laptop("enroll", "ada", "--webcam")
    assert "Decoy 1 of 3: now say something else" in output
    assert "Trial: ada is granted." in output
    assert camera.released


def test_a_webcam_without_a_picture(laptop, monkeypatch):
    plug_in(monkeypatch, [])
    assert "webcam 2 gives no picture" in laptop("enroll", "ada", "--webcam", 2, status=2)


def test_the_coach_gives_steady_advice_once():
    small, dark = Glimpse(Phase.UNFIT, Problem.TOO_SMALL), Glimpse(Phase.UNFIT, Problem.TOO_DARK)
    said = []
    with pytest.raises(LinkError, match="camera stopped"):
        coach.next_take(iter([small] * 9 + [dark] + [small] * 9 + [dark] * 3), said.append)
    assert said == [
        "  The face was too small. Come closer.",
        "  The face was too dark. Put more light on it.",
    ]
