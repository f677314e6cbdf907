"""Mouth patches to the vectors that the HMMs model.

Each step takes out something that differs from one day to the next: the light's strength and
direction, how boldly each part of the mouth moves, and how long the pauses are.
"""

import functools
from importlib.resources import files

import cv2
import numpy as np

from device.matching.flow import optical_flow
from device.matching.patches import X, Y, blur
from device.matching.quantize import Quantized
from device.matching.reductions import average, energies, quantile, slope

DCT_ORDER = 13  # a 13 × 13 triangle: 91 coefficients
FLOW_ORDER = 7
FEATURES = 192  # principal axes of speech

SHADING_REACH = 4.0  # patch pixels
MOTION_REACH = 3.0
SATURATION = 0.2  # of a patch's contrast: past it, a change counts for its shape and not its size
LOPSIDED_WEIGHT = 0.25  # speech is nearly symmetric; side light, roll and yaw are not
APPEARANCE_WEIGHT = 0.64
FLOW_WEIGHT = 0.035
PAUSE_SPEED = 0.8  # of the utterance's brisk speed
DRIFT_FRAMES = 3.0  # the Gaussian below whose pace a change is not speech
VELOCITY_WEIGHT = 3.2
ACCELERATION_WEIGHT = 0.45  # beside the velocity
SPREAD_EVENNESS = 0.6  # 0 leaves each coefficient its own spread, and 1 gives all the same

_WINDOW = np.exp(-0.5 * X**2 - 0.35 * Y**2).ravel()


@functools.cache
def _zigzag(order: int) -> np.ndarray:
    """(2, coefficients): the vertical and horizontal frequencies in a triangle."""
    return np.array([(down, n - down) for n in range(order) for down in range(n + 1)]).T


@functools.cache
def _cosines(length: int, order: int) -> np.ndarray:
    """(order, length): the first rows of the orthonormal DCT-II."""
    rows = np.cos(np.pi * np.arange(order)[:, None] * (np.arange(length) + 0.5) / length)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def dct(patches: np.ndarray, order: int = DCT_ORDER) -> np.ndarray:
    """(n, rows, columns) patches as (n, order (order + 1) / 2) coefficients, coarsest first."""
    _, rows, columns = patches.shape
    square = (_cosines(rows, order) @ patches).reshape(-1, columns) @ _cosines(columns, order).T
    down, across = _zigzag(order)
    return square.reshape(len(patches), -1).take(down * order + across, axis=1)


def describe(patches: np.ndarray) -> np.ndarray:
    """(frames, 147): each patch's appearance, then its displacement."""
    even = _evenly_moving(patches)
    return np.hstack([APPEARANCE_WEIGHT * _appearance(even), FLOW_WEIGHT * _displacement(even)])


def _evenly_moving(patches: np.ndarray) -> np.ndarray:
    """Patches less their shading, in which motion in a shadow counts like motion in the light."""
    mean = average(patches)
    change = patches - mean
    power = blur(average(np.square(change, out=change)), MOTION_REACH)
    even = np.subtract(patches, blur(mean, SHADING_REACH), out=change)
    even *= (power + 0.3 * power.mean() + 1e-6) ** -0.25
    return even


def _appearance(patches: np.ndarray) -> np.ndarray:
    """(frames, 91) coefficients of how each patch differs from the mean, free of exposure."""
    flat = patches.reshape(len(patches), -1)
    level = flat - (flat @ _WINDOW / _WINDOW.sum())[:, None]
    level *= _WINDOW
    level *= 1 / (np.sqrt(energies(level)[:, 0]) + 1e-3)
    level -= average(level)
    change = dct(level.reshape(patches.shape)) / np.sqrt(energies(level)[:, 0] + SATURATION**2)
    lopsided = _zigzag(DCT_ORDER)[1] % 2 == 1
    return change * np.where(lopsided, LOPSIDED_WEIGHT, 1).astype(np.float32)


def _displacement(patches: np.ndarray) -> np.ndarray:
    """(frames, 56) coefficients of how far each part of the patch has moved.

    Unlike appearance, it hardly depends on the light or on what the skin looks like.
    """
    steps = np.hstack([dct(flow, FLOW_ORDER) for flow in optical_flow(patches)])
    return np.cumsum(steps, axis=0)


def hurried(coefficients: np.ndarray) -> np.ndarray:
    """Fractional frame numbers that run through a (frames, n) track, hurrying over its pauses."""
    speed = smooth(np.sqrt(energies(slope(coefficients))[:, 0]), 1.5)[:, 0]
    pace = (speed / (PAUSE_SPEED * quantile(speed, 0.8) + 1e-9)).clip(0.05, 1)
    clock = np.cumsum(pace)
    ticks = np.linspace(clock[0], clock[-1], max(round(clock[-1] - clock[0]), 1) + 1)
    return np.interp(ticks, clock, np.arange(len(clock)))


def resample(track: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows of a (frames, n) track at fractional frame numbers."""
    earlier = np.minimum(places.astype(int), len(track) - 2)
    share = (places - earlier).astype(np.float32)[:, None]
    before = track.take(earlier, axis=0)
    return before + (track.take(earlier + 1, axis=0) - before) * share


def dynamics(description: np.ndarray) -> np.ndarray:
    """A (frames, n) description as (frames, 3 n): its quick change, velocity and acceleration.

    Speech lives in the quick change. Light, pose and mood drift slowly, so they fall out of it.
    The whole is scaled to unit energy, so a timid take matches a bold one.
    """
    quick = description - smooth(description, DRIFT_FRAMES)
    spread = np.sqrt(average((quick - average(quick)) ** 2))
    weights = (spread + 0.3 * np.sqrt((spread**2).mean()) + 1e-9) ** -SPREAD_EVENNESS
    quick *= weights
    velocity = slope(description) * (VELOCITY_WEIGHT * weights)
    motion = np.hstack([quick, velocity, ACCELERATION_WEIGHT * slope(velocity)])
    return motion / np.sqrt((quick**2).sum() / len(quick) + 1e-12)


@functools.cache
def speech_axes() -> tuple[np.ndarray, np.ndarray]:
    """The (441, FEATURES) principal axes of `dynamics`, and the (FEATURES,) variance along each.

    They are statistics of GRID (Cooke, Barker, Cunningham and Shao, 2006; CC BY 4.0), made by
    benchmarks/speech_axes.py.
    """
    with files(__package__).joinpath("speech_axes.npz").open("rb") as file, np.load(file) as stored:
        return Quantized(stored["codes"], stored["scales"]).values.T, stored["variances"]


def timed_features(description: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, FEATURES) float32 features, and the (n,) frame numbers that they stand for."""
    frames = hurried(description)
    return dynamics(resample(description, frames)) @ speech_axes()[0], frames


def lip_features(patches: np.ndarray) -> np.ndarray:
    return timed_features(describe(patches))[0]


def smooth(track: np.ndarray, sigma: float) -> np.ndarray:
    """A (frames, n) track under a Gaussian of `sigma` frames."""
    return cv2.GaussianBlur(track, (1, 2 * round(3 * sigma) + 1), 0, sigmaY=sigma)
