"""Mouth patches to the vectors that the HMMs model."""

import functools

import numpy as np

DCT_ORDER = 13  # a 13 × 13 triangle: 91 coefficients


@functools.cache
def _cosines(length: int, order: int) -> np.ndarray:
    """(order, length): the first rows of the orthonormal DCT-II."""
    rows = np.cos(np.pi * np.arange(order)[:, None] * (np.arange(length) + 0.5) / length)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def dct(patches: np.ndarray, order: int = DCT_ORDER) -> np.ndarray:
    """(n, rows, columns) patches as (n, order (order + 1) / 2) coefficients, coarsest first."""
    _, rows, columns = patches.shape
    square = _cosines(rows, order) @ patches @ _cosines(columns, order).T
    down, across = zip(*((i, n - i) for n in range(order) for i in range(n + 1)), strict=True)
    return square[:, down, across]
