"""The lamp's pattern: flashes of random period, length and height."""

import itertools
import random
from collections.abc import Iterator
from functools import cache

import numpy as np

FLASH_SPACING = 0.335  # seconds at least, so that no second holds more than three flashes
PERIOD = (0.36, 0.52)  # seconds from one flash to the next
LIT_SHARE = (0.12, 0.88)  # of the period
HEIGHT = (0.8, 1.0)  # a wider range is harder to guess, but harder to see


def _edges(rng: random.Random) -> Iterator[tuple[float, float]]:
    """Endless (seconds since the start, new level from 0 to 1), starting dark."""
    time = rng.random() * rng.uniform(*PERIOD)
    while True:
        period = rng.uniform(*PERIOD)
        yield time, rng.uniform(*HEIGHT)
        yield time + period * rng.uniform(*LIT_SHARE), 0.0
        time += period


class Pattern:
    def __init__(self, rng: random.Random) -> None:
        self._edges = _edges(rng)
        self._level, self._next = 0.0, next(self._edges)

    def level(self, seconds: float) -> float:
        """The level at a time since the start. Times must not go back."""
        while self._next[0] <= seconds:
            self._level, self._next = self._next[1], next(self._edges)
        return self._level


@cache
def _specimen() -> np.ndarray:
    return np.array(list(itertools.islice(_edges(random.Random(0)), 4000))).T


def specimen(interval: float, frames: int) -> np.ndarray:
    """(frames,) float32 levels of one long pattern that was never shown, and need be no secret."""
    times, levels = _specimen()
    moments = np.arange(frames) * interval % times[-1]
    return levels[np.searchsorted(times, moments) - 1].astype(np.float32)
