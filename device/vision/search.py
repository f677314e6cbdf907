"""Decide when an empty scene is worth the detector's time."""

import cv2
import numpy as np

from device.vision.frame import Frame

_BUSY_INTERVAL = 0.24  # seconds; an arriving face is tracked within 0.3
_STILL_INTERVAL = 2.0
_THUMBNAIL = (32, 24)
_CHANGED_LEVELS = 10
_CHANGED_CELLS = 4


class Lookout:
    def __init__(self) -> None:
        self._time = -np.inf
        self._thumbnail: np.ndarray | None = None

    def due(self, frame: Frame) -> bool:
        """True if the scene has changed since the last search, or that was long ago."""
        waited = abs(frame.time - self._time)
        if waited < _BUSY_INTERVAL:
            return False
        thumbnail = cv2.resize(frame.image, _THUMBNAIL)[:, :, 1].copy()
        if self._thumbnail is not None and waited < _STILL_INTERVAL:
            changed = cv2.absdiff(thumbnail, self._thumbnail) > _CHANGED_LEVELS
            if np.count_nonzero(changed) < _CHANGED_CELLS:
                return False
        self._time, self._thumbnail = frame.time, thumbnail
        return True
