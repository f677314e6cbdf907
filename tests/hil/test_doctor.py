import re
from itertools import chain

import pytest

from device.runtime.doctor_camera import recent_troubles
from device.vision.frame import Frame
from device.vision.phase import Problem
from enroll_tool.drawn_faces import perform, write_clip
from tests.device.storage.test_volatile import OVERLAY
from tests.hil.conftest import OWNER
from tests.released.archive import unpack

NTP = "import device.hardware.clock as clock; clock.ntp_synchronised = lambda: True"
NO_CLOCK = "import device.hardware.clock as c; c.ntp_synchronised, c.EARLIEST = bool, float('inf')"


def marks(result):
    lines = re.findall(r"^(ok|FIX) +(.{11})", result.stdout, re.M)
    return {subject.strip(): mark for mark, subject in lines}


def to_fix(result):
    return {subject for subject, mark in marks(result).items() if mark == "FIX"}


@pytest.fixture
def installer(empty_rig):
    """Someone who stands at the door for as long as the doctor takes."""
    frames = list(perform(OWNER, ""))
    there_and_back = chain.from_iterable([frames, frames[::-1]] * (150 // len(frames) + 1))
    still = [Frame(n / 25, frame.image) for n, frame in enumerate(there_and_back)]
    write_clip(empty_rig.clips / "installer.mp4", still)


def test_a_sound_door_passes_and_its_relay_is_left_alone(empty_rig, installer):
    empty_rig.configure(pins={"lamp": 18})
    result = empty_rig.run("doctor", prelude=NTP)
    assert (result.returncode, to_fix(result)) == (0, set()), result.stdout + result.stderr
    assert set(marks(result)) >= {
        "camera", "frame rate", "face", "light", "lamp", "pins", "models", "clock", "disk",
    }  # fmt: skip
    assert (empty_rig.levels(), empty_rig.levels("buzzer")) == ([0], [0, 1, 0])


def test_each_fault_comes_with_what_to_do_and_the_relay_fires_if_asked(empty_rig, tmp_path):
    gone = tmp_path / "gone"
    empty_rig.configure(camera={"device": gone}, paths={"models": gone, "state": gone})
    empty_rig.switch("door_contact", True)
    result = empty_rig.run("doctor", "--fire-relay", prelude=NO_CLOCK)
    assert (result.returncode, to_fix(result)) == (1, {"camera", "models", "disk", "clock", "pins"})
    assert result.stdout.count("-> ") == 5
    assert empty_rig.levels() == [0, 1, 0]


def test_the_doorsteps_troubles_are_named(empty_rig):
    frames = list(perform(OWNER, ""))
    cut = frames[0].image.shape[0] * 5 // 8
    clip = [Frame(n / 25, frames[0].image[:cut]) for n in range(100)]
    write_clip(empty_rig.clips / "seated.mp4", clip)
    result = empty_rig.run("doctor", prelude=NTP)
    assert to_fix(result) == {"face"} and "mouth out of the picture" in result.stdout


def test_trouble_at_other_hours_is_named_once_it_is_more_than_a_moment():
    seconds = {Problem.TOO_DARK: 45.0, Problem.GLARE: 2.0, Problem.TOO_SMALL: 900.0}
    (finding,) = recent_troubles(seconds)
    assert finding.seen.startswith("too dark, for 45 s") and "add light" in finding.remedy


def test_state_in_memory_is_named_by_the_doctor_and_stops_the_installer(empty_rig, tmp_path):
    (mounts := tmp_path / "mountinfo").write_text(OVERLAY)
    overlay = f"import device.storage.volatile as v; v.MOUNTS = v.Path({str(mounts)!r})"
    empty_rig.configure(camera={"device": tmp_path / "gone"})
    doctor, preflight = (empty_rig.run(name, prelude=overlay) for name in ("doctor", "preflight"))
    assert "disk" in to_fix(doctor) and "under the overlay file system" in doctor.stdout
    assert preflight.returncode == 2 and "under the overlay file system" in preflight.stderr


def test_the_installer_hears_of_a_released_roster_and_nothing_is_changed(empty_rig, tmp_path):
    assert empty_rig.run("preflight").returncode == 0
    state = unpack(tmp_path / "released").door
    empty_rig.configure(paths={"state": state})

    def files():
        return {path: path.read_bytes() for path in state.rglob("*") if path.is_file()}

    before, result = files(), empty_rig.run("preflight")
    assert result.returncode == 3 and "cannot score the profiles of" in result.stdout
    assert "Ада" in result.stdout and files() == before


def test_a_profile_of_the_mouth_alone_is_named_but_is_no_fault(rig):
    rig.configure(camera={"device": rig.folder / "gone"})
    result = rig.run("doctor")
    assert marks(result)["profiles"] == "ok" and "(UMACE): Owner" in result.stdout
