from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.calendar import Calendar, Holiday, Moment
from device.access.explanation import explain
from device.access.roster import Credentials, DoorMode, DoorRules
from device.access.rules import Rules, Window
from device.access.schedule import Schedule
from tests.device.access.bench import MEMBERS, MONDAY_NOON, OFFICE_HOURS, Bench, right, roster

MONDAY_OFF = Calendar((Holiday(date(2026, 6, 8), date(2026, 6, 8), "Founders' Day"),))
NIGHTS = Schedule.parse("mon-sun 18:00-08:00")
GROUPS = (
    Window(OFFICE_HOURS, group="staff"),
    Window(Schedule.parse("hol 10:00-14:00"), group="cover"),
)
ANN = replace(
    MEMBERS["ann"], rules=Rules(valid_until=Moment.parse("2026-06-10 12:00"), groups=GROUPS)
)


def test_it_gives_every_reason():
    answer = explain(replace(ANN, profile=b"p"), roster(calendar=MONDAY_OFF), MONDAY_NOON)
    assert answer.refusal is None
    assert answer.reasons == (
        "It is a holiday (Founders' Day), so only hours written for `hol` apply.",
        "Their own limits (until 2026-06-10 12:00): allowed.",
        "Group staff (mon-fri 08:00-18:00): holiday.",
        "Group cover (hol 10:00-14:00): allowed.",
        "One group must allow it, and their own limits must too.",
        "At this time the door asks only for their password.",
    )


def test_it_names_what_someone_lacks():
    door = roster(door=DoorRules(DoorMode.CARD_AND_LIPS))
    coder = MEMBERS["coder"]
    members = {
        "no profile": MEMBERS["ann"],
        "no card": replace(MEMBERS["ann"], profile=b"p", credentials=Credentials()),
        "no keypad code": replace(coder, credentials=replace(coder.credentials, code=None)),
        None: MEMBERS["carder"],
    }
    assert [explain(each, door, MONDAY_NOON).refusal for each in members.values()] == list(members)


@settings(max_examples=40)
@given(st.integers(-48, 72))
def test_it_agrees_with_the_door(hours):
    when, served = MONDAY_NOON + timedelta(hours=hours), roster(ANN, calendar=MONDAY_OFF)
    door = Bench(served, when).answer(right("ann"))
    assert explain(replace(ANN, profile=b"p"), served, when).refusal == door.events[0].reason


@pytest.mark.parametrize(
    "rules", [DoorRules(DoorMode.CARD_AND_LIPS, NIGHTS), DoorRules(DoorMode.LIPS, OFFICE_HOURS)]
)
def test_a_mode_follows_its_hours_and_in_doubt_asks_for_the_card(rules):
    assert rules.mode_at(MONDAY_NOON) is DoorMode.LIPS
    for moment in (MONDAY_NOON + timedelta(hours=6),), (None,), (MONDAY_NOON, MONDAY_OFF):
        assert rules.mode_at(*moment) is DoorMode.CARD_AND_LIPS
