"""A clip laid open for altering, and the edits that conditions and attacks are made of."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from device.vision.frame import Frame
from device.vision.pose import Pose
from device.vision.sighting import EYE_SPAN, MOUTH_IN_FACE, MOUTH_SHAPE, NOSE_BASE
from device.vision.tracker import FaceTracker
from enroll_tool.evaluation.manifest import Clip

MOUTH = MOUTH_IN_FACE.place(complex(MOUTH_SHAPE[1] - 1, MOUTH_SHAPE[0] - 1) / 2)
CAMERA_DISTANCE = 5.5  # eye spans: about half a metre
SENSOR_NOISE = 2.0  # grey levels a channel, in fair light


@dataclass(frozen=True)
class Shot:
    clip: Clip
    frames: Sequence[Frame]
    speech: slice
    """The frames in which the door heard the mouth move; all of them if it heard nothing."""
    models: Path

    @cached_property
    def images(self) -> list[np.ndarray]:
        return [frame.image for frame in self.frames]

    @property
    def interval(self) -> float:
        """Seconds from one frame to the next."""
        return self.frames[-1].time / max(len(self.frames) - 1, 1) or 0.04

    @property
    def words(self) -> list[slice]:
        """The frames of each word: as the manifest gives them, or else equal parts."""
        first, end = self.speech.start, self.speech.stop
        count = len(self.clip.phrase.split())
        starts = self.clip.word_starts or [first + (end - first) * n // count for n in range(count)]
        return list(map(slice, starts, [*starts[1:], max(end, starts[-1] + 1)]))

    @cached_property
    def face(self) -> Pose:
        """The face patch where it is first seen."""
        return next(filter(None, self._track()), self._as_mouth_crop())

    @cached_property
    def poses(self) -> list[Pose]:
        """The face patch in every frame."""
        last = self.face
        return [last := pose or last for pose in self._track()]

    @property
    def nose(self) -> complex:
        return self.face.place(NOSE_BASE)

    @property
    def span(self) -> float:
        """Pixels between the outer eye corners."""
        return abs(self.face.step) * EYE_SPAN

    def played(self, images: Iterable[np.ndarray]) -> Iterator[Frame]:
        """The images as a new clip, at this one's frame rate."""
        interval = self.interval
        return (Frame(index * interval, image) for index, image in enumerate(images))

    def held(self, index: int, seconds: float) -> list[np.ndarray]:
        return [self.images[index]] * round(seconds / self.interval)

    def _track(self) -> Iterator[Pose | None]:
        tracker = FaceTracker(self.models) if self.clip.view == "face" else None
        for frame in self.frames:
            sighting = tracker and tracker.update(frame)
            yield sighting.pose if sighting else None

    def _as_mouth_crop(self) -> Pose:
        height, width = self.images[0].shape[:2]
        return Pose(complex(width, height) / 2 - MOUTH * width / EYE_SPAN, width / EYE_SPAN)


def noisy(frames: Iterable[Frame], sigma: float, rng: np.random.Generator) -> Iterator[Frame]:
    """Add sensor noise, cut for each frame from a random place in one long draw."""
    draw = np.empty(0)
    for frame in frames:
        size = frame.image.size
        if len(draw) != 2 * size:
            draw = np.rint(sigma * rng.standard_normal(2 * size, np.float32)).astype(np.int16)
        noise = draw[rng.integers(size) :][:size].reshape(frame.image.shape)
        yield Frame(frame.time, cv2.add(frame.image, noise, dtype=cv2.CV_8U))


def moved(image: np.ndarray, pivot: complex, factor: complex = 1, shift: complex = 0) -> np.ndarray:
    """Scale and roll about the pivot by a complex factor, then shift."""
    if abs(factor) < 0.9:  # a farther face is averaged over each pixel, not merely sampled
        image = cv2.GaussianBlur(image, (0, 0), 0.5 * math.sqrt(abs(factor) ** -2 - 1))
    return Pose(pivot - (pivot + shift) / factor, 1 / factor).sample(image, image.shape[:2])


def tilted(shot: Shot, image: np.ndarray, pitch: float, yaw: float) -> np.ndarray:
    """Turn the picture's plane about the nose, by degrees, and see it in perspective.

    A positive pitch brings the chin nearer, as it is to a camera that looks up at the face.
    """
    rotation = cv2.Rodrigues(np.radians([-pitch, yaw, 0]))[0]
    x, y, distance = shot.nose.real, shot.nose.imag, CAMERA_DISTANCE * shot.span
    camera = np.array([[distance, 0, x], [0, distance, y], [0, 0, 1]])
    plane = np.column_stack([rotation[:, :2], [0, 0, distance]])
    homography = camera @ plane @ [[1, 0, -x], [0, 1, -y], [0, 0, 1]]
    return cv2.warpPerspective(
        image, homography, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    )


def swaying(
    shot: Shot, frames: Iterable[Frame], reach: float, hertz: float, rng: np.random.Generator
) -> Iterator[Frame]:
    """Drift, roll and lean, each at its own pace. `reach` is the sideways swing in eye spans."""
    paces, phases = hertz * rng.uniform(0.7, 1.3, 4), rng.random(4)
    for frame in frames:
        across, down, roll, lean = reach * np.sin(2 * np.pi * (paces * frame.time + phases))
        factor, shift = np.exp(0.2 * lean + 0.4j * roll), complex(across, 0.5 * down) * shot.span
        yield Frame(frame.time, moved(frame.image, shot.nose, factor, shift))


def blended(images: Sequence[np.ndarray], position: float) -> np.ndarray:
    """The picture at a fractional index."""
    index, share = int(position), position % 1
    following = images[min(index + 1, len(images) - 1)]
    return cv2.addWeighted(images[index], 1 - share, following, share, 0)
