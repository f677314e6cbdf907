"""Liu and Cheung's lip motion segmentation (section III-B), and their cubic alignment."""

import math
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, filtfilt

DELTA_T = 1 / 3  # of a mean subunit: the widest that the paper allows
SUBUNIT_FRAMES = 30
_CUTOFF = 1.5  # cycles a subunit; the paper does not give its filter


def equal_parts(frames: int, subunits: int) -> np.ndarray:
    return np.linspace(0, frames - 1, subunits + 1)


def valley_search(area: np.ndarray, subunits: int) -> np.ndarray:
    """Eq. 10: (subunits + 1,) boundaries, in frames, from the mouth's (n,) area.

    Of all the ways to cut it into subunits within ΔT of their mean length, this is the one with
    the least area at the cuts. Taking each valley in turn would let one wrong cut shift the rest.
    """
    last = len(area) - 1
    length = last / subunits
    if length <= 2 * _CUTOFF:
        return equal_parts(len(area), subunits)
    smooth = filtfilt(*butter(2, 2 * _CUTOFF / length), area, method="gust")
    frames = np.arange(len(area))
    barred = np.where(abs(frames - frames[:, None] - length) <= DELTA_T * length, 0, np.inf)
    least, previous = np.where(frames == 0, 0, np.inf), []
    for _ in range(subunits):
        totals = least[:, None] + barred
        previous.append(totals.argmin(axis=0))
        least = totals.min(axis=0) + smooth
    boundaries = [last]
    for before in reversed(previous):
        boundaries.append(before[boundaries[-1]])
    return np.array(boundaries[::-1], float)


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
