"""Follow the nearest face, and cut steady patches of it from every frame.

The landmark network runs a few times a second. It says where the patches belong, and their pose
drifts that way; between runs, and for all quick movement, the pixels themselves are followed.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from device.vision.face_picture import FacePicture
from device.vision.frame import Frame
from device.vision.networks import LEFT_EYE, RIGHT_EYE, Detector, FaceBox, Landmarker
from device.vision.phase import Problem
from device.vision.pose import Pose, points
from device.vision.registration import Keyframe
from device.vision.search import Lookout
from device.vision.sighting import (
    EYE_SPAN,
    FACE_SHAPE,
    MOUTH_IN_FACE,
    MOUTH_SHAPE,
    NOSE_BASE,
    Sighting,
)

LANDMARK_INTERVAL = 0.4  # seconds
MIN_EYE_SPAN = 36  # frame pixels
MIN_BRIGHTNESS = 30  # grey levels
MAX_TURN = 35  # degrees from facing the camera

_RIVAL_INTERVAL = 1.0  # seconds between looks for a nearer face
_RIVAL_SIZE = 1.15  # so that two people side by side do not take turns
_MAX_GAP = 0.5  # seconds without a frame, in which a face could be swapped unseen
_DRIFT_TIME = 1.0  # seconds for the pose to give way to the landmarks
_FOLLOWED = 0.3  # the most misfit at which the pixels alone are trusted
_UNCHANGED = 0.2  # the most misfit at which a swap need not be looked for
_SAME_FACE = 0.76  # the least likeness between one frame and the next

_NOSE_BASE_POINTS = [2, 97, 98, 164, 326, 327]
_BROW, _UPPER_LIP = 9, 164
_CENTRE = complex(FACE_SHAPE[1], FACE_SHAPE[0]) / 2

_RIGID = np.zeros(FACE_SHAPE, bool)
_RIGID[2:41, 10:62] = True
_RIGID[7:19, 10:29] = _RIGID[7:19, 43:62] = False  # eyes blink


class _Surroundings:
    """The grey picture about a face, at the resolutions of the two patches."""

    def __init__(self, image: np.ndarray, pose: Pose) -> None:
        height, width = image.shape[:2]
        centre, reach = pose.place(_CENTRE), abs(pose.step) * 1.15 * EYE_SPAN
        left = min(max(int(centre.real - reach), 0), width - 1) & ~7
        top = min(max(int(centre.imag - reach), 0), height - 1) & ~7
        right, bottom = max(int(centre.real + reach), 1), max(int(centre.imag + reach), 1)
        self._fine = cv2.cvtColor(image[top:bottom, left:right], cv2.COLOR_BGR2GRAY)
        shrink = 1
        while abs(pose.step) / shrink > 2.4:  # sampling more sparsely would alias
            self._fine, shrink = cv2.pyrDown(self._fine), shrink * 2
        self._to_fine = Pose(complex(left, top), shrink).inverse()
        # The same blur in face pixels at any distance.
        self._smooth = cv2.GaussianBlur(self._fine, (5, 5), 0.5 * abs(pose.step) / shrink)

    def face(self, pose: Pose) -> np.ndarray:
        return self._to_fine.inner(pose).sample(self._smooth, FACE_SHAPE)

    def mouth(self, pose: Pose) -> np.ndarray:
        return self._to_fine.inner(pose).inner(MOUTH_IN_FACE).sample(self._fine, MOUTH_SHAPE)


@dataclass(slots=True)
class _Track:
    number: int
    pose: Pose
    face: np.ndarray
    keyframe: Keyframe
    box: Pose
    """The landmark network's box, as centre and side in face patch pixels."""
    turn: float
    seen: float
    anchored: float
    rivals_sought: float
    velocity: complex = 0j
    """Frame pixels a second."""

    def face_box(self) -> FaceBox:
        box = self.pose.inner(self.box)
        return FaceBox(box.origin, box.step)


