"""The `[lamp]` section of the door's configuration."""

from dataclasses import dataclass
from typing import Annotated

from device.formats.settings import Range

LONGEST_DELAY = 8


@dataclass(frozen=True, slots=True)
class LampSettings:
    idle: Annotated[float, Range(0, 0.5)] = 0.1
    """Duty while nobody is there in the dark, so that an arriving face is seen."""
    max_delay: Annotated[int, Range(1, LONGEST_DELAY)] = 3
    """The door learns the camera's delay, and always looks at least this many frames late."""
