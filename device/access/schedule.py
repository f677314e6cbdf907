"""Weekly hours, written as in `mon-fri 08:00-18:00; sat,sun 22:00-02:00`."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from device.errors import LipgateError

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MAX_LENGTH = 500
DAY = 24 * 60
WEEK = 7 * DAY

_DAY_NAME = f"(?:{'|'.join(DAYS)})"
_DAYS = f"{_DAY_NAME}(?:-{_DAY_NAME})?"
_HOURS = "[0-9]{1,2}:[0-5][0-9]-[0-9]{1,2}:[0-5][0-9]"
_CLAUSE = re.compile(f"({_DAYS}(?:,{_DAYS})*) ({_HOURS}(?:,{_HOURS})*)")


class ScheduleError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Schedule:
    text: str = field(compare=False)
    minutes: int
    """Bit n is set if minute n of the week, counted from Monday 00:00, is open."""

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        """Hours include their start and not their end. Those that pass midnight run on."""
        if len(text) > MAX_LENGTH:
            raise ScheduleError(f"a schedule has at most {MAX_LENGTH} characters")
        tidy = re.sub(" ?([-,;]) ?", r"\1", " ".join(text.lower().replace("–", "-").split()))
        clauses = tidy.removesuffix(";").split(";")
        minutes = 0
        for clause in clauses:
            match = _CLAUSE.fullmatch(clause)
            if not match:
                raise ScheduleError(
                    f"cannot read {clause!r} as days and hours; write it like "
                    "'mon-fri 08:00-12:00,13:00-18:00; sat 09:00-13:00'"
                )
            for start, length in map(_span, match[2].split(",")):
                for day in _days(match[1]):
                    minutes |= ((1 << length) - 1) << (day * DAY + start)
        sunday_night, week = divmod(minutes, 1 << WEEK)
        return cls("; ".join(clauses), week | sunday_night)

    def __contains__(self, local: datetime) -> bool:
        return bool(self.minutes >> (local.weekday() * DAY + local.hour * 60 + local.minute) & 1)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Schedule.parse({self.text!r})"


def _days(text: str) -> list[int]:
    days = []
    for run in text.split(","):
        first, last = DAYS.index(run[:3]), DAYS.index(run[-3:])
        days += [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return days


def _span(text: str) -> tuple[int, int]:
    """The start and length, in minutes."""
    start, end = (int(time[:-3]) * 60 + int(time[-2:]) for time in text.split("-"))
    if start >= DAY or end > DAY or start == end:
        raise ScheduleError(f"{text!r} is no span of hours; a whole day is 00:00-24:00")
    return start, (end - start) % DAY or DAY
