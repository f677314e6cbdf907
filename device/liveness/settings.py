"""The `[lamp]` section of the door's configuration."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LampSettings:
    idle: float = 0.1
    """Duty while nobody is there in the dark, so that an arriving face is seen."""
