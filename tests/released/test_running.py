"""Release 0.1.0 itself, taken from this repository's history, beside today's code."""

import io
import os
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager

import pytest

from device.release import RELEASE
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.protocol import accounts_of
from tests.hil.rig import CHECKOUT, Rig
from tests.released.archive import PASSPHRASE
from tests.usb.support import Laptop
from tests.usb.test_real_door import insert, opens_for
from tests.usb.wire import Wire

COMMIT = "c1bf81a"
BARE_DOOR = """
import sys
from pathlib import Path
from device.link.service import Link
from device.link.settings import LinkSettings
from device.link.store import Store
from tests.usb.bare_door import BareDoor
state, cable, socket = map(Path, sys.argv[1:])
with Link(LinkSettings(cable, socket), Store(state), BareDoor()):
    print(flush=True)
    sys.stdin.read()
"""
CARRY = """
import sys
from pathlib import Path
from device.link.courier import carry
from device.link.settings import LinkSettings
carry(LinkSettings(None, Path(sys.argv[1])), Path(sys.argv[2]))
"""


class Release:
    def __init__(self, folder):
        environment = os.environ | {"PYTHONPATH": str(folder), "LIPGATE_PASSPHRASE": PASSPHRASE}
        self._options = {"cwd": folder, "env": environment, "text": True, "stdout": subprocess.PIPE}

    def python(self, *arguments, status=0):
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(command, stderr=subprocess.STDOUT, **self._options)
        assert result.returncode == status, result.stdout
        return result.stdout

    def lipgate(self, site, *arguments, status=0):
        return self.python("-m", "enroll_tool", *arguments, "--site", site, status=status)

    @contextmanager
    def door(self, *paths):
        command = [sys.executable, "-c", BARE_DOOR, *map(str, paths)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, **self._options) as door:
            assert door.stdout.readline()
            yield


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout does not have the history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return Release(folder)


@pytest.fixture
def short(tmp_path_factory):
    """A folder whose path is short enough for a socket."""
    return tmp_path_factory.mktemp("s")


def test_a_new_laptop_names_an_old_doors_version(release, released, short):
    laptop, both = Laptop(released.site), f"runs Lipgate 0.1.0 and the laptop {RELEASE}"
    laptop("users", "remove", "Ада", "Bo")  # so that nobody need be retrained
    with closing(Wire(short)) as wire, release.door(released.door / "link", wire.door, short / "s"):
        for command in ("doors", "status"), ("push",):
            assert f"{both}; upgrade the door" in laptop(*command, "--port", wire.laptop, status=2)
        assert both in laptop("doors")
        laptop("push", "--stick", released.stick)
        assert "format 2" in release.python("-c", CARRY, short / "s", released.stick, status=1)
        assert both in laptop("doors", "collect", released.stick, status=1)


def test_an_old_laptop_is_told_a_new_doors_version(release, released, new_door):
    door = new_door(state=released.door / "link")
    output = release.lipgate(released.site, "doors", "status", *door.port, status=2)
    assert f"the door runs Lipgate {RELEASE} and the laptop 0.1.0; upgrade the laptop" in output


def test_real_people_enrolled_by_the_release_open_an_upgraded_door(
    release, corpora, models, tmp_path, short
):
    clips, site, stick = read_manifest(corpora / "grid-door"), tmp_path / "site", tmp_path / "stick"
    accounts = [each for each in accounts_of(clips) if each.person in ("s1", "s2")]
    stick.mkdir()

    def attempt(person, right=True):
        tests = (clip for clip in clips if clip.role == "test" and clip.person == person)
        return next(clip.path for clip in tests if (clip.phrase == accounts[0].phrase) == right)

    for account in accounts:
        for role, chosen in ("takes", account.takes), ("decoys", account.decoys):
            (folder := tmp_path / account.person / role).mkdir(parents=True)
            for clip in chosen:
                (folder / clip.path.name).symlink_to(clip.path)
        folders = "--takes", folder.with_name("takes"), "--decoys", folder
        release.lipgate(site, "enroll", account.person, *folders)

    with Rig(tmp_path / "door", models) as rig:
        site_key = release.lipgate(site, "site", "key").split()[-1]
        door_key = release.python("-m", "device.daemon", "--config", rig.config, "pair", site_key)
        release.lipgate(site, "doors", "pair", "front", "--key", door_key)
        release.lipgate(site, "push", "--stick", stick)
        with release.door(rig.state / "link", short / "no cable", short / "s"):
            release.python("-c", CARRY, short / "s", stick)

        laptop = Laptop(site)
        rig.start()
        assert "Retraining s1" in laptop("push", "--stick", stick)
        assert insert(rig, stick)[0] == 0
        assert "front: up to date" in laptop("doors", "collect", stick)
        assert opens_for(rig, attempt("s1")) and opens_for(rig, attempt("s2"))
        assert not opens_for(rig, attempt("s3")) and not opens_for(rig, attempt("s1", right=False))
        granted = [event.user for event in rig.log() if event.kind == "grant"]
        assert granted == [laptop.site.user(name).id for name in ("s1", "s2")]
