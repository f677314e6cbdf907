"""What a doorway does to a picture and a studio does not. Only test clips are altered."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from device.vision.frame import Frame
from enroll_tool.evaluation.shots import SENSOR_NOISE, Shot, blended, moved, noisy, swaying, tilted

Condition = Callable[[Shot, Generator], Iterable[Frame]]


def _each(shot: Shot, change: Callable[[np.ndarray], np.ndarray]) -> Iterator[Frame]:
    return (Frame(frame.time, change(frame.image)) for frame in shot.frames)


def side_light(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """One cheek at 1.2 times its grey level and the other at 0.5, shading across the nose."""
    height, width = shot.images[0].shape[:2]
    across = rng.choice([-1, 1]) * (np.arange(width) - shot.nose.real) / shot.span
    gain = (0.85 + 0.35 * np.tanh(3 * across)).astype(np.float32)
    gains = np.tile(gain[:, None], (height, 1, 3))
    return _each(shot, lambda image: cv2.multiply(image, gains, dtype=cv2.CV_8U))


def dim(shot: Shot, rng: Generator) -> Iterator[Frame]:
    halved = _each(shot, lambda image: cv2.convertScaleAbs(image, alpha=0.5))
    return noisy(halved, 2 * SENSOR_NOISE, rng)


def colour_cast(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """A tungsten lamp or open shade, with the white balance set for neither."""
    blue_green_red = [(0.7, 0.95, 1.15), (1.2, 1.0, 0.75)][rng.integers(2)]
    return _each(shot, lambda image: cv2.transform(image, np.diag(blue_green_red)))


def greyscale(shot: Shot, rng: Generator) -> Iterator[Frame]:
    return _each(shot, lambda image: cv2.merge([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)] * 3))


def blur(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """A Gaussian of about 2 mm on the face."""
    return _each(shot, lambda image: cv2.GaussianBlur(image, (0, 0), 0.02 * shot.span))


def roll(shot: Shot, rng: Generator) -> Iterator[Frame]:
    turn = np.exp(1j * np.radians(rng.choice([-15, 15])))
    return _each(shot, lambda image: moved(image, shot.nose, turn))


def tilt(shot: Shot, rng: Generator, pitch: float = 0, yaw: float = 0) -> Iterator[Frame]:
    return _each(shot, partial(tilted, shot, pitch=pitch, yaw=yaw * rng.choice([-1, 1])))


def distance(shot: Shot, rng: Generator, times: float) -> Iterator[Frame]:
    """The nose goes to the middle of the picture, so that a nearer chin stays in it."""
    height, width = shot.images[0].shape[:2]
    to_middle = complex(width, height) / 2 - shot.nose
    return _each(shot, lambda image: moved(image, shot.nose, 1 / times, to_middle))


def sway(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """About 2 cm and 5° each way, every two seconds."""
    return swaying(shot, shot.frames, 0.2, 0.5, rng)


def low_frame_rate(shot: Shot, rng: Generator) -> list[Frame]:
    """The first frame of each fifteenth of a second, with its true time."""
    ticks = [int(frame.time * 15 + 1e-6) for frame in shot.frames]
    return [shot.frames[index] for index in np.unique(ticks, return_index=True)[1].tolist()]


def dropped_frames(shot: Shot, rng: Generator) -> list[Frame]:
    count = len(shot.frames)
    dropped = rng.choice(np.arange(1, count), round(count / 10), replace=False)
    return [frame for index, frame in enumerate(shot.frames) if index not in dropped]


def pace(shot: Shot, rng: Generator, speed: float) -> Iterator[Frame]:
    positions = np.arange(0, len(shot.images) - 0.5, speed)
    return shot.played(blended(shot.images, position) for position in positions)


def waiting(shot: Shot, rng: Generator) -> Iterator[Frame]:
    """Three seconds at each end. Noise and a slight drift run throughout, so no join shows."""
    frames = shot.played(shot.held(0, 3) + shot.images + shot.held(-1, 3))
    return noisy(swaying(shot, frames, 0.02, 0.25, rng), SENSOR_NOISE, rng)


# The face tracker is what undoes these, and a mouth crop is made after such a tracker.
_OF_POSE: dict[str, Condition] = {
    "roll": roll,
    "tilt-up": partial(tilt, pitch=20),
    "tilt-down": partial(tilt, pitch=-20),
    "tilt-sideways": partial(tilt, yaw=20),
    "nearer": partial(distance, times=0.6),
    "farther": partial(distance, times=1.5),
    "sway": sway,
}
CONDITIONS: dict[str, Condition] = {
    "side-light": side_light,
    "dim": dim,
    "colour-cast": colour_cast,
    "greyscale": greyscale,
    "blur": blur,
    **_OF_POSE,
    "15-fps": low_frame_rate,
    "dropped-frames": dropped_frames,
    "slower": partial(pace, speed=0.75),
    "faster": partial(pace, speed=1.25),
    "waiting": waiting,
}


def applies(condition: str, view: str) -> bool:
    return view == "face" or condition not in _OF_POSE
