"""A camera's tone curve, which turns light into grey levels."""

from enum import Enum
from functools import cache

import numpy as np

_GREYS = np.arange(256) / 255
_GAMMA = 2.1  # webcams lie between about 1.9 and 2.4
_BLACK = 0.01  # flare and noise: no real picture is wholly without light


class Tone(Enum):
    UNKNOWN = "a webcam or a clip"
    PI_4 = "a Pi 4 or a Zero 2 W"
    PI_5 = "a Pi 5"

    @property
    def light(self) -> np.ndarray:
        """(256,) float32: the linear light of each grey level, above 0 and up to 1."""
        return _light(self)


# The `rpi.contrast` curves of libcamera's tuning for the IMX219 and IMX708, out of 65535.
_PI_4 = [5040, 9338, 15312, 20790, 25744, 33975, 40642, 45749, 49621, 54876, 58656, 61183, 63419]
_PI_5 = [5033, 9309, 15225, 20534, 25212, 32696, 38445, 42687, 45871, 50470, 54294, 57824, 61558]
PI_LIGHT = np.array([0, 1, 2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 56, 64]) / 64
PI_CURVES = {
    tone: np.array([0, *table, 65535]) / 65535
    for tone, table in ((Tone.PI_4, _PI_4), (Tone.PI_5, _PI_5))
}
"""The output at each PI_LIGHT, from 0 to 1."""


@cache
def _light(tone: Tone) -> np.ndarray:
    if tone is Tone.UNKNOWN:
        return ((_BLACK + (1 - _BLACK) * _GREYS) ** _GAMMA).astype(np.float32)
    light = np.interp(_GREYS, PI_CURVES[tone], PI_LIGHT)
    return np.maximum(light, light[1] / 2).astype(np.float32)
