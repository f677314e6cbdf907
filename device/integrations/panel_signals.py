"""The reader's light and buzzer as a panel has set them: a pure function of the time."""

import math
from dataclasses import dataclass
from typing import NamedTuple

_GREEN = 2  # on the wire


class PanelOutput(NamedTuple):
    """The door has one light. Were it lit for red too, rest and a grant would look the same."""

    green: bool = False
    buzzer: bool = False


@dataclass(frozen=True, slots=True)
class Blink:
    """Two values in turn from `start`. Durations are in tenths of a second, as on the wire."""

    start: float
    on: int
    off: int
    lasts: float = math.inf
    on_value: int = 1
    off_value: int = 0

    def at(self, now: float) -> int | None:
        """None once it has run out."""
        tenths = max(0.0, now - self.start) * 10
        if tenths >= self.lasts:
            return None
        return self.on_value if tenths % (self.on + self.off) < self.on else self.off_value


OVER = Blink(start=0, on=1, off=0, lasts=0)


class PanelSignals(NamedTuple):
    """Immutable, so that the door's thread can read it while the link's replaces it."""

    permanent: Blink = OVER
    temporary: Blink = OVER
    buzzer: Blink = OVER

    def at(self, now: float) -> PanelOutput:
        colour = self.temporary.at(now)
        if colour is None:
            colour = self.permanent.at(now)
        return PanelOutput(colour == _GREEN, bool(self.buzzer.at(now)))
