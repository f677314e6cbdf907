"""A small upright colour picture of the whole face, for the descriptor network."""

from dataclasses import dataclass

import cv2
import numpy as np

from device.vision.pose import Pose, points

CHIP_SIDE = 150  # what the network sees
# The border is kept so that stored takes can serve a later network that sees more of the head.
BORDER = 13
PICTURE_SHAPE = (CHIP_SIDE + 2 * BORDER, CHIP_SIDE + 2 * BORDER, 3)

# The eyes' four corners and the base of the nose, and where dlib's chip has them.
_LANDMARKS = [263, 362, 33, 133, 2]
_UNIT_SQUARE = np.array(
    [
        0.85957 + 0.21350j,
        0.64606 + 0.22897j,
        0.12058 + 0.21373j,
        0.33409 + 0.22906j,
        0.49011 + 0.62780j,
    ]
)
_PADDING = 0.25
_PLACES = (_UNIT_SQUARE + _PADDING * (1 + 1j)) / (1 + 2 * _PADDING) * CHIP_SIDE + BORDER * (1 + 1j)
_MAX_STEP = 2.0  # frame pixels to a picture pixel: sampling more sparsely would alias


@dataclass(frozen=True, eq=False)
class FacePicture:
    pixels: np.ndarray
    """PICTURE_SHAPE uint8, in B, G, R."""

    @classmethod
    def cut(cls, image: np.ndarray, landmarks: np.ndarray) -> "FacePicture":
        """From a B, G, R frame and the face's (468, 2 or more) landmarks in its pixels."""
        seen, spread = points(landmarks[_LANDMARKS]), _PLACES - _PLACES.mean()
        step = complex(np.vdot(spread, seen) / np.vdot(spread, spread))
        pose = Pose(complex(seen.mean() - step * _PLACES.mean()), step)
        if abs(pose.step) > _MAX_STEP:
            image, pose = _about(image, pose)
        while abs(pose.step) > _MAX_STEP:
            image, pose = cv2.pyrDown(image), Pose(pose.origin / 2, pose.step / 2)
        return cls(pose.sample(image, PICTURE_SHAPE[:2]))

    @property
    def chip(self) -> np.ndarray:
        """(CHIP_SIDE, CHIP_SIDE, 3): the part that the network sees."""
        return self.pixels[BORDER:-BORDER, BORDER:-BORDER]

    def mirrored(self) -> "FacePicture":
        # The chip's axis of symmetry lies a pixel left of its middle.
        return FacePicture(np.roll(self.pixels[:, ::-1], -1, axis=1))


def _about(image: np.ndarray, pose: Pose) -> tuple[np.ndarray, Pose]:
    """The part of a frame that a picture needs, and its pose there, so that no more is shrunk."""
    corners = pose.place(PICTURE_SHAPE[0] * np.array([0, 1, 1j, 1 + 1j]))
    margin = 4 * abs(pose.step)
    (left, right), (top, bottom) = (
        (min(max(int(each.min() - margin), 0), size - 1) & ~7, max(int(each.max() + margin), 1))
        for each, size in ((corners.real, image.shape[1]), (corners.imag, image.shape[0]))
    )
    return image[top:bottom, left:right], Pose(pose.origin - complex(left, top), pose.step)
