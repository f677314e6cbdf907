"""Doors, Home, the log and the site's upkeep, against the real link on bare doors."""

import csv
import os
import time
from dataclasses import replace

import pytest

from device.access.credentials import Card
from device.access.events import Event, Kind
from device.access.orders import Action
from enroll_tool.admin import upkeep
from enroll_tool.site import backup
from enroll_tool.site.site import Site
from tests.usb.support import PASSPHRASE


@pytest.fixture
def door(client, new_door):
    """Paired by its cable, and then reached by the network."""
    door = new_door(network=True)
    client.console.serial_port, door.jumper = str(door.wire.laptop), True
    page = client.page("doors/pair").press("Pair", name="front")
    door.jumper = False
    page.press("Save settings", address=door.address)
    door.page = lambda: client.page(f"doors/{page.url.rpartition('/')[2]}")
    return door


def test_home_names_what_needs_attention_until_its_remedy_is_taken(client, laptop, door):
    laptop.add("Ada")
    with (site := laptop.site).edit():
        ada = site.user("Ada")
        ada.training = replace(ada.training, whole_face=True)
    home = client.page()
    assert "front is behind" in home.text and "There is no backup" in home.text
    assert "Pushed to front" in home.press("Push").text
    client.page("site").send("Download a backup").close()
    assert "Nothing needs attention" in client.page().text

    with site.edit():
        site.user("Ada").usage = replace(ada.usage, recent="+--+--")
        site.door("front").faults, site.door("front").alarm = {"camera": "no picture"}, "forced"
    long_ago = time.time() - 45.5 * 86_400
    os.utime(upkeep._backup_mark(site), (long_ago, long_ago))
    text = client.page().text
    for words in "alarm: forced open", "camera: no picture", "Often refused Ada", "45 days old":
        assert words in text


def test_a_removal_that_cannot_reach_a_door_is_urgent(client, laptop, door):
    (user,) = laptop.add("Ada")
    door.page().press("Push")
    door.stop()
    page = client.page(f"people/{user.id}").press("Remove…").press("Remove for good")
    assert "Still admitted until you push: front" in page.text
    assert "front may still admit someone" in client.page().text
    assert "cannot reach the door" in client.page().press("Push").text
    assert "Not confirmed by front" in client.page("doors").press("Lock down all").text


def test_orders_reach_the_door(client, door):
    soon = time.strftime("%H:%M", time.gmtime(time.time() + 7200))
    client.page("site").press("Save zone", zone="UTC")
    for label in "Unlock", "Lock now", "End waits":
        door.page().press(label)
    assert "Holding front unlocked until" in door.page().press("Hold", until=soon).text
    client.page("doors").press("Lock down all")
    actions = [Action.UNLOCK, Action.LOCK, Action.CLEAR, Action.HOLD, Action.LOCKDOWN]
    assert [order.action for order in door.orders] == actions
    assert door.orders[3].until == pytest.approx(time.time() + 7200, abs=300)
    assert "one at a time" in client.page("doors").press("Lock down all", action="unlock").text


def test_the_doctor_and_the_settings(client, laptop, door):
    assert "Something to mend camera: fine lamp: dead" in door.page().press("Run the doctor").text
    hours = {"open_hours_limit": "some", "open_hours": "wed 18:00-22:00"}
    door.page().press("Save settings", mode="card-and-lips", **hours).press("Push")
    rules = door.roster.door
    assert (rules.mode, str(rules.open_hours)) == ("card-and-lips", "wed 18:00-22:00")
    door.page().press("Forget this door")
    assert not laptop.site.doors


def test_a_card_is_read_at_a_door(client, laptop, door):
    (user,) = laptop.add("Ada")
    door.cards.append(Card(12, 345))
    assert "Card 12:345 is added" in client.page(f"people/{user.id}").press("Read card").text


def test_another_copys_roster_is_replaced_only_after_the_differences_are_shown(
    client, laptop, door, tmp_path
):
    laptop.add("Ada")
    door.page().press("Push")
    copy = type(laptop)(tmp_path / "copy")
    laptop("site", "backup", tmp_path / "backup")
    copy("site", "restore", tmp_path / "backup")
    copy.add("Bo")
    copy("push")
    page = door.page().press("Push")
    assert "Bo" in page.text and len(door.roster.members) == 2
    page.press("Replace its roster")
    assert [member.name for member in door.roster.members] == ["Ada"]


def test_a_stick_pairs_a_door_and_brings_its_roster(client, laptop, new_door, stick):
    laptop.add("Ada")
    door = new_door(cable=False)
    invited = client.page("doors/pair").press("Pair", name="shed", how="stick", stick=str(stick))
    door.jumper = True
    door.insert(stick)
    assert "Paired shed" in invited.press("Pair").text
    client.page("doors").press("Write rosters", stick=str(stick))
    door.insert(stick)
    assert "Up to date" in client.page("doors").press("Read receipts", stick=str(stick)).text
    assert [member.name for member in door.roster.members] == ["Ada"]


def test_the_log_is_filtered_charted_paged_and_exported(client, laptop, door, monkeypatch):
    ada, bo = laptop.add("=Ada", "Bo")
    for _ in range(110):
        door.note(Event(Kind.GRANT, bo.id))
    door.note(Event(Kind.DENY, ada.id, "wrong password"))
    door.note(Event(Kind.DURESS, ada.id))
    assert "never fetched" in client.page("log").text
    page = client.page("log").press("Fetch from doors")
    assert "110 entries 1 refusal" in page.text and "Older" in page.text
    assert client.page("log", event="grant", page=2).text.count("Bo") == 10
    assert "0 entries 1 refusal" in client.page("log", user="=ada").text
    monkeypatch.setattr("enroll_tool.console.pages.log.FEW", 105)
    assert "110 entries 1 refusal" in client.page("log").text
    assert "110 entries 0 refusals" in client.page("log", event="grant").text
    assert "There is no user named Cy" in client.page("log", user="Cy").text
    rows = list(csv.DictReader(client.get("log.csv", event="deny").text.splitlines()))
    assert [(row["user"], row["reason"]) for row in rows] == [("'=Ada", "wrong password")]
    assert "Duress =Ada front" in client.page().text


def test_the_backup_restores(client, laptop, tmp_path):
    laptop.add("Ada")
    (tmp_path / "backup").write_bytes(client.page("site").send("Download a backup").data)
    assert backup.restore(tmp_path / "backup", tmp_path / "again", PASSPHRASE).user("Ada")


def test_the_passphrase_changes_only_for_someone_who_knows_it(client, laptop):
    new = dict.fromkeys(("passphrase", "again"), "another long passphrase")
    page = client.page("site").press("Change passphrase", current="a guess", **new)
    assert "Wrong passphrase" in page.text and "another long" not in page.source
    assert "is changed" in page.press("Change passphrase", current=PASSPHRASE, **new).text
    assert Site.open(laptop.folder, new["passphrase"]).sealed_index


def test_retention_asks_before_it_erases(client, laptop):
    laptop.add("Ada")
    with (site := laptop.site).edit():
        site.user("Ada").training = replace(site.user("Ada").training, recorded=1e9)
    question = client.page("site").press("Save limits", profile_days="90")
    assert "takes of Ada" in question.text and laptop.site.user("Ada").training
    assert "Erased Ada's profile" in question.press("Erase them").text
    assert laptop.site.index.retention.profile_days == 90
    assert not laptop.site.user("Ada").training
