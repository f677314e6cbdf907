"""The lock, its switches and its alarms, as a state machine. Who may come in is the policy's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, NamedTuple

from device.access.events import Event, Kind
from device.access.rules import MAX_UNLOCK_SECONDS, MIN_UNLOCK_SECONDS
from device.formats.settings import Range

STUCK_SECONDS = 20.0
LATCH_SECONDS = 1.0  # a door pulled just as it relocks has not been forced
LEASE_SECONDS = 3.0  # for which a hold outlives a daemon that has frozen
RENEWAL_SECONDS = 1.0
DOUBT_CONTACT_SECONDS = 600.0  # a cut wire reads as an open door, and must not shut people out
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


class _Cause(Enum):
    """Why the door is unlocked. Each has its own deadline, so ending one leaves the others."""

    ENTRY = auto()
    EXIT = auto()
    HOLD = auto()


class Door:
    """Deadlines are set only in `_unlock`, which `admit`, `hold` and the exit button reach."""

    def __init__(
        self,
        settings: DoorSettings,
        emit: Callable[[Event], None],
        now: float,
        owns_lock: bool = True,
    ) -> None:
        """A door that does not own its lock is the reader of an access panel, which does."""
        self._settings = settings
        self._emit = emit
        self.owns_lock = owns_lock
        self.faults: dict[str, str] = {}
        self.alarm: Kind | None = None
        """HELD or FORCED, until the door is shut."""
        # A button that is down from the start was never pressed, so no restart pulses the relay.
        self.inputs = Inputs(exit_button=True)
        self._deadlines: dict[_Cause, float] = {}
        self._pressed_at = self._handle_used_at = self._opened_at = now
        self._sensed = False
        self._opened_since_unlock = False
        self._may_open_until = _NEVER
        self._held_alarm_at: float | None = None
        self._extra_seconds = 0.0

    @property
    def unlocked_until(self) -> float | None:
        return max(self._deadlines.values()) if self._deadlines else None

    def passable(self, now: float) -> bool:
        """Whether anyone could walk in just now."""
        ajar = self.inputs.door_contact and now - self._opened_at < DOUBT_CONTACT_SECONDS
        return bool(self._deadlines or ajar)

    def admit(self, now: float, user: str | None, unlock_seconds: float | None = None) -> None:
        seconds = max(unlock_seconds or 0, self._settings.unlock_seconds)
        self._let_through(now, _Cause.ENTRY, seconds, user)

    def hold(self, now: float) -> None:
        """Stay unlocked for one short lease. The caller renews it for as long as it means to."""
        if self._deadlines.get(_Cause.HOLD, _NEVER) - now <= LEASE_SECONDS - RENEWAL_SECONDS:
            self._unlock(_Cause.HOLD, now + LEASE_SECONDS, None)
        if self.alarm is Kind.HELD:
            self.alarm = None
        if self.inputs.door_contact:
            self._opened_at, self._held_alarm_at = now, now + self._settings.held_seconds

    def end_hold(self, now: float, reason: str) -> None:
        self._end(now, reason, _Cause.HOLD)

    def lock(self, now: float, reason: str) -> None:
        """Let nobody else in. Someone who has pressed the exit button keeps their time."""
        self._end(now, reason, _Cause.ENTRY, _Cause.HOLD)

    def stop(self, now: float) -> None:
        self._end(now, "stopping", *_Cause)

    def sense(self, now: float, inputs: Inputs) -> None:
        """Take the inputs as they now stand, and let time pass."""
        before, self.inputs = self.inputs, inputs
        if self._deadlines:
            self._end(now, "time up", *(each for each, at in self._deadlines.items() if now >= at))
        if bool(inputs.tamper) != bool(before.tamper):
            self._emit(Event(Kind.TAMPER if inputs.tamper else Kind.TAMPER_CLEARED))
        self._watch_handle(now, bool(before.handle), bool(inputs.handle))
        if self.owns_lock:
            self._watch_button(now, bool(before.exit_button), bool(inputs.exit_button))
        if inputs.door_contact and not before.door_contact:
            self._opened(now)
        elif before.door_contact and not inputs.door_contact:
            self._closed(now)
        if self._held_alarm_at is not None and now >= self._held_alarm_at:
            self._held_alarm_at, self.alarm = None, self.alarm or Kind.HELD
            self._emit(Event(Kind.HELD))
        self._sensed = True

    def fault(self, part: str, cause: str | None) -> None:
        """Raise the fault of one part, or clear it. One that goes on is logged once."""
        if cause is not None:
            if part not in self.faults:
                self._emit(Event(Kind.FAULT, reason=f"{part}: {cause}"))
            self.faults[part] = cause
        elif self.faults.pop(part, None) is not None:
            self._emit(Event(Kind.FAULT_CLEARED, reason=part))

    def _let_through(self, now: float, cause: _Cause, seconds: float, user: str | None) -> None:
        self._unlock(cause, now + seconds, user)
        self._opened_since_unlock = False
        longest = self._deadlines.get(_Cause.ENTRY, _NEVER) - now
        self._extra_seconds = max(longest - self._settings.unlock_seconds, 0)

    def _unlock(self, cause: _Cause, until: float, user: str | None) -> None:
        if not self.owns_lock:
            return
        if not self._deadlines:
            self._emit(Event(Kind.UNLOCK, user))
        self._deadlines[cause] = max(self._deadlines.get(cause, _NEVER), until)

    def _end(self, now: float, reason: str, *causes: _Cause) -> None:
        was_unlocked = bool(self._deadlines)
        for cause in causes:
            self._deadlines.pop(cause, None)
        if was_unlocked and not self._deadlines:
            self._may_open_until = max(self._may_open_until, now + LATCH_SECONDS)
            self._emit(Event(Kind.LOCK, reason=reason))

    def _watch_button(self, now: float, was_down: bool, down: bool) -> None:
        if down and not was_down:
            self._pressed_at = now
            self._emit(Event(Kind.EXIT))
            self._let_through(now, _Cause.EXIT, self._settings.unlock_seconds, None)
        stuck = down and now - self._pressed_at >= STUCK_SECONDS
        self.fault("exit button", "stuck down" if stuck else None)

    def _watch_handle(self, now: float, was_down: bool, down: bool) -> None:
        if down and not was_down:
            self._handle_used_at = now
            self._emit(Event(Kind.HANDLE))
        stuck = down and now - self._handle_used_at >= STUCK_SECONDS
        if down and not stuck:
            self._may_open_until = now + self._settings.unlock_seconds
        self.fault("handle", "stuck down" if stuck else None)

    def _opened(self, now: float) -> None:
        self._emit(Event(Kind.OPEN))
        self._opened_at = now
        self._opened_since_unlock = unlocked = bool(self._deadlines)
        if not self.owns_lock:
            return
        # Someone who needs longer to reach the door needs longer to get through it.
        extra = self._extra_seconds if _Cause.ENTRY in self._deadlines else 0
        self._held_alarm_at = now + self._settings.held_seconds + extra
        # Without the handle's input, leaving by the handle looks the same as breaking in.
        explained = unlocked or now <= self._may_open_until or self.inputs.handle is None
        if self._sensed and not explained:
            self.alarm = Kind.FORCED
            self._emit(Event(Kind.FORCED))

    def _closed(self, now: float) -> None:
        self._emit(Event(Kind.CLOSE))
        self._held_alarm_at = self.alarm = None
        if self._opened_since_unlock:
            self._end(now, "door closed", _Cause.ENTRY, _Cause.EXIT)
