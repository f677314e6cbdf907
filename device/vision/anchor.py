"""What the landmark network makes of a face in one frame. A track is tied to it now and then."""

import math
from typing import NamedTuple

import numpy as np

from device.vision.face_picture import FacePicture
from device.vision.frame import Frame
from device.vision.networks import LEFT_EYE, RIGHT_EYE, FaceBox, Landmarker
from device.vision.pose import Pose, points
from device.vision.sighting import EYE_SPAN, NOSE_BASE

_NOSE_BASE_POINTS = [2, 97, 98, 164, 326, 327]
_BROW, _UPPER_LIP = 9, 164


class Anchor(NamedTuple):
    time: float
    landmarks: np.ndarray
    """(468, 2) frame pixels."""
    pose: Pose
    """Where the face patch belongs."""
    box: FaceBox
    turn: float
    """Degrees between the way the face points and the camera's axis."""
    picture: FacePicture


def find_anchor(landmarker: Landmarker, frame: Frame, box: FaceBox) -> Anchor | None:
    """None if no face is in the box."""
    if (landmarks := landmarker.landmarks(frame.image, box)) is None:
        return None
    return Anchor(
        frame.time,
        landmarks[:, :2],
        _pose_of(landmarks),
        FaceBox.around(landmarks),
        _turn(landmarks),
        FacePicture.cut(frame.image, landmarks),
    )


def _pose_of(landmarks: np.ndarray) -> Pose:
    eye_line = landmarks[LEFT_EYE] - landmarks[RIGHT_EYE]
    # The span in depth too, so that turning the head does not shrink it.
    step = np.linalg.norm(eye_line) / EYE_SPAN * np.exp(1j * math.atan2(eye_line[1], eye_line[0]))
    nose_base = points(landmarks[_NOSE_BASE_POINTS]).mean()
    return Pose(complex(nose_base - step * NOSE_BASE), complex(step))


def _turn(landmarks: np.ndarray) -> float:
    ax, ay, az = (landmarks[LEFT_EYE] - landmarks[RIGHT_EYE]).tolist()
    bx, by, bz = (landmarks[_UPPER_LIP] - landmarks[_BROW]).tolist()
    aside = math.hypot(ay * bz - az * by, az * bx - ax * bz)  # of their cross product
    return math.degrees(math.atan2(aside, abs(ax * by - ay * bx)))
