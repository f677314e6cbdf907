"""Follow a patch from frame to frame by its pixels: far cheaper and steadier than landmarks."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from device.vision.pose import Pose

_MAX_STEPS = 6
_SETTLED = 0.15  # patch pixels
_RIDGE = np.eye(8)


class RigidPart:
    """The pixels of a patch that move as one, which a (rows, columns) mask marks."""

    def __init__(self, mask: np.ndarray) -> None:
        self._pixels = np.flatnonzero(mask)
        rows, columns = np.divmod(self._pixels, mask.shape[1])
        self.centre = complex(columns.mean(), rows.mean())
        x, y = columns - self.centre.real, rows - self.centre.imag
        self.radius = float(np.hypot(x, y).mean())
        self.x, self.y = (np.stack([x, y]) / self.radius).astype(np.float32)

    def read(self, patch: np.ndarray, level: float = 0) -> np.ndarray:
        return np.subtract(patch.take(self._pixels), level, dtype=np.float32)


class Keyframe:
    """Inverse-compositional Gauss-Newton alignment, blind to exposure and to a ramp of light."""

    def __init__(self, patch: np.ndarray, part: RigidPart) -> None:
        self._part, x, y = part, part.x, part.y
        grey = part.read(patch)
        across, down = (part.read(slope) / 8 for slope in cv2.spatialGradient(patch))
        self._level = max(cv2.mean(grey)[0], 1)
        motion = [across, down, across * x + down * y, down * x - across * y]
        light = [grey - self._level, grey * x, grey * y, np.full_like(grey, self._level)]
        self._basis = np.array(motion + light)
        wide = self._basis.astype(np.float64)
        self._inverse = cv2.invert(wide @ wide.T + _RIDGE, flags=cv2.DECOMP_CHOLESKY)[1]

    def align(self, sample: Callable[[Pose], np.ndarray], pose: Pose) -> tuple[Pose, float]:
        """The pose near `pose` at which `sample` gives the keyframe again, and the misfit there.

        The misfit is the unexplained share of the patch's contrast: 0 for the same picture, and
        about 1 for an unrelated one.
        """
        centre, radius = self._part.centre, self._part.radius
        for _ in range(_MAX_STEPS):
            # About its level, or float32 would lose the contrast of a bright, flat face.
            seen = self._part.read(sample(pose), self._level)
            products = self._basis.dot(seen).astype(np.float64)
            fit = self._inverse.dot(products)
            across, down, zoom, roll, gain = fit[:5].tolist()
            if gain < 0.1:
                return pose, 1.0
            shift, twist = complex(across, down) / gain, complex(zoom, roll) / gain
            if abs(twist) > radius / 2:
                return pose, 1.0
            step = 1 - twist / radius
            pose = pose.inner(Pose(centre * (1 - step) - shift, step))
            if abs(shift) + abs(twist) < _SETTLED:
                break
        energy = float(seen.dot(seen))
        unexplained = energy - float(fit.dot(products))
        contrast = energy - (products.item(-1) / self._level) ** 2 / len(seen)
        return pose, math.sqrt(max(unexplained, 0) / (max(contrast, 0) + 1))
