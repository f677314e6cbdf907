"""One picture from a camera or a clip."""

from dataclasses import dataclass

import numpy as np

from device.vision.tone import Tone


@dataclass(frozen=True, slots=True)
class Frame:
    time: float
    """Seconds on the stream's own clock, at exposure."""
    image: np.ndarray
    """(height, width, 3) uint8, upright, in OpenCV's B, G, R order."""
    tone: Tone = Tone.UNKNOWN
    exposure: float = 1.0
    """Seconds times gain, from a camera that tells."""
