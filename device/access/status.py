"""How a door stands at one moment."""

from dataclasses import dataclass, field
from datetime import datetime

from device.access.door import Inputs
from device.access.roster import DoorMode


@dataclass(frozen=True, slots=True)
class DoorStatus:
    unlocked: bool | None = False
    """None where an access panel drives the lock."""
    held_open: str | None = None
    """Why it stays unlocked: "order" or "open hours"."""
    hold_until: float | None = None
    """When an ordered hold ends, in seconds since 1970."""
    lockdown: bool = False
    mode: DoorMode = DoorMode.LIPS
    alarm: str | None = None
    """Which is sounding: "held" or "forced"."""
    inputs: Inputs = field(default_factory=Inputs)
    faults: dict[str, str] = field(default_factory=dict)
    waits: dict[str, float] = field(default_factory=dict)
    """Seconds left, by user ID, "unknown faces" and "unknown cards"."""
    suspended: frozenset[str] = frozenset()
    """Users whom the door has suspended for wrong guesses."""
    unscorable: dict[str, str] = field(default_factory=dict)
    """Why, for each user whose profile it cannot score."""
    local: datetime | None = None
    """The door's date and time, trusted or not."""
    users: int = 0
