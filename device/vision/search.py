"""Decide when a scene is worth the detector's time.

A visitor is something new that comes and then stays. Traffic and leaves change the picture too,
but do not stay, so they get a search only now and then.
"""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from device.vision.frame import Frame
from device.vision.networks import FaceBox

# Seconds.
_GLANCE_INTERVAL = 0.06
_BUSY_INTERVAL = 1.2
_STILL_INTERVAL = 2.0
_WATCHING_INTERVAL = 4.0  # while there is a face to attend to
_CREDIT_INTERVAL = 3.0  # in the long run, between searches that come sooner than those
_MAX_CREDIT = 3

_COLUMNS, _ROWS = _THUMBNAIL = 32, 24
_CHANGED_LEVELS = 10
_CHANGED_CELLS = 4
_BLOCK = (4, 4)  # cells: the smallest face that can be judged
_STAYING_CELLS = 7  # of the block
_HEAD, _BODY = (-0.8 - 1.2j, 0.8 + 0.6j), (-1.6 + 0.6j, 1.6 + 9j)  # in a face's own sides
_REMEMBERED = 3  # searches: what was in one of them is no news


class Lookout:
    def __init__(self) -> None:
        self._glanced = self._searched = -math.inf
        self._credit = float(_MAX_CREDIT)
        self._last = np.zeros((_ROWS, _COLUMNS), np.uint8)
        self._moving = self._last
        self._searches: deque[np.ndarray] = deque(maxlen=_REMEMBERED)

    def resting(self, time: float, watching: bool) -> bool:
        """Whether it is too soon for another glance, which is rarer while `watching` a face."""
        return abs(time - self._glanced) < _GLANCE_INTERVAL * (4 if watching else 1)

    def due(self, frame: Frame, known: Sequence[FaceBox] = ()) -> bool:
        """Whether to search this frame. Changes about the `known` faces are no reason to."""
        if self.resting(frame.time, bool(known)):
            return False
        elapsed, waited = abs(frame.time - self._glanced), abs(frame.time - self._searched)
        self._glanced = frame.time
        self._credit = min(self._credit + elapsed / _CREDIT_INTERVAL, _MAX_CREDIT)
        thumbnail = cv2.extractChannel(cv2.resize(frame.image, _THUMBNAIL), 1)
        if known and self._searches:  # the lamp's flashes are no news
            gain = (cv2.mean(self._searches[-1])[0] + 1) / (cv2.mean(thumbnail)[0] + 1)
            thumbnail = cv2.convertScaleAbs(thumbnail, alpha=gain)
        moving, self._last = _differs(thumbnail, self._last), thumbnail
        moved, self._moving = self._moving, moving
        if waited < (_WATCHING_INTERVAL if known else _STILL_INTERVAL):
            changed = _differs(thumbnail, self._searches[-1])
            if not _many(changed):
                return False
            _blank_out(known, changed, frame.image.shape)
            if known or waited < _BUSY_INTERVAL:
                sudden = not known and _many(moving) and not _many(moved)
                if self._credit < 1 or not (sudden or self._stays(changed & ~(moving | moved))):
                    return False
                self._credit -= 1
        self._searched = frame.time
        self._searches.append(thumbnail)
        return True

    def _stays(self, settled: np.ndarray) -> bool:
        for searched in self._searches:
            if cv2.countNonZero(settled) < _STAYING_CELLS:
                return False
            settled &= _differs(self._last, searched)
        share = cv2.minMaxLoc(cv2.blur(settled, _BLOCK, borderType=cv2.BORDER_CONSTANT))[1] / 255
        return round(share * math.prod(_BLOCK)) >= _STAYING_CELLS


def _many(cells: np.ndarray) -> bool:
    return cv2.countNonZero(cells) >= _CHANGED_CELLS


def _differs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """255 where it does, else 0."""
    return cv2.threshold(cv2.absdiff(one, other), _CHANGED_LEVELS, 255, cv2.THRESH_BINARY)[1]


def _blank_out(faces: Sequence[FaceBox], cells: np.ndarray, shape: tuple[int, ...]) -> None:
    across, down = _COLUMNS / shape[1], _ROWS / shape[0]
    for face in faces:
        for box in _HEAD, _BODY:
            corners = (face.centre + abs(face.side) * corner for corner in box)
            low, high = ((int(each.real * across), int(each.imag * down)) for each in corners)
            cv2.rectangle(cells, low, high, (0,), cv2.FILLED)
