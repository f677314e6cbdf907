"""Optical flow in mouth patches."""

import functools

import numpy as np

from device.matching.patches import X


def opening(patches: np.ndarray) -> np.ndarray:
    """(frames,) pixels by which the lower lip has dropped from the upper, less any steady drift."""
    down = optical_flow(patches)[1][:, :, 8:16].mean(axis=2)
    parting = down[:, 8:13].mean(axis=1) - down[:, 3:6].mean(axis=1)
    return np.cumsum(parting - parting.mean())


def optical_flow(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
