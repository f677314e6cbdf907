"""How much the lips changed between two patches, apart from any move of the head or the light."""

import cv2
import numpy as np

_ROWS, _COLUMNS = 16, 24
_Y, _X = np.mgrid[-1 : 1 : _ROWS * 1j, -1 : 1 : _COLUMNS * 1j].reshape(2, -1)
_WEIGHT = np.exp(-(_X**2) / 0.8 - _Y**2 / 0.8)
_WEIGHT /= np.linalg.norm(_WEIGHT)
_ONE, _ZERO = np.ones_like(_X), np.zeros_like(_X)
# What a shift each way, a zoom and a roll make of the slopes across and down.
_ACROSS = np.stack([_ONE, _ZERO, _X, -_Y]) * _WEIGHT
_DOWN = np.stack([_ZERO, _ONE, _Y, _X]) * _WEIGHT
_LIGHT = np.stack([_ONE, _X, _Y]) * _WEIGHT
_LOG = np.log(np.arange(256.0) + 8)
_RIDGE = 1e-6 * np.eye(9)
_NOISE_CONTRAST = 0.05  # keeps a flat patch's noise from counting as motion
_FULL_CONTRAST = 0.2  # more is a shadow or a bright background, and must not hide the lips


def _filters(size: int) -> tuple[np.ndarray, np.ndarray]:
    """A blur, and a slope after it, as matrices: on so few pixels they beat any filter call."""
    blur = cv2.GaussianBlur(np.eye(size), (1, 3), 0, sigmaY=0.7)
    return blur, cv2.Sobel(blur, -1, 0, 1, ksize=1)


_ROW_BLUR, _ROW_SLOPE = _filters(_ROWS)
_ROW_FILTERS = np.vstack([_ROW_BLUR, _ROW_SLOPE, _ROW_BLUR - _ROW_BLUR.mean(axis=0)])
_COLUMN_BLUR, _COLUMN_SLOPE = (each.T.copy() for each in _filters(_COLUMNS))


def glance(mouth: np.ndarray) -> np.ndarray:
    """A mouth patch, small and in log brightness, where a change of light only adds."""
    return cv2.LUT(cv2.resize(mouth, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA), _LOG)


def lip_motion(before: np.ndarray, after: np.ndarray) -> float:
    """The change between two glances that no shift, zoom, roll or light explains.

    As a share of the mouth's own contrast: about 0.03 at rest, and 0.2 or more in speech.
    """
    filtered = _ROW_FILTERS @ ((before + after) / 2)
    # Side light is no part of the contrast, so each column's mean is left out of it.
    _, down, contrast = (filtered @ _COLUMN_BLUR).reshape(3, -1)
    across = (filtered[:_ROWS] @ _COLUMN_SLOPE).ravel()
    rows = np.empty((9, _ROWS * _COLUMNS))
    rows[0], rows[5:8] = contrast * _WEIGHT, _LIGHT
    rows[1:5] = _ACROSS * across + _DOWN * down
    rows[8] = (_ROW_BLUR @ (after - before) @ _COLUMN_BLUR).ravel() * _WEIGHT
    gram = rows @ rows.T
    unexplained = np.linalg.cholesky(gram + _RIDGE)[-1, -1]  # the least squares residual
    return float(unexplained / min(gram[0, 0] + _NOISE_CONTRAST**2, _FULL_CONTRAST**2) ** 0.5)
