"""Liu and Cheung's visual features (section III-A): lip shape, PCA and DCT."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.linalg

from enroll_tool.evaluation.papers.lip_track import LipTrack

CATEGORIES = ("shape", "pca", "dct")
PCA_SIZE = 80
DCT_ORDER = 13
_PCA_FRAMES = 2000  # evenly spread over the enrolment clips
_BORDER = 4  # pixels of skin that show the light


def shape(outlines: np.ndarray) -> np.ndarray:
    """(n, 9) from (n, 16, 2): the width, seven heights and the area, over the first frame's."""
    width = np.linalg.norm(outlines[:, 0] - outlines[:, 8], axis=-1)
    heights = np.linalg.norm(outlines[:, 1:8] - outlines[:, :8:-1], axis=-1)
    x, y = (outlines - outlines[:, :1]).transpose(2, 0, 1)
    area = abs((x * np.roll(y, -1, axis=1) - y * np.roll(x, -1, axis=1)).sum(axis=1)) / 2
    measures = np.column_stack([width, heights, area])
    return measures / measures[0]


def equalise(patches: np.ndarray) -> np.ndarray:
    """Remove each patch's slope of light, its level and contrast, and then each pixel's mean."""
    levels = patches.astype(np.float32)
    for view in (levels, levels.swapaxes(1, 2)):
        slope = view[:, -_BORDER:].mean(axis=(1, 2)) - view[:, :_BORDER].mean(axis=(1, 2))
        along = np.arange(view.shape[1], dtype=np.float32) / (view.shape[1] - _BORDER)
        view -= slope[:, None, None] * along[:, None]
    levels -= levels.mean(axis=(1, 2), keepdims=True)
    levels /= levels.std(axis=(1, 2), keepdims=True) + 1e-3
    return levels - levels.mean(axis=0)


def dct(patches: np.ndarray) -> np.ndarray:
    """(n, 91) from (n, rows, columns): the coefficients under the paper's triangular mask."""
    down, across = np.nonzero(np.add.outer(range(DCT_ORDER), range(DCT_ORDER)) < DCT_ORDER)
    return scipy.fft.dctn(patches, axes=(1, 2), norm="ortho")[:, down, across]


def normalise(units: np.ndarray) -> np.ndarray:
    """(subunits, frames, features), with each feature at zero mean and unit variance in each.

    The paper normalises and subtracts means, without saying over what. Over a whole utterance
    or corpus, a likelihood says how still the lips were and not what they said, so that a quiet
    wrong word outscores a lively right one.
    """
    centred = units - units.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + 1e-3)


@dataclass(frozen=True)
class FrontEnd:
    categories: Sequence[str]
    basis: np.ndarray
    """(pixels, PCA_SIZE)"""

    @classmethod
    def fit(cls, tracks: Sequence[LipTrack], categories: Sequence[str]) -> "FrontEnd":
        stride = -(-sum(len(track.frames) for track in tracks) // _PCA_FRAMES)
        sample = np.concatenate([equalise(track.patches)[::stride] for track in tracks])
        pixels = sample.reshape(len(sample), -1)
        # There are fewer frames than pixels, so the frames' Gram matrix is the smaller problem.
        top = (max(len(pixels) - PCA_SIZE, 0), len(pixels) - 1)
        basis = pixels.T @ scipy.linalg.eigh(pixels @ pixels.T, subset_by_index=top)[1][:, ::-1]
        return cls(categories, basis / (np.linalg.norm(basis, axis=0) + 1e-9))

    @property
    def sizes(self) -> list[int]:
        sizes = {"shape": 9, "pca": self.basis.shape[1], "dct": 91}
        return [sizes[category] for category in self.categories]

    def features(self, track: LipTrack) -> np.ndarray:
        """(n, sum of sizes) float32."""
        patches = equalise(track.patches)
        parts = {"pca": patches.reshape(len(patches), -1) @ self.basis, "dct": dct(patches)}
        if "shape" in self.categories:
            parts["shape"] = shape(track.outlines)
        return np.hstack([parts[category] for category in self.categories], dtype=np.float32)
