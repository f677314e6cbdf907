"""Signs that a face is a photograph with someone else's lips showing through it.

The face network is content with such a face, since most of it is the owner's. But paper does not
follow the lips, and it has an edge.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from device.vision.face_picture import FacePicture

# Rows and columns of the face patch.
_NOSE, _LOWER_LIP = np.s_[30:42, 24:48], np.s_[54:64, 27:45]
_CHIN, _JAW_SIDES = np.s_[64:79, 26:46], (np.s_[62:79, 10:22], np.s_[62:79, 50:62])
# Of the picture: the band that any cut which bares the jaw must cross, and the sides of the chin.
_CHEEKS = np.s_[76:144, 5:170]
_BESIDE_CHIN = np.s_[108:148, 41:76], np.s_[108:148, 99:134]
_BEND_COST = 1.0  # of a step up or down, in units of one pixel's greatest sharpness
_BLUNT = 0.015  # a change in log brightness that is only noise


@dataclass(frozen=True, slots=True)
class PrintSigns:
    chin: float
    jaw: float
    """How far the chin, and the sides of the jaw, move for each pixel that the lower lip does."""
    straight_edge: float
    winding_edge: float
    """The sharpest line across both cheeks: about 0.1 and 0.35 on skin, and 1 at most."""
    upright_edges: float
    """The same, down both sides of the chin."""

    @classmethod
    def of(cls, faces: np.ndarray, picture: FacePicture) -> "PrintSigns":
        """From (frames, *FACE_SHAPE) patches and one picture of the same utterance."""
        chin, *sides = _following(faces)
        level = np.log(picture.pixels.astype(np.float32) + 12)
        across = _sharpness(level[_CHEEKS])
        beside = [
            _straightest(_sharpness(cv2.transpose(level[each])), 4, 1) for each in _BESIDE_CHIN
        ]
        return cls(
            chin,
            float(np.mean(sides)),
            _straightest(across[8:-8], 36, 2),
            _most_winding(across),
            float(np.mean(beside)),
        )


def _following(faces: np.ndarray) -> list[float]:
    """The slope of each lower region's vertical speed against the lower lip's."""
    if len(faces) < 3:
        return [0.0] * (1 + len(_JAW_SIDES))
    # Frames lie side by side in one picture. No region is near enough to its edge to be mixed.
    level = np.ascontiguousarray(faces.swapaxes(0, 1), np.float32)
    wide = level.reshape(len(level), -1)
    cv2.GaussianBlur(wide, (5, 5), 0.8, wide)
    exposures = level[10:70:4, :, 12:60].mean(axis=(0, 2))[:, None] + 1

    def speed(region: tuple[slice, slice]) -> np.ndarray:
        rows, columns = region
        seen = level[rows.start - 1 : rows.stop + 1, :, columns] / exposures
        changes, pairs = seen[1:-1, 2:] - seen[1:-1, :-2], seen[:, 2:] + seen[:, :-2]
        slopes = pairs[2:] - pairs[:-2]
        along = np.einsum("rtc,rtc->t", changes, slopes)
        return along / (np.einsum("rtc,rtc->t", slopes, slopes) + 1e-6)

    nod = speed(_NOSE)
    lip = speed(_LOWER_LIP) - nod
    return [float((speed(each) - nod) @ lip / (lip @ lip + 1e-9)) for each in (_CHIN, *_JAW_SIDES)]


def _sharpness(level: np.ndarray) -> np.ndarray:
    """(rows - 8, columns): how far each step in colour stands out from those above and below."""
    smooth = cv2.blur(level, (5, 1))
    blue, green, red = cv2.split((smooth[2:] - smooth[:-2]) ** 2)
    steps = np.sqrt(blue + green + red) + _BLUNT
    return np.log(steps[3:-3] / np.maximum(steps[:-6], steps[6:])).clip(-0.5, 1)


def _straightest(sharpness: np.ndarray, most_rise: int, stride: int) -> float:
    """The greatest mean along a straight line from side to side."""
    rows, columns = sharpness.shape
    sheared, sums = np.empty_like(sharpness), []
    shear, ones = np.eye(2, 3), np.ones(columns, np.float32)
    for rise in range(-most_rise, most_rise + 1, stride):
        shear[1, 0], shear[1, 2] = rise / columns, -rise / 2
        sums.append(cv2.warpAffine(sharpness, shear, (columns, rows), sheared).dot(ones))
    return float(np.max(sums)) / columns


def _most_winding(sharpness: np.ndarray) -> float:
    """The greatest mean along any path from side to side, less the cost of its bends."""
    totals = np.pad(np.zeros(len(sharpness), np.float32), 1, constant_values=-np.inf)
    below, level, above = totals[2:], totals[1:-1], totals[:-2]
    bent, cost = np.full((2, len(level)), _BEND_COST, np.float32)
    for column in cv2.transpose(sharpness):
        np.subtract(np.maximum(below, above, out=bent), cost, bent)
        np.add(np.maximum(level, bent, out=bent), column, level)
    return float(totals.max()) / sharpness.shape[1]
