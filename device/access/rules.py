"""When one user may come in, and for how long the door stays unlocked for them."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from device.access.schedule import Schedule
from device.errors import LipgateError

MIN_UNLOCK_SECONDS = 1
MAX_UNLOCK_SECONDS = 60


class RulesError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Rules:
    schedule: Schedule | None = None
    valid_from: date | None = None
    valid_until: date | None = None
    """The last day on which the user is admitted."""
    suspended: bool = False
    unlock_seconds: float | None = None
    """For someone who needs longer than the door's own time."""
    resumptions: int = 0
    """When this changes, a door forgets the wrong passwords that it holds against the user."""

    def __post_init__(self) -> None:
        if self.valid_from and self.valid_until and self.valid_until < self.valid_from:
            raise RulesError(f"access would end on {self.valid_until}, before {self.valid_from}")
        seconds = self.unlock_seconds
        if seconds is not None and not MIN_UNLOCK_SECONDS <= seconds <= MAX_UNLOCK_SECONDS:
            raise RulesError(
                f"an unlock time is {MIN_UNLOCK_SECONDS} to {MAX_UNLOCK_SECONDS} s, not {seconds}"
            )

    def refusal(self, local: datetime | None) -> str | None:
        """Why the user is kept out at the site's local time, which is None if not trusted."""
        if self.suspended:
            return "suspended"
        if not (self.schedule or self.valid_from or self.valid_until):
            return None
        if local is None:
            return "time not trusted"
        if self.valid_from and local.date() < self.valid_from:
            return "not yet valid"
        if self.valid_until and local.date() > self.valid_until:
            return "expired"
        if self.schedule and local not in self.schedule:
            return "outside schedule"
        return None

    def resumed(self) -> "Rules":
        """Lift a suspension, be it the administrator's or a door's own."""
        return replace(self, suspended=False, resumptions=self.resumptions + 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "schedule": self.schedule and str(self.schedule),
            "valid_from": self.valid_from and str(self.valid_from),
            "valid_until": self.valid_until and str(self.valid_until),
            "suspended": self.suspended,
            "unlock_seconds": self.unlock_seconds,
            "resumptions": self.resumptions,
        }

    @classmethod
    def from_json(cls, data: Any) -> "Rules":
        """A rule that this version does not know is an error, since ignoring it could admit."""
        match data:
            case {
                "schedule": str() | None as hours,
                "valid_from": str() | None as first,
                "valid_until": str() | None as last,
                "suspended": bool(suspended),
                "unlock_seconds": int() | float() | None as seconds,
                "resumptions": int(resumptions),
                **unknown,
            } if not unknown:
                try:
                    dates = [None if d is None else date.fromisoformat(d) for d in (first, last)]
                except ValueError as error:
                    raise RulesError(f"the access rules hold a bad date: {error}") from error
                schedule = None if hours is None else Schedule.parse(hours)
                return cls(schedule, dates[0], dates[1], suspended, seconds, resumptions)
        raise RulesError("the access rules are damaged, or from a newer version")
