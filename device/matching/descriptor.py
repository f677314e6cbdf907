"""What the face network makes of a face, and how alike two faces are.

A descriptor is the network's 128 outputs followed by its 4 × 4 map from two layers before them.
The map sees faces of different origins far more evenly than the outputs do, and it tells the upper
half of a face from the lower.
"""

from typing import Protocol

import numpy as np

from device.vision.face_picture import FacePicture

MAP_SIZE = 4 * 4 * 256
SIZE = 128 + MAP_SIZE
OUTPUTS = slice(128)
UPPER, LOWER = slice(128, 128 + MAP_SIZE // 2), slice(128 + MAP_SIZE // 2, SIZE)
# Each part's share of a similarity. The lower half changes with every sound, so it counts least.
_SHARES = (OUTPUTS, 0.4), (UPPER, 0.45), (LOWER, 0.15)


class Describer(Protocol):
    def describe(self, picture: FacePicture) -> np.ndarray:
        """(SIZE,) float32, not yet normalised. Asking again must cost next to nothing."""


def normalised(descriptors: np.ndarray) -> np.ndarray:
    """(..., SIZE) descriptors scaled so that their product is their similarity, 1 at most."""
    parts = [unit(descriptors[..., part]) * share**0.5 for part, share in _SHARES]
    return np.concatenate(parts, axis=-1)


def similarity(one: np.ndarray, other: np.ndarray, part: slice) -> float:
    """The cosine between one part of two (SIZE,) descriptors."""
    return float(unit(one[part]) @ unit(other[part]))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))
