"""Day to day, and after a loss: the tool against doors, by stick unless the cable matters."""

import csv
import json
import shutil
from datetime import UTC, datetime

import pytest

from device.access.credentials import Card
from device.access.events import Event, Kind
from device.link import courier
from device.link.errors import LinkError
from device.storage.trust import Store, pair_at_install
from tests.usb.support import Laptop, snapshot


def carry_round(laptop, stick, *doors):
    laptop("push", "--stick", stick)
    for door in doors:
        door.insert(stick)
    return laptop("doors", "collect", stick)


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def overwrite(laptop, stick, door, by):
    """At a door that holds a roster which this copy of the site never made."""
    if by == "cable":
        return laptop("push", "--overwrite", *door.port)
    laptop("push", "--stick", stick)
    with pytest.raises(LinkError, match="never made"):
        door.insert(stick)
    laptop("push", "--stick", stick, "--overwrite")
    door.insert(stick)
    return laptop("doors", "collect", stick)


@pytest.fixture
def back(laptop, new_door):
    door = new_door()
    door.pair(laptop, "back")
    return door


def test_one_stick_serves_many_doors_and_reveals_nothing(laptop, stick, front, back):
    users = laptop.add("Adalheidis", "Bohumil")
    laptop("users", "set", "bohumil", "--door", "BACK")
    laptop("push", "--stick", stick)
    front.insert(stick)
    back.insert(stick)
    assert (front.names, back.names) == (["Adalheidis"], ["Adalheidis", "Bohumil"])
    everything = repr(snapshot(stick / "lipgate")).replace(str(stick), "")
    for secret in ("Adalheidis", "profile of", "front", "back", users[0].id):
        assert secret not in everything
    assert [door["behind"] for door in lines(laptop("doors", "--json"))] == [True, True]
    assert laptop("doors", "collect", stick).count("up to date") == 2
    doors = {door["door"]: door["users"] for door in lines(laptop("doors", "--json"))}
    assert doors == {"front": ["Adalheidis"], "back": ["Adalheidis", "Bohumil"]}
    courier.announce(front.settings, True)
    assert front.signals == [True]


def test_removal_names_each_door_until_it_confirms(laptop, stick, front, back):
    laptop.add("ada", "bo")
    carry_round(laptop, stick, front, back)
    assert "Still admitted until you push: back, front." in laptop("users", "remove", "ada")
    carry_round(laptop, stick, front)
    assert [bool(door["still_admits"]) for door in lines(laptop("doors", "--json"))] == [
        True,
        False,
    ]
    assert "behind; may still admit 1 user no longer on the site" in laptop("doors")


def test_a_stick_that_is_still_out_counts_as_admitting(laptop, stick, front):
    laptop("push", *front.port)
    laptop.add("ada")
    laptop("push", "--stick", stick)
    assert "push: front" in laptop("users", "remove", "ada")
    assert "behind" in laptop("doors", "status", *front.port)


def test_an_old_receipt_does_not_make_a_door_look_current(laptop, stick, front, tmp_path):
    laptop("push", "--stick", stick)
    front.insert(stick)
    old = shutil.copytree(stick, tmp_path / "old")
    laptop.add("ada")
    carry_round(laptop, stick, front)
    laptop("users", "remove", "ada")
    assert "behind; may still admit 1 user" in laptop("doors", "collect", old)
    assert len(laptop("log", "--event", "pair").splitlines()) == 1


def test_a_bad_receipt_is_named_and_holds_up_no_other(laptop, stick, front, back):
    laptop("push", "--stick", stick)
    front.insert(stick)
    back.insert(stick)
    receipt = stick / "lipgate" / f"{back.store.trust.key.public.id}.receipt"
    receipt.write_bytes(receipt.read_bytes()[:-1])
    output = laptop("doors", "collect", stick, status=1)
    assert "back: its receipt is not imported: the receipt is altered" in output
    assert "front: up to date" in output


@pytest.mark.parametrize("by", ["cable", "stick"])
def test_backup_remove_restore_push(laptop, stick, front, back, tmp_path, by):
    laptop.add("ada", "bo")
    carry_round(laptop, stick, front, back)
    laptop("site", "backup", tmp_path / "site.zip")
    laptop("users", "remove", "ada")
    carry_round(laptop, stick, front)

    spare = Laptop(tmp_path / "spare")
    spare("site", "restore", tmp_path / "site.zip")
    spare.add("cy")
    output = overwrite(spare, stick, front, by)
    assert front.names == ["bo", "cy"]
    assert "kept off every roster: ada" in output
    carry_round(spare, stick, back)
    assert back.names == ["bo", "cy"]


