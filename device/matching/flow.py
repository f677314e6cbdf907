"""Optical flow in mouth patches."""

import functools

import numpy as np

from device.matching.patches import X
from device.matching.reductions import energies, levels, slope


def opening(patches: np.ndarray) -> np.ndarray:
    """(frames,) pixels by which the lower lip has dropped from the upper, less any steady drift."""
    down = optical_flow(patches)[1][:, :, 8:16].mean(axis=2)
    parting = down[:, 8:13].mean(axis=1) - down[:, 3:6].mean(axis=1)
    return np.cumsum(parting - parting.mean())


def optical_flow(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Optical flow across and down, each (frames, 16, 24), in patch pixels a frame."""
    level = patches - levels(patches)
    level *= 1 / (np.sqrt(energies(level) / X.size) + 1e-3)
    smooth = _blurred(level, 0.8, 1)
    change, down, across = (slope(smooth, axis) for axis in range(3))

    # Lucas and Kanade's normal equations, on a coarser grid.
    pairs = (across, across), (across, down), (down, down), (across, change), (down, change)
    xx, xy, yy, xt, yt = (_blurred(np.multiply(*pair, out=level), 2, 2) for pair in pairs)
    xx, yy = xx + 0.01, yy + 0.01
    determinant = xx * yy - xy**2
    return (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant


def _blurred(patches: np.ndarray, sigma: float, stride: int) -> np.ndarray:
    count, rows, columns = patches.shape
    tall = (_gaussian(rows, sigma, stride) @ patches).reshape(-1, columns)
    return (tall @ _gaussian(columns, sigma, stride).T).reshape(count, -1, columns // stride)


@functools.cache
def _gaussian(length: int, sigma: float, stride: int) -> np.ndarray:
    """(length / stride, length): blurs a line of pixels and keeps every stride-th."""
    centres = np.arange(0, length, stride) + (stride - 1) / 2
    distances = (np.arange(length) - centres[:, None]) / sigma
    weights = np.exp(-0.5 * distances**2) * (abs(distances) < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
