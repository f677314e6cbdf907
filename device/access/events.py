"""What happens at a door, as the log and the building's links hear of it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from device.errors import LipgateError


class Kind(StrEnum):
    GRANT = "grant"
    DENY = "deny"
    UNLOCK = "unlock"
    LOCK = "lock"
    LOCKOUT = "lockout"
    SUSPEND = "suspend"
    EXIT = "exit"
    HANDLE = "handle"
    OPEN = "open"
    CLOSE = "close"
    HELD = "held"
    FORCED = "forced"
    TAMPER = "tamper"
    TAMPER_CLEARED = "tamper-cleared"
    FAULT = "fault"
    FAULT_CLEARED = "fault-cleared"
    START = "start"
    STOP = "stop"
    CLOCK = "clock"
    ROSTER = "roster"
    PAIR = "pair"
    RESET = "reset"
    REFUSE = "refuse"
    """A roster or a request that came over USB was turned down."""
    RECORD = "record"
    """Takes were recorded through the door's camera."""


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    user: str | None = None
    """An opaque ID, never a name. On a denial, whose face it was, if known."""
    reason: str | None = None

    def __str__(self) -> str:
        words = " ".join(filter(None, (self.kind, self.user, self.reason)))
        return "".join(letter if letter.isprintable() else "?" for letter in words)


@dataclass(frozen=True, slots=True)
class Entry:
    """An event in the audit log."""

    sequence: int
    time: float
    """Seconds since 1970, UTC."""
    time_trusted: bool
    event: Event

    def to_json(self) -> list[Any]:
        event = self.event
        return [self.sequence, self.time, self.time_trusted, event.kind, event.user, event.reason]

    @classmethod
    def from_json(cls, row: Any) -> "Entry":
        match row:
            case [
                int(sequence),
                int(time) | float(time),
                int(trusted),
                str(kind),
                str() | None as user,
                str() | None as reason,
            ] if kind in _KINDS:
                return cls(sequence, time, bool(trusted), Event(_KINDS[kind], user, reason))
        raise LipgateError("a log entry is damaged, or from a newer version")


_KINDS = {kind.value: kind for kind in Kind}
