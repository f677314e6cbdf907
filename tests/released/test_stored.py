"""Everything that release 0.1.0 stored opens whole."""

import json
import shutil

import pytest

from device.link.errors import LinkError
from device.storage.trust import Store, pair_at_install
from tests.hil.rig import Rig
from tests.usb.clips import clip
from tests.usb.support import Laptop, snapshot
from tests.usb.test_real_door import insert, opens_for


def rows(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_doors_pairing_and_roster_open_and_are_not_rewritten(released, new_door):
    folder, site = released.door / "link", Laptop(released.site).site
    before = snapshot(folder)
    door = new_door(cable=False, state=folder)
    assert door.store.trust.key.public == site.door("front").key
    ada, bo = door.roster.members
    assert (ada.name, bo.name, bo.card, door.roster.time_zone) == ("Ада", "Bo", 77, "Europe/Paris")
    assert str(bo.rules.schedule) == "mon-fri 08:00-18:00; sat 22:00-02:00"
    assert (str(bo.rules.valid_until), bo.rules.suspended) == ("2099-12-31", False)
    assert ada.profile == site.profile(site.user("Ада"))
    assert door.roster.removed == site.index.removed != set()
    key = pair_at_install(folder, site.index.key.public.to_text("site"))
    assert key == site.door("front").key.to_text("door")
    door.stop()
    assert before.items() <= snapshot(folder).items()


@pytest.mark.parametrize("source", ["site", "backup"])
def test_a_site_and_its_backup_hold_their_people_log_and_receipts(released, tmp_path, source):
    laptop = Laptop(released.site if source == "site" else tmp_path / "restored")
    if source == "backup":
        laptop("site", "restore", released.backup)
    (door,) = rows(laptop("doors", "--json"))
    assert (door["users"], door["suspended"], door["behind"]) == (["Ада"], ["Bo"], True)
    assert "front  roster" in laptop("log") and "known up to" in laptop.stderr
    assert "the door runs Lipgate 0.1.0" in laptop("doors", "collect", released.stick)
    verdicts = rows(laptop("log", "--json", "--event", "grant", "--event", "deny"))
    assert [(row["user"], row["reason"]) for row in verdicts] == [
        ("Ада", None),
        ("Ада", "wrong password"),
    ]
    assert not laptop.site.door("front").foreign


def test_a_released_stick_counts_at_an_upgraded_door_until_a_newer_laptop_has_pushed(
    released, new_door, tmp_path
):
    door = new_door(cable=False, state=released.door / "link")
    old = shutil.copytree(released.stick, tmp_path / "old")
    assert door.insert(released.stick) == "the roster is applied"
    assert [each.rules.suspended for each in Store(door.folder).roster().members] == [False, True]

    laptop = Laptop(released.site)
    laptop("users", "remove", "Ада", "Bo")  # so that nobody need be retrained
    laptop("push", "--stick", released.stick)
    door.insert(released.stick)
    assert "front: up to date" in laptop("doors", "collect", released.stick)
    with pytest.raises(LinkError, match="no newer"):
        door.insert(old)
    assert door.names == [] and not list(door.folder.glob("profiles/*"))


def test_an_upgraded_door_keeps_its_log_and_opens_again_after_one_push(released, models, tmp_path):
    laptop, attempt = Laptop(released.site), clip(tmp_path, take=9)
    shutil.copytree(released.door, tmp_path / "rig" / "state")
    with Rig(tmp_path / "rig", models) as rig:
        logged = rig.log()
        rig.start()
        rig.expect("fault profiles:")
        laptop("push", "--stick", released.stick)
        assert insert(rig, released.stick) == (0, "the roster is applied\n")
        assert "front: up to date" in laptop("doors", "collect", released.stick)
        assert opens_for(rig, attempt)
        assert rig.log()[: len(logged)] == logged
    assert len(laptop("log", "--event", "grant").splitlines()) == 1  # and none came twice
