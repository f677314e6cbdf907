"""Did this face reflect this pattern? A randomisation test, which needs no model of the noise.

The pattern that was shown competes with thousands that might have been. A recording was made
before the pattern was drawn, so whatever it holds, even an earlier pattern, the shown one is
just one more of the crowd, and comes in the best RISK of them with probability RISK.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from device.liveness.pattern import specimen

RISK = 0.001
_RIVALS = 16384  # frames
_EDGES = 4  # that even the shortest attempt sees
_OUTLIER = 2.0  # times the least of those


@dataclass(frozen=True, slots=True)
class Match:
    chance: float
    """The share of rival patterns that fit at least as well."""
    delay: float
    """In frames."""
    lamp: np.ndarray
    """(n,) The pattern's steps, delayed by that."""


def match(seen: np.ndarray, weight: np.ndarray, levels: np.ndarray, interval: float) -> Match:
    """Hold (n,) steps of light against the pattern's (n + d,) levels, at delays of 1 to d frames.

    The last level is the one that was set just before the last frame; `interval` is the seconds
    between frames.
    """
    delays = len(levels) - len(seen)
    # A jump of the exposure, or a passing headlamp, must not outweigh all the flashes.
    limit = _OUTLIER * np.sort(np.abs(seen))[-_EDGES]
    seen = seen.clip(-limit, limit)
    # Auto-exposure drifts, which is a constant in the steps.
    signal = (weight * (seen - weight @ seen / weight.sum())).astype(np.float32)
    shown = np.diff(levels).astype(np.float32)
    own = _fits(_moments(shown), signal, weight)
    best = int(own.argmax())
    # Every stretch of one long pattern is a rival, and has the same choice of delays.
    better = _fits(_rivals(round(interval, 3)), signal, weight) >= own[best]
    rivals = np.count_nonzero(cv2.dilate(better.view(np.uint8)[None], np.ones((1, len(own)), "u1")))
    early, late = shown[best // 2 :][: len(seen)], shown[(best + 1) // 2 :][: len(seen)]
    return Match(int(rivals) / len(better), delays - best / 2, (early + late) / 2)


@lru_cache(maxsize=16)
def _rivals(interval: float) -> np.ndarray:
    return _moments(np.diff(specimen(interval, _RIVALS)))


def _moments(steps: np.ndarray) -> np.ndarray:
    """(3, n): each step, its square, and its product with the next."""
    return np.stack([steps, steps**2, steps * np.append(steps[1:], steps[-1])])


def _fits(moments: np.ndarray, signal: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted correlation at every offset into a pattern's steps, by half frames."""
    product, energy = _slide(moments[0], signal), _slide(moments[1], weight) + 1e-3
    overlap = _slide(moments[2], weight)[:-1]
    fits = np.empty(2 * len(product) - 1, np.float32)
    fits[::2] = product / np.sqrt(energy)
    fits[1::2] = (product[1:] + product[:-1]) / np.sqrt(energy[1:] + energy[:-1] + 2 * overlap)
    return fits


def _slide(series: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """np.correlate, six times as fast."""
    sums = cv2.filter2D(series[None], -1, kernel[None], anchor=(0, 0))
    return sums[0, : len(series) - len(kernel) + 1]
