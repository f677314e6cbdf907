"""What the policy must still know after a restart. It holds counts and days, and no timers."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=0)]


@dataclass(frozen=True, slots=True)
class Guesses:
    """Wrong guesses with one user's face or card."""

    in_a_row: Count = 0
    """Since their last grant."""
    recent: Count = 0
    """Those that have not yet decayed."""
    suspended: bool = False


@dataclass(frozen=True, slots=True)
class Counts:
    guesses: dict[str, Guesses] = field(default_factory=dict)
    resumptions: dict[str, int] = field(default_factory=dict)
    """For each user, the last `Rules.resumptions` seen."""
    unknown_faces: Count = 0
    unknown_cards: Count = 0


@dataclass(frozen=True, slots=True)
class SavedState:
    counts: Counts
    lockdown: bool
    last_used: dict[str, date]
    """Each profile's last grant, kept only while the site limits how long unused ones stay."""
    closed_early_on: date | None = None
    """The day whose open hours an order has ended."""

    @classmethod
    def fresh(cls) -> "SavedState":
        return cls(Counts(), False, {})


@dataclass(frozen=True, slots=True)
class Restored:
    """What start-up found on the disk."""

    state: SavedState | None = field(default_factory=SavedState.fresh)
    """None if it cannot be read, and so anyone may have been suspended."""
    writable: bool = True
    lockdown: bool = False
    """Known even without a `state`."""
