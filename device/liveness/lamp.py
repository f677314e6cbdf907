"""The lamp's behaviour: a glow in the dark, and a challenge for each face that may speak."""

import math
import random

from device.liveness.camera_traits import Delay, Highlights
from device.liveness.challenge import Challenge
from device.liveness.pattern import FLASH_SPACING
from device.liveness.response import Liveness, Response
from device.liveness.settings import LampSettings
from device.vision.frame import Frame
from device.vision.phase import Problem
from device.vision.sighting import Sighting

_DARK = 45  # mean grey level of a scene in which the camera has run out of gain
_DARK_CHECK = 0.5  # seconds
_AFTERGLOW = 300  # seconds; the glow may itself be why the scene is no longer dark
_BRIGHTEN = 0.5  # duty a second, for a face that is too dark
# Software PWM wanders by 0.04 of the duty from frame to frame. Flashes must be well above that,
# and the glow well above them, or their edges would look like moving lips.
_JITTERY_SWING, _JITTERY_GLOW = 0.2, 0.6
_EXPOSURE_JUMP = 0.2
_MAX_GLOW = 0.7  # leaves room for flashes


class Lamp:
    def __init__(
        self, settings: LampSettings, seed: int | None = None, jittery: bool = False
    ) -> None:
        """Only a simulation may give a `seed`: a door draws on the system's randomness.

        A lamp on software PWM is `jittery`, and must shine more brightly at night.
        """
        self.duty = 0.0
        self._challenge: Challenge | None = None
        self._settings = settings
        self.delay, self.highlights = Delay(settings.max_delay), Highlights()
        self._jittery = jittery
        self._exposure = 1.0
        self._rng = random.SystemRandom() if seed is None else random.Random(seed)
        self._glow = self._time = 0.0
        self._rising = False
        self._changed = self._flashed = self._checked = self._dark = -math.inf

    def primed(self, track: int) -> bool:
        """Whether a password that this face begins now will see enough of the pattern."""
        return self._challenge is not None and self._challenge.primed(track)

    def response(self, track: int, start: float, end: float) -> Response:
        """How a face has answered the pattern, for speech between these stream times."""
        if self._challenge is None:
            return Response(Liveness.UNSEEN)
        return self._challenge.response(track, start, end, self.delay, self.highlights)

    def update(self, frame: Frame, nearest: Sighting | None, challenged: list[Sighting]) -> float:
        """The duty to set now, from 0 to 1. The pattern runs while any face is `challenged`."""
        now = frame.time
        if now < self._time:  # a restarted camera may have a new clock
            self._changed = self._flashed = self._checked = self._dark = now
            self._challenge = None
        # What the first flash found out does not hold under another exposure.
        jumped = abs(frame.exposure / self._exposure - 1) > _EXPOSURE_JUMP
        self._exposure = frame.exposure
        if jumped or not challenged:
            self._challenge = None
        elif self._jittery and 0 < self.duty < _JITTERY_GLOW and not self._challenge:
            self._glow = _JITTERY_GLOW
        elif self._challenge is None and now - self._changed >= FLASH_SPACING:
            # The first flash is measured against a lamp that has been steady.
            swing = _JITTERY_SWING if self._jittery and self.duty else None
            self._challenge = Challenge(now, self.duty, self._rng, swing)
        if self._challenge:
            self._show(self._challenge.duty(challenged[0]), now)
            self._challenge.note(challenged, self.duty)
        else:
            self._show(self._adjust_glow(frame, nearest), now)
        self._time = now
        return self.duty

    def _adjust_glow(self, frame: Frame, sighting: Sighting | None) -> float:
        now = frame.time
        if sighting is None:
            if now - self._checked >= _DARK_CHECK:
                self._checked = now
                if frame.image[::16, ::16].mean() < _DARK:
                    self._dark = now
            self._glow = self._settings.idle if now - self._dark < _AFTERGLOW else 0.0
        elif sighting.problem is Problem.TOO_DARK:
            self._glow = min(self._glow + _BRIGHTEN * min(now - self._time, 0.2), _MAX_GLOW)
        return self._glow

    def _show(self, duty: float, now: float) -> None:
        """Every change passes here, so the limit on flashes holds however faces come and go."""
        duty = round(100 * duty) / 100  # as the pin will
        if duty > self.duty and not self._rising:
            if now - self._flashed < FLASH_SPACING:
                return
            self._flashed = now
        if duty != self.duty:
            self._rising, self.duty, self._changed = duty > self.duty, duty, now
