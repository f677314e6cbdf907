"""Design correlation filters."""

from collections.abc import Sequence

import numpy as np

from device.matching.identity import MouthTexture, framed, textures
from device.matching.patches import warp
from device.matching.umace import spectra as spectra_of

NOISE = 0.05


def umace(spectra: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Ramli's Eq. 2, from (n, rows, columns // 2 + 1) spectra.

    `noise` is white noise to tolerate, as a share of the mean power; the paper has none.
    """
    power = (abs(spectra) ** 2).mean(axis=0)
    return spectra.mean(axis=0) / (power + (noise + 1e-12) * power.mean())


def identity_filter(utterances: Sequence[np.ndarray]) -> np.ndarray:
    """One person's filter, PATCH_SHAPE and of unit length, from each utterance's patches."""
    moments = framed(np.concatenate([textures(patches) for patches in utterances]))
    response = np.fft.irfft2(umace(spectra_of(moments), NOISE))
    return (response / np.linalg.norm(response)).astype(np.float32)


def registered(utterances: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each utterance's patches moved onto the others', as the door will move an attempt's."""
    rough = identity_filter(utterances)
    return [warp(each, MouthTexture(each).likeness(rough).registration) for each in utterances]
