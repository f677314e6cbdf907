"""How much the lips changed between two patches, apart from any move of the head or the light."""

import cv2
import numpy as np

_ROWS, _COLUMNS = 16, 24
_Y, _X = np.mgrid[-1 : 1 : _ROWS * 1j, -1 : 1 : _COLUMNS * 1j].astype(np.float32)
_WEIGHT = np.exp(-(_X**2) / 0.8 - _Y**2 / 0.8).ravel()
_WEIGHT /= np.linalg.norm(_WEIGHT)
_LIGHT = np.ones_like(_X), _X, _Y
_RIDGE = 1e-6 * np.eye(9)
_NOISE_CONTRAST = 0.05  # keeps a flat patch's noise from counting as motion
_FULL_CONTRAST = 0.2  # more is a shadow or a bright background, and must not hide the lips


def glance(mouth: np.ndarray) -> np.ndarray:
    """A mouth patch as (9, pixels): eight ways to change it that are not speech, then itself.

    All are in log brightness, where a change of light only adds.
    """
    small = cv2.resize(mouth, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    level = cv2.GaussianBlur(cv2.log(small + np.float32(8)), (3, 3), 0.7)
    across = cv2.Sobel(level, -1, 1, 0, ksize=1)
    down = cv2.Sobel(level, -1, 0, 1, ksize=1)
    contrast = level - cv2.reduce(level, 0, cv2.REDUCE_AVG)  # side light is no part of it
    rigid = across, down, across * _X + down * _Y, down * _X - across * _Y
    return np.array([contrast, *rigid, *_LIGHT, level], np.float64).reshape(9, -1) * _WEIGHT


def lip_motion(before: np.ndarray, after: np.ndarray) -> float:
    """The change between two glances that no shift, zoom, roll or light explains.

    As a share of the mouth's own contrast: about 0.03 at rest, and 0.2 or more in speech.
    """
    rows = (before + after) / 2
    rows[-1] = after[-1] - before[-1]
    gram = rows @ rows.T
    unexplained = np.linalg.cholesky(gram + _RIDGE)[-1, -1]  # the least squares residual
    return float(unexplained / min(gram[0, 0] + _NOISE_CONTRAST**2, _FULL_CONTRAST**2) ** 0.5)