def test_a_restored_site_with_a_slow_clock_catches_up(laptop, stick, front, tmp_path):
    laptop("site", "backup", tmp_path / "site.zip")
    site = laptop.site
    with site.edit():
        site.door("front").sent = 2**50
    laptop("push", *front.port)
    spare = Laptop(tmp_path / "spare")
    spare("site", "restore", tmp_path / "site.zip")
    spare.add("ada")
    spare("push", "--stick", stick)
    with pytest.raises(LinkError, match="no newer"):
        front.insert(stick)
    assert "front: at the door: roster" in spare("push", "--stick", stick, "--overwrite")
    front.insert(stick)
    assert front.names == ["ada"]


@pytest.mark.parametrize("by", ["cable", "stick"])
def test_a_new_key_shuts_out_the_lost_laptop(laptop, stick, front, tmp_path, by):
    laptop.add("ada")
    lost = Laptop(shutil.copytree(laptop.folder, tmp_path / "lost"))
    site = lost.site
    with site.edit():
        site.door("front").sent = 2**62
    lost.add("intruder")
    lost("push", *front.port)

    laptop("site", "rekey")
    laptop("site", "rekey")
    output = overwrite(laptop, stick, front, by)
    assert "front: up to date" in output
    assert front.names == ["ada"]
    assert "not paired with this site" in lost("push", *front.port, status=2)
    lost("push", "--stick", stick)
    with pytest.raises(LinkError, match="not signed with the paired key"):
        front.insert(stick)
    assert front.names == ["ada"]


def test_pairing_by_stick(laptop, stick, new_door):
    door = new_door()
    laptop("doors", "pair", "shed", "--stick", stick)
    with pytest.raises(LinkError, match="jumper is not set"):
        door.insert(stick)
    door.jumper = True
    assert door.insert(stick) == door.insert(stick) == "the door is paired"
    assert "Paired shed" in laptop("doors", "pair", "shed", "--stick", stick)
    laptop.add("ada")
    assert "shed: up to date" in carry_round(laptop, stick, door)
    assert door.names == ["ada"]


def test_two_answers_to_one_invitation_pair_neither(laptop, stick, new_door):
    laptop("doors", "pair", "shed", "--stick", stick)
    for door in (new_door(), new_door()):
        door.jumper = True
        door.insert(stick)
    assert "several new doors" in laptop("doors", "pair", "shed", "--stick", stick, status=2)


def test_pairing_at_install(laptop, tmp_path):
    site_key = laptop("site", "key").splitlines()[-1]
    door_key = pair_at_install(tmp_path / "door", site_key)
    assert pair_at_install(tmp_path / "door", f" {site_key.upper()}\r\n") == door_key
    assert "not a whole door key" in laptop("doors", "pair", "shed", "--key", site_key, status=2)
    laptop("doors", "pair", "shed", "--key", door_key)
    assert laptop.site.door("shed").key == Store(tmp_path / "door").trust.key.public
    with pytest.raises(LinkError, match="another site"):
        pair_at_install(tmp_path / "door", Laptop(tmp_path / "other")("site", "key").split()[-1])


def test_rules_card_and_time_zone_reach_the_door(laptop, front):
    laptop.add("ada", "bo")
    laptop("site", "time-zone", "Asia/Tokyo")
    limits = "--from 2031-01-01 --until 2031-06-30 --unlock-seconds 15 --card 77 --suspend"
    assert "push`: front" in laptop(
        "users", "set", "ada", "--schedule", "Sat 9:00-13:00", *limits.split()
    )
    laptop("push", *front.port)
    ada = front.roster.members[0]
    assert (front.roster.time_zone, ada.card, ada.rules.unlock_seconds) == ("Asia/Tokyo", 77, 15)
    assert (str(ada.rules.valid_from), str(ada.rules.valid_until)) == ("2031-01-01", "2031-06-30")
    assert ada.rules.refusal(datetime(2031, 1, 4, 10)) == "suspended"
    assert "already ada's" in laptop("users", "set", "bo", "--card", 77, status=2)

    laptop("users", "set", "ada", "--resume", "--until", "none")
    laptop("push", *front.port)
    rules = front.roster.members[0].rules
    assert rules.refusal(datetime(2032, 1, 3, 10)) is None
    assert rules.refusal(datetime(2032, 1, 3, 14)) == "outside schedule"


def test_a_doors_own_suspension_is_shown_and_lifted(laptop, front):
    (ada,) = laptop.add("ada")
    front.locked_out = [ada.id]
    laptop("push", *front.port)
    assert "suspended by front" in laptop("users")
    assert "may be used by: nobody\n  suspended: ada" in laptop("doors")
    assert "push`: front" in laptop("users", "set", "ada", "--resume")
    laptop("push", *front.port)
    assert front.roster.members[0].rules.resumptions == 1


