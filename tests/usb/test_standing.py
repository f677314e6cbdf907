"""What a door may hold, what is sent to it, and two copies of one site."""

import json
import random
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest

from device.link.errors import LinkError
from device.storage import trust_files
from enroll_tool.admin import push
from enroll_tool.site.errors import SiteError
from enroll_tool.usb import standing
from tests.usb.support import Laptop, add_user, snapshot


def behind(laptop):
    return json.loads(laptop("doors", "--json"))["behind"]


def carry(laptop, stick, door, *options):
    laptop("push", "--stick", stick, *options)
    door.insert(stick)
    return laptop("doors", "collect", stick)


def suspended(door):
    return [member.name for member in door.roster.members if member.rules.suspended]


@pytest.fixture
def second(laptop, front, tmp_path):
    """A copy of the site from before the first suspended Ada."""
    laptop.add("Ada", "Bo")
    laptop("push", *front.port)
    copy = Laptop(shutil.copytree(laptop.folder, tmp_path / "second"))
    laptop("users", "set", "Ada", "--suspend")
    laptop("push", *front.port)
    return copy


def test_a_door_is_behind_while_any_roster_that_it_may_hold_differs(laptop, stick, front):
    laptop.add("ada")
    laptop("users", "set", "ada", "--until", "2020-01-01")
    carry(laptop, stick, front)
    laptop("users", "set", "ada", "--until", "none")
    laptop("push", "--stick", stick)
    laptop("users", "set", "ada", "--until", "2020-01-01")
    assert behind(laptop)
    assert "front: behind" in laptop("doors", "status", *front.port)  # the stick is still out
    front.insert(stick)
    assert behind(laptop)
    assert "up to date" in laptop("push", *front.port)
    assert front.roster.members[0].rules.valid_until


def test_a_stick_that_changes_nothing_leaves_the_door_up_to_date(laptop, stick, front):
    laptop.add("ada")
    laptop("push", *front.port)
    laptop("push", "--stick", stick)
    assert not behind(laptop)


def test_a_second_copy_is_shown_the_differences_and_must_confirm(laptop, second, front):
    laptop.add("Cy")
    laptop("users", "set", "Bo", "--schedule", "mon 09:00-17:00")
    laptop("site", "time-zone", "Asia/Tokyo")
    laptop("push", *front.port)
    for _ in range(2):
        output = second("push", *front.port, status=2)
        assert suspended(front) == ["Ada"]
    assert output.splitlines()[1:5] == [
        "  Ada is suspended at the door, and would be admitted again.",
        "  Bo: admitted mon 09:00-17:00; would be at any time.",
        "  Cy is admitted at the door, and would not be.",
        "  The time zone would change.",
    ]
    assert "Ada is suspended at the door" in second("doors", "status", *front.port)
    assert "up to date" in second("push", "--overwrite", *front.port)
    assert (front.names, suspended(front)) == (["Ada", "Bo"], [])
    assert "overwrite by" in second("log", "--event", "admin")
    assert "never made" in laptop("push", *front.port, status=2)


def test_a_second_copys_stick_is_refused_by_the_door_itself(second, stick, front):
    second("push", "--stick", stick, "--overwrite")  # with nothing seen, it confirms nothing
    with pytest.raises(LinkError, match="never made"):
        front.insert(stick)
    assert "Ada is suspended at the door" in second("doors", "collect", stick, status=1)
    assert "nothing is pushed" in second("push", "--stick", stick, status=2)
    assert suspended(front) == ["Ada"]
    assert "up to date" in carry(second, stick, front, "--overwrite")
    assert suspended(front) == []


def test_agreeing_to_replace_one_roster_replaces_no_later_one(laptop, second, stick, front):
    second("push", *front.port, status=2)
    seen = push.conflict(second.site, "front")
    second("push", "--stick", stick, "--overwrite")
    laptop("users", "set", "Bo", "--suspend")
    laptop("push", *front.port)
    with pytest.raises(LinkError):
        front.insert(stick)
    second("push", *front.port, status=2)
    with pytest.raises(SiteError, match="look at it again"):
        push.overrule(second.site, seen)
    assert suspended(front) == ["Ada", "Bo"]


def test_two_copies_that_made_the_same_change_need_not_confirm(second, front):
    second("users", "set", "Ada", "--suspend")
    assert "up to date" in second("push", *front.port)


def test_another_copys_roster_keeps_no_name_past_a_removal(second, front):
    second("push", *front.port, status=2)
    second("users", "remove", "Ada")
    site = second.site
    assert not any(b"Ada" in site.vault.get(blob) for blob in site.door("front").blobs())


