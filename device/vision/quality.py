"""Whether a face can be judged, and if not, what stands in the way."""

import math
from collections import deque

import cv2
import numpy as np

from device.vision.face_picture import FacePicture
from device.vision.phase import Problem
from device.vision.pose import Pose
from device.vision.sighting import EYE_SPAN

MIN_EYE_SPAN = 36  # frame pixels
MIN_BRIGHTNESS, MAX_BRIGHTNESS = 30, 244  # grey levels
MAX_TURN = 35  # degrees from facing the camera
MIN_RATE = 11  # frames a second

_LEEWAY = 0.9  # for a face that was fit a moment ago, so that the cue does not stutter
_WHITE = 245
_MAX_WHITE_SHARE = 0.92  # of the lips
_LIPS = np.s_[12:48, 20:76]  # of the mouth patch
_LIP_OUTLINE = 20 + 51j, 51 + 51j, 35.5 + 62j  # in the face patch: corners, and a lowered lip
# Of a FacePicture.
_PICTURE_LIPS, _PICTURE_SKIN = np.s_[108:134:2, 67:107:2], np.s_[50:80:2, 77:97:2]
_PICTURE_LIP_LINE = np.s_[100:140, 75:99, 1]
_WASHED_OUT = 200  # grey level
_GAPS = 5


def brightness_of(face: np.ndarray) -> float:
    return cv2.mean(face[8:-8, 12:-12])[0]


def placing_problem(pose: Pose, shape: tuple[int, ...], was_fit: bool) -> Problem | None:
    """From the face patch's pose in a frame of this shape."""
    if abs(pose.step) * EYE_SPAN < MIN_EYE_SPAN * (_LEEWAY if was_fit else 1):
        return Problem.TOO_SMALL
    for point in map(pose.place, _LIP_OUTLINE):
        if not (0 <= point.real < shape[1] and 0 <= point.imag < shape[0]):
            return Problem.MOUTH_OUTSIDE
    return None


def light_problem(brightness: float, mouth: np.ndarray, was_fit: bool) -> Problem | None:
    if brightness < MIN_BRIGHTNESS * (_LEEWAY if was_fit else 1):
        return Problem.TOO_DARK
    if brightness > MAX_BRIGHTNESS or (
        brightness > _WASHED_OUT and (mouth[_LIPS] >= _WHITE).mean() > _MAX_WHITE_SHARE
    ):
        return Problem.GLARE
    return None


def view_problem(turn: float, picture: FacePicture, brightness: float) -> Problem | None:
    """What only the landmark network's frames can tell."""
    if turn > MAX_TURN:
        return Problem.TURNED_AWAY
    if not _shows_lips(picture):
        return Problem.GLARE if brightness > _WASHED_OUT else Problem.MOUTH_COVERED
    return None


def _shows_lips(picture: FacePicture) -> bool:
    """Lips of any skin tone are at least as red as the brow, and meet in a dark line.

    Cloth is less red. Failing colour, as in infrared or behind a hand, the line must show.
    """
    lips, skin = (_redness(picture.pixels[part]) for part in (_PICTURE_LIPS, _PICTURE_SKIN))
    redder = lips[len(lips) * 9 // 10] - skin[len(skin) // 2]
    if not -0.08 < redder < 0.1:
        return bool(redder > 0)
    rows = np.log(picture.pixels[_PICTURE_LIP_LINE].mean(axis=1) + 8)
    return bool((np.minimum(rows[:-12], rows[12:]) - rows[6:-6]).max() > 0.03)


def _redness(pixels: np.ndarray) -> np.ndarray:
    """In rising order."""
    return np.sort(np.log((pixels[..., 2] + 8.0) / (pixels[..., 1] + 8.0)), axis=None)


def scene_problem(image: np.ndarray) -> Problem:
    """Why no face was found in a picture."""
    levels = np.sort(image[::8, ::8], axis=None)
    if levels[len(levels) * 9 // 10] < MIN_BRIGHTNESS:
        return Problem.TOO_DARK
    return Problem.GLARE if levels[len(levels) // 3] >= _WHITE else Problem.NO_FACE


class FrameRate:
    """A median, so that a board which stumbles on one frame is not taken for a slow camera."""

    def __init__(self) -> None:
        self._time = math.inf
        self._slow: deque[bool] = deque(maxlen=_GAPS)

    def too_slow(self, time: float) -> bool:
        """Call it for every frame."""
        self._slow.append(time - self._time > 1 / MIN_RATE)
        self._time = time
        return sum(self._slow) > _GAPS // 2
