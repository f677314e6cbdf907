"""How much the lips changed between two patches, apart from any move of the head or the light."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from device.vision.sighting import Sighting

LAG = 0.11  # seconds over which motion is measured
_FLICKER_LEFT = 0.14  # the motion that remains of undone flicker, for its depth

_ROWS, _COLUMNS = 16, 24
_Y, _X = np.mgrid[-1 : 1 : _ROWS * 1j, -1 : 1 : _COLUMNS * 1j].reshape(2, -1)
_WEIGHT = np.exp(-(_X**2) / 0.8 - _Y**2 / 0.8)
_WEIGHT /= np.linalg.norm(_WEIGHT)
_ONE, _ZERO = np.ones_like(_X), np.zeros_like(_X)
# What a shift each way, a zoom and a roll make of the slopes across and down.
_ACROSS = np.stack([_ONE, _ZERO, _X, -_Y]) * _WEIGHT
_DOWN = np.stack([_ZERO, _ONE, _Y, _X]) * _WEIGHT
_LIGHT = np.stack([_ONE, _X, _Y]) * _WEIGHT
_LOG = np.log(np.arange(256.0) + 8)
_RIDGE = 1e-6 * np.eye(9)
_NOISE_CONTRAST = 0.05  # keeps a flat patch's noise from counting as motion
_FULL_CONTRAST = 0.2  # more is a shadow or a bright background, and must not hide the lips


def _filters(size: int) -> tuple[np.ndarray, np.ndarray]:
    """A blur, and a slope after it, as matrices: on so few pixels they beat any filter call."""
    blur = cv2.GaussianBlur(np.eye(size), (1, 3), 0, sigmaY=0.7)
    return blur, cv2.Sobel(blur, -1, 0, 1, ksize=1)


_ROW_BLUR, _ROW_SLOPE = _filters(_ROWS)
# From two glances, one above the other: their mean blurred, its slope down, its contrast, and
# their difference. Side light is no part of the contrast, so each column's mean is left out of it.
_OF_MEAN = np.vstack([_ROW_BLUR, _ROW_SLOPE, _ROW_BLUR - _ROW_BLUR.mean(axis=0)]) / 2
_ROW_FILTERS = np.block([[_OF_MEAN, _OF_MEAN], [-_ROW_BLUR, _ROW_BLUR]])
_COLUMN_BLUR, _COLUMN_SLOPE = (each.T.copy() for each in _filters(_COLUMNS))


def glance(mouth: np.ndarray) -> np.ndarray:
    """A mouth patch, small and in log brightness, where a change of light only adds."""
    return cv2.LUT(cv2.resize(mouth, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA), _LOG)


def lip_motion(before: np.ndarray, after: np.ndarray) -> float:
    """The change between two glances that no shift, zoom, roll or light explains.

    As a share of the mouth's own contrast: about 0.03 at rest, and 0.2 or more in speech.
    """
    filtered = _ROW_FILTERS @ np.concatenate([before, after])
    across = (filtered[:_ROWS] @ _COLUMN_SLOPE).ravel()
    fields = (filtered[_ROWS:] @ _COLUMN_BLUR).reshape(3, -1)
    rows = np.concatenate([_ACROSS * across + _DOWN * fields[0], _LIGHT, fields[1:] * _WEIGHT])
    gram = rows @ rows.T
    # The last element of the inverse is one over the square of the least squares residual.
    unexplained = cv2.invert(gram + _RIDGE, flags=cv2.DECOMP_CHOLESKY)[1].item(-1) ** -0.5
    return unexplained / min(gram.item(-2, -2) + _NOISE_CONTRAST**2, _FULL_CONTRAST**2) ** 0.5


class _Mouth:
    def __init__(self, sighting: Sighting) -> None:
        self.time, self.flicker, self._mouth = sighting.time, sighting.flicker, sighting.mouth
        self._glance: np.ndarray | None = None

    @property
    def glance(self) -> np.ndarray:
        if self._glance is None:
            self._glance = glance(self._mouth)
        return self._glance


class Interval(NamedTuple):
    """About LAG of one face. Nothing is worked out until `motion` is called."""

    start: float
    previous: float
    end: float
    """The times of its first frame, its last but one, and its last."""
    before: _Mouth
    after: _Mouth

    def motion(self) -> float:
        moved = lip_motion(self.before.glance, self.after.glance)
        return moved - _FLICKER_LEFT * self.after.flicker


class MotionMeter:
    def __init__(self) -> None:
        self._recent: deque[_Mouth] = deque()

    def add(self, sighting: Sighting) -> Interval:
        recent, now = self._recent, sighting.time
        previous = recent[-1].time if recent else now
        recent.append(_Mouth(sighting))
        while len(recent) > 2 and now - recent[1].time >= LAG:
            recent.popleft()
        return Interval(recent[0].time, previous, now, recent[0], recent[-1])
