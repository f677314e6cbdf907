"""Stacks of small mouth patches, (frames, *PATCH_SHAPE) float32, and ways to move them."""

import functools
import itertools

import cv2
import numpy as np

from device.matching.reductions import average, quantile

PATCH_SHAPE = (32, 48)
# Coordinates from -1 to 1.
Y, X = np.mgrid[-1 : 1 : PATCH_SHAPE[0] * 1j, -1 : 1 : PATCH_SHAPE[1] * 1j].astype(np.float32)

STEADYING_STEPS = 2
LIGHT_REACH = 10.0  # pixels: shading that is broader than this is the light's, not the mouth's
_MAX_SHIFT = 6  # pixels
_SURROUND = (1 - np.exp(-2.25 * X**2 - 3 * (Y + 0.1) ** 2)).ravel()  # the skin about the lips
_RIDGE = 1e-6 * np.eye(4)
_CENTRE = (np.array(PATCH_SHAPE[::-1]) - 1) / 2


def patches_of(mouths: np.ndarray) -> np.ndarray:
    """An utterance's mouths, steadied and evenly lit, at half size: no finer detail repeats."""
    tall = mouths.reshape(-1, mouths.shape[2])
    small = cv2.resize(tall, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    patches = _steadied(small.reshape(-1, *PATCH_SHAPE).astype(np.float32))
    light = blur(average(patches), LIGHT_REACH) + 1
    patches *= light.mean() / light
    return patches


def _steadied(patches: np.ndarray) -> np.ndarray:
    """Shift each patch onto their mean. The tracker holds the eyes still; a nod moves the mouth."""
    shifts, moved = np.zeros((len(patches), 2)), patches.copy()
    basis = np.ones((4, *PATCH_SHAPE), np.float32)  # two slopes, the gain and the level
    for _ in range(STEADYING_STEPS):
        basis[2] = blur(average(moved), 1)
        cv2.Sobel(basis[2], -1, 1, 0, basis[0], scale=1 / 8)
        cv2.Sobel(basis[2], -1, 0, 1, basis[1], scale=1 / 8)
        wide = (basis.reshape(4, -1) * _SURROUND).astype(np.float64)
        inverse = (np.linalg.inv(wide @ wide.T + _RIDGE)[:2] @ wide).astype(np.float32)
        # Blurring the solver gives the same as blurring every patch.
        solver = blur((inverse * _SURROUND).reshape(2, *PATCH_SHAPE), 1)
        steps = moved.reshape(len(moved), -1) @ solver.reshape(2, -1).T
        shifts = (shifts + steps - quantile(steps, 0.5)).clip(-_MAX_SHIFT, _MAX_SHIFT)
        for patch, centre, out in zip(patches, (_CENTRE - shifts).tolist(), moved, strict=True):
            cv2.getRectSubPix(patch, PATCH_SHAPE[::-1], centre, out)
    return moved


def warp(patches: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Patches moved by (2, 3) affine matrices. One of either serves for all of the other."""
    moved = np.empty((len(patches if patches.ndim == 3 else matrices), *PATCH_SHAPE), np.float32)
    each_patch = patches if patches.ndim == 3 else itertools.repeat(patches)
    each_matrix = matrices if matrices.ndim == 3 else itertools.repeat(matrices)
    for out, patch, matrix in zip(moved, each_patch, each_matrix, strict=False):
        cv2.warpAffine(
            patch, matrix, PATCH_SHAPE[::-1], out, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        )
    return moved


def blur(patches: np.ndarray, sigma: float) -> np.ndarray:
    """One patch or a stack under a Gaussian. As two matrix products, any width costs the same."""
    down, across = _gaussians(sigma)
    return down @ patches @ across


@functools.cache
def _gaussians(sigma: float) -> tuple[np.ndarray, np.ndarray]:
    kernel = cv2.getGaussianKernel(round(8 * sigma + 1) | 1, sigma)
    down, across = (cv2.filter2D(np.eye(n), -1, kernel).astype(np.float32) for n in PATCH_SHAPE)
    return down, across.T.copy()


def about_centre(linear: np.ndarray) -> np.ndarray:
    """A (2, 2) linear map as the (2, 3) affine matrix that keeps a patch's centre in place."""
    return np.column_stack([linear, _CENTRE - linear @ _CENTRE])
