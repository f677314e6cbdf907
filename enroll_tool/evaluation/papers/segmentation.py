"""Liu and Cheung's lip motion segmentation (section III-B), and their cubic alignment."""

import math
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, filtfilt

DELTA_T = 5  # frames
SUBUNIT_FRAMES = 30
_CUTOFF = 1.5  # cycles a subunit; the paper does not give its filter


def equal_parts(frames: int, subunits: int) -> np.ndarray:
    return np.linspace(0, frames - 1, subunits + 1)


def valley_search(area: np.ndarray, subunits: int) -> np.ndarray:
    """Eq. 10: (subunits + 1,) boundaries, in frames, from the mouth's (n,) area.

    Each is the deepest valley within ΔT of one mean subunit past the last, or else that very point.
    """
    last = len(area) - 1
    length = last / subunits
    if length <= 2 * _CUTOFF:
        return equal_parts(len(area), subunits)
    smooth = filtfilt(*butter(2, 2 * _CUTOFF / length), area, method="gust")
    valleys = 1 + np.flatnonzero((smooth[1:-1] < smooth[:-2]) & (smooth[1:-1] <= smooth[2:]))
    reach = min(DELTA_T, length / 3)
    boundaries = [0.0]
    for remaining in range(subunits - 1, 0, -1):
        latest = last - remaining  # leaves each later subunit a frame
        expected = min(boundaries[-1] + length, latest)
        near = valleys[(abs(valleys - expected) <= reach) & (valleys <= latest)]
        boundaries.append(near[smooth[near].argmin()] if len(near) else expected)
    return np.array([*boundaries, last])


def align(features: np.ndarray, boundaries: np.ndarray, length: int) -> np.ndarray:
    """(subunits, length, D) from (n, D), by cubic interpolation."""
    places = np.linspace(boundaries[:-1], boundaries[1:], length, axis=1)
    return CubicSpline(np.arange(len(features)), features)(places).astype(np.float32)


def segmentation_error(found: np.ndarray, true: np.ndarray) -> float:
    """The paper's Table I: a subunit's wrong and missing frames over its true length, averaged."""
    shares = []
    for (start, end), (true_start, true_end) in zip(pairwise(found), pairwise(true), strict=True):
        shared = max(min(end, true_end) - max(start, true_start), 0)
        shares.append((end - start + true_end - true_start - 2 * shared) / (true_end - true_start))
    return math.fsum(shares) / len(shares)
