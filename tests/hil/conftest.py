from types import SimpleNamespace

import pytest

from device.access.roster import Member, Roster
from enroll_tool.drawn_faces import PEOPLE, perform, write_clip
from enroll_tool.recording import record
from enroll_tool.training.enrolment import enrol
from tests.hil.rig import Rig
from tests.usb.provision import provision

OWNER, STRANGER = PEOPLE[:2]
PASSWORD, OTHER_WORDS = "open up", "my wifi"


@pytest.fixture(scope="session")
def roster(models):
    takes = {str(n): record(perform(OWNER, PASSWORD, n), models).take for n in range(5)}
    profile = enrol(takes, {}).profile
    return Roster(members=(Member("owner", "Owner", profile.to_bytes()),))


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    scenes = {
        "right": (OWNER, PASSWORD),
        "wrong": (OWNER, OTHER_WORDS),
        "stranger": (STRANGER, PASSWORD),
        "silent": (OWNER, ""),
    }
    for name, (person, phrase) in scenes.items():
        write_clip(folder / f"{name}.mp4", perform(person, phrase, take=9))
    return SimpleNamespace(**{name: folder / f"{name}.mp4" for name in scenes})


@pytest.fixture
def empty_rig(tmp_path, models):
    with Rig(tmp_path, models) as rig:
        yield rig


@pytest.fixture
def rig(empty_rig, roster):
    provision(empty_rig.state / "link", roster)
    return empty_rig
