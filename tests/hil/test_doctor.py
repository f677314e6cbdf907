import re
from itertools import chain

import pytest

from device.vision.frame import Frame
from enroll_tool.drawn_faces import perform, write_clip
from tests.hil.conftest import OWNER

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
