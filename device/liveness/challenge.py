"""One run of the lamp's pattern, and each face's response to it."""

import random
from collections import deque

import cv2

from device.liveness.camera_traits import Delay, Highlights
from device.liveness.dropped_frames import DropCounter
from device.liveness.pattern import FLASH_SPACING, PERIOD, Pattern
from device.liveness.reflection import REGION, light_on
from device.liveness.response import Moment, Response, assess
from device.vision.sighting import Sighting
from device.vision.tone import Tone

_LEAD = 36  # frames before the speech that count as evidence
_ENOUGH = 22  # frames; in fewer, too many patterns look alike
_FEWEST = 3  # frames before the cue
_BRIEFEST = 1.1  # seconds to heed the cue, say the shortest password and pause
_MEMORY = 1024  # frames

_PROBE = 0.1  # duty added for the first flash
_PROBE_SECONDS = 0.1
_LEAST_SWING = 0.03  # the pin takes whole per cents
_COMFORT = 0.3  # the most that a flash should add to the light on the face
_REVIEW_SECONDS = PERIOD[1]  # which always hold a rise or a fall
_TOO_FAINT = 0.2  # of _COMFORT


class Challenge:
    """A soft flash first finds out how strong the lamp is here and now, and then the pattern runs.

    By day the pattern takes the lamp's whole range. At night that would dazzle the visitor and
    the camera, so it takes a few per cent.
    """

    def __init__(self, now: float, glow: float, rng: random.Random, swing: float | None) -> None:
        """`glow` is the duty that the lamp has had for a while, and to which the flashes add.

        `swing` is the duty that a full flash adds. With None, the first flash decides.
        """
        self._started = self._reviewed = self._begins = now
        self._glow, self._swing = glow, swing
        self._lights: list[float] = []
        self._pattern = Pattern(rng)
        self._traces: dict[int, _Trace] = {}

    @property
    def _softened(self) -> bool:
        return self._swing is not None and self._swing < 1 - self._glow

    def primed(self, track: int) -> bool:
        return track in self._traces and self._traces[track].primed

    def duty(self, nearest: Sighting) -> float:
        """What the lamp should show after this frame. Call it for every frame, the first too."""
        elapsed = nearest.time - self._started
        if self._swing is None or self._softened:
            self._lights.append(light_on(nearest))
            self._scale(nearest.time)
        if self._swing is None:
            return self._glow + _PROBE * (elapsed < _PROBE_SECONDS)
        return self._glow + self._swing * self._pattern.level(nearest.time - self._begins)

    def _scale(self, now: float) -> None:
        """The flash's peak is looked for, so the camera's delay need not be known.

        A change of exposure can pass for a strong lamp, so a soft pattern is kept under review.
        """
        if now - self._reviewed < (FLASH_SPACING if self._swing is None else _REVIEW_SECONDS):
            return
        lights, self._lights, self._reviewed = self._lights, [], now
        if self._swing is None:
            swing, depth, self._begins = _PROBE, max(lights) / lights[0] - 1, now
        else:
            swing, depth = self._swing, max(lights) / min(lights) - 1
            if depth > _TOO_FAINT * _COMFORT or now - self._started < 2 * _REVIEW_SECONDS:
                return
        wanted = swing * _COMFORT / max(depth, 1e-3)
        self._swing = min(max(wanted, _LEAST_SWING), 1 - self._glow)

    def note(self, faces: list[Sighting], duty: float) -> None:
        """Remember this frame's faces, and the duty that the lamp was really given after it."""
        level = None if self._swing is None else min((duty - self._glow) / self._swing, 1)
        self._traces = {face.track: self._traces.get(face.track) or _Trace() for face in faces}
        for face in faces:
            self._traces[face.track].note(face, face.time - self._begins, level)

    def response(
        self, track: int, start: float, end: float, delay: Delay, highlights: Highlights
    ) -> Response:
        """Judge a face's frames so far, for speech between these stream times."""
        trace = self._traces.get(track) or _Trace()
        start, end = start - self._begins, end - self._begins
        before = sum(moment.time < start for moment in trace.moments)
        first = max(before - _LEAD, 0)
        return assess(list(trace.moments), first, (start, end), trace.tone, delay, highlights)


class _Trace:
    def __init__(self) -> None:
        self.moments: deque[Moment] = deque(maxlen=_MEMORY)
        self.tone = Tone.UNKNOWN
        self._drops = DropCounter()

    @property
    def primed(self) -> bool:
        count = len(self.moments)
        if count < _FEWEST:
            return False
        span = self.moments[-1].time - self.moments[0].time
        return (count - 1) * (span + _BRIEFEST) >= _ENOUGH * span

    def note(self, face: Sighting, now: float, level: float | None) -> None:
        dropped = self._drops.dropped_before(now)
        if level is None:
            return
        region, self.tone = face.face[REGION], face.tone
        if dropped and self.moments:
            last = self.moments[-1]
            for share in ((index + 1) / (dropped + 1) for index in range(dropped)):
                blend = cv2.addWeighted(last.region, 1 - share, region, share, 0)
                time = last.time + share * (now - last.time)
                self.moments.append(Moment(time, blend, last.level))
        self.moments.append(Moment(now, region, level, seen=True, flickering=face.flicker > 0))
