"""The lamp's pattern: flashes of random period, length and height."""

import random
from collections.abc import Iterator

PERIOD = (0.34, 0.54)  # seconds from one flash to the next
LIT_SHARE = (0.12, 0.88)  # of the period
HEIGHT = (0.7, 1.0)


def edges(rng: random.Random) -> Iterator[tuple[float, float]]:
    """Endless (seconds since the start, new level from 0 to 1), beginning part-way into a flash."""
    time = -rng.uniform(0, PERIOD[1])
    while True:
        period = rng.uniform(*PERIOD)
        yield time, rng.uniform(*HEIGHT)
        yield time + period * rng.uniform(*LIT_SHARE), 0.0
        time += period


class Pattern:
    def __init__(self, rng: random.Random) -> None:
        self._edges = edges(rng)
        self._level, self._next = 0.0, next(self._edges)

    def level(self, seconds: float) -> float:
        """The level at a time since the start. Times must not go back."""
        while self._next[0] <= seconds:
            self._level, self._next = self._next[1], next(self._edges)
        return self._level
