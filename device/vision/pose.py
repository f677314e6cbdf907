"""Where a patch lies in a picture. Points are complex, x + iy, so a similarity is one product."""

from typing import NamedTuple, TypeVar

import cv2
import numpy as np

_Points = TypeVar("_Points", complex, np.ndarray)


def points(coordinates: np.ndarray) -> np.ndarray:
    """(n, 2 or more) coordinates as (n,) complex points."""
    return coordinates[:, 0] + 1j * coordinates[:, 1]


class Pose(NamedTuple):
    origin: complex
    """Where the patch's top left pixel lies."""
    step: complex
    """How far one patch pixel to the right leads: the scale and the roll."""

    def place(self, point: _Points) -> _Points:
        return self.origin + self.step * point

    def inner(self, pose: "Pose") -> "Pose":
        """The pose in the picture of a patch whose pose in this patch is given."""
        return Pose(self.origin + self.step * pose.origin, self.step * pose.step)

    def inverse(self) -> "Pose":
        return Pose(-self.origin / self.step, 1 / self.step)

    def toward(self, other: "Pose", share: float) -> "Pose":
        return Pose(
            self.origin + share * (other.origin - self.origin),
            self.step + share * (other.step - self.step),
        )

    @property
    def matrix(self) -> np.ndarray:
        """(2, 3), from patch pixels to picture pixels."""
        origin, step = self
        flat = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
        return np.array(flat, np.float64).reshape(2, 3)

    def sample(
        self,
        picture: np.ndarray,
        shape: tuple[int, int],
        border: int = cv2.BORDER_REPLICATE,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> np.ndarray:
        """Cut the (rows, columns) patch out of the picture."""
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, self.matrix, shape[::-1], None, flags, border)
