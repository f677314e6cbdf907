from contextlib import suppress
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.calendar import Calendar, CalendarError, Holiday, Moment
from device.access.rules import Rules, RulesError, Window
from device.access.schedule import DAYS, Schedule, ScheduleError
from device.formats.codec import Document, to_plain
from device.formats.errors import FormatError

MONDAY = datetime(2026, 6, 1)
WEDNESDAY_OFF = Calendar((Holiday(date(2026, 6, 3), date(2026, 6, 3), "Founders' Day"),))
RULES = Document("rules", Rules)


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
    assert all(schedule.admits(at(*moment.split())) for moment in inside.split(","))
    assert not any(schedule.admits(at(*moment.split())) for moment in outside.split(","))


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
    schedule = Schedule(f"{DAYS[day]} {'-'.join(times)}")
    opens = MONDAY + timedelta(days=day, minutes=start)
    edges = [
        schedule.admits(opens + timedelta(minutes=step)) for step in (-1, 0, length - 1, length)
    ]
    assert edges == [False, True, True, False]
    assert sum(map(int.bit_count, schedule.minutes)) == length


@given(st.lists(st.sampled_from([*DAYS, *" -,;", " 08:00-17:30", "24:00", "٣"])).map("".join))
def test_any_text_is_refused_or_reads_back_the_same(text):
    with suppress(ScheduleError):
        schedule = Schedule.parse(text)
        assert Schedule.parse(str(schedule)) == schedule


def test_refusals():
    rules = Rules(
        Schedule.parse("mon-sun 08:00-18:00"),
        Moment.parse("2026-06-02"),
        Moment.parse("2026-06-04"),
    )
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
    assert Rules(valid_until=Moment.parse("2099-01-01")).refusal(None) == "time not trusted"
    assert Rules(suspended=True).refusal(None) == "suspended"
    assert Rules(suspended=True).resumed().refusal(None) is None


@pytest.mark.parametrize(
    ("hours", "by_day", "by_night"),
    [
        ("9:00-5:00", "09:00-17:00", "09:00-05:00+1"),
        ("09:00-05:30", "09:00-17:30", "09:00-05:30+1"),
        ("12:00-1:00", "12:00-13:00", "12:00-01:00+1"),
        ("9:00-12:00,1:00-5:00", "13:00-17:00", "01:00-05:00"),
    ],
)
def test_hours_from_a_twelve_hour_clock_are_refused_with_both_readings(hours, by_day, by_night):
    with pytest.raises(ScheduleError) as refused:
        Schedule.parse(f"mon-fri {hours}")
    assert f"write {by_day}, or {by_night} if" in str(refused.value)
    assert not Schedule.parse(f"mon-fri {by_day}").admits(at("tue", "3:00"))
    assert Schedule.parse(f"mon-fri {by_night}").admits(at("tue", "0:30")) == ("+1" in by_night)


@pytest.mark.parametrize("hours", ["9:00-17:00", "9:00-11:00", "18:00-2:00", "8:00-0:00"])
def test_hours_with_one_reading_are_taken(hours):
    assert Schedule.parse(f"mon {hours}").ambiguity is None


def test_stored_hours_keep_their_meaning_and_carry_the_doubt():
    stored = Schedule.from_json("mon-fri 9:00-5:00")
    assert stored == Schedule.parse("mon-fri 09:00-05:00+1")
    assert "09:00-17:00" in stored.ambiguity


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("mon-fri 08:00-18:00", "tue 9:00,thu 9:00", "wed 9:00"),
        ("mon-fri 08:00-18:00; holidays 10:00-12:00", "wed 11:00", "wed 9:00,sat 11:00"),
        ("mon-sun 22:00-06:00", "tue 23:59,thu 22:00", "wed 0:00,wed 23:00,thu 1:00"),
        ("mon-sun,hol 22:00-06:00", "wed 0:00,wed 23:00,thu 1:00", "wed 12:00"),
        ("hol 22:00-02:00", "wed 23:00,thu 1:00", "wed 1:00"),
    ],
)
def test_on_a_holiday_weekly_hours_apply_only_if_they_say_so(text, inside, outside):
    schedule = Schedule.parse(text)
    assert all(schedule.admits(at(*each.split()), WEDNESDAY_OFF) for each in inside.split(","))
    assert not any(schedule.admits(at(*each.split()), WEDNESDAY_OFF) for each in outside.split(","))


def test_a_holiday_is_named_as_the_cause_and_spares_those_with_no_schedule():
    office = Rules(Schedule.parse("mon-fri 08:00-18:00"))
    assert office.refusal(at("wed", "9:00"), WEDNESDAY_OFF) == "holiday"
    guest = Rules(valid_until=Moment.parse("2026-06-03"))
    assert guest.refusal(at("wed", "9:00"), WEDNESDAY_OFF) is None


def test_a_guest_has_start_and_end_times():
    rules = Rules(None, Moment.parse("2026-06-01 9:30"), Moment.parse("2026-06-01T17:00"))
    answers = [rules.refusal(at("mon", time)) for time in ("9:29", "9:30", "16:59", "17:00")]
    assert answers == ["not yet valid", None, None, "expired"]
    with pytest.raises(RulesError):
        Rules(None, rules.valid_from, rules.valid_from)


@pytest.mark.parametrize(
    "text", ["", "1/6/2026", "2026-02-30", "2026-06-01 25:00", "2026-06-01 9:00+02:00"]
)
def test_a_doubtful_day_is_refused(text):
    with pytest.raises(CalendarError):
        Moment.parse(text)


def test_groups_add_up_and_own_limits_narrow_them():
    groups = (
        Window(Schedule.parse("mon-fri 08:00-18:00"), group="day"),
        Window(Schedule.parse("mon-sun 18:00-22:00"), None, Moment.parse("2026-06-02"), "evening"),
    )
    rules = Rules(Schedule.parse("mon-sun 10:00-20:00"), groups=groups)
    moments = "mon 9:00", "mon 11:00", "mon 19:00", "mon 21:00", "wed 11:00", "wed 19:00"
    admitted = [rules.refusal(at(*moment.split())) is None for moment in moments]
    assert admitted == [False, True, True, False, True, False]
    assert Rules(groups=groups).refusal(None) == "time not trusted"
    assert Rules(groups=(*groups, Window(group="keyholders"))).refusal(None) is None


def test_rules_are_stored_whole():
    group = Window(Schedule.parse("hol 9:00-13:00"), Moment.parse("2026-01-01 08:00"), None, "g")
    rules = Rules(Schedule.parse("sat 9:00-13:00"), None, group.valid_from, True, 20, 3, (group,))
    assert RULES.load(RULES.dump(rules)) == rules


@pytest.mark.parametrize(
    "change",
    [
        {"holidays": []},
        {"groups": [{"except": "sun"}]},
        {"suspended": "no"},
        {"valid_until": ""},
        {"schedule": 5},
        {"unlock_seconds": 3600},
        {"unlock_seconds": float("nan")},
        {"valid_from": "2026-02-01", "valid_until": "2026-01-31"},
    ],
)
def test_doubtful_rules_are_refused(change):
    with pytest.raises(FormatError):
        RULES.from_plain(to_plain(Rules()) | change, 1)
