"""Weekly hours, written as in `mon-fri 08:00-18:00; sat,sun 22:00-02:00; hol 10:00-14:00`."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from device.access.calendar import NO_HOLIDAYS, Calendar
from device.errors import LipgateError

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
HOLIDAY = "hol"
MAX_LENGTH = 500
DAY = 24 * 60  # minutes

_HOLIDAY_INDEX = len(DAYS)
_DAY_NAME = f"(?:{'|'.join(DAYS)})"
_DAYS = f"(?:{_DAY_NAME}(?:-{_DAY_NAME})?|hol(?:idays?)?)"
_HOURS = r"[0-9]{1,2}:[0-5][0-9]-[0-9]{1,2}:[0-5][0-9](?:\+1)?"
_CLAUSE = re.compile(f"({_DAYS}(?:,{_DAYS})*) ({_HOURS}(?:,{_HOURS})*)")


class ScheduleError(LipgateError):
    pass


class Schedule:
    """Hours include their start and not their end. It is stored as its text.

    Hours that pass midnight belong to the day on which they start. On a holiday only the `hol`
    hours apply, so the night before one ends at midnight unless those also run that late.
    """

    __slots__ = ("ambiguity", "minutes", "text")

    def __init__(self, text: str) -> None:
        """Takes hours at their word, as they were stored. What a person types goes to `parse`."""
        if len(text) > MAX_LENGTH:
            raise ScheduleError(f"a schedule has at most {MAX_LENGTH} characters")
        tidy = re.sub(" ?([-,;+]) ?", r"\1", " ".join(text.lower().replace("–", "-").split()))
        clauses = tidy.removesuffix(";").split(";")
        minutes = [0] * (len(DAYS) + 1)
        self.ambiguity: str | None = None
        """Why some of the hours may have been meant on a 12-hour clock."""
        for clause in clauses:
            match = _CLAUSE.fullmatch(clause)
            if not match:
                raise ScheduleError(
                    f"cannot read {clause!r} as days and hours; write it like "
                    "'mon-fri 08:00-12:00,13:00-18:00; sat,hol 09:00-13:00'"
                )
            for hours in match[2].split(","):
                start, length = _span(hours)
                self.ambiguity = self.ambiguity or _ambiguity(hours)
                for day in _days(match[1]):
                    minutes[day] |= ((1 << length) - 1) << start
        self.text = "; ".join(clauses)
        self.minutes = tuple(minutes)
        """For each of DAYS and then HOLIDAY: bit n is set if it admits n minutes after 00:00."""

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        schedule = cls(text)
        if schedule.ambiguity:
            raise ScheduleError(schedule.ambiguity)
        return schedule

    def admits(self, local: datetime, calendar: Calendar = NO_HOLIDAYS) -> bool:
        day = local.date()
        today = _index(day, calendar)
        last_night = self.minutes[_index(day - timedelta(1), calendar)] if day > date.min else 0
        if today == _HOLIDAY_INDEX:
            last_night &= self.minutes[today]
        minutes = self.minutes[today] | last_night >> DAY
        return bool(minutes >> (local.hour * 60 + local.minute) & 1)

    def to_json(self) -> str:
        return self.text

    @classmethod
    def from_json(cls, text: Any) -> "Schedule":
        if not isinstance(text, str):
            raise ScheduleError("a schedule must be text")
        return _stored(text)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Schedule({self.text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self.minutes == other.minutes

    def __hash__(self) -> int:
        return hash(self.minutes)


_stored = lru_cache(maxsize=256)(Schedule)  # a roster repeats each group's hours for every member


def _index(day: date, calendar: Calendar) -> int:
    return _HOLIDAY_INDEX if calendar.holiday_on(day) else day.weekday()


def _days(text: str) -> list[int]:
    days = []
    for run in text.split(","):
        if run.startswith(HOLIDAY):
            days.append(_HOLIDAY_INDEX)
        else:
            first, last = DAYS.index(run[:3]), DAYS.index(run[-3:])
            days += [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return days


def _ends(hours: str) -> tuple[int, int]:
    """In minutes after midnight."""
    start, end = (int(at[:-3]) * 60 + int(at[-2:]) for at in hours.removesuffix("+1").split("-"))
    return start, end


def _span(hours: str) -> tuple[int, int]:
    """The start and length, in minutes."""
    start, end = _ends(hours)
    if start >= DAY or end > DAY or start == end or (hours.endswith("+1") and end > start):
        raise ScheduleError(f"{hours!r} is no span of hours; a whole day is 00:00-24:00")
    return start, (end - start) % DAY or DAY


def _ambiguity(hours: str) -> str | None:
    """`9:00-5:00` and `1:00-5:00` would both admit at 03:00, which was hardly meant."""
    start, end = _ends(hours)
    noon = DAY // 2
    if hours.endswith("+1"):
        return None
    if 60 <= end < start < noon + 60 and end < noon:
        by_day, by_night = _written(start, end + noon), _written(start, end) + "+1"
    elif hours[1] == ":" and 60 <= start < 7 * 60 and start < end < noon:
        by_day, by_night = _written(start + noon, end + noon), _written(start, end)
    else:
        return None
    return (
        f"{hours} would admit in the small hours, since the clock has 24 of them; "
        f"write {by_day}, or {by_night} if you mean that"
    )


def _written(start: int, end: int) -> str:
    return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (start, end))
