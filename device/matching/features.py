"""Mouth patches to the vectors that the HMMs model."""

import functools

import cv2
import numpy as np

from device.matching.patches import X, Y

DCT_ORDER = 13  # a 13 × 13 triangle: 91 coefficients
FLOW_ORDER = 7
DESCRIPTION = DCT_ORDER * (DCT_ORDER + 1) // 2 + FLOW_ORDER * (FLOW_ORDER + 1)
FEATURES = 3 * DESCRIPTION

DRIFT_FRAMES = 3.0  # the Gaussian below whose pace a change is not speech
VELOCITY_WEIGHT = 3.0
ACCELERATION_WEIGHT = 2.4
APPEARANCE_WEIGHT = 0.64
FLOW_WEIGHT = 0.05
SATURATION = 0.2  # of a patch's contrast: past it, a change counts for its shape and not its size
LOPSIDED_WEIGHT = 0.5  # speech is nearly symmetric; side light, roll and yaw are not
PAUSE_SPEED = 0.3  # of the utterance's brisk speed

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
    square = _cosines(rows, order) @ patches @ _cosines(columns, order).T
    down, across = _zigzag(order)
    return square[:, down, across]


def appearance(patches: np.ndarray) -> np.ndarray:
    """(frames, 91) coefficients of how each patch differs from the mean, free of exposure."""
    flat = patches.reshape(len(patches), -1)
    level = (flat - (flat @ _WINDOW / _WINDOW.sum())[:, None]) * _WINDOW
    level /= np.linalg.norm(level, axis=1, keepdims=True) + 1e-3
    change = level - level.mean(axis=0)
    change /= np.hypot(np.linalg.norm(change, axis=1, keepdims=True), SATURATION)
    lopsided = _zigzag(DCT_ORDER)[1] % 2 == 1
    weights = APPEARANCE_WEIGHT * np.where(lopsided, LOPSIDED_WEIGHT, 1).astype(np.float32)
    return dct(change.reshape(patches.shape)) * weights


def displacement(patches: np.ndarray) -> np.ndarray:
    """(frames, 56) coefficients of how far each part of the patch has moved.

    Unlike appearance, it hardly depends on the light or on what the skin looks like.
    """
    return np.cumsum(np.hstack([dct(flow, FLOW_ORDER) for flow in _flow(patches)]), axis=0)


def opening(patches: np.ndarray) -> np.ndarray:
    """(frames,) pixels by which the lower lip has dropped from the upper, less any steady drift."""
    down = _flow(patches)[1][:, :, 8:16].mean(axis=2)
    parting = down[:, 8:13].mean(axis=1) - down[:, 3:6].mean(axis=1)
    return np.cumsum(parting - parting.mean())


def _flow(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Optical flow across and down, each (frames, 16, 24), in patch pixels a frame."""
    _, rows, columns = patches.shape
    level = patches - patches.mean(axis=(1, 2), keepdims=True)
    level /= np.sqrt(np.einsum("ijk,ijk->i", level, level) / X.size)[:, None, None] + 1e-3
    smooth_rows, smooth_columns = _gaussian(rows, 0.8, 1), _gaussian(columns, 0.8, 1).T
    by_rows = smooth_rows @ level
    across = by_rows @ np.gradient(smooth_columns, axis=1)
    down = np.gradient(smooth_rows, axis=0) @ level @ smooth_columns
    change = np.gradient(by_rows @ smooth_columns, axis=0)

    # Lucas and Kanade's normal equations, on a coarser grid.
    pool_rows, pool_columns = _gaussian(rows, 2, 2), _gaussian(columns, 2, 2).T
    pairs = (across, across), (across, down), (down, down), (across, change), (down, change)
    xx, xy, yy, xt, yt = (pool_rows @ (one * other) @ pool_columns for one, other in pairs)
    xx, yy = xx + 0.01, yy + 0.01
    determinant = xx * yy - xy**2
    return (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant


@functools.cache
def _gaussian(length: int, sigma: float, stride: int) -> np.ndarray:
    """(length / stride, length): blurs a line of pixels and keeps every stride-th."""
    centres = np.arange(0, length, stride) + (stride - 1) / 2
    distances = (np.arange(length) - centres[:, None]) / sigma
    weights = np.exp(-0.5 * distances**2) * (abs(distances) < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def describe(patches: np.ndarray) -> np.ndarray:
    """(frames, DESCRIPTION): each patch's appearance and displacement."""
    return np.hstack([appearance(patches), FLOW_WEIGHT * displacement(patches)])


def hurried(coefficients: np.ndarray) -> np.ndarray:
    """Fractional frame numbers that run through a (frames, n) track, hurrying over its pauses."""
    speed = _smooth(np.linalg.norm(np.gradient(coefficients, axis=0), axis=1)[:, None], 1.5)[:, 0]
    pace = np.clip(speed / (PAUSE_SPEED * np.percentile(speed, 80) + 1e-9), 0.05, 1)
    clock = np.cumsum(pace)
    ticks = np.linspace(clock[0], clock[-1], max(round(clock[-1] - clock[0]), 1) + 1)
    return np.interp(ticks, clock, np.arange(len(clock)))


def resample(track: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows of a (frames, n) track at fractional frame numbers."""
    earlier = np.minimum(places.astype(int), len(track) - 2)
    share = (places - earlier).astype(np.float32)[:, None]
    return track[earlier] * (1 - share) + track[earlier + 1] * share


def dynamics(coefficients: np.ndarray) -> np.ndarray:
    """A description as (frames, FEATURES): its quick change, velocity and acceleration.

    Speech lives in the quick change. Light, pose and mood drift slowly, so they fall out of it.
    The whole is scaled to unit energy, so a timid take matches a bold one.
    """
    quick = coefficients - _smooth(coefficients, DRIFT_FRAMES)
    velocity = np.gradient(coefficients, axis=0)
    energy = np.sqrt((quick**2).sum() / len(quick)) + 1e-6
    acceleration = np.gradient(velocity, axis=0)
    parts = quick, VELOCITY_WEIGHT * velocity, ACCELERATION_WEIGHT * acceleration
    return np.hstack(parts) / energy


def timed_features(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Patches as (n, FEATURES) float32 features, and the (n,) frame numbers that they stand for."""
    description = describe(patches)
    frames = hurried(description)
    return dynamics(resample(description, frames)).astype(np.float32), frames


def lip_features(patches: np.ndarray) -> np.ndarray:
    return timed_features(patches)[0]


def _smooth(track: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(track, (1, 2 * round(3 * sigma) + 1), 0, sigmaY=sigma)
