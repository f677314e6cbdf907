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
    """A roster or a request that came from outside was turned down."""
    RECORD = "record"
    """Takes, or a card, were recorded at the door."""
    NO_ATTEMPT = "no-attempt"
    """Someone came and went with nothing judged, or during a wait. The reason says why."""
    DURESS = "duress"
    """The grant just before was by a duress password."""
    HOLD = "hold"
    """The door stays unlocked, by an order or for open hours."""
    HOLD_ENDED = "hold-ended"
    LOCKDOWN = "lockdown"
    LOCKDOWN_ENDED = "lockdown-ended"
    ORDER = "order"
    """An administrator's order was carried out. The reason is its action."""
    ERASE = "erase"
    """Old events, or an unused profile, had been kept for as long as the site allows."""
    UNKNOWN = "unknown"
    """A newer release logged it. The reason starts with that release's name for it."""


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
            ]:
                if kind not in _KINDS:
                    kind, reason = Kind.UNKNOWN, f"{kind}: {reason}" if reason else kind
                return cls(sequence, time, bool(trusted), Event(_KINDS[kind], user, reason))
        raise LipgateError("a log entry is damaged")


_KINDS = {kind.value: kind for kind in Kind}
