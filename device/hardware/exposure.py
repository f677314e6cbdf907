"""Expose for the face, whatever its skin tone and whatever sky or coat is in the picture.

While a face is there the exposure is set by hand and held, so the camera does not fight the lamp.
"""

import math
from typing import TYPE_CHECKING

from device.vision.phase import Phase

if TYPE_CHECKING:
    from device.vision.sighting import Sighting

DIM, WANTED, BRIGHT = 60, 115, 170  # the face's mean grey level
_LARGEST_CHANGE = 8.0  # a face that is black or burnt out does not show how far off it is
_SMALLEST_CHANGE = 0.1
_FORGET_SECONDS = 2.0
_SHARP_GAIN = 2.0  # is used before a longer exposure, which would blur the lips
_VISIBLE_FLICKER = 0.03
_MAINS_SECONDS = 15.0  # for the measured flicker to die away, before the other frequency is tried


class FaceExposure:
    """The frame loop tells it what it saw, and a camera that can obey reads `wanted`."""

    def __init__(self) -> None:
        self.current: float | None = None
        """Seconds of exposure times gain, for the last frame. The camera sets it."""
        self.wanted: float | None = None
        """In the same unit. None leaves the camera to its own metering."""
        self.mains_hz = 50
        """The likelier frequency. At 30 frames a second, only 50 Hz makes bands that roll."""
        self._seen = self._mains_changed = -math.inf

    def update(self, now: float, phase: Phase, face: "Sighting | None") -> None:
        """Nothing changes during an attempt."""
        if face is None:
            if abs(now - self._seen) > _FORGET_SECONDS:
                self.wanted = None
            return
        self._seen = now
        # A sighting from an earlier frame may have had another exposure.
        if phase is Phase.SPEAKING or self.current is None or face.time != now:
            return
        if face.flicker > _VISIBLE_FLICKER and abs(now - self._mains_changed) > _MAINS_SECONDS:
            self.mains_hz, self._mains_changed = 60 if self.mains_hz == 50 else 50, now
        if DIM <= face.brightness <= BRIGHT:
            self.wanted = self.wanted or self.current
            return
        # Each frame comes with the exposure that it had, so the camera's delay cannot overshoot.
        change = float(face.tone.light[WANTED] / face.tone.light[round(face.brightness)])
        wanted = self.current * min(max(change, 1 / _LARGEST_CHANGE), _LARGEST_CHANGE)
        if self.wanted is None or abs(wanted / self.wanted - 1) > _SMALLEST_CHANGE:
            self.wanted = wanted


def time_and_gain(
    exposure: float, frame_seconds: float, mains_hz: int, gains: tuple[float, float]
) -> tuple[float, float]:
    """Seconds and gain that multiply to `exposure`, as nearly as the sensor's `gains` allow.

    Where the light is dim enough, the time is a whole number of the mains' flickers, which hides
    them.
    """
    least, most = gains
    flicker = 1 / (2 * mains_hz)
    seconds = min(exposure / least, frame_seconds)
    if seconds >= flicker:
        flickers = min(exposure / (_SHARP_GAIN * least), 0.98 * frame_seconds) // flicker
        seconds = max(flickers, 1) * flicker
    return seconds, min(max(exposure / seconds, least), most)
