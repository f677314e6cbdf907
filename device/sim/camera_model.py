"""A camera's own doings, drawn at random from what Pi cameras and webcams are known to do."""

import math
from collections import deque
from functools import cache

import numpy as np

from device.liveness.dropped_frames import DropCounter
from device.vision.tone import PI_CURVES, PI_LIGHT, Tone

CAMERAS = "Pi 4", "Pi 5", "power law", "sRGB", "Rec. 709", "S-curve"
LEVELS = 4096
"""The length of `CameraModel.curve`."""
_SHARES = 0.3, 0.3, 0.1, 0.1, 0.1, 0.1
_GAMMA = 1.9, 2.4
_NOISE = 0.7, 2.5  # grey levels
_DELAY = 1.5, 4.5  # frames, for the middle row
_READ_OUT = 0.018, 0.033  # seconds from the first row to the last
_OPEN_SHARE = 0.05, 1.0  # of a frame's time, for which each row gathers light
_PI_SPEED = 0.2  # of the error, which libcamera's auto-exposure undoes in each frame
_WEBCAM_SECONDS = 0.3, 1.5  # to undo a change of light
_METERING_DELAY = 3  # frames
_DRIFT, _DRIFT_SECONDS = 0.02, 2.0  # how far the exposure wanders, and how fast
_DENOISING = 0.3, 0.7  # the share of the last frame that a Pi 5 keeps where little has changed
_DENOISED_CHANGE = 0.1  # of the light; more is taken for motion, and passes
_HISTORY = 12  # frames


class CameraModel:
    def __init__(self, rng: np.random.Generator, kind: str | None, delay: float | None) -> None:
        self._rng = rng
        drawn, drawn_delay = str(rng.choice(CAMERAS, p=_SHARES)), rng.uniform(*_DELAY)
        self.kind, self.delay = kind or drawn, delay or drawn_delay
        self.tone = {"Pi 4": Tone.PI_4, "Pi 5": Tone.PI_5}.get(self.kind, Tone.UNKNOWN)
        """What the door is told. Of a webcam's curve it knows nothing."""
        self.curve = _curve(self.kind, round(rng.uniform(*_GAMMA), 1))
        """Grey levels, at even steps of the square root of the light."""
        self.noise, self.read_out = rng.uniform(*_NOISE), rng.uniform(*_READ_OUT)
        self._open = rng.uniform(*_OPEN_SHARE)
        self._seconds = rng.uniform(*_WEBCAM_SECONDS)
        self._denoising = rng.uniform(*_DENOISING) * (self.kind == "Pi 5")
        self._duties = deque([0.0] * _HISTORY, maxlen=_HISTORY)
        self._drops = DropCounter()
        self._metered = deque([0.0] * _METERING_DELAY, maxlen=_METERING_DELAY)
        self._adapted = self._wander = self._drift = 0.0
        self._smeared: np.ndarray | float = 0.0

    def light_for(self, grey: float) -> float:
        return float(np.interp(grey, self.curve, np.linspace(0, 1, LEVELS))) ** 2

    def lamp_on_rows(
        self, time: float, interval: float, duty: float, rows: np.ndarray
    ) -> np.ndarray:
        """The duty that each row gathered. `rows` run from 0 at the top to 1 at the bottom."""
        self._duties.extendleft([duty] * (1 + self._drops.dropped_before(time)))
        gathered = np.cumsum([0.0, *self._duties])
        # A duty holds for a frame's time, and the newest is shown whole at a delay of 1.
        age = self.delay - 0.5 - (rows - 0.5) * min(self.read_out / (interval or 1), 1)
        opened, closed = (
            np.interp(age + side * self._open / 2, np.arange(_HISTORY + 1), gathered)
            for side in (1, -1)
        )
        return (opened - closed) / self._open

    def denoised(self, added: np.ndarray) -> np.ndarray:
        """The share of light that the lamp added to each row, as temporal denoising leaves it."""
        change = added - self._smeared
        kept = self._denoising * np.exp(-((change / _DENOISED_CHANGE) ** 2))
        self._smeared = added - kept * change
        return self._smeared

    def auto_exposure(self, brightening: float, interval: float) -> float:
        """The gain for this frame, which answers the light of earlier ones, and wanders.

        `brightening` is the logarithm of the metered light, over what it would be with no lamp.
        """
        gain = math.exp(self._drift - self._adapted)
        self._metered.append(brightening)
        follow = 1 - math.exp(-interval / self._seconds)
        kept = math.exp(-interval / _DRIFT_SECONDS)
        self._wander = kept * self._wander + math.sqrt(1 - kept**2) * self._rng.normal(0, _DRIFT)
        speed = follow if self.tone is Tone.UNKNOWN else _PI_SPEED
        self._adapted += speed * (self._metered[0] - self._adapted)
        self._drift += follow * (self._wander - self._drift)
        return gain


@cache
def _curve(kind: str, gamma: float) -> np.ndarray:
    light = np.linspace(0, 1, LEVELS) ** 2
    match kind:
        case "Pi 4" | "Pi 5":
            grey = np.interp(light, PI_LIGHT, PI_CURVES[Tone.PI_4 if kind == "Pi 4" else Tone.PI_5])
        case "S-curve":  # a webcam that flattens its highlights, but not as either Pi does
            grey = (1.35 * light / (light + 0.35)) ** 0.8
        case "sRGB":
            grey = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        case "Rec. 709":
            grey = np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)
        case _:
            grey = light ** (1 / gamma)
    return (255 * grey).astype(np.float32)
