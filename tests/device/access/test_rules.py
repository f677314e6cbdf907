import json
from contextlib import suppress
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.rules import Rules, RulesError
from device.access.schedule import DAYS, Schedule, ScheduleError

MONDAY = datetime(2026, 6, 1)


def at(day, time):
    hours, minutes = map(int, time.split(":"))
    return MONDAY + timedelta(days=DAYS.index(day), hours=hours, minutes=minutes)


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("mon-fri 08:00-18:00", "mon 8:00,fri 17:59", "mon 7:59,fri 18:00,sat 12:00"),
        ("sun 22:00-06:00", "sun 22:00,mon 5:59", "sun 5:00,mon 6:00,mon 23:00"),
        ("sat-mon 00:00-24:00", "sat 0:00,mon 23:59", "tue 0:00,fri 23:59"),
        (
            " Mon , WED  9:00 – 12:00, 13:00-17:00;sat 9:00-10:00; ",
            "wed 13:00,sat 9:30",
            "wed 12:30",
        ),
    ],
)
def test_schedules(text, inside, outside):
    schedule = Schedule.parse(text)
    assert all(at(*moment.split()) in schedule for moment in inside.split(","))
    assert not any(at(*moment.split()) in schedule for moment in outside.split(","))


@pytest.mark.parametrize(
    "text",
    ["", "mon", "mon 9-17", "mon 9:00-25:00", "mon 9:00-9:00", "mon 24:00-1:00", "x" * 501],
)
def test_a_doubtful_schedule_is_refused(text):
    with pytest.raises(ScheduleError):
        Schedule.parse(text)


@given(st.integers(0, 6), st.integers(0, 1439), st.integers(1, 1439))
def test_a_span_covers_exactly_its_minutes(day, start, length):
    times = (f"{minute // 60 % 24}:{minute % 60:02}" for minute in (start, start + length))
    schedule = Schedule.parse(f"{DAYS[day]} {'-'.join(times)}")
    opens = MONDAY + timedelta(days=day, minutes=start)
    edges = [opens + timedelta(minutes=step) in schedule for step in (-1, 0, length - 1, length)]
    assert edges == [False, True, True, False]
    assert schedule.minutes.bit_count() == length


@given(st.lists(st.sampled_from([*DAYS, *" -,;", " 08:00-17:30", "24:00", "٣"])).map("".join))
def test_any_text_is_refused_or_reads_back_the_same(text):
    with suppress(ScheduleError):
        schedule = Schedule.parse(text)
        assert Schedule.parse(str(schedule)) == schedule


def test_refusals():
    rules = Rules(Schedule.parse("mon-sun 08:00-18:00"), date(2026, 6, 2), date(2026, 6, 4))
    moments = [
        ("mon", "9:00"),
        ("tue", "9:00"),
        ("thu", "17:59"),
        ("thu", "18:00"),
        ("fri", "9:00"),
    ]
    assert [rules.refusal(at(*moment)) for moment in moments] == [
        "not yet valid", None, None, "outside schedule", "expired",
    ]  # fmt: skip


def test_an_untrusted_clock_keeps_out_only_those_with_time_limits():
    assert Rules(unlock_seconds=20).refusal(None) is None
    assert Rules(valid_until=date(2099, 1, 1)).refusal(None) == "time not trusted"
    assert Rules(suspended=True).refusal(None) == "suspended"
    assert Rules(suspended=True).resumed().refusal(None) is None


def test_json_both_ways():
    rules = Rules(Schedule.parse("sat 9:00-13:00"), date(2026, 1, 1), None, True, 20, 3)
    assert Rules.from_json(json.loads(json.dumps(rules.to_json()))) == rules


@pytest.mark.parametrize(
    "change",
    [
        {"holidays": []},
        {"suspended": "no"},
        {"valid_until": ""},
        {"unlock_seconds": 3600},
        {"unlock_seconds": float("nan")},
        {"valid_from": "2026-02-01", "valid_until": "2026-01-31"},
    ],
)
def test_doubtful_rules_are_refused(change):
    with pytest.raises(RulesError):
        Rules.from_json(Rules().to_json() | change)