def test_status_says_whom_the_door_itself_admits_and_has_suspended(laptop, front):
    *_, cy, _ = laptop.add("Ada", "Bo", "Cy", "Di")
    laptop("users", "set", "Ada", "--suspend")
    laptop("push", *front.port)
    laptop("users", "set", "Bo", "--suspend")
    laptop("users", "remove", "Di")
    front.locked_out, front.alarm = [cy.id], "forced"
    front.waits = {cy.id: 29.6, "unknown faces": 5}
    lines = laptop("doors", "status", *front.port).splitlines()
    assert lines[1:3] == ["  admits: Bo, 1 user no longer on the site", "  has suspended: Ada, Cy"]
    assert "  alarm: forced" in lines
    assert "  waits: Cy for 30 s more, unknown faces for 5 s more" in lines
    assert "it had an alarm: forced" in laptop("doors")


def test_a_removal_costs_the_same_bytes_among_few_and_many(laptop, stick, front):
    sizes, rng = [], random.Random(0)
    for count in 5, 200:
        site = laptop.site
        with site.edit():
            users = [add_user(site, f"{count} {n}", rng.randbytes(500)) for n in range(count)]
        laptop("push", *front.port)
        laptop("users", "remove", users[0].name)
        laptop("push", "--stick", stick)
        untouched = {path: path.stat().st_mtime_ns for path in front.folder.glob("profiles/*")}
        for heard in front.wire.heard.values():
            heard.clear()
        laptop("push", *front.port)
        on_stick = sum(map(len, snapshot(stick).values()))
        sizes.append((sum(map(len, front.wire.heard.values())), on_stick))
        left = list(front.folder.glob("profiles/*"))
        assert len(left) == len(untouched) - 2 == 2 * len(front.names)
        assert all(path.stat().st_mtime_ns == untouched[path] for path in left)
    assert sizes[1] == pytest.approx(sizes[0], rel=0.2)


def test_a_roster_that_is_not_stored_leaves_the_door_behind(laptop, front, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    laptop.add("ada", "bo")
    laptop("push", *front.port)
    laptop("users", "remove", "bo")
    with monkeypatch.context() as patch:
        patch.setattr(trust_files, "write_private", full)
        assert "No space left" in laptop("push", *front.port, status=1)
        assert front.names == ["ada"]
        front.start()
        assert front.names == ["ada"] and behind(laptop)
    assert "up to date" in laptop("push", *front.port)
    assert front.fault is None


@pytest.mark.parametrize("lost", ["roster-*", "profiles/*"])
def test_a_stick_mends_a_door_once_the_site_has_heard_of_its_damage(laptop, stick, front, lost):
    laptop.add("ada")
    carry(laptop, stick, front)
    for path in front.folder.glob(lost):
        path.unlink()
    front.start()
    laptop("push", "--stick", stick)
    with suppress(LinkError):
        front.insert(stick)
    assert "front: behind" in laptop("push", "--stick", stick)
    front.insert(stick)
    assert front.names == ["ada"]
    assert "up to date" in laptop("doors", "collect", stick)


def test_new_open_hours_do_not_come_by_stick(laptop, stick, front):
    laptop("doors", "set", "front", "--open-hours", "fri 18:00-22:00", "--mode", "card-and-lips")
    assert "not by stick" in carry(laptop, stick, front)
    assert (front.roster.door.open_hours, front.roster.door.mode) == (None, "card-and-lips")
    assert "up to date" in laptop("push", *front.port)
    laptop.add("ada")
    assert "up to date" in carry(laptop, stick, front)
    assert str(front.roster.door.open_hours) == "fri 18:00-22:00"
    laptop("doors", "set", "front", "--open-hours", "none")
    assert "up to date" in carry(laptop, stick, front)
    assert front.roster.door.open_hours is None


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_sticks_a_door_holds_what_was_sealed(laptop, new_door, tmp_path, seed):
    rng, door, site = random.Random(seed), new_door(cable=False), laptop.site
    with door.link._handler.turn:
        door.store.pair(site.index.key.public)
    site.add_door("front", door.store.trust.key.public)
    sticks, sealed = [tmp_path / name for name in "abc"], {}

    def content(roster):
        return {each.id: (each.name, each.rules, each.profile) for each in roster.members}

    for step in range(70):
        stick = rng.choice(sticks)
        stick.mkdir(exist_ok=True)
        match rng.choice(
            ["add", "remove", "suspend", "write", "write", "insert", "insert", "read"]
        ):
            case "add":
                with site.edit():
                    add_user(site, f"user {step}")
            case "remove" | "suspend" as change if site.users:
                with site.edit() as index:
                    user = rng.choice(list(site.users.values()))
                    user.rules = replace(user.rules, suspended=not user.rules.suspended)
                    if change == "remove":
                        index.removed.add(index.users.pop(user.id).id)
            case "write":
                push.write_stick(site, stick)
                sealed[site.door("front").sent] = content(site.roster(site.door("front")))
            case "insert":
                try:
                    door.insert(stick)
                except LinkError as error:
                    assert "no newer" in str(error) or "stick has no" in str(error)
            case "read":
                push.collect(site, stick)
        known, held = site.door("front"), content(door.roster)
        assert held == sealed.get(door.roster.serial, {})
        assert held.keys() <= known.admits and not known.foreign
        assert standing.is_behind(site, known) or held == content(site.roster(known))
    assert door.roster.serial
