import json
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.errors import LipgateError
from enroll_tool.admin import holidays, ics
from tests.enroll_tool.admin.building import add_doors, admitted


def listed(laptop):
    rows = map(json.loads, laptop("holidays", "--json").splitlines())
    return [(row["first"], row["last"]) for row in rows]


def test_a_holiday_stops_only_weekly_hours_that_do_not_name_it(laptop):
    add_doors(laptop, "front")
    laptop.add("ada", "bo", "cy")
    laptop("users", "set", "ada", "--schedule", "mon-fri 08:00-18:00")
    laptop("users", "set", "bo", "--schedule", "mon-fri,hol 08:00-18:00")
    assert "push`: front" in laptop("holidays", "add", "2081-12-24..2082-01-01")
    assert admitted(laptop, "front", "2081-12-23 12:00") == ["ada", "bo", "cy"]
    assert admitted(laptop, "front", "2082-01-01 12:00") == ["bo", "cy"]
    laptop("holidays", "remove", "2081-12-29..2081-12-30")
    assert listed(laptop) == [("2081-12-24", "2081-12-28"), ("2081-12-31", "2082-01-01")]
    assert admitted(laptop, "front", "2081-12-29 12:00") == ["ada", "bo", "cy"]


def test_a_countrys_holidays_are_added_once(laptop):
    assert "Andrew" in laptop("holidays", "add", "--country", "gb-sct", "--year", 2081)
    days = listed(laptop)
    assert ("2081-12-25", "2081-12-25") in days
    assert "Added 0" in laptop("holidays", "add", "--country", "GB-SCT", "--year", 2081)
    assert listed(laptop) == days


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["25/12/2081"], "write 2031-12-25"),
        (["2081-02-30"], "cannot read"),
        (["2081-12-24..2081-01-01"], "ends before"),
        (["2081-12-24..2091-01-01"], "longer than"),
        (["--country", "XX"], "like FR"),
        (["--country", "GB-XX"], "SCT"),
        (["--country", "utils"], "like FR"),
        (["missing.ICS"], "missing.ICS"),
    ],
)
def test_one_bad_source_adds_nothing(laptop, arguments, complaint):
    assert complaint in laptop("holidays", "add", "2081-05-01", *arguments, status=2)
    assert not laptop.folder.exists()


def calendar(*events):
    body = "".join(f"BEGIN:VEVENT\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{body}END:VCALENDAR\n".replace("\n", "\r\n").encode()


def read(*events):
    found, notes = ics.read(calendar(*events), "Europe/Paris", date(2031, 1, 1))
    return [holidays.span_of(each) for each in found], " ".join(notes)


@pytest.mark.parametrize(
    ("event", "spans"),
    [
        ("DTSTART;VALUE=DATE:20311225", "2031-12-25"),
        ("DTSTART;VALUE=DATE:20311225\nDTEND;VALUE=DATE:20311226", "2031-12-25"),
        ("DTSTART;VALUE=DATE:20311225\nDTEND;VALUE=DATE:20311225", "2031-12-25"),
        ("DTSTART:20311224\nDURATION:P3D", "2031-12-24..2031-12-26"),
        ("DTSTART:20311225T000000\nDTEND:20311225T235959", "2031-12-25"),
        ("DTSTART:20311224T230000Z\nDTEND:20311225T230000Z", "2031-12-25"),
        ("DTSTART;TZID=Asia/Tokyo:20311225T000000\nDURATION:P1D", "2031-12-25"),
        ("DTSTART:20311224T130000\nDTEND:20311227T080000", "2031-12-25..2031-12-26"),
        ("DTSTART:20301225", ""),
        ("DTSTART:2031\n 1225 \rSUMMARY:folded, padded", "2031-12-25"),
        (
            "DTSTART:19991125\nRRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;UNTIL=20331231T000000Z\n"
            "EXDATE;VALUE=DATE:20321125",
            "2031-11-27 2033-11-24",
        ),
        ("DTSTART:20340501\nRRULE:FREQ=YEARLY\nRDATE:20340502", "2034-05-01 2034-05-02 2035-05-01"),
    ],
)
def test_the_days_that_an_event_covers(event, spans):
    assert read(event) == (spans.split(), "")


def test_a_moved_turn_of_a_repeating_event_moves():
    yearly = "UID:1\nDTSTART:20310501\nRRULE:FREQ=YEARLY;COUNT=2"
    moved = "UID:1\nRECURRENCE-ID;VALUE=DATE:20320501\nDTSTART:20320503"
    assert read(yearly, moved)[0] == ["2031-05-01", "2032-05-03"]


@pytest.mark.parametrize(
    ("event", "why"),
    [
        ("DTSTART:20310501T100000\nDTEND:20310501T110000", "not last a whole day"),
        ("DTSTART:20310501\nSTATUS:CANCELLED", "cancelled"),
        ("DTSTART:20310214\nDESCRIPTION:Observance\\nTo hide observances", "observance"),
    ],
)
def test_events_that_would_shut_members_out_wrongly_are_named_and_left_out(event, why):
    spans, notes = read(f"SUMMARY:Thing\n{event}")
    assert not spans
    assert notes.startswith("Thing on 2031-") and why in notes


@pytest.mark.parametrize(
    "event", ["SUMMARY:x", "DTSTART:20311345", "DTSTART:20310501\nRRULE:FREQ=SECONDLY"]
)
def test_a_bad_event_refuses_the_file(event):
    with pytest.raises(LipgateError, match="event"):
        read("DTSTART:20311225", event)


def test_too_many_are_refused():
    with pytest.raises(LipgateError, match="2,000"):
        read(*["DTSTART:20310101\nRRULE:FREQ=DAILY"] * 2)


SAMPLE = calendar(
    "UID:1\nDTSTART;VALUE=DATE:20311225\nDTEND;VALUE=DATE:20311226\nRRULE:FREQ=YEARLY\n"
    "EXDATE:20321225",
    "UID:1\nRECURRENCE-ID:20331225\nDTSTART;TZID=Asia/Tokyo:20331225T000000\nDURATION:P1D",
)


@given(st.integers(0, len(SAMPLE)), st.integers(0, 30), st.binary(max_size=3))
def test_a_damaged_calendar_is_read_or_refused(start, cut, junk):
    with suppress(LipgateError):
        found, _ = ics.read(SAMPLE[:start] + junk + SAMPLE[start + cut :], "UTC", date(2031, 1, 1))
        assert all(each.first <= each.last for each in found)
