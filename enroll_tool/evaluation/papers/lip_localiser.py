"""Ramli et al.'s way to the mouth: skin colour, a face template, then lip colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from device.vision.pose import Pose
from device.vision.sighting import FACE_SHAPE

PICTURE_HEIGHT = 384  # the paper's; taller pictures shrink to it, so that its sizes hold
LIP_HUE, LIP_SATURATION = 0.04, 0.1

_CHEEKS_AND_NOSE = np.s_[22:38, 14:58]  # of the face patch
_LOWER_FACE = (12 + 40j, 60 + 80j)  # corners in the face patch; nostrils and ears are red too
_TEMPLATE_WIDTHS = (0.7, 0.8, 0.9, 1.0, 1.15)  # of a skin region's width
_SPECK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


def chromatic(image: np.ndarray) -> np.ndarray:
    """Eqs. 8 and 9: (..., 2) r and b, from (..., 3) B, G, R."""
    blue, green, red = np.moveaxis(image.astype(np.float32), -1, 0)
    total = np.maximum(red + green + blue, 1)
    return np.stack([red / total, blue / total], axis=-1)


@dataclass(frozen=True)
class LipLocaliser:
    skin_mean: np.ndarray
    skin_precision: np.ndarray
    template: np.ndarray
    """FACE_SHAPE, grey uint8."""

    @classmethod
    def fit(cls, faces: Sequence[np.ndarray]) -> "LipLocaliser":
        """Eqs. 10 and 11, and the mean face, from colour face patches."""
        skin = np.concatenate([chromatic(face[_CHEEKS_AND_NOSE]).reshape(-1, 2) for face in faces])
        covariance = np.cov(skin.T) + 1e-6 * np.eye(2)  # grey video has none
        template = cv2.cvtColor(np.mean(faces, axis=0).astype(np.uint8), cv2.COLOR_BGR2GRAY)
        return cls(skin.mean(axis=0), np.linalg.inv(covariance).astype(np.float32), template)

    def skin_likelihood(self, image: np.ndarray) -> np.ndarray:
        """Eq. 12, from 0 to 1."""
        offset = chromatic(image) - self.skin_mean
        squared = (offset @ self.skin_precision) * offset
        return np.exp(-0.5 * (squared[..., 0] + squared[..., 1]))

    def face(self, image: np.ndarray) -> Pose | None:
        """Where the template fits best, in any large region of skin."""
        small = cv2.pyrDown(image)
        likelihood = cv2.blur(np.uint8(255 * self.skin_likelihood(small)), (5, 5))
        skin = cv2.threshold(likelihood, 0, 1, cv2.THRESH_OTSU)[1]
        regions = cv2.connectedComponentsWithStats(cv2.morphologyEx(skin, cv2.MORPH_CLOSE, _GAP))[2]
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        best, pose = 0.0, None
        for left, top, width, height, _ in regions[1:][regions[1:, 4] > 0.01 * skin.size].tolist():
            left, top, right, bottom = (
                max(left - width // 4, 0),
                max(top - width // 4, 0),
                left + width + width // 4,
                top + height + width // 2,
            )
            around = grey[top:bottom, left:right]
            for share in _TEMPLATE_WIDTHS:
                scale = max(share * width / FACE_SHAPE[1], 0.1)
                template = cv2.resize(self.template, None, fx=scale, fy=scale)
                if np.all(np.less_equal(template.shape, around.shape)):
                    fits = cv2.matchTemplate(around, template, cv2.TM_CCOEFF_NORMED)
                    _, fit, _, (x, y) = cv2.minMaxLoc(fits)
                    if fit > best:
                        best, pose = fit, Pose(2 * complex(left + x, top + y), 2 * scale)
        return pose

    def lips(self, image: np.ndarray) -> complex | None:
        """The centre of the largest lip-coloured blob in the face's lower half."""
        face = self.face(image)
        if face is None:
            return None
        first, last = map(face.place, _LOWER_FACE)
        left, top = int(first.real), int(first.imag)
        lower = image[top : int(last.imag), left : int(last.real)]
        hue, saturation, _ = cv2.split(cv2.cvtColor(lower.astype(np.float32), cv2.COLOR_BGR2HSV))
        from_red = np.minimum(hue, 360 - hue) / 360
        mask = np.uint8((from_red < LIP_HUE) & (saturation > LIP_SATURATION))
        mask = cv2.morphologyEx(
            cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SPECK), cv2.MORPH_CLOSE, _GAP
        )
        count, _, blobs, centres = cv2.connectedComponentsWithStats(mask)
        if count == 1:
            return None
        return complex(left, top) + complex(*centres[1 + blobs[1:, 4].argmax()])
