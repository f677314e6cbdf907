"""Keeping the door unlocked, by an order or for open hours. Neither is ever stored."""

from collections.abc import Callable
from datetime import date

from device.access.door import Door
from device.access.events import Event, Kind
from device.access.instant import Instant

BY_ORDER, OPEN_HOURS = "order", "open hours"
MAX_CLOCK_STEP = (
    60.0  # seconds; after a greater one, these may not be the hours that a member began
)


class Holds:
    def __init__(
        self, door: Door, emit: Callable[[Event], None], closed_early_on: date | None
    ) -> None:
        self._door, self._emit = door, emit
        self.until: float | None = None
        """When the ordered hold ends, in seconds since 1970."""
        self._deadline = 0.0
        """The same in monotonic seconds, so that setting the clock back cannot lengthen it."""
        self._open_hours_seen: float | None = None
        """Since a member began the open hours: when they were last found to be running."""
        self.closed_early_on = closed_early_on

    @property
    def cause(self) -> str | None:
        if self.until is not None:
            return BY_ORDER
        return None if self._open_hours_seen is None else OPEN_HOURS

    def begin_order(self, now: Instant, until: float) -> None:
        assert now.unix is not None and now.local is not None
        self.until, self._deadline = until, now.monotonic + until - now.unix
        self._emit(Event(Kind.HOLD, reason=f"until {now.local_at(until):%Y-%m-%d %H:%M}"))
        self._door.hold(now.monotonic)

    def begin_open_hours(self, now: Instant, user: str) -> None:
        """A member has come in within them."""
        assert now.local is not None
        if self._open_hours_seen is None and self.closed_early_on != now.local.date():
            self._open_hours_seen = now.unix
            self._emit(Event(Kind.HOLD, user, OPEN_HOURS))
            self._door.hold(now.monotonic)

    def close_early(self, now: Instant) -> None:
        """No member begins these open hours again, until they or the day have ended."""
        self.closed_early_on = now.local.date() if now.local else None

    def renew(self, now: Instant, in_open_hours: bool, has_open_hours: bool) -> None:
        # Just after a restart, the hours may only seem over, for want of the time or the roster.
        if has_open_hours and now.local and not in_open_hours:
            self.closed_early_on = None
        if now.unix is None:
            self.end(now, "time not trusted")
            return
        if self.until is not None and (now.unix >= self.until or now.monotonic >= self._deadline):
            self.until = None
            self._ended(now, "time up")
        if (seen := self._open_hours_seen) is not None:
            running = in_open_hours and abs(now.unix - seen) <= MAX_CLOCK_STEP
            self._open_hours_seen = now.unix if running else None
            if not running:
                self._ended(now, "open hours over")
        if self.cause:
            self._door.hold(now.monotonic)

    def end(self, now: Instant, reason: str) -> None:
        if self.cause:
            self.until = self._open_hours_seen = None
            self._ended(now, reason)

    def _ended(self, now: Instant, reason: str) -> None:
        if not self.cause:
            self._emit(Event(Kind.HOLD_ENDED, reason=reason))
            self._door.end_hold(now.monotonic, reason)
