"""Correlation filters: patches to spectra, correlation planes, and the sharpness of their peaks."""

import numpy as np


def spectra(images: np.ndarray) -> np.ndarray:
    """(n, rows, columns) real images as (n, rows, columns // 2 + 1) complex64 half spectra."""
    return np.fft.rfft2(images).astype(np.complex64)


def umace(spectra: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Ramli's Eq. 2, from (n, rows, columns // 2 + 1) spectra.

    `noise` is white noise to tolerate, as a share of the mean power; the paper has none.
    """
    power = (abs(spectra) ** 2).mean(axis=0)
    return spectra.mean(axis=0) / (power + (noise + 1e-12) * power.mean())


def correlate(spectrum: np.ndarray, filter_: np.ndarray) -> np.ndarray:
    """(..., rows, columns) circular correlation planes, with no shift at their centre."""
    planes = np.fft.irfft2(spectrum * filter_.conj())
    return np.fft.fftshift(planes, axes=(-2, -1)).astype(np.float32)


def peak_to_sidelobe(planes: np.ndarray, sidelobe: int = 20, mask: int = 5) -> np.ndarray:
    """Ramli's Eq. 3 for (n, rows, columns) planes: a square about the peak, less its centre."""
    count, rows, columns = planes.shape
    peak_row, peak_column = np.divmod(planes.reshape(count, -1).argmax(axis=1), columns)
    offsets = np.arange(sidelobe) - sidelobe // 2
    around = planes[
        np.arange(count)[:, None, None],
        (peak_row[:, None, None] + offsets[:, None]) % rows,
        (peak_column[:, None, None] + offsets) % columns,
    ]
    outside = abs(offsets) > mask // 2
    lobes = around[:, outside[:, None] | outside]
    peak = around[:, sidelobe // 2, sidelobe // 2]
    return (peak - lobes.mean(axis=1)) / (lobes.std(axis=1) + 1e-12)
