"""What a camera would see of a clip, as a live scene or on a screen, lit by the door's lamp.

Everything that the door cannot know is drawn at random for each model: the camera's gamma, noise,
delay and auto-exposure, the lamp's strength and beam, and the screen's glare.
"""

import math
import random
from collections import deque

import cv2
import numpy as np

from device.liveness.dropped_frames import DropCounter
from device.liveness.pattern import Pattern
from device.vision.frame import Frame

STRENGTH = (0.03, 0.30)  # the lamp at full, as a share of the ambient light on the face
_GAMMA = (1.9, 2.4)
_NOISE = (1.0, 3.0)  # grey levels, in each pixel and colour
_DELAY = (1.0, 3.0)  # frames; a fraction means that the lamp changes during an exposure
_EXPOSURE_TIME = (0.3, 1.5)  # seconds that auto-exposure takes to undo a change of light
_DRIFT = 0.02  # how far the exposure wanders
_DRIFT_TIME = 2.0  # seconds
_VEIL = (0.05, 0.5)  # light scattered by a whole screen, as a share of what a face would return
_HOT_SPOT = (0.5, 5.0)  # the lamp's mirror image in the screen, likewise
_FACE = 0.25  # a face's linear brightness in a well exposed picture


class LightModel:
    def __init__(
        self,
        seed: int | None = None,
        screen: bool = False,
        *,
        strength: float | None = None,
        replay: bool | None = None,
    ) -> None:
        """`replay` says whether the screen's video was filmed under an earlier lamp pattern."""
        self._rng = rng = np.random.default_rng(seed)
        self._screen = screen
        self._gamma, self._noise = rng.uniform(*_GAMMA), rng.uniform(*_NOISE)
        self._delay, self._exposure_time = rng.uniform(*_DELAY), rng.uniform(*_EXPOSURE_TIME)
        low, high = STRENGTH
        drawn, self._earlier_strength = (low * (high / low) ** rng.random(2)).tolist()
        self.strength = drawn if strength is None else strength
        replay = rng.random() < 0.5 if replay is None else replay
        self._earlier = Pattern(random.Random(rng.bytes(16))) if screen and replay else None
        self._duties = deque([0.0] * 4, maxlen=4)
        self._drops = DropCounter()
        self._adapted = self._wander = self._drift = self._elapsed = 0.0
        self._time: float | None = None
        self._shape: tuple[int, ...] = ()

    def expose(self, frame: Frame, lamp: float) -> Frame:
        """The frame as captured, given the duty (0 to 1) that the lamp's pin has by now."""
        if frame.image.shape != self._shape:
            self._set_scene(frame.image.shape)
        interval = 0 if self._time is None else max(frame.time - self._time, 0)
        self._time, self._elapsed = frame.time, self._elapsed + interval
        self._duties.extendleft([lamp] * (1 + self._drops.dropped_before(frame.time)))
        shining = self.strength * float(np.interp(self._delay, [1, 2, 3, 4], self._duties))

        light = cv2.LUT(frame.image, np.linspace(0, 1, 256, dtype=np.float32) ** self._gamma)
        ambient = _meter(light)
        if self._screen:
            if self._earlier:
                light *= (
                    1 + self._earlier_strength * self._earlier.level(self._elapsed) * self._beam
                )
            light += shining * self._glare
        else:
            light *= 1 + shining * self._beam
        gain = self._auto_exposure(math.log(_meter(light) / ambient), interval)

        # OpenCV's power function is slow at zero.
        coded = cv2.pow(cv2.max(light, 1e-6), 1 / self._gamma)
        grain = self._grain[self._rng.integers(light.size) :][: light.size].reshape(light.shape)
        white = 255 * gain ** (1 / self._gamma)
        return Frame(frame.time, cv2.addWeighted(coded, white, grain, 1, 0, dtype=cv2.CV_8U))

    def _auto_exposure(self, brightening: float, interval: float) -> float:
        """The gain for this frame, which answers the light of earlier ones, and wanders."""
        gain = math.exp(self._drift - self._adapted)
        follow = 1 - math.exp(-interval / self._exposure_time)
        kept = math.exp(-interval / _DRIFT_TIME)
        self._wander = kept * self._wander + math.sqrt(1 - kept**2) * self._rng.normal(0, _DRIFT)
        self._adapted += follow * (brightening - self._adapted)
        self._drift += follow * (self._wander - self._drift)
        return gain

    def _set_scene(self, shape: tuple[int, ...]) -> None:
        rng, self._shape = self._rng, shape
        down, across = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]

        def spot(aim: float, width: float) -> np.ndarray:
            x, y = rng.uniform(-aim, aim, 2)
            return np.exp(-((across - x) ** 2 + (down - y) ** 2) / (2 * width**2))

        # Like the scatter of finger marks, which gives glare a texture of its own.
        smudges = cv2.resize(rng.normal(0, 0.15, (24, 32)), shape[1::-1])
        glare = rng.uniform(*_VEIL) * np.exp(smudges)
        glare += rng.uniform(*_HOT_SPOT) * spot(0.6, rng.uniform(0.08, 0.5))
        self._beam, self._glare = (
            np.repeat(field[..., None], 3, axis=2).astype(np.float32)
            for field in (spot(0.2, rng.uniform(0.7, 1.5)), _FACE * glare)
        )
        self._grain = self._noise * rng.standard_normal(2 * math.prod(shape), np.float32)


def _meter(light: np.ndarray) -> float:
    return float(light[::8, ::8].mean()) + 1e-4
