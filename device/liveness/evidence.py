"""Did this face reflect this pattern? A randomisation test, which needs no model of the noise.

The pattern that was shown competes with thousands that might have been, drawn in the same way
from the same start. A recording was made before the pattern was drawn, so whatever it holds, even
an earlier pattern played in step, the shown one is just one more of the crowd, and comes in the
best RISK of them with probability RISK.
"""

from dataclasses import dataclass

import numpy as np

from device.liveness.pattern import rival_steps

RISK = 0.001
_EDGES = 4  # that even the shortest attempt sees
_OUTLIER = 2.0  # times the least of those


@dataclass(frozen=True, slots=True)
class Match:
    chance: float
    """The share of patterns that fit at least as well."""
    delay: float
    """In frames."""
    lamp: np.ndarray
    """(n,) The pattern's steps, delayed by that."""


class Lineup:
    """The shown pattern and its rivals, over n steps of light, at each delay by half frames."""

    def __init__(
        self, levels: np.ndarray, start: float, interval: float, weight: np.ndarray, longest: int
    ) -> None:
        """`levels` were set after frames `interval` seconds apart, from `start` in the pattern.

        The last was set just before the last frame. There are up to n + `longest` of them, which
        is the longest delay in frames; before them the lamp is taken to have been steady.
        """
        self._weight, self._longest = weight, longest
        shown = np.diff(levels).astype(np.float32)
        self._steady = len(weight) + longest - 1 - len(shown)
        self._shown = np.pad(shown, (self._steady, 0))
        self._steps = rival_steps(start, interval, len(shown))
        self._steps[:, 0] = shown
        weights = self._at_each_delay(weight)
        products = np.square(self._steps)
        energy = weights @ products + np.float32(1e-3)
        np.multiply(self._steps[1:], self._steps[:-1], out=products[1:])
        overlap = weights[:-1, :-1] @ products[1:]
        self._norms = np.sqrt(_by_halves(energy, 2 * overlap))

    def match(self, seen: np.ndarray, delays: range) -> Match:
        """Hold (n,) steps of light against every pattern, at these delays in frames."""
        # A jump of the exposure, or a passing headlamp, must not outweigh all the flashes.
        limit = _OUTLIER * np.sort(np.abs(seen))[-_EDGES]
        seen, weight = seen.clip(-limit, limit), self._weight
        # Auto-exposure drifts, which is a constant in the steps.
        signal = weight * (seen - weight @ seen / weight.sum())
        first = 2 * max(self._longest - delays[-1], 0)
        last = 2 * (self._longest - delays[0])
        laid = self._at_each_delay(signal)[first // 2 : last // 2 + 1]
        fits = _by_halves(laid @ self._steps)
        fits /= self._norms[first : last + 1]
        best = fits.max(axis=0)
        place = first + int(fits[:, 0].argmax())
        early, late = (self._shown[half // 2 :][: len(seen)] for half in (place, place + 1))
        chance = int(np.count_nonzero(best >= best[0])) / len(best)
        return Match(chance, self._longest - place / 2, (early + late) / 2)

    def _at_each_delay(self, series: np.ndarray) -> np.ndarray:
        """(longest, steps): the series laid along the patterns' steps, the longest delay first."""
        laid = np.zeros((self._longest, len(self._shown)), np.float32)
        for offset, row in enumerate(laid):
            row[offset : offset + len(series)] = series
        return laid[:, self._steady :]


def _by_halves(whole: np.ndarray, cross: np.ndarray | float = 0.0) -> np.ndarray:
    """Rows for whole delays, with the sum of each neighbouring two, and `cross`, between them."""
    both = np.empty((2 * len(whole) - 1, whole.shape[1]), np.float32)
    both[::2], both[1::2] = whole, whole[1:] + whole[:-1] + cross
    return both
