"""The lamp's behaviour: a glow in the dark, and a challenge for each face that may speak."""

import math
import random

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
_MAX_GLOW = 0.7  # leaves room for flashes


class Lamp:
    def __init__(self, settings: LampSettings, seed: int | None = None) -> None:
        """Only a simulation may give a `seed`: a door draws on the system's randomness."""
        self.duty = 0.0
        self._challenge: Challenge | None = None
        self._settings = settings
        self._rng = random.SystemRandom() if seed is None else random.Random(seed)
        self._glow = self._time = 0.0
        self._rising = False
        self._changed = self._flashed = self._checked = self._dark = -math.inf

    @property
    def primed(self) -> bool:
        """Whether a password that is cued now will see enough of the pattern."""
        return self._challenge is not None and self._challenge.primed

    def response(self, start: float, end: float) -> Response:
        """How the face has answered the pattern, for speech between these stream times."""
        return (
            self._challenge.response(start, end) if self._challenge else Response(Liveness.UNSEEN)
        )

    def update(self, frame: Frame, sighting: Sighting | None, challenge: bool) -> float:
        """The duty to set now, from 0 to 1. `challenge` says whether this face should get one."""
        now = frame.time
        if now < self._time:  # a restarted camera may have a new clock
            self._changed = self._flashed = self._checked = self._dark = now
        if sighting is None or not challenge:
            self._challenge = None
        elif self._challenge is None or self._challenge.track != sighting.track:
            # The first flash is measured against a lamp that has been steady.
            steady, delay = now - self._changed >= FLASH_SPACING, self._settings.max_delay
            self._challenge = Challenge(sighting, self.duty, delay, self._rng) if steady else None
        if sighting and self._challenge:
            self._show(self._challenge.duty(sighting), now)
            self._challenge.note(sighting, self.duty)
        else:
            self._show(self._adjust_glow(frame, sighting), now)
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
