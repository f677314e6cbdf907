"""What an administrator can tell a door to do now. The link checks who sent it, and when."""

from dataclasses import dataclass
from enum import StrEnum

from device.errors import LipgateError

MAX_HOLD_SECONDS = 24 * 3600


class OrderError(LipgateError):
    pass


class Action(StrEnum):
    UNLOCK = "unlock"
    """Once, as for a grant."""
    HOLD = "hold"
    """Stay unlocked until the order's time."""
    LOCK = "lock"
    """End an unlock, a hold, and the present spell of open hours."""
    LOCKDOWN = "lockdown"
    """Lock, and admit nobody until told otherwise. The exit button works on."""
    END_LOCKDOWN = "end-lockdown"
    CLEAR = "clear"
    """End every wait, and start afresh if the door has lost its counts. Suspensions stay."""

    @property
    def opens(self) -> bool:
        """Such an order must come from the site as it is given, and never from a stick."""
        return self in (Action.UNLOCK, Action.HOLD)


@dataclass(frozen=True, slots=True)
class Order:
    action: Action
    until: float | None = None
    """When a hold ends, in seconds since 1970."""

    def __post_init__(self) -> None:
        if (self.until is None) == (self.action is Action.HOLD):
            raise OrderError("a hold needs an end, and no other order has one")
