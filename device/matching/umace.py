"""Correlation filters: patches to spectra, correlation planes, and the sharpness of their peaks."""

import functools
from typing import NamedTuple

import numpy as np

from device.matching.reductions import average


class _Fourier(NamedTuple):
    """On pictures this small, matrix products are twice as quick as numpy's FFT."""

    across: np.ndarray
    down: np.ndarray
    back_down: np.ndarray
    back_across: np.ndarray
    """The way back also brings no shift to the centre."""


@functools.cache
def _fourier(rows: int, columns: int) -> _Fourier:
    """Across, complex numbers are pairs of real ones, which halves the work."""
    parts = np.eye(columns // 2 * 2 + 2).view(np.complex128)
    return _Fourier(
        np.fft.rfft(np.eye(columns)).astype(np.complex64, "C").view(np.float32),
        np.fft.fft(np.eye(rows)).astype(np.complex64),
        np.fft.fftshift(np.fft.ifft(np.eye(rows)), axes=0).astype(np.complex64),
        np.fft.fftshift(np.fft.irfft(parts), axes=1).astype(np.float32),
    )


def spectra(images: np.ndarray) -> np.ndarray:
    """(..., rows, columns) real images as (..., rows, columns // 2 + 1) complex64 half spectra."""
    rows, columns = images.shape[-2:]
    fourier = _fourier(rows, columns)
    lines = images.reshape(-1, columns).astype(np.float32, copy=False) @ fourier.across
    return fourier.down @ lines.view(np.complex64).reshape(*images.shape[:-1], -1)


def umace(spectra: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Ramli's Eq. 2, from (n, rows, columns // 2 + 1) spectra.

    `noise` is white noise to tolerate, as a share of the mean power; the paper has none.
    """
    power = (abs(spectra) ** 2).mean(axis=0)
    return spectra.mean(axis=0) / (power + (noise + 1e-12) * power.mean())


def correlate(spectrum: np.ndarray, filter_: np.ndarray) -> np.ndarray:
    """(..., rows, columns) circular correlation planes, with no shift at their centre."""
    rows, half = spectrum.shape[-2:]
    fourier = _fourier(rows, 2 * (half - 1))
    lines = fourier.back_down @ (spectrum * filter_.conj()).astype(np.complex64, copy=False)
    planes = lines.reshape(-1, half).view(np.float32) @ fourier.back_across
    return planes.reshape(*lines.shape[:-1], -1)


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
    level = average(lobes.T)
    return (peak - level) / (np.sqrt(average((lobes.T - level) ** 2)) + 1e-12)
