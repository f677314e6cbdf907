"""Expose for the face, wherever in the picture it is. Against the sky, a camera would not."""

import math

from device.vision.phase import Phase

DIM, WANTED = 60, 100  # the face's mean grey level
MOST_STOPS = 3.0
_GAMMA = 2.2
_SETTLE_SECONDS = 0.7  # for the camera to follow one change, before the next is judged
_FORGET_SECONDS = 5.0


class FaceExposure:
    """The frame loop tells it what it saw, and a camera that can obey reads `stops`."""

    def __init__(self) -> None:
        self.stops = 0.0
        self._changed = self._seen = -math.inf

    def update(self, now: float, phase: Phase, brightness: float | None) -> None:
        """Nothing changes from the ready cue to the end of an attempt."""
        if brightness is None:
            if now - self._seen > _FORGET_SECONDS:
                self.stops = 0.0
            return
        self._seen = now
        arriving = phase in (Phase.UNFIT, Phase.SETTLING)
        if (
            arriving
            and now - self._changed >= _SETTLE_SECONDS
            and not DIM <= brightness <= 2 * WANTED
        ):
            short_by = _GAMMA * math.log2(WANTED / max(brightness, 1))
            self.stops, self._changed = min(max(self.stops + short_by, 0.0), MOST_STOPS), now
