from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.calendar import Moment
from device.access.credentials import EntryMethod
from device.access.roster import Credentials
from device.access.rules import Rules, Window
from device.access.schedule import Schedule
from device.link.keys import PrivateKey
from enroll_tool.admin import admission, groups
from enroll_tool.site.index import Group, User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site
from tests.enroll_tool.admin.building import add_doors, admitted, facts

MONDAY_NOON, MONDAY_NIGHT, SATURDAY_NOON = (
    "2031-05-19 12:00",
    "2031-05-19 20:00",
    "2031-05-24 12:00",
)


@pytest.fixture
def workshop(laptop):
    add_doors(laptop, "front", "back")
    laptop.add("ada", "bo", "cy")
    laptop("groups", "set", "Days", "--schedule", "mon-fri 08:00-18:00")
    laptop("groups", "set", "Nights", "--schedule", "mon-sun 18:00-23:00", "--door", "back")
    laptop("users", "set", "ada", "bo", "--join", "days")
    laptop("users", "set", "bo", "--join", "nights")
    return laptop


def test_groups_add_up_but_lend_each_other_neither_hours_nor_doors(workshop):
    assert admitted(workshop, "front", MONDAY_NOON) == ["ada", "bo", "cy"]
    assert admitted(workshop, "front", MONDAY_NIGHT) == ["cy"]
    assert admitted(workshop, "back", MONDAY_NIGHT) == ["bo", "cy"]
    assert admitted(workshop, "back", SATURDAY_NOON) == ["cy"]


def test_own_limits_narrow_them(workshop):
    workshop("users", "set", "bo", "--until", "2031-05-19 19:00", "--door", "back")
    assert admitted(workshop, "front", MONDAY_NOON) == ["ada", "cy"]
    assert admitted(workshop, "back", "2031-05-19 18:59") == ["bo", "cy"]
    assert admitted(workshop, "back", "2031-05-19 19:00") == ["cy"]


@pytest.mark.parametrize(
    "command", [("groups", "remove", "days"), ("users", "set", "ada", "bo", "--leave", "days")]
)
def test_losing_the_last_group_leaves_no_door_rather_than_all(workshop, command):
    assert "no door" in workshop(*command)
    assert admitted(workshop, "front", MONDAY_NOON) == ["cy"]
    assert admitted(workshop, "back", MONDAY_NIGHT) == ["bo", "cy"]
    assert [member.name for member in workshop.site.roster().members] == ["bo", "cy"]
    workshop("users", "set", "ada", "--group", "none")
    assert admitted(workshop, "front", SATURDAY_NOON) == ["ada", "cy"]


def test_forgetting_a_groups_only_door_does_not_give_it_the_others(workshop):
    workshop("users", "set", "bo", "--group", "nights")
    workshop.site.remove_door("back")
    add_doors(workshop, "back")
    assert admitted(workshop, "back", MONDAY_NIGHT) == ["cy"]


def test_a_renamed_group_keeps_its_members(workshop):
    workshop("groups", "set", "days", "--rename", "Staff")
    assert facts(workshop)["bo"]["groups"] == ["Nights", "Staff"]
    assert "Group Staff" in workshop("users", "why", "ada", "--at", MONDAY_NOON)
    assert "already a group" in workshop("groups", "set", "staff", "--rename", "NIGHTS", status=2)


def test_bad_groups_are_refused(workshop, monkeypatch):
    assert "no group named dayz" in workshop("users", "set", "cy", "--join", "dayz", status=2)
    assert "cy is not in Days" in workshop("users", "set", "cy", "--leave", "days", status=2)
    for name in "None", "a;b":
        assert "cannot be called" in workshop("groups", "set", name, status=2)
    monkeypatch.setattr(groups, "MAX_GROUPS", 2)
    assert "takes 2 groups" in workshop("groups", "set", "third", status=2)


def test_why_explains_each_answer(workshop):
    def why(name, door, when, status):
        return workshop("users", "why", name, "--door", door, "--at", when, status=status)

    refusal = why("bo", "front", MONDAY_NIGHT, 1)
    assert "bo at front, Mon 2031-05-19 20:00: refused (outside schedule)" in refusal
    assert "Group Nights does not include front" in refusal
    assert "Group Nights (mon-sun 18:00-23:00): allowed" in why("bo", "back", MONDAY_NIGHT, 0)
    workshop("holidays", "add", "2031-05-19", "--name", "Fair day")
    assert "a holiday (Fair day)" in why("ada", "front", MONDAY_NOON, 1)
    workshop("users", "add", "di")
    assert "refused (no profile)" in why("di", "front", MONDAY_NOON, 1)
    assert "time of day" in why("di", "front", "2031-05-19", 2)


windows = st.builds(
    Window,
    st.none() | st.sampled_from(["mon-fri 08:00-18:00", "sat 20:00-02:00"]).map(Schedule),
    valid_until=st.none() | st.just(Moment.parse("2031-05-22 12:00")),
)
door_sets = st.none() | st.frozensets(st.sampled_from(["front", "back"]))
FRONT = PairedDoor("front", PrivateKey().public)


@settings(max_examples=200)
@given(
    st.none() | st.lists(st.tuples(windows, door_sets), max_size=3),
    windows,
    door_sets,
    st.integers(0, 7 * 24),
)
def test_the_roster_and_why_both_follow_the_stated_rule(memberships, own, own_doors, hour):
    site, local = Site.new(None, ""), datetime(2031, 5, 19) + timedelta(hours=hour)
    site.index.groups = {str(n): Group(str(n), *each) for n, each in enumerate(memberships or ())}
    user = site.users["a"] = User(
        "a",
        "ada",
        rules=Rules(own.schedule, valid_until=own.valid_until),
        doors=own_doors,
        groups=None if memberships is None else frozenset(site.index.groups),
        credentials=Credentials(EntryMethod.CARD),
    )

    def allows(window, doors):
        return (doors is None or "front" in doors) and window.refusal(local) is None

    expected = allows(own, own_doors) and (
        memberships is None or any(allows(*each) for each in memberships)
    )
    members = site.manifest(FRONT).members
    assert any(member.rules.refusal(local) is None for member in members) == expected
    assert (admission.why(site, user, FRONT, local).refusal == "no card") == expected
