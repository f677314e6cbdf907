"""Did the lips part? Bending a print only moves the picture; speech uncovers a new one."""

import cv2
import numpy as np

PARTED = 0.2  # flexed prints reach about 0.15, and the faintest real speech 0.26
_ROWS, _COLUMNS = _SHAPE = 24, 32
_GRID = np.mgrid[:_ROWS, :_COLUMNS][::-1].astype(np.float32).reshape(2, -1)  # x, y
_Y, _X = np.mgrid[-1 : 1 : _ROWS * 1j, -1 : 1 : _COLUMNS * 1j].astype(np.float32).reshape(2, -1)
_WEIGHT = np.exp(-(_X**2 + (_Y + 0.1) ** 2) / 0.4)
_WEIGHT /= np.linalg.norm(_WEIGHT)
_PLANE = np.stack([np.ones_like(_X), _X, _Y])
_BEND = np.vstack([_PLANE, _Y**2, _Y**3])  # paper bends smoothly
_LIGHT = _PLANE * _WEIGHT
_RIDGE = 1e-6 * np.eye(11)
_SHIFTS = np.arange(-4, 5)  # rows
_SHIFTED_ROWS = np.clip(np.arange(_ROWS) + _SHIFTS[:, None], 0, _ROWS - 1)
_MAX_STEPS = 7
_SETTLED = 0.97  # a step that leaves this much of the misfit is the last
_TRIED = np.s_[:12:3]  # of the most changed frames; neighbours in that order are much alike
_NOISE_CONTRAST, _FULL_CONTRAST = 0.03, 0.2


def lips_part(mouths: np.ndarray) -> bool:
    """Whether any of (frames, *MOUTH_SHAPE) patches is more than the first one bent and relit."""
    tall = mouths.reshape(-1, mouths.shape[2])
    halved = cv2.resize(tall, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    rough = _levels(cv2.resize(halved, (_COLUMNS, _ROWS * len(mouths))))
    most_changed = np.argsort(-((rough - rough[0]) ** 2 @ _WEIGHT**2))[_TRIED]

    def small(mouth: np.ndarray) -> np.ndarray:
        return _levels(cv2.resize(mouth, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA))[0]

    rest = small(mouths[0])
    return any(_unexplained(rest, small(mouths[each])) >= PARTED for each in most_changed)


def _levels(tall: np.ndarray) -> np.ndarray:
    """(n, pixels) log brightness about its mean, from n small patches one above the other."""
    levels = np.log(tall + np.float32(8)).reshape(-1, _ROWS * _COLUMNS)
    return levels - levels.mean(axis=1, keepdims=True)


def _unexplained(rest: np.ndarray, moved: np.ndarray) -> float:
    """What is left after the best smooth warp, as a share of the mouth's contrast at rest."""
    rest, moved = (cv2.GaussianBlur(each.reshape(_SHAPE), (3, 3), 0.7) for each in (rest, moved))
    shifted = (moved[_SHIFTED_ROWS] - rest).reshape(len(_SHIFTS), -1)
    places, least = _GRID.copy(), np.inf
    places[1] += _SHIFTS[np.argmin(shifted**2 @ _WEIGHT**2)]
    for _ in range(_MAX_STEPS):
        x, y = places.reshape(2, *_SHAPE)
        bent = cv2.remap(moved, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        across, down = (
            cv2.Sobel(bent + rest, -1, *axis, ksize=1, scale=0.25).ravel() * _WEIGHT
            for axis in ((1, 0), (0, 1))
        )
        basis = np.vstack([_PLANE * across, _BEND * down, _LIGHT])
        error = (rest - bent).ravel() * _WEIGHT
        fit = np.linalg.solve(basis @ basis.T + _RIDGE, basis @ error)
        misfit = float(np.linalg.norm(error - fit[8:] @ _LIGHT))
        settled, least = misfit > _SETTLED * least, min(least, misfit)
        if settled:
            break
        places += np.stack([fit[:3] @ _PLANE, fit[3:8] @ _BEND])
    contrast = np.linalg.norm((rest - rest.mean(axis=0)).ravel() * _WEIGHT)
    return least / min(float(np.hypot(contrast, _NOISE_CONTRAST)), _FULL_CONTRAST)