def test_forgetting_a_door_keeps_its_log_and_widens_nobodys_access(laptop, front, back):
    laptop.add("ada")
    laptop("users", "set", "ada", "--door", "front")
    laptop("push", *front.port)
    assert "it holds: ada" in laptop("doors", "remove", "front")
    laptop("push", *back.port)
    assert back.names == []
    assert "front  roster" in laptop("log", "--door", "front")


def test_the_log_is_filtered_and_exported(laptop, stick, front, back, tmp_path):
    sly, zoe = laptop.add('=HYPERLINK("x")', "Zoë, 李")
    laptop("site", "time-zone", "Asia/Tokyo")
    front.entries, back.entries = [], []
    for door, day, user in (front, 1, sly), (back, 2, zoe), (front, 3, zoe):
        when = datetime(2001, 5, day, 20, tzinfo=UTC).timestamp()  # 05:00 next day in Tokyo
        door.note(Event(Kind.GRANT, user.id, "ok\x1b[2J"), when)
    carry_round(laptop, stick, front, back)

    def days(*filters):
        return [int(row["time"][8:10]) for row in lines(laptop("log", "--json", *filters))]

    assert days("--event", "grant") == [2, 3, 4]
    assert days("--user", "zoë, 李") == [3, 4]
    assert days("--user", "Zoë, 李", "--door", "back") == [3]
    assert days("--since", "2001-05-03", "--until", "2001-05-03") == [3]
    assert days("--until", "2001-05-03 05:00") == [2]
    assert "\x1b" not in laptop("log")

    laptop("log", "--event", "grant", "--csv", tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["user"] for row in csv.DictReader(file)] == [f"'{sly.name}", zoe.name, zoe.name]

    laptop("users", "remove", zoe.name)
    assert "Zo" not in laptop("log")
    assert days("--user", zoe.id, "--event", "grant") == [3, 4]
    for mistake in ("--user", "nobody"), ("--door", "attic"), ("--since", "soon"):
        assert mistake[1] in laptop("log", *mistake, status=2)


def test_a_long_log_arrives_once_and_gaps_and_restarts_are_noticed(laptop, stick, front):
    for _ in range(11_000):
        front.note(Event(Kind.EXIT))
    laptop("push", "--stick", stick)
    front.insert(stick)
    laptop("log", "--fetch", *front.port)
    assert "0 new log events" in laptop("doors", "collect", stick)
    assert len(laptop("log", "--event", "exit").splitlines()) == 11_000

    front.entries += [None] * 3
    front.note(Event(Kind.EXIT))
    assert "3 events had been overwritten" in laptop("push", *front.port)
    front.log, front.entries = "second", []
    front.note(Event(Kind.FORCED))
    assert "front  forced" in laptop("log", "--fetch", "--event", "forced", *front.port)


def test_removals_suspensions_and_lost_cards_go_straight_to_doors_on_the_network(
    laptop, stick, front, new_door
):
    shed = new_door(network=True)
    shed.pair(laptop, "shed")
    laptop("doors", "set", "shed", "--address", shed.address)
    laptop.add("ada", "bo", "cy")
    laptop("cards", "add", "cy", "1:2")
    carry_round(laptop, stick, front, shed)
    for command in "users remove ada", "users set bo --suspend", "cards revoke cy":
        assert "Told at once: shed.\nStill admitted until you push: front." in laptop(
            *command.split()
        )
    bo, cy = sorted(shed.roster.members, key=lambda member: member.name)
    assert (bo.rules.suspended, cy.credentials.cards) == (True, ())
    assert len(front.names) == 3


def test_refusals_reach_the_list_of_users_with_the_log(laptop, front):
    (ada,) = laptop.add("ada")
    for _ in range(3):
        front.note(Event(Kind.DENY, None, "unknown face"))
        front.note(Event(Kind.GRANT, ada.id))
    laptop("push", *front.port)
    assert "3 of 6" in laptop("users")


def test_a_card_shown_at_the_door_lets_its_holder_in_with_no_profile(laptop, front):
    assert "easily copied" in laptop("users", "add", "ada", "--entry", "card")
    front.cards.append(Card(12, 345))
    assert "12:345 is now ada's" in laptop("cards", "add", "ada", "--door", "front", *front.port)
    laptop("push", *front.port)
    (ada,) = front.roster.members
    assert (ada.profile, ada.credentials.cards) == (b"", (Card(12, 345),))
