"""What a camera would see of a clip, as a live scene or on a screen, lit by the door's lamp.

Everything that the door cannot know is drawn at random for each model: the camera, the lamp's
strength and beam, the mains' flicker, and the screen's glare.
"""

import math
import random
from functools import lru_cache

import cv2
import numpy as np

from device.liveness.pattern import Pattern
from device.sim.camera_model import LEVELS, CameraModel
from device.vision.frame import Frame

STRENGTH = 0.03, 0.30  # the lamp at full, as a share of the ambient light on the face
SOFTWARE_PWM_JITTER = 0.037  # of the duty in one frame, on a loaded board
_FLICKERING = 0.25  # the share of doorsteps that have electric light
_FLICKER = 0.02, 0.2  # of the ambient light
_MAINS_ERROR = 0.1  # Hz
_VEIL = 0.05, 0.5  # light scattered by a whole screen, as a share of what a face would return
_HOT_SPOT = 0.5, 5.0  # the lamp's mirror image in the screen, likewise
_CLIP_LIGHT = (np.arange(256, dtype=np.float32) / 255) ** 2.2
_FIELD = 48, 64  # the size at which smooth fields of light are drawn
_SPARSE = np.s_[::16, ::16]


class LightModel:
    def __init__(
        self,
        seed: int | None = None,
        screen: bool = False,
        *,
        strength: float | None = None,
        replay: bool | None = None,
        camera: str | None = None,
        delay: float | None = None,
        flicker: float | None = None,
        jitter: float = 0.0,
        levels: tuple[float, float] = (128, 128),
    ) -> None:
        """`replay` says whether the screen's video was filmed under an earlier lamp pattern.

        `levels` are a grey level in the clip, such as the face's, and what the camera makes of it.
        """
        self._rng = rng = np.random.default_rng(seed)
        self._screen, self._jitter = screen, jitter
        self.camera = CameraModel(rng, camera, delay)
        low, high = STRENGTH
        drawn, self._earlier_strength = (low * (high / low) ** rng.random(2)).tolist()
        self.strength = drawn if strength is None else strength
        drawn = rng.uniform(*_FLICKER) * (rng.random() < _FLICKERING)
        self._flicker = drawn if flicker is None else flicker
        self._mains_hz = rng.choice([50, 60]) + rng.uniform(-_MAINS_ERROR, _MAINS_ERROR)
        replay = rng.random() < 0.5 if replay is None else replay
        self._earlier = Pattern(random.Random(rng.bytes(16))) if screen and replay else None
        self._face = float(_CLIP_LIGHT[round(levels[0])])
        self._gain = self.camera.light_for(levels[1]) / self._face
        self._chroma = levels[1] / levels[0]
        self._elapsed = 0.0
        self._time: float | None = None
        self._shape: tuple[int, ...] = ()

    def expose(self, frame: Frame, lamp: float) -> Frame:
        """The frame as captured, given the duty (0 to 1) that the lamp's pin has by now.

        Light is worked out for green alone, which skin's brightness follows, at a third of the
        cost. Red and blue keep their distance from it.
        """
        camera, green = self.camera, cv2.extractChannel(frame.image, 1)
        if green.shape != self._shape:
            self._set_scene(green.shape)
        interval = 0 if self._time is None else max(frame.time - self._time, 0)
        self._time, self._elapsed = frame.time, self._elapsed + interval
        if self._jitter and 0 < lamp < 1:
            lamp = min(max(self._rng.normal(lamp, self._jitter), 0), 1)
        duties = camera.lamp_on_rows(frame.time, interval, lamp, self._rows)
        shining = camera.denoised(self.strength * duties).astype(np.float32)[:, None]

        light = cv2.LUT(green, _CLIP_LIGHT, self._light)
        unlit = _meter(light)
        if self._screen:
            self._show_on_screen(light, shining)
        else:
            light *= self._lit(shining, self._ambient())
        gain = self._gain * camera.auto_exposure(math.log(_meter(light) / unlit), interval)

        cv2.sqrt(light, light)
        np.multiply(light, (LEVELS - 1) * math.sqrt(gain), out=self._places, casting="unsafe")
        coded = camera.curve.take(self._places, mode="clip", out=self._scratch)
        grain = _grain(light.size)[self._rng.integers(light.size) :][: light.size]
        cv2.scaleAdd(grain.reshape(light.shape), camera.noise, coded, coded)
        image = frame.image
        if self._chroma != 1:
            image = cv2.convertScaleAbs(image, alpha=self._chroma)
            green = cv2.extractChannel(image, 1)
        return Frame(frame.time, _with_green(image, green, cv2.convertScaleAbs(coded)), camera.tone)

    def _lit(self, lamp: np.ndarray, ambient: np.ndarray) -> np.ndarray:
        """(rows, columns) light, from each row's (rows, 1) shares of the beam and of the rest."""
        down, across = self._beam
        return np.matmul(np.hstack([lamp * down, ambient]), across, out=self._scratch)

    def _ambient(self) -> np.ndarray:
        """(rows, 1): mains light flickers twice in each cycle, and each row sees its own moment."""
        moments = self._elapsed + self._rows * self.camera.read_out
        wave = np.sin(4 * np.pi * self._mains_hz * moments)
        return (1 + self._flicker * wave).astype(np.float32)[:, None]

    def _show_on_screen(self, light: np.ndarray, shining: np.ndarray) -> None:
        if self._earlier:
            steady = np.ones_like(shining)
            level = self._earlier_strength * self._earlier.level(self._elapsed)
            light *= self._lit(level * steady, steady)
        light += np.multiply(self._glare, shining, out=self._scratch)

    def _set_scene(self, shape: tuple[int, ...]) -> None:
        rng, self._shape = self._rng, shape
        down, across = np.mgrid[-1 : 1 : _FIELD[0] * 1j, -1 : 1 : _FIELD[1] * 1j]

        def spot(aim: float, width: float) -> np.ndarray:
            x, y = rng.uniform(-aim, aim, 2)
            return np.exp(-((across - x) ** 2 + (down - y) ** 2) / (2 * width**2))

        # Like the scatter of finger marks, which gives glare a texture of its own.
        glare = rng.uniform(*_VEIL) * np.exp(
            cv2.resize(rng.normal(0, 0.15, (24, 32)), _FIELD[::-1])
        )
        glare += rng.uniform(*_HOT_SPOT) * spot(0.6, rng.uniform(0.08, 0.5))
        # A dark face may be a dark picture on the screen, which leaves the glare as it was.
        glare *= self._face * max(1 / self._gain, 1) ** rng.random()
        self._glare = cv2.resize(glare.astype(np.float32), shape[::-1])
        width, aims = rng.uniform(0.7, 1.5), rng.uniform(-0.2, 0.2, 2)
        columns, rows = (
            np.exp(-((np.linspace(-1, 1, count) - aim) ** 2) / (2 * width**2), dtype=np.float32)
            for count, aim in zip(shape[::-1], aims, strict=True)
        )
        self._beam = rows[:, None], np.stack([columns, np.ones_like(columns)])
        self._rows = np.linspace(0, 1, shape[0])
        # Fresh memory for each frame would cost as much as the arithmetic.
        self._light, self._scratch = np.empty((2, *shape), np.float32)
        self._places = np.empty(shape, np.int32)


def _with_green(image: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Every channel moved as green is. Bytes stop at 0, so gains and losses are kept apart."""
    gained = cv2.cvtColor(cv2.subtract(new, old), cv2.COLOR_GRAY2BGR)
    lost = cv2.cvtColor(cv2.subtract(old, new), cv2.COLOR_GRAY2BGR)
    return cv2.subtract(cv2.add(image, gained, gained), lost, gained)


@lru_cache(maxsize=2)
def _grain(pixels: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(2 * pixels, np.float32)


def _meter(light: np.ndarray) -> float:
    return cv2.mean(light[_SPARSE])[0] + 1e-4
