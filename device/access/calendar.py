"""The site's holidays, and the days and times at which access starts and ends."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from device.errors import LipgateError

MAX_HOLIDAYS = 2_000
MAX_HOLIDAY_NAME = 100


class CalendarError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Holiday:
    first: date
    last: date
    name: str = ""

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise CalendarError(f"the holiday would end on {self.last}, before {self.first}")
        if len(self.name) > MAX_HOLIDAY_NAME:
            raise CalendarError(f"a holiday's name has at most {MAX_HOLIDAY_NAME} characters")


@dataclass(frozen=True, slots=True)
class Calendar:
    holidays: tuple[Holiday, ...] = ()

    def __post_init__(self) -> None:
        if len(self.holidays) > MAX_HOLIDAYS:
            raise CalendarError(
                f"a site has at most {MAX_HOLIDAYS:,} holidays, not {len(self.holidays):,}"
            )

    def holiday_on(self, day: date) -> Holiday | None:
        return next((each for each in self.holidays if each.first <= day <= each.last), None)


NO_HOLIDAYS = Calendar()


class Moment:
    """A whole day, or one minute of it, in the site's local time. It is stored as its text."""

    __slots__ = ("day", "time_of_day")

    def __init__(self, day: date, time_of_day: time | None = None) -> None:
        self.day, self.time_of_day = day, time_of_day

    @classmethod
    def parse(cls, text: str) -> "Moment":
        """`2031-06-30`, or `2031-06-30 18:00` with a space or a T. Seconds must be zero."""
        match = re.fullmatch(
            r"([-0-9W]+)(?:(?:T| +)([0-9]{1,2}):([0-9]{2})(?::00)?)?", text.strip()
        )
        try:
            if not match:
                raise ValueError
            day, hour, minute = match.groups()
            return cls(date.fromisoformat(day), time(int(hour), int(minute)) if hour else None)
        except ValueError:
            raise CalendarError(
                f"cannot read {text[:40]!r} as a day; write 2031-06-30 or '2031-06-30 18:00'"
            ) from None

    @property
    def start(self) -> datetime:
        """As a start: the first instant that is admitted."""
        return datetime.combine(self.day, self.time_of_day or time.min)

    @property
    def end(self) -> datetime:
        """As an end: the first instant that is refused. A whole day is admitted to its last."""
        return datetime.combine(self.day, self.time_of_day or time.max)

    def to_json(self) -> str:
        return str(self)

    @classmethod
    def from_json(cls, text: Any) -> "Moment":
        if not isinstance(text, str):
            raise CalendarError("a day must be text")
        return cls.parse(text)

    def __str__(self) -> str:
        return str(self.day) if self.time_of_day is None else f"{self.day} {self.time_of_day:%H:%M}"

    def __repr__(self) -> str:
        return f"Moment.parse({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Moment) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))
