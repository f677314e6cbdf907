"""The door as a pure state machine. It is handed the time, and touches no pin, file or clock."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from device.access.events import Event, Kind
from device.access.lockout import SUSPEND_AFTER, Lockout
from device.access.rules import MAX_UNLOCK_SECONDS, MIN_UNLOCK_SECONDS
from device.formats.settings import Range

STUCK_SECONDS = 20.0
LATCH_SECONDS = 1.0  # a door pulled just as it relocks has not been forced
_NEVER = -math.inf


@dataclass(frozen=True, slots=True)
class DoorSettings:
    unlock_seconds: Annotated[float, Range(MIN_UNLOCK_SECONDS, MAX_UNLOCK_SECONDS)] = 5
    held_seconds: Annotated[float, Range(1, 3600)] = 30


class Inputs(NamedTuple):
    """Each is True when out of its resting state, and None when not wired."""

    exit_button: bool | None = None
    door_contact: bool | None = None
    handle: bool | None = None
    tamper: bool | None = None
    jumper: bool | None = None


class Door:
    """`unlocked_until` is set in one place, `_unlock`, which only a grant or an exit reaches."""

    def __init__(
        self,
        settings: DoorSettings,
        lockout: Lockout,
        emit: Callable[[Event], None],
        now: float,
        owns_lock: bool = True,
    ) -> None:
        """A door that does not own its lock is the reader of an access panel, which does."""
        self._settings = settings
        self._emit = emit
        self._owns_lock = owns_lock
        self.lockout = lockout
        self.faults: dict[str, str] = {}
        self.unlocked_until: float | None = None
        self.alarm = False
        # A button that is down from the start was never pressed, so no restart pulses the relay.
        self.inputs = Inputs(exit_button=True)
        self._pressed_at = now
        self._sensed = False
        self._opened_since_unlock = False
        self._may_open_until = _NEVER
        self._held_at: float | None = None
        self._extra_seconds = 0.0
        self._begin_wait(now)

    def waiting(self, now: float) -> bool:
        return now < self._wait_until

    def grant(self, now: float, user: str, unlock_seconds: float | None) -> None:
        self.lockout.succeed(user)
        self._emit(Event(Kind.GRANT, user))
        if self._owns_lock:
            self._unlock(now, max(unlock_seconds or 0, self._settings.unlock_seconds), user)

    def deny(self, now: float, reason: str, user: str | None, wrong_password: bool) -> None:
        self.lockout.fail(user if wrong_password else None)
        self._emit(Event(Kind.DENY, user, reason))
        if user and wrong_password and self.lockout.wrong[user] == SUSPEND_AFTER:
            self._emit(Event(Kind.SUSPEND, user, f"{SUSPEND_AFTER} wrong passwords in a row"))
        self._begin_wait(now)

    def sense(self, now: float, inputs: Inputs) -> None:
        """Take the inputs as they now stand, and let time pass."""
        before, self.inputs = self.inputs, inputs
        if self.unlocked_until is not None and now >= self.unlocked_until:
            self.lock(now, "time up")
        if bool(inputs.tamper) != bool(before.tamper):
            self._emit(Event(Kind.TAMPER if inputs.tamper else Kind.TAMPER_CLEARED))
        if inputs.handle:
            self._may_open_until = now + self._settings.unlock_seconds
            if not before.handle:
                self._emit(Event(Kind.HANDLE))
        if self._owns_lock:
            self._watch_button(now, bool(before.exit_button), bool(inputs.exit_button))
        if inputs.door_contact and not before.door_contact:
            self._opened(now)
        elif before.door_contact and not inputs.door_contact:
            self._closed(now)
        if self._held_at is not None and now >= self._held_at:
            self._held_at, self.alarm = None, True
            self._emit(Event(Kind.HELD))
        self._sensed = True

    def lock(self, now: float, reason: str) -> None:
        if self.unlocked_until is not None:
            self.unlocked_until = None
            self._may_open_until = max(self._may_open_until, now + LATCH_SECONDS)
            self._emit(Event(Kind.LOCK, reason=reason))

    def fault(self, part: str, cause: str | None) -> None:
        """Raise the fault of one part, or clear it. One that goes on is logged once."""
        if cause is not None:
            if part not in self.faults:
                self._emit(Event(Kind.FAULT, reason=f"{part}: {cause}"))
            self.faults[part] = cause
        elif self.faults.pop(part, None) is not None:
            self._emit(Event(Kind.FAULT_CLEARED, reason=part))

    def _unlock(self, now: float, seconds: float, user: str | None) -> None:
        if self.unlocked_until is None:
            self._emit(Event(Kind.UNLOCK, user))
        self.unlocked_until = max(self.unlocked_until or _NEVER, now + seconds)
        self._opened_since_unlock = False
        self._extra_seconds = self.unlocked_until - now - self._settings.unlock_seconds

    def _begin_wait(self, now: float) -> None:
        self._wait_until = now + self.lockout.wait
        if self.lockout.wait:
            self._emit(Event(Kind.LOCKOUT, reason=f"wait {self.lockout.wait:.0f} s"))

    def _watch_button(self, now: float, was_down: bool, down: bool) -> None:
        if down and not was_down:
            self._pressed_at = now
            self._emit(Event(Kind.EXIT))
            self._unlock(now, self._settings.unlock_seconds, None)
        stuck = down and now - self._pressed_at >= STUCK_SECONDS
        self.fault("exit button", "stuck down" if stuck else None)

    def _opened(self, now: float) -> None:
        self._emit(Event(Kind.OPEN))
        self._opened_since_unlock = unlocked = self.unlocked_until is not None
        if not self._owns_lock:
            return
        # Someone who needs longer to reach the door needs longer to get through it.
        self._held_at = now + self._settings.held_seconds + (self._extra_seconds if unlocked else 0)
        # Without the handle's input, leaving by the handle looks the same as breaking in.
        explained = unlocked or now <= self._may_open_until or self.inputs.handle is None
        if self._sensed and not explained:
            self.alarm = True
            self._emit(Event(Kind.FORCED))

    def _closed(self, now: float) -> None:
        self._emit(Event(Kind.CLOSE))
        self._held_at, self.alarm = None, False
        if self._opened_since_unlock:
            self.lock(now, "door closed")
