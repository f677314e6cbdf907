"""Stacks of small mouth patches, (frames, *PATCH_SHAPE) float32, and ways to move them."""

import cv2
import numpy as np

PATCH_SHAPE = (32, 48)
# Coordinates from -1 to 1.
Y, X = np.mgrid[-1 : 1 : PATCH_SHAPE[0] * 1j, -1 : 1 : PATCH_SHAPE[1] * 1j].astype(np.float32)

STEADYING_STEPS = 2
LIGHT_REACH = 10.0  # pixels: shading that is broader than this is the light's, not the mouth's
_MAX_SHIFT = 6  # pixels
_SURROUND = (1 - np.exp(-2.25 * X**2 - 3 * (Y + 0.1) ** 2)).ravel()  # the skin about the lips


def patches_of(mouths: np.ndarray) -> np.ndarray:
    """An utterance's mouths, steadied and evenly lit, at half size: no finer detail repeats."""
    tall = mouths.reshape(-1, mouths.shape[2])
    small = cv2.resize(tall, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    patches = _steadied(small.reshape(-1, *PATCH_SHAPE).astype(np.float32))
    light = blur(patches.mean(axis=0), LIGHT_REACH) + 1
    return patches * (light.mean() / light)


def _steadied(patches: np.ndarray) -> np.ndarray:
    """Shift each patch onto their mean. The tracker holds the eyes still; a nod moves the mouth."""
    shifts, moved = np.zeros((len(patches), 2)), patches
    for _ in range(STEADYING_STEPS):
        mean = blur(moved.mean(axis=0), 1)
        slopes = [cv2.Sobel(mean, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]
        basis = np.stack([*slopes, mean, np.ones_like(mean)]).reshape(4, -1) * _SURROUND
        wide = basis.astype(np.float64)
        inverse = np.linalg.solve(wide @ wide.T + 1e-6 * np.eye(4), wide)[:2].astype(np.float32)
        solver = (inverse * _SURROUND).reshape(2, *PATCH_SHAPE)
        # Blurring the solver gives the same as blurring every patch.
        solver = np.stack([blur(each, 1).ravel() for each in solver])
        steps = moved.reshape(len(moved), -1) @ solver.T
        shifts = np.clip(shifts + steps - np.median(steps, axis=0), -_MAX_SHIFT, _MAX_SHIFT)
        matrices = np.dstack([np.tile(np.eye(2), (len(patches), 1, 1)), shifts])
        moved = warp(patches, matrices)
    return moved


def warp(patches: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Patches moved by one (2, 3) affine matrix, or by one each."""
    moved = np.empty(patches.shape, np.float32)
    each = np.broadcast_to(matrices, (len(patches), 2, 3))
    for patch, matrix, out in zip(patches, each, moved, strict=True):
        cv2.warpAffine(patch, matrix, PATCH_SHAPE[::-1], out, borderMode=cv2.BORDER_REPLICATE)
    return moved


def blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def about_centre(linear: np.ndarray) -> np.ndarray:
    """A (2, 2) linear map as the (2, 3) affine matrix that keeps a patch's centre in place."""
    centre = (np.array(PATCH_SHAPE[::-1]) - 1) / 2
    return np.column_stack([linear, centre - linear @ centre])
