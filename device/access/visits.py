"""Log entries for visits that count as nobody's failure, at a rate that cannot flood the log."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from device.access.allowance import Allowance
from device.access.events import Event, Kind
from device.vision.phase import Problem

BURST, PERIOD_SECONDS = 10, 600.0  # for each cause and user
SHORTEST_VISIT = 2.0  # seconds; anyone briefer was passing by
LONG_VISIT = 15.0  # after which it is logged without waiting for its end
_REVIEW_SECONDS = 10.0
_RELOCK_SECONDS = 1.5  # to find a face again that was there while the door was unlocked


class RateLimitedLog:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._allowances: dict[Event, Allowance] = {}
        self._left_out = Counter[Event]()
        self._next_review = -math.inf

    def add(self, now: float, event: Event) -> None:
        allowance = self._allowances.setdefault(event, Allowance(BURST, PERIOD_SECONDS, now))
        if allowance.wait(now):
            self._left_out[event] += 1
        else:
            allowance.spend(now)
            self._emit(self._with_count(event, self._left_out.pop(event, 0)))

    def catch_up(self, now: float) -> None:
        """Account for what was left out, once there is room, and forget what has gone quiet."""
        if now < self._next_review:
            return
        self._next_review = now + _REVIEW_SECONDS
        for event, allowance in list(self._allowances.items()):
            if event in self._left_out and not allowance.wait(now):
                allowance.spend(now)
                self._emit(self._with_count(event, self._left_out.pop(event) - 1))
            elif not allowance.spent(now):
                del self._allowances[event]

    @staticmethod
    def _with_count(event: Event, more: int) -> Event:
        return replace(event, reason=f"{event.reason} (and {more} earlier)") if more else event


class Visits:
    """Follows each face from arrival to leaving, and says why one got no answer."""

    def __init__(self, log: RateLimitedLog) -> None:
        self._log = log
        self._arrived: float | None = None
        self._accounted_for, self._unlocked_at = False, -math.inf
        self._obstacles = Counter[str]()

    def present(self, now: float, obstacle: str | None) -> None:
        """Someone is in view, and this is what keeps them from an attempt, if anything."""
        if self._arrived is None:
            self._arrived = now
            self._accounted_for |= now - self._unlocked_at < _RELOCK_SECONDS
        self._obstacles[obstacle or Problem.NO_MOTION.value] += 1
        if now - self._arrived >= LONG_VISIT:
            self._account(now)

    def answered(self) -> None:
        """Whoever is in view has an entry of their own, or needs none."""
        self._accounted_for = True

    def unlocked(self, now: float) -> None:
        """The door is unlocked, so the camera may be overlooking someone who needs no entry."""
        self._unlocked_at = now

    def absent(self, now: float) -> None:
        if self._arrived is not None and now - self._arrived >= SHORTEST_VISIT:
            self._account(now)
        self._arrived, self._accounted_for = None, False
        self._obstacles.clear()

    def _account(self, now: float) -> None:
        if not self._accounted_for:
            self._accounted_for = True
            self._log.add(now, Event(Kind.NO_ATTEMPT, reason=self._obstacles.most_common(1)[0][0]))
