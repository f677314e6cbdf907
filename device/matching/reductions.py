"""Statistics of small float32 arrays, on which numpy's own spend most of their time setting up."""

import functools

import numpy as np


@functools.lru_cache
def _shares(count: int) -> np.ndarray:
    return np.full(count, 1 / count, np.float32)


def average(stack: np.ndarray) -> np.ndarray:
    """The mean of (n, ...) arrays."""
    return (_shares(len(stack)) @ stack.reshape(len(stack), -1)).reshape(stack.shape[1:])


def levels(pictures: np.ndarray) -> np.ndarray:
    """(n, 1, 1): the mean of each of (n, rows, columns) pictures."""
    flat = pictures.reshape(len(pictures), -1)
    return (flat @ _shares(flat.shape[1]))[:, None, None]


def energies(pictures: np.ndarray) -> np.ndarray:
    """(n, 1, 1): the sum of the squares in each of (n, ...) arrays."""
    flat = pictures.reshape(len(pictures), 1, -1)
    return flat @ flat.transpose(0, 2, 1)


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the first axis, interpolated as `np.quantile` does."""
    ranked, place = np.sort(values, axis=0), share * (len(values) - 1)
    below = int(place)
    return ranked[below] + (place - below) * (
        ranked[min(below + 1, len(ranked) - 1)] - ranked[below]
    )


def slope(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """What `np.gradient` gives along this axis, in one pass over the array's memory."""
    values = np.ascontiguousarray(values)
    slopes, stride = np.empty_like(values), values.strides[axis] // values.itemsize
    flat = values.reshape(-1)
    inner = slopes.reshape(-1)[stride:-stride]
    np.subtract(flat[2 * stride :], flat[: -2 * stride], out=inner)
    inner *= 0.5
    lines, ends = values.swapaxes(0, axis), slopes.swapaxes(0, axis)
    ends[0], ends[-1] = lines[1] - lines[0], lines[-1] - lines[-2]
    return slopes
