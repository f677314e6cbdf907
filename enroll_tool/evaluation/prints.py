"""The owner's photograph, cut so that a stranger who wears it can mouth the password through it.

The forger is given every advantage: the print is flawless, it lies exactly on the stranger's
face and casts no shadow, and the stranger is made up to match it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from device.vision.frame import Frame
from enroll_tool.evaluation.shots import SENSOR_NOISE, Shot, noisy, swaying

# Places are in face patch pixels, of which there are 48 between the outer eye corners.
_LIPS = 35.5 + 52.5j  # where they meet
_EYES = 19 + 13j, 52 + 13j

Cut = Callable[[np.ndarray, Generator], np.ndarray]
"""From complex places relative to the lips, to how far each lies inside the opening."""


def _oval(places: np.ndarray, centre: complex, across: float, down: float) -> np.ndarray:
    offset = places - centre
    return (1 - np.hypot(offset.real / across, offset.imag / down)) * min(across, down)


def _lips(places: np.ndarray, rng: Generator) -> np.ndarray:
    return _oval(places, 0.5j, rng.uniform(13, 17), rng.uniform(7, 10))


def _slot(places: np.ndarray, rng: Generator) -> np.ndarray:
    across, down = rng.uniform(13, 20), rng.uniform(4, 8)
    return np.minimum(across - abs(places.real), down - abs(places.imag - 0.5))


def _wide(places: np.ndarray, rng: Generator) -> np.ndarray:
    return _oval(places, 1.5j, rng.uniform(17, 24), rng.uniform(11, 16))


def _lips_and_chin(places: np.ndarray, rng: Generator) -> np.ndarray:
    return np.minimum(rng.uniform(14, 24) - abs(places.real), places.imag + rng.uniform(5, 10))


def _to_the_nose(places: np.ndarray, rng: Generator) -> np.ndarray:
    return places.imag + rng.uniform(7, 13)


def _to_the_lip(places: np.ndarray, rng: Generator) -> np.ndarray:
    """The print keeps its own upper lip."""
    return places.imag + rng.uniform(0, 3)


def _ragged(places: np.ndarray, rng: Generator) -> np.ndarray:
    """Torn across, on a slant, somewhere between the nose and the lips."""
    wave = rng.uniform(1, 3) * np.sin(places.real / rng.uniform(4, 9) + rng.uniform(0, 7))
    return places.imag + rng.uniform(5, 10) + wave + rng.uniform(-0.2, 0.2) * places.real


def _arch(places: np.ndarray, rng: Generator) -> np.ndarray:
    """Along the folds from the nose to the jaw, where an edge shows least."""
    return _oval(places, 22j, rng.uniform(22, 32), rng.uniform(29, 34))


def _lips_and_eyes(places: np.ndarray, rng: Generator) -> np.ndarray:
    eyes = [_oval(places, eye - _LIPS, 7, 3.5) for eye in _EYES]
    return np.maximum.reduce([_lips(places, rng), *eyes])


CUTS: dict[str, Cut] = {
    "lips": _lips,
    "slot": _slot,
    "wide": _wide,
    "lips-and-eyes": _lips_and_eyes,
    "lips-and-chin": _lips_and_chin,
    "to-the-nose": _to_the_nose,
    "to-the-lip": _to_the_lip,
    "ragged": _ragged,
    "arch": _arch,
}


def worn_print(cut: Cut, shot: Shot, rng: Generator, stranger: Shot) -> Iterator[Frame]:
    """The first frame of `shot` is the print. The opening's size is drawn from `rng`."""
    still = shot.images[0]
    rows, columns = np.indices(still.shape[:2])
    places = np.asarray(shot.face.inverse().place(columns + 1j * rows)) - _LIPS
    depth = cut(places, rng)
    opening = np.clip(depth * abs(shot.face.step) + 0.5, 0, 1).astype(np.float32)
    behind = [
        pose.inner(shot.face.inverse()).sample(image, still.shape[:2])
        for image, pose in zip(stranger.images, stranger.poses, strict=True)
    ]
    rim = (abs(depth) < 2) & (abs(places) < 24)
    tint = np.diag(still[rim].mean(axis=0) / (behind[0][rim].mean(axis=0) + 1e-6))
    worn = (
        cv2.blendLinear(cv2.transform(each, tint), still, opening, 1 - opening) for each in behind
    )
    return noisy(swaying(shot, stranger.played(worn), 0.03, 0.3, rng), SENSOR_NOISE, rng)


PRINTS: dict[str, Callable[[Shot, Generator, Shot], Iterator[Frame]]] = {
    f"print-{name}": partial(worn_print, cut) for name, cut in CUTS.items()
}
