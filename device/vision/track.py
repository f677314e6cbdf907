"""Follow one face, and cut steady patches of it from every frame.

The landmark network runs once or twice a second. It says where the patches belong, and their pose
drifts that way; between runs, and for all quick movement, the pixels themselves are followed.
"""

import functools
import math

import cv2
import numpy as np

from device.vision import quality
from device.vision.face_picture import FacePicture
from device.vision.flicker import Flicker
from device.vision.frame import Frame
from device.vision.networks import LEFT_EYE, RIGHT_EYE, FaceBox, Landmarker
from device.vision.phase import Problem
from device.vision.pose import Pose, points
from device.vision.registration import Keyframe, RigidPart
from device.vision.sighting import (
    EYE_SPAN,
    FACE_SHAPE,
    MOUTH_IN_FACE,
    MOUTH_SHAPE,
    NOSE_BASE,
    Sighting,
)

_MAX_GAP = 0.5  # seconds without a frame, in which a face could be swapped unseen
_DRIFT_TIME = 1.0  # seconds for the pose to give way to the landmarks
_FOLLOWED = 0.3  # the most misfit at which the pixels alone are trusted
_UNCHANGED = 0.2  # the most misfit at which a swap need not be looked for
_SAME_FACE = 0.76  # the least likeness between one frame and the next
_MARGIN = 7  # face patch pixels that a face may be from where it was expected

_NOSE_BASE_POINTS = [2, 97, 98, 164, 326, 327]
_BROW, _UPPER_LIP = 9, 164
_CENTRE = complex(FACE_SHAPE[1], FACE_SHAPE[0]) / 2

_UPPER_SHAPE = 42, FACE_SHAPE[1]  # the top of the face patch, which speech does not move
_RIGID = np.zeros(_UPPER_SHAPE, bool)
_RIGID[2:41, 10:62] = True
_RIGID[7:19, 10:29] = _RIGID[7:19, 43:62] = False  # eyes blink
_RIGID_PART = RigidPart(_RIGID)


