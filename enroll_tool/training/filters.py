"""Design correlation filters."""

import numpy as np


def umace(spectra: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Ramli's Eq. 2, from (n, rows, columns // 2 + 1) spectra.

    `noise` is white noise to tolerate, as a share of the mean power; the paper has none.
    """
    power = (abs(spectra) ** 2).mean(axis=0)
    return spectra.mean(axis=0) / (power + (noise + 1e-12) * power.mean())
