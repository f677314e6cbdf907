"""The lamp's pattern: flashes of random period, length and height."""

import random
from collections.abc import Iterator
from functools import cache

import numpy as np

FLASH_SPACING = 0.335  # seconds at least, so that no second holds more than three flashes
PERIOD = (0.36, 0.52)  # seconds from one flash to the next
LIT_SHARE = (0.12, 0.88)  # of the period
HEIGHT = (0.8, 1.0)  # a wider range is harder to guess, but harder to see
_DARK_START = 0.2  # seconds at most

RIVALS = 4096
_COLUMNS = 1 + RIVALS
_RIVAL_FLASHES = 56  # outlast the longest attempt, after _MEMORY
_MEMORY = 4.0  # seconds after which a pattern shows little of when it began
_BATCH = 16


def _flashes(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rise times, fall times and heights, from (3, 1 + flashes, ...) uniform numbers.

    The first of each is for the dark start.
    """
    period, lit, height = (
        low + (high - low) * chance
        for chance, (low, high) in zip(chances, (PERIOD, LIT_SHARE, HEIGHT), strict=True)
    )
    period[0] = _DARK_START * chances[0, 0]
    rises = np.cumsum(period, axis=0)[:-1]
    return rises, rises + (period * lit)[1:], height[1:]


def _edges(rng: random.Random) -> Iterator[tuple[float, float]]:
    """Endless (seconds since the start, new level from 0 to 1)."""
    start = None
    while True:
        chances = np.array([rng.random() for _ in range(3 * _BATCH)]).reshape(3, _BATCH)
        rises, falls, heights = _flashes(chances)
        if start is not None:  # a later batch begins where the last one's final flash would have
            rises, falls = rises - rises[0] + start, falls - rises[0] + start
        for rise, fall, height in np.column_stack([rises, falls, heights])[:-1].tolist():
            yield rise, height
            yield fall, 0.0
        start = rises[-1]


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
def _rivals() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    chances = np.random.default_rng(0).random((3, 1 + _RIVAL_FLASHES, RIVALS), np.float32)
    return _flashes(chances)


def rival_steps(start: float, interval: float, count: int) -> np.ndarray:
    """(count, 1 + RIVALS) float32 changes of level, in patterns that were never shown.

    They are between frames `interval` seconds apart, from `start` seconds into the pattern. The
    first column is left at 0, for the pattern that was.
    """
    start = min(start, _MEMORY)
    rises, falls, heights = _rivals()
    within = np.s_[
        max(int(start / PERIOD[1]) - 2, 0) : int((start + count * interval) / PERIOD[0]) + 1
    ]
    steps = np.zeros((count + 2) * _COLUMNS, np.float32)  # and a row at each end for edges outside

    def places(times: np.ndarray) -> np.ndarray:
        rows = np.ceil((times[within] - start) / interval).clip(0, count + 1)
        return (rows * _COLUMNS + np.arange(1, _COLUMNS, dtype=np.float32)).astype(np.intp)

    steps[places(rises)] = heights[within]
    steps[places(falls)] -= heights[within]
    return steps.reshape(-1, _COLUMNS)[1:-1]
