"""One run of the lamp's pattern on one face."""

import random
from collections import deque

import cv2

from device.liveness.dropped_frames import DropCounter
from device.liveness.pattern import FLASH_SPACING, Pattern
from device.liveness.reflection import REGION, light_on
from device.liveness.response import Moment, Response, assess
from device.vision.sighting import Sighting

_LEAD = 36  # frames before the speech that count as evidence
_ENOUGH = 24  # frames; in fewer, too many patterns look alike
_BRIEFEST = 1.1  # seconds to settle, say the shortest password and pause
_PROBE = 0.1  # duty added for the first flash
_COMFORT = 0.4  # the most that a flash should add to the light on the face
_MIN_SWING = 0.04  # the pin takes whole per cents
_MEMORY = 1024  # frames


class Challenge:
    """A soft flash first finds out how strong the lamp is here and now, and then the pattern runs.

    By day the pattern takes the lamp's whole range. At night that would dazzle the visitor and
    the camera, so it takes a few per cent.
    """

    def __init__(self, first: Sighting, glow: float, max_delay: int, rng: random.Random) -> None:
        """`glow` is the duty that the lamp has had for a while, and to which the flashes add."""
        self.track = first.track
        self._swing = _PROBE  # the duty that a full flash adds
        self._glow, self._max_delay = glow, max_delay
        self._unlit = light_on(first.face)
        self._probe_frames = max_delay
        self._pattern = Pattern(rng)
        self._begins = first.time + FLASH_SPACING
        self._drops = DropCounter()
        self._frames: deque[Moment] = deque(maxlen=_MEMORY)

    @property
    def primed(self) -> bool:
        count = len(self._frames)
        if count < 2:
            return False
        span = self._frames[-1].time - self._frames[0].time
        return (count - 1) * (span + _BRIEFEST) >= (_ENOUGH + self._max_delay) * span

    def duty(self, sighting: Sighting) -> float:
        """What the lamp should show after this frame. Call it for every frame, the first too."""
        self._probe_frames -= 1
        if self._probe_frames >= 0:
            return self._glow + _PROBE
        if self._probe_frames == -1:
            gain = (light_on(sighting.face) / self._unlit - 1) / _PROBE
            self._swing = min(max(_COMFORT / max(gain, _COMFORT), _MIN_SWING), 1 - self._glow)
            self._begins = max(self._begins, sighting.time)
        return self._glow + self._swing * self._pattern.level(sighting.time - self._begins)

    def note(self, sighting: Sighting, duty: float) -> None:
        """Remember the frame, and the duty that the lamp was really given after it."""
        now, dropped = sighting.time, self._drops.dropped_before(sighting.time)
        if self._probe_frames >= 0 or now < self._begins:
            return
        region, level = sighting.face[REGION], (duty - self._glow) / self._swing
        if dropped and self._frames:
            last = self._frames[-1]
            for share in ((index + 1) / (dropped + 1) for index in range(dropped)):
                blend = cv2.addWeighted(last.region, 1 - share, region, share, 0)
                self._frames.append(
                    Moment(last.time + share * (now - last.time), blend, last.level)
                )
        self._frames.append(Moment(now, region, level, seen=True))

    def response(self, start: float, end: float) -> Response:
        """Judge the frames so far, for speech between these stream times."""
        before = sum(frame.time < start for frame in self._frames)
        return assess(list(self._frames)[max(before - _LEAD, 0) :], self._max_delay, (start, end))
