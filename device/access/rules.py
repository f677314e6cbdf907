"""When one user may come in, and for how long the door stays unlocked for them.

Groups add up, and a person's own limits narrow them: someone is admitted when their own hours and
dates allow it and, if they are in any groups, so do those of at least one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from device.access.calendar import NO_HOLIDAYS, Calendar, Moment
from device.access.schedule import Schedule
from device.errors import LipgateError

MIN_UNLOCK_SECONDS = 1
MAX_UNLOCK_SECONDS = 60
MAX_GROUPS_EACH = 32


class RulesError(LipgateError):
    pass


class Refusal(StrEnum):
    """In the log's words. Of several groups' refusals, the first in this order is given."""

    SUSPENDED = "suspended"
    UNTRUSTED_TIME = "time not trusted"
    HOLIDAY = "holiday"
    OUTSIDE_SCHEDULE = "outside schedule"
    NOT_YET_VALID = "not yet valid"
    EXPIRED = "expired"


@dataclass(frozen=True, slots=True)
class Window:
    """The hours and dates of one group, or a person's own. None is no limit."""

    schedule: Schedule | None = None
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    group: str = ""
    """Its name, for explanations."""

    def __post_init__(self) -> None:
        first, last = self.valid_from, self.valid_until
        if first and last and last.end <= first.start:
            raise RulesError(f"access would end on {last}, before {first}")

    @property
    def limited(self) -> bool:
        return bool(self.schedule or self.valid_from or self.valid_until)

    def refusal(self, local: datetime | None, calendar: Calendar = NO_HOLIDAYS) -> Refusal | None:
        if not self.limited:
            return None
        if local is None:
            return Refusal.UNTRUSTED_TIME
        # An hour that the clocks repeat must not bring back access that ended in it.
        if local.fold and (last := self.valid_until) and last.time_of_day:
            end = last.end.replace(tzinfo=local.tzinfo)
            if local.timestamp() >= end.timestamp():
                return Refusal.EXPIRED
        local = local.replace(tzinfo=None)
        if self.valid_from and local < self.valid_from.start:
            return Refusal.NOT_YET_VALID
        if self.valid_until and local >= self.valid_until.end:
            return Refusal.EXPIRED
        if self.schedule and not self.schedule.admits(local, calendar):
            ordinary = not (calendar.holiday_on(local.date()) or self.schedule.admits(local))
            return Refusal.OUTSIDE_SCHEDULE if ordinary else Refusal.HOLIDAY
        return None

    def __str__(self) -> str:
        limits = {"": self.schedule, "from ": self.valid_from, "until ": self.valid_until}
        stated = (f"{word}{limit}" for word, limit in limits.items() if limit)
        return ", ".join(stated) or "at any time"


@dataclass(frozen=True, slots=True)
class Rules:
    schedule: Schedule | None = None
    valid_from: Moment | None = None
    valid_until: Moment | None = None
    """A day is the last that is admitted; a time is the first that is not."""
    suspended: bool = False
    unlock_seconds: float | None = None
    """For someone who needs longer than the door's own time."""
    resumptions: int = 0
    """When this changes, a door forgets the wrong guesses that it holds against the user."""
    groups: tuple[Window, ...] = ()
    """Those that include this door. A person whose groups all leave it out is not on its roster."""

    def __post_init__(self) -> None:
        _ = self.own  # which checks its dates
        seconds = self.unlock_seconds
        if seconds is not None and not MIN_UNLOCK_SECONDS <= seconds <= MAX_UNLOCK_SECONDS:
            raise RulesError(
                f"an unlock time is {MIN_UNLOCK_SECONDS} to {MAX_UNLOCK_SECONDS} s, not {seconds}"
            )
        if len(self.groups) > MAX_GROUPS_EACH:
            raise RulesError(f"a person can be in at most {MAX_GROUPS_EACH} groups")

    @property
    def own(self) -> Window:
        return Window(self.schedule, self.valid_from, self.valid_until)

    def refusal(self, local: datetime | None, calendar: Calendar = NO_HOLIDAYS) -> Refusal | None:
        """Why the user is kept out at the site's local time, which is None if not trusted."""
        if self.suspended:
            return Refusal.SUSPENDED
        if own := self.own.refusal(local, calendar):
            return own
        refusals = {group.refusal(local, calendar) for group in self.groups}
        if None in refusals:
            return None
        return next((each for each in Refusal if each in refusals), None)

    def reasons(self, local: datetime | None, calendar: Calendar = NO_HOLIDAYS) -> Iterator[str]:
        """A sentence for each thing that `refusal` weighs."""
        if self.suspended:
            yield "They are suspended."
        windows = [self.own, *self.groups] if self.own.limited else self.groups
        if not windows:
            yield "They have no limits of hours or dates, and holidays do not affect them."
        holiday = local and calendar.holiday_on(local.date())
        if holiday and any(window.schedule for window in windows):
            name = f" ({holiday.name})" if holiday.name else ""
            yield f"It is a holiday{name}, so only hours written for `hol` apply."
        for window in windows:
            whose = f"Group {window.group}" if window.group else "Their own limits"
            yield f"{whose} ({window}): {window.refusal(local, calendar) or 'allowed'}."
        if self.groups and len(windows) > 1:
            also = ", and their own limits must too" if self.own.limited else ""
            yield f"One group must allow it{also}."

    def resumed(self) -> "Rules":
        """Lift a suspension, be it the administrator's or a door's own."""
        return replace(self, suspended=False, resumptions=self.resumptions + 1)
