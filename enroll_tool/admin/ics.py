"""Holidays from an iCalendar file: the whole days that its events cover."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice, takewhile
from typing import Any

import icalendar
from dateutil.rrule import rrulestr

from device.access.calendar import MAX_HOLIDAYS, Holiday
from device.access.roster import zone_named
from enroll_tool.admin.holidays import YEARS_AHEAD, holiday
from enroll_tool.admin.text_files import decode
from enroll_tool.site.errors import SiteError

_DAY = timedelta(1)
_LAST_MINUTE = timedelta(minutes=1)
"""Some programs end a whole day at 23:59."""
_MAX_REPEATS = 20_000


def read(content: bytes, zone: str, today: date | None = None) -> tuple[list[Holiday], list[str]]:
    """Those that are not over, and a note on each event that is no holiday."""
    today = today or datetime.now(zone_named(zone)).date()
    horizon = date(today.year + YEARS_AHEAD, 1, 1)
    events = _events(decode(content)[0])
    moved = {(str(each.get("UID")), _day(each["RECURRENCE-ID"].dt)) for each in _exceptions(events)}
    holidays, notes = [], []
    for event in events:
        name = str(event.get("SUMMARY", ""))
        try:
            first, last = _whole_days(event, zone_named(zone))
            starts = [
                day
                for day in _starts(event, first, horizon)
                if "RECURRENCE-ID" in event or (str(event.get("UID")), day) not in moved
            ]
            coming = [day for day in starts if day + max(last - first, timedelta()) >= today]
            if coming and (why := _why_not_a_holiday(event, first, last)):
                notes.append(f"{name or 'An event'} on {coming[0]} is left out: {why}.")
            else:
                holidays += [holiday(day, day + (last - first), name) for day in coming]
        except (ValueError, TypeError, OverflowError, AttributeError) as error:
            raise SiteError(f"cannot read the dates of the event {name!r}: {error}") from error
        if len(holidays) > MAX_HOLIDAYS:
            raise SiteError(f"the calendar has more than the {MAX_HOLIDAYS:,} holidays of a site")
    return sorted(holidays, key=lambda each: each.first), notes


def _events(text: str) -> list[Any]:
    lines = re.split(r"[\r\n]+", re.sub(r"(\r\n?|\n)[ \t]", "", text.strip()))
    try:
        # As bytes, since the library takes a short string for the name of a file.
        calendars = icalendar.Calendar.from_ical(
            "\n".join(map(str.rstrip, lines)).encode(), multiple=True
        )
    except (ValueError, TypeError, KeyError, AttributeError, OSError) as error:
        raise SiteError(f"it is not an iCalendar file: {str(error)[:120]}") from error
    if not calendars:
        raise SiteError("it is not an iCalendar file, or it is cut short")
    events = [event for calendar in calendars for event in calendar.walk("VEVENT")]
    for event in events:
        for field, complaint in event.errors:
            if field in (
                "DTSTART",
                "DTEND",
                "DURATION",
                "RRULE",
                "RDATE",
                "EXDATE",
                "RECURRENCE-ID",
            ):
                raise SiteError(
                    f"the event {str(event.get('SUMMARY', ''))!r} has a bad {field}: {complaint}"
                )
    return events


def _exceptions(events: list[Any]) -> Iterator[Any]:
    """The events that each stand in for one turn of a repeating event."""
    return (event for event in events if hasattr(event.get("RECURRENCE-ID"), "dt"))


def _whole_days(event: Any, zone: tzinfo) -> tuple[date, date]:
    """The first and last. If it covers no whole day, the last comes before the first."""
    start, end = event.start, event.end
    if not isinstance(start, datetime):
        return start, max(start, _day(end) - _DAY)  # the end is the day after
    if start.time() != time.min and start.tzinfo:  # midnight anywhere means that whole day here
        start, end = start.astimezone(zone), end.astimezone(zone)
    first = start.date() if start.time() == time.min else start.date() + _DAY
    last = (end + _LAST_MINUTE).date() - _DAY
    return (first, last) if first <= last else (start.date(), start.date() - _DAY)


def _starts(event: Any, first: date, horizon: date) -> list[date]:
    days, lead = {first}, first - _day(event.start)
    for rule in _each(event, "RRULE"):
        if rule["FREQ"][0] not in ("YEARLY", "MONTHLY", "WEEKLY", "DAILY"):
            raise ValueError("it repeats more than once a day")
        start = datetime.combine(first - lead, time.min)
        turns = rrulestr(rule.to_ical().decode(), dtstart=start, ignoretz=True)
        later = (turn.date() + lead for turn in islice(turns, _MAX_REPEATS))
        days.update(takewhile(lambda day: day < horizon, later))
    added, excepted = (
        {_day(each.dt) + lead for dates in _each(event, field) for each in dates.dts}
        for field in ("RDATE", "EXDATE")
    )
    return sorted((days | added) - excepted)


def _why_not_a_holiday(event: Any, first: date, last: date) -> str | None:
    if str(event.get("STATUS", "")).upper() == "CANCELLED":
        return "it is cancelled"
    if last < first:
        return "it does not last a whole day"
    # Google's holiday calendars have Valentine's Day and the like, marked in this way.
    if str(event.get("DESCRIPTION", "")).startswith("Observance"):
        return "it is an observance, not a public holiday"
    return None


def _each(event: Any, field: str) -> list[Any]:
    value = event.get(field, [])
    return value if isinstance(value, list) else [value]


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
