"""Follow one face, and cut steady patches of it from every frame.

The landmark network runs once or twice a second. It says where the patches belong, and their pose
drifts that way; between runs, and for all quick movement, the pixels themselves are followed.
At a door the routine runs are on another core, and their answers come a few frames late.
"""

import functools
import math
from concurrent.futures import Executor, Future
from typing import NamedTuple

import cv2
import numpy as np

from device.vision import quality
from device.vision.anchor import Anchor, find_anchor
from device.vision.flicker import Flicker
from device.vision.frame import Frame
from device.vision.networks import FaceBox, Landmarker
from device.vision.phase import Problem
from device.vision.pose import Pose
from device.vision.registration import Keyframe, RigidPart
from device.vision.sighting import (
    FACE_SHAPE,
    MOUTH_IN_FACE,
    MOUTH_SHAPE,
    Sighting,
)

_MAX_GAP = 0.5  # seconds without a frame, in which a face could be swapped unseen
_DRIFT_TIME = 1.0  # seconds for the pose to give way to the landmarks
_ANCHOR_DELAY = 0.15  # seconds, after which the frames wait for the landmarks
_ANCHOR_TIMEOUT = 5.0
_FOLLOWED = 0.3  # the most misfit at which the pixels alone are trusted
_UNCHANGED = 0.2  # the most misfit at which a swap need not be looked for
_SAME_FACE = 0.76  # the least likeness between one frame and the next
_MARGIN = 7  # face patch pixels that a face may be from where it was expected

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


class _Request(NamedTuple):
    time: float
    pose: Pose
    """The track's own, in the frame that was sent."""
    anchor: "Future[Anchor | None]"


class Track:
    def __init__(
        self,
        number: int,
        frame: Frame,
        anchor: Anchor,
        landmarker: Landmarker,
        flicker: Flicker,
        executor: Executor,
    ) -> None:
        self.number = number
        self._landmarker, self._flicker, self._executor = landmarker, flicker, executor
        self._request: _Request | None = None
        self._velocity = 0j  # frame pixels a second
        self._fit = False
        self._anchored = anchor.time
        self.jolted = frame.time
        """When the face came, or the pixels alone last failed to follow it."""
        pose = self._tie(anchor.pose, anchor.pose, anchor)
        self.sighting = self._sight(frame, _Surroundings(frame.image, pose, flicker), pose, anchor)
        """The latest."""

    @property
    def box(self) -> FaceBox:
        return self._box_at(self.sighting.pose)

    def follow(self, frame: Frame, landmark_interval: float) -> bool:
        """Move on to this frame. False if the face has gone, or is no longer the same."""
        before, elapsed = self.sighting.pose, frame.time - self.sighting.time
        if not 0 <= elapsed <= _MAX_GAP:
            return False
        expected = Pose(before.origin + self._velocity * min(elapsed, 0.1), before.step)
        around = _Surroundings(frame.image, expected, self._flicker)
        pose, misfit = self._keyframe.align(around.upper_face, expected)

        anchor, then = None, pose
        if not misfit < _FOLLOWED:
            self._request, self.jolted = None, frame.time
            if not (anchor := find_anchor(self._landmarker, frame, self._box_at(expected))):
                return False
            around = _Surroundings(frame.image, anchor.pose, self._flicker)
            pose, misfit = self._keyframe.align(around.upper_face, anchor.pose)
            then = pose
        else:
            steady = self._fit and misfit < _UNCHANGED
            if request := self._ask_and_collect(
                frame, pose, landmark_interval * (1 if steady else 0.5)
            ):
                then = request.pose
                if not (anchor := request.anchor.result(_ANCHOR_TIMEOUT)):
                    return False
        if misfit > _UNCHANGED and _likeness(self.sighting.face, around.face(pose)) < _SAME_FACE:
            return False
        moved = pose.place(_CENTRE) - before.place(_CENTRE)
        self._velocity = 0.7 * moved / max(elapsed, 0.01)

        if anchor:
            pose = self._tie(pose, then, anchor)
        if abs(pose.place(_CENTRE) - expected.place(_CENTRE)) > _MARGIN * abs(pose.step):
            around = _Surroundings(frame.image, pose, self._flicker)
        self.sighting = self._sight(frame, around, pose, anchor)
        return True

    def _ask_and_collect(self, frame: Frame, pose: Pose, interval: float) -> _Request | None:
        """Ask for landmarks if they are due. Gives the request once it is time to heed it."""
        if not self._request and frame.time - self._anchored >= interval:
            anchor = self._executor.submit(find_anchor, self._landmarker, frame, self._box_at(pose))
            self._request = _Request(frame.time, pose, anchor)
        request = self._request
        if request and (request.anchor.done() or frame.time - request.time >= _ANCHOR_DELAY):
            self._request = None
            return request
        return None

    def _tie(self, pose: Pose, then: Pose, anchor: Anchor) -> Pose:
        """The pose, drawn toward an anchor from a frame in which the pose was `then`."""
        share = 1 - math.exp((self._anchored - anchor.time) / _DRIFT_TIME)
        drawn = then.toward(anchor.pose, share)
        self._anchored = anchor.time
        self._box = drawn.inverse().inner(
            Pose(complex(anchor.box.centre), complex(anchor.box.side))
        )
        """The landmark network's box, as centre and side in face patch pixels."""
        return pose.inner(then.inverse().inner(drawn))

    def _box_at(self, pose: Pose) -> FaceBox:
        return FaceBox(*pose.inner(self._box))

    def _sight(
        self, frame: Frame, around: _Surroundings, pose: Pose, anchor: Anchor | None
    ) -> Sighting:
        face, mouth = around.face(pose), around.mouth(pose)
        brightness = quality.brightness_of(face)
        if anchor:
            self._keyframe = Keyframe(face[: len(_RIGID)], _RIGID_PART)
            self._view_problem = quality.view_problem(anchor.turn, anchor.picture, brightness)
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
            anchor.landmarks if anchor else None,
            brightness,
            problem,
            anchor.picture if anchor else None,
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
