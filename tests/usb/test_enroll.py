import json
import shutil
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest

from device.link.door import Glimpse
from device.link.errors import LinkError
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from enroll_tool.admin import enrolling
from enroll_tool.drawn_faces import PEOPLE, perform, photo, write_clip
from enroll_tool.usb import coach, webcam
from tests.usb.clips import OTHER_PHRASES, PASSWORD, clip, takes
from tests.usb.support import snapshot

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture(scope="module")
def ada(tmp_path_factory):
    return takes(tmp_path_factory.mktemp("ada"), numbers=range(3))


def facts(laptop):
    return json.loads(laptop("users", "--json"))


def test_a_folder_as_people_fill_it(laptop, ada, tmp_path):
    folder = shutil.copytree(ada, tmp_path / "my takes")
    first = min(folder.iterdir()).rename(folder / "IMG_0001.MP4")
    shutil.copy(first, folder / "IMG_0001_copy.mov")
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


def test_nobody_is_replaced_doubled_or_half_enrolled(laptop, ada, tmp_path, monkeypatch):
    laptop("enroll", "ada", "--takes", ada)
    before, bo = snapshot(laptop.folder), takes(tmp_path / "bo", person=1, numbers=range(4))
    assert "already enrolled; give" in laptop("enroll", "ADA", "--takes", bo, status=2)
    assert "already enrolled, as ada" in laptop("enroll", "alias", "--takes", ada, status=2)
    assert "do not fit ada's" in laptop("enroll", "ada", "--add", "--takes", bo, status=2)
    assert "already stored" in laptop("enroll", "ada", "--add", "--takes", ada, status=2)
    assert "consent cannot" in laptop(
        "enroll", "bo", "--takes", bo, "--consent", "2999-01-01", status=2
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(enrolling.changes, "put", interrupt)
    assert "Aborted" in laptop("enroll", "bo", "--takes", bo, status=1)
    assert snapshot(laptop.folder) == before


def test_adding_and_replacing_keep_the_id_and_the_rules(laptop, ada, tmp_path, monkeypatch):
    laptop("enroll", "ada", "--takes", ada, "--consent", "2020-02-03")
    laptop("users", "set", "ada", "--card", 7, "--suspend")
    before = facts(laptop)
    assert before["consented"] == "2020-02-03"
    monkeypatch.setattr(enrolling, "MAX_TAKES", 4)
    output = laptop("enroll", "ada", "--add", "--takes", takes(tmp_path / "more", numbers=[5, 6]))
    assert "stored take 1: left out: the oldest makes room" in output
    assert facts(laptop) | {"strength": None} == before | {"takes": 4, "strength": None}

    new = takes(tmp_path / "new", numbers=range(3), phrase="we move to paris")
    laptop("enroll", "ada", "--replace", "--takes", new)
    after = facts(laptop)
    assert [after[key] for key in ("id", "card", "suspended")] == [before["id"], 7, True]
    assert len(list((laptop.folder / "blobs").iterdir())) == 2
    laptop("verify", clip(tmp_path, phrase="we move to paris", take=9))
    laptop("verify", clip(tmp_path, take=9), status=1)


def test_retraining_mends_old_profiles_and_names_those_that_it_cannot(laptop, ada, tmp_path):
    laptop("enroll", "ada", "--takes", ada)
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
    assert said == ["  Come closer.", "  Too dark: put more light on your face."]