class FaceTracker:
    def __init__(self, models: Path, landmark_interval: float = LANDMARK_INTERVAL) -> None:
        self._detector = Detector(models)
        self._landmarker = Landmarker(models)
        self._landmark_interval = landmark_interval
        self._tracks = 0
        self.reset()

    def reset(self) -> None:
        self._track: _Track | None = None
        self._lookout = Lookout()

    def update(self, frame: Frame) -> Sighting | None:
        track = self._track
        if track is None:
            return self._acquire(frame) if self._lookout.due(frame) else None
        sighting = None
        if 0 <= frame.time - track.seen <= _MAX_GAP and not self._outranked(track, frame):
            sighting = self._follow(track, frame)
        if sighting is None:
            self.reset()
        return sighting

    def _acquire(self, frame: Frame) -> Sighting | None:
        for box in self._detector.faces(frame.image)[:2]:
            # The detector's box is loose, so the first landmarks only place a better one.
            landmarks = self._landmarker.landmarks(frame.image, box)
            if landmarks is not None:
                landmarks = self._landmarker.landmarks(frame.image, FaceBox.around(landmarks))
            if landmarks is not None:
                self._tracks += 1
                pose, now = _pose_of(landmarks), frame.time
                around = _Surroundings(frame.image, pose)
                face = around.face(pose)
                keyframe, place = Keyframe(face, _RIGID), _box_in(pose, landmarks)
                self._track = _Track(
                    self._tracks, pose, face, keyframe, place, _turn(landmarks), now, now, now
                )
                return _sight(self._track, frame, around, landmarks)
        return None

    def _outranked(self, track: _Track, frame: Frame) -> bool:
        """Whether someone else is now clearly nearer."""
        if frame.time - track.rivals_sought < _RIVAL_INTERVAL:
            return False
        track.rivals_sought = frame.time
        faces, own = self._detector.faces(frame.image), track.face_box()
        others = [face for face in faces if abs(face.centre - own.centre) > abs(own.side) / 2]
        # The detector's sizes are compared with each other where it sees both.
        size = next((abs(face.side) for face in faces if face not in others), abs(own.side))
        return bool(others) and abs(others[0].side) > _RIVAL_SIZE * size

    def _follow(self, track: _Track, frame: Frame) -> Sighting | None:
        before, elapsed = track.pose, frame.time - track.seen
        expected = Pose(before.origin + track.velocity * min(elapsed, 0.1), before.step)
        around = _Surroundings(frame.image, expected)
        pose, misfit = track.keyframe.align(around.face, expected)
        followed = misfit < _FOLLOWED
        track.pose, track.seen = pose if followed else expected, frame.time

        landmarks = None
        unanchored = frame.time - track.anchored
        if not followed or unanchored >= self._landmark_interval:
            landmarks = self._landmarker.landmarks(frame.image, track.face_box())
            if landmarks is None:
                return None
            if not followed:
                around = _Surroundings(frame.image, _pose_of(landmarks))
                track.pose, misfit = track.keyframe.align(around.face, _pose_of(landmarks))
        if misfit > _UNCHANGED and _likeness(track.face, around.face(track.pose)) < _SAME_FACE:
            return None
        moved = track.pose.place(_CENTRE) - before.place(_CENTRE)
        track.velocity = 0.7 * moved / max(elapsed, 0.01)

        if landmarks is not None:
            share = 1 - math.exp(-unanchored / _DRIFT_TIME)
            track.pose = track.pose.toward(_pose_of(landmarks), share)
        track.face = around.face(track.pose)
        if landmarks is not None:
            track.keyframe, track.anchored = Keyframe(track.face, _RIGID), frame.time
            track.box, track.turn = _box_in(track.pose, landmarks), _turn(landmarks)
        return _sight(track, frame, around, landmarks)


def _likeness(one: np.ndarray, other: np.ndarray) -> float:
    """The correlation of two face patches' fine detail, where the face is rigid."""
    details = []
    for face in one, other:
        level = np.log(face + np.float32(8))
        detail = cv2.GaussianBlur(level, (0, 0), 0.8) - cv2.GaussianBlur(level, (0, 0), 3)
        details.append(detail[_RIGID] / (np.linalg.norm(detail[_RIGID]) + 1e-6))
    return float(details[0] @ details[1])


def _pose_of(landmarks: np.ndarray) -> Pose:
    eye_line = landmarks[LEFT_EYE] - landmarks[RIGHT_EYE]
    # The span in depth too, so that turning the head does not shrink it.
    step = np.linalg.norm(eye_line) / EYE_SPAN * np.exp(1j * math.atan2(eye_line[1], eye_line[0]))
    nose_base = points(landmarks[_NOSE_BASE_POINTS]).mean()
    return Pose(complex(nose_base - step * NOSE_BASE), complex(step))


def _box_in(pose: Pose, landmarks: np.ndarray) -> Pose:
    box = FaceBox.around(landmarks)
    return pose.inverse().inner(Pose(complex(box.centre), complex(box.side)))


def _turn(landmarks: np.ndarray) -> float:
    """Degrees between the way the face points and the camera's axis."""
    normal = np.cross(
        landmarks[LEFT_EYE] - landmarks[RIGHT_EYE], landmarks[_UPPER_LIP] - landmarks[_BROW]
    )
    return math.degrees(math.atan2(math.hypot(normal[0], normal[1]), abs(normal[2])))


def _sight(
    track: _Track, frame: Frame, around: _Surroundings, landmarks: np.ndarray | None
) -> Sighting:
    face = track.face
    brightness = cv2.mean(face[8:-8, 12:-12])[0]
    problem = None
    if abs(track.pose.step) * EYE_SPAN < MIN_EYE_SPAN:
        problem = Problem.TOO_SMALL
    elif brightness < MIN_BRIGHTNESS:
        problem = Problem.TOO_DARK
    elif track.turn > MAX_TURN:
        problem = Problem.TURNED_AWAY
    flat = None if landmarks is None else landmarks[:, :2]
    mouth = around.mouth(track.pose)
    picture = None if landmarks is None else FacePicture.cut(frame.image, landmarks)
    return Sighting(
        track.seen, track.number, mouth, face, track.pose, flat, brightness, problem, picture
    )
