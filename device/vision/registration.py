"""Follow a patch from frame to frame by its pixels: far cheaper and steadier than landmarks."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from device.vision.pose import Pose

_MAX_STEPS = 6
_SETTLED = 0.15  # patch pixels


class Keyframe:
    """Inverse-compositional Gauss-Newton alignment, blind to exposure and to a ramp of light."""

    def __init__(self, patch: np.ndarray, mask: np.ndarray) -> None:
        """`mask`, of the patch's shape, marks the pixels that move rigidly."""
        self._pixels = np.flatnonzero(mask)
        rows, columns = np.divmod(self._pixels, mask.shape[1])
        self._centre = complex(columns.mean(), rows.mean())
        x = (columns - self._centre.real).astype(np.float32)
        y = (rows - self._centre.imag).astype(np.float32)
        self._radius = float(np.hypot(x, y).mean())
        x, y = x / self._radius, y / self._radius

        grey = self._read(patch)
        across = self._read(cv2.Sobel(patch, cv2.CV_32F, 1, 0, scale=1 / 8))
        down = self._read(cv2.Sobel(patch, cv2.CV_32F, 0, 1, scale=1 / 8))
        level = grey.mean()
        motion = [across, down, across * x + down * y, down * x - across * y]
        light = [grey - level, grey * x, grey * y, np.full_like(grey, level)]
        self._basis = np.stack(motion + light)
        wide = self._basis.astype(np.float64)
        self._solver = (np.linalg.inv(wide @ wide.T + np.eye(8)) @ wide).astype(np.float32)

    def _read(self, patch: np.ndarray) -> np.ndarray:
        return patch.take(self._pixels).astype(np.float32)

    def align(self, sample: Callable[[Pose], np.ndarray], pose: Pose) -> tuple[Pose, float]:
        """The pose near `pose` at which `sample` gives the keyframe again, and the misfit there.

        The misfit is the unexplained share of the patch's contrast: 0 for the same picture, and
        about 1 for an unrelated one.
        """
        for _ in range(_MAX_STEPS):
            seen = self._read(sample(pose))
            fit = self._solver @ seen
            across, down, zoom, roll, gain = fit[:5].tolist()
            if gain < 0.1:
                return pose, 1.0
            shift, twist = complex(across, down) / gain, complex(zoom, roll) / gain
            if abs(twist) > self._radius / 2:
                return pose, 1.0
            step = 1 - twist / self._radius
            pose = pose.inner(Pose(self._centre * (1 - step) - shift, step))
            if abs(shift) + abs(twist) < _SETTLED:
                break
        residual = seen - fit @ self._basis
        seen -= cv2.mean(seen)[0]
        return pose, math.sqrt(float(residual @ residual) / float(seen @ seen + 1))
