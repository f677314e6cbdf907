"""The frames of the door's utterance, as the papers want them: a mouth patch and a lip outline."""

import contextlib
from dataclasses import dataclass

import cv2
import numpy as np

from device.formats.arrays import ArrayDocument
from device.vision.pose import Pose
from device.vision.sighting import MOUTH_IN_FACE, MOUTH_SHAPE
from device.vision.tracker import FaceTracker
from device.vision.utterance import MARGIN, RATE
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.protocol import Presentation

PATCH_SHAPE = (76, 112)
# The 16-point lip model, in the landmark network's numbers: clockwise from a corner.
OUTLINE = [61, 40, 39, 37, 0, 267, 269, 270, 291, 321, 405, 314, 17, 84, 181, 91]

_PATCH_IN_FACE = MOUTH_IN_FACE.inner(Pose(0j, MOUTH_SHAPE[1] / PATCH_SHAPE[1]))
_DOCUMENT = ArrayDocument("lip track", 1)


@dataclass(frozen=True)
class LipTrack:
    """Sampled at the door's RATE."""

    frames: np.ndarray
    """(n,) numbers of the clip's frames, from 0."""
    patches: np.ndarray
    """(n, *PATCH_SHAPE) grey uint8."""
    outlines: np.ndarray
    """(n, 16, 2) frame pixels; (n, 0, 2) for a mouth clip, which has no landmarks."""


class OnLipTracks:
    """A method that scores the utterance which the door would take."""

    def acquire(self, footage: Footage, probe: Presentation) -> str | None:
        if lip_track(footage, probe):
            return None
        return str(footage.recording(probe).problem or "no lips found")


def lip_track(footage: Footage, probe: Presentation) -> LipTrack | None:
    def parse(data: bytes) -> LipTrack | None:
        parts = _DOCUMENT.load(data)
        return LipTrack(**parts) if parts else None

    def make() -> bytes:
        return _DOCUMENT.dump(_follow(footage, probe))

    return footage.cached(__name__, probe, make, parse)


def _follow(footage: Footage, probe: Presentation) -> dict[str, np.ndarray]:
    recording = footage.recording(probe)
    if recording.take is None:
        return {}
    start, end = recording.take.start - recording.offset, recording.take.end - recording.offset
    tracker = FaceTracker(footage.models, landmark_interval=0)
    seen = []
    for number, frame in enumerate(footage.frames(probe)):
        if not start - MARGIN <= frame.time <= end + MARGIN:
            continue
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        if probe.clip.view == "mouth":
            patch = cv2.resize(grey, PATCH_SHAPE[::-1], interpolation=cv2.INTER_AREA)
            seen.append((frame.time, number, patch, np.empty((0, 2))))
        elif (sighting := tracker.update(frame)) and sighting.landmarks is not None:
            patch = sighting.pose.inner(_PATCH_IN_FACE).sample(grey, PATCH_SHAPE)
            seen.append((frame.time, number, patch, sighting.landmarks[OUTLINE]))
    if not seen:
        return {}
    times, frames, patches, outlines = map(np.array, zip(*seen, strict=True))
    wanted = np.arange(max(start, times[0]), min(end, times[-1]) + 0.5 / RATE, 1 / RATE)
    nearest = np.rint(np.interp(wanted, times, np.arange(len(times)))).astype(int)
    if len(nearest) < 2:
        return {}
    steady = steadied(patches[nearest])
    return {"frames": frames[nearest], "patches": steady, "outlines": outlines[nearest]}


def steadied(patches: np.ndarray) -> np.ndarray:
    """Each patch shifted onto their mean. The paper crops about the lips, and we about the eyes."""
    small = [cv2.pyrDown(patch).astype(np.float32) for patch in patches]
    mean, shift = np.mean(small, axis=0), np.eye(2, 3, dtype=np.float32)
    steps = (cv2.TERM_CRITERIA_COUNT, 3, 0)
    moved = []
    for patch, half in zip(patches, small, strict=True):
        with contextlib.suppress(cv2.error):  # where it finds no fit, the last shift stands
            _, shift = cv2.findTransformECC(
                mean, half, shift.copy(), cv2.MOTION_TRANSLATION, steps, None, 1
            )
        moved.append(Pose(2 * complex(*shift[:, 2]), 1).sample(patch, PATCH_SHAPE))
    return np.stack(moved)
