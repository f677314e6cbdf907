"""Sites of release 0.1.0, and of releases to come."""

import json
from dataclasses import replace

import msgspec
import pytest

from device.matching import profile
from device.matching.profile import Profile
from enroll_tool.site import training
from enroll_tool.site.index import PROFILE_VERSION
from enroll_tool.site.takes import MATERIAL_DOCUMENT, Material, Take
from enroll_tool.site.vault import Vault
from tests.released.archive import unpack
from tests.usb.clips import clip, takes
from tests.usb.support import Laptop, snapshot

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def released(tmp_path):
    return Laptop(unpack(tmp_path).site)


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("attempt"), take=9)


def test_the_index_knows_the_profiles_version():
    assert PROFILE_VERSION == profile.VERSION


def test_a_released_site_is_read_whole_without_being_touched(released):
    before = snapshot(released.folder)
    bo, ada = map(json.loads, released("users", "--json").splitlines())
    assert (ada["user"], ada["takes"], bo["card"], bo["suspended"]) == ("Ада", 4, 77, True)
    assert bo["schedule"] and bo["valid_until"]
    assert "Bo, Ада: known by the mouth alone (UMACE)" in released("users")
    assert snapshot(released.folder) == before


def test_its_backup_restores_and_verifies_with_no_manual_step(tmp_path, attempt):
    laptop = Laptop(tmp_path / "restored")
    laptop("site", "restore", unpack(tmp_path).backup)
    output = laptop("verify", attempt)
    assert "[2/2] Retraining" in output
    assert "grant Ада" in output
    assert "Retraining" not in laptop("verify", attempt)
    assert all(Profile.from_bytes(member.profile) for member in laptop.site.roster().members)


def test_it_verifies_where_it_cannot_be_written(released, attempt, monkeypatch):
    def refuse(*_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr(Vault, "write", refuse)
    before = snapshot(released.folder)
    output = released("verify", "--user", "Ада", attempt)
    assert "[1/1] Retraining Ада" in output
    assert "only until this command ends" in output
    assert snapshot(released.folder) == before


def test_those_who_cannot_be_retrained_cost_nobody_else(released, attempt, tmp_path):
    site = released.site
    (cy,) = released.add("cy")
    with site.edit():
        site.user("cy").training = replace(cy.training, version=1)
        junk = site.vault.put(MATERIAL_DOCUMENT.dump(Material((Take(b"junk"),), ())))
        site.user("Bo").training = replace(site.user("Bo").training, material=junk)
    output = released("verify", attempt)
    assert "Bo is left out" in output and "cy is left out" in output
    assert [member.name for member in released.site.manifest().members] == ["Ада"]
    assert "Bo, cy: the profile cannot be used" in released("users")
    released("enroll", "Bo", "--replace", "--takes", takes(tmp_path / "bo", 1, range(3)))
    assert {member.name for member in released.site.roster().members} == {"Ада", "Bo"}


def test_takes_that_no_stored_face_can_confirm_need_an_administrators_word(released, tmp_path):
    released("users", "remove", "Bo")
    other = takes(tmp_path / "other", 3, range(3))
    for how in "--replace", "--add":
        assert "--yes" in released("enroll", "Ада", how, "--takes", other, status=2)
    assert "from 7 takes" in released("enroll", "Ада", "--add", "--takes", other, "--yes")
    assert "mouth alone" not in released("users")


def test_a_retraining_that_a_removal_overtakes_brings_nobody_back(released, monkeypatch):
    retrain, site = training.retrain, released.site

    def remove_first(*arguments):
        monkeypatch.setattr(training, "retrain", retrain)
        released("users", "remove", "Ада")
        return retrain(*arguments)

    monkeypatch.setattr(training, "retrain", remove_first)
    assert [member.name for member in site.roster().members] == ["Bo"]
    assert len(list((released.folder / "blobs").iterdir())) == len(list(site.index.blobs()))


@pytest.mark.parametrize(
    "from_the_future", [lambda v, index: (v + 1, index), lambda v, index: (v, index | {"new": 1})]
)
def test_a_newer_site_is_neither_called_damaged_nor_overwritten(laptop, from_the_future):
    laptop.add("ada")
    vault = laptop.site.vault
    version, _, index = msgspec.msgpack.decode(vault.read_index())
    version, index = from_the_future(version, index)
    vault.write_index(msgspec.msgpack.encode((version, "9.0.0", index)))
    before = snapshot(laptop.folder)
    for command in ("users",), ("users", "add", "bo"), ("site", "key"):
        output = laptop(*command, status=2)
        assert "newer version" in output and "damaged" not in output.replace(str(laptop.folder), "")
    assert snapshot(laptop.folder) == before


def test_a_newer_profile_is_kept_and_passed_on(laptop):
    (ada,) = laptop.add("ada")
    site = laptop.site
    with site.edit():
        site.user("ada").training = newer = replace(ada.training, version=PROFILE_VERSION + 1)
    assert "newer version" in laptop("users", "retrain", status=2)
    assert laptop.site.user("ada").training == newer
    assert laptop.site.roster().members[0].profile == b"profile of ada"