@functools.cache
def _gaussian(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(5, sigma, cv2.CV_32F)


class _Surroundings:
    """The grey picture about a face, at the resolutions of the two patches."""

    def __init__(self, image: np.ndarray, pose: Pose, flicker: Flicker) -> None:
        height, width = image.shape[:2]
        centre, half = pose.place(_CENTRE), _CENTRE + _MARGIN * (1 + 1j)
        along, aside = abs(pose.step.real), abs(pose.step.imag)
        across, down = half.real * along + half.imag * aside, half.imag * along + half.real * aside
        left = min(max(int(centre.real - across), 0), width - 1) & ~7
        top = min(max(int(centre.imag - down), 0), height - 1) & ~7
        right, bottom = max(int(centre.real + across), 1), max(int(centre.imag + down), 1)
        grey, shrink = cv2.cvtColor(image[top:bottom, left:right], cv2.COLOR_BGR2GRAY), 1
        while abs(pose.step) / shrink > 2.4:  # sampling more sparsely would alias
            grey, shrink = cv2.pyrDown(grey), shrink * 2
        self._fine = flicker.remove(grey, left, top, shrink)
        self._to_fine = Pose(complex(-left, -top) / shrink, 1 / shrink)
        # The same blur in face pixels at any distance.
        blur = _gaussian(round(0.5 * abs(pose.step) / shrink, 2))
        self._smooth = cv2.sepFilter2D(self._fine, -1, blur, blur)  # thrice GaussianBlur's speed

    def face(self, pose: Pose) -> np.ndarray:
        return self._to_fine.inner(pose).sample(self._smooth, FACE_SHAPE)

    def upper_face(self, pose: Pose) -> np.ndarray:
        return self._to_fine.inner(pose).sample(self._smooth, _UPPER_SHAPE)

    def mouth(self, pose: Pose) -> np.ndarray:
        return self._to_fine.inner(pose).inner(MOUTH_IN_FACE).sample(self._fine, MOUTH_SHAPE)


class Track:
    def __init__(
        self,
        number: int,
        frame: Frame,
        landmarks: np.ndarray,
        landmarker: Landmarker,
        flicker: Flicker,
    ) -> None:
        self.number = number
        self._landmarker, self._flicker = landmarker, flicker
        self._velocity = 0j  # frame pixels a second
        self._fit = False
        self.jolted = frame.time
        """When the face came, or the pixels alone last failed to follow it."""
        pose = _pose_of(landmarks)
        self.sighting = self._sight(
            frame, _Surroundings(frame.image, pose, flicker), pose, landmarks
        )
        """The latest."""

    @property
    def box(self) -> FaceBox:
        box = self.sighting.pose.inner(self._box)
        return FaceBox(box.origin, box.step)

    def follow(self, frame: Frame, landmark_interval: float) -> bool:
        """Move on to this frame. False if the face has gone, or is no longer the same."""
        before, elapsed = self.sighting.pose, frame.time - self.sighting.time
        if not 0 <= elapsed <= _MAX_GAP:
            return False
        expected = Pose(before.origin + self._velocity * min(elapsed, 0.1), before.step)
        around = _Surroundings(frame.image, expected, self._flicker)
        pose, misfit = self._keyframe.align(around.upper_face, expected)
        followed = misfit < _FOLLOWED

        landmarks = None
        unanchored = frame.time - self._anchored
        steady = self._fit and misfit < _UNCHANGED
        if not followed or unanchored >= landmark_interval * (1 if steady else 0.5):
            box = (pose if followed else expected).inner(self._box)
            landmarks = self._landmarker.landmarks(frame.image, FaceBox(box.origin, box.step))
            if landmarks is None:
                return False
            if not followed:
                self.jolted = frame.time
                around = _Surroundings(frame.image, _pose_of(landmarks), self._flicker)
                pose, misfit = self._keyframe.align(around.upper_face, _pose_of(landmarks))
        if misfit > _UNCHANGED and _likeness(self.sighting.face, around.face(pose)) < _SAME_FACE:
            return False
        moved = pose.place(_CENTRE) - before.place(_CENTRE)
        self._velocity = 0.7 * moved / max(elapsed, 0.01)

        if landmarks is not None:
            pose = pose.toward(_pose_of(landmarks), 1 - math.exp(-unanchored / _DRIFT_TIME))
        if abs(pose.place(_CENTRE) - expected.place(_CENTRE)) > _MARGIN * abs(pose.step):
            around = _Surroundings(frame.image, pose, self._flicker)
        self.sighting = self._sight(frame, around, pose, landmarks)
        return True

    def _sight(
        self, frame: Frame, around: _Surroundings, pose: Pose, landmarks: np.ndarray | None
    ) -> Sighting:
        face, mouth = around.face(pose), around.mouth(pose)
        brightness, flat, picture = quality.brightness_of(face), None, None
        if landmarks is not None:
            flat, picture = landmarks[:, :2], FacePicture.cut(frame.image, landmarks)
            self._keyframe, self._anchored = Keyframe(face[: len(_RIGID)], _RIGID_PART), frame.time
            self._box = _box_in(pose, landmarks)
            self._view_problem = quality.view_problem(_turn(landmarks), picture, brightness)
        problem = (
            quality.placing_problem(pose, frame.image.shape, self._fit)
            or quality.light_problem(brightness, mouth, self._fit)
            or (Problem.FLICKER if self._flicker.severe else self._view_problem)
        )
        self._fit = problem is None
        return Sighting(
            frame.time,
            self.number,
            mouth,
            face,
            pose,
            flat,
            brightness,
            problem,
            picture,
            frame.tone,
            self._flicker.depth,
        )


def _likeness(one: np.ndarray, other: np.ndarray) -> float:
    """The correlation of two face patches' fine detail, where the face is rigid."""
    details = []
    for face in one, other:
        level = np.log(face + np.float32(8))
        detail = cv2.GaussianBlur(level, (0, 0), 0.8) - cv2.GaussianBlur(level, (0, 0), 3)
        detail = detail[: len(_RIGID)][_RIGID]
        details.append(detail / (np.linalg.norm(detail) + 1e-6))
    return float(details[0] @ details[1])


def _pose_of(landmarks: np.ndarray) -> Pose:
    eye_line = landmarks[LEFT_EYE] - landmarks[RIGHT_EYE]
    # The span in depth too, so that turning the head does not shrink it.
    step = np.linalg.norm(eye_line) / EYE_SPAN * np.exp(1j * math.atan2(eye_line[1], eye_line[0]))
    nose_base = points(landmarks[_NOSE_BASE_POINTS]).mean()
    return Pose(complex(nose_base - step * NOSE_BASE), complex(step))


def _box_in(pose: Pose, landmarks: np.ndarray) -> Pose:
    """The landmark network's box, as centre and side in face patch pixels."""
    box = FaceBox.around(landmarks)
    return pose.inverse().inner(Pose(complex(box.centre), complex(box.side)))


def _turn(landmarks: np.ndarray) -> float:
    """Degrees between the way the face points and the camera's axis."""
    ax, ay, az = (landmarks[LEFT_EYE] - landmarks[RIGHT_EYE]).tolist()
    bx, by, bz = (landmarks[_UPPER_LIP] - landmarks[_BROW]).tolist()
    aside = math.hypot(ay * bz - az * by, az * bx - ax * bz)  # of their cross product
    return math.degrees(math.atan2(aside, abs(ax * by - ay * bx)))
