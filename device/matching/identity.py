"""How sharply the texture about the mouth or the eyes correlates with a person's UMACE filter."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from device.matching.patches import PATCH_SHAPE, about_centre, blur, warp
from device.matching.reductions import average, energies, levels
from device.matching.umace import correlate, peak_to_sidelobe, spectra, umace

MOMENTS = 4  # parts of an utterance, each averaged into one picture
BAND = (0.5, 2.5)  # Gaussians in patch pixels
CONTRAST_REACH = 2.0  # patch pixels over which contrast is evened out
NOISE = 0.05  # that a filter tolerates, as a share of the textures' power
WORST_MOMENT_SLACK = 4.0  # PSR by which one moment may fall short of the threshold

# A camera that is higher, lower or to one side sees the mouth zoomed, squashed or sheared.
_SHAPES = itertools.product((1, 0.92, 1.08), (1, 0.9, 1.1), (0, -0.08, 0.08))
VIEWS = np.stack(
    [about_centre(np.array([[zoom, shear], [0, zoom * squash]])) for zoom, squash, shear in _SHAPES]
)
VIEW_BLEND = 0.07  # a view whose peak is lower by this share counts e times less
_GLIMPSE_VIEWS = [0, 3, 6, 9, 18]  # the plain view, and each zoom or squash alone
_GLIMPSE_SHIFTS = list(itertools.product(range(-3, 4), range(-2, 3)))
_WINDOW = (np.outer(*(np.hanning(n + 2)[1:-1] for n in PATCH_SHAPE)) ** 0.3).astype(np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Likeness:
    psr: float
    """The peak-to-sidelobe ratio, averaged over the moments."""
    registration: np.ndarray
    """(2, 3): moves the utterance's patches to where the enrolled ones lay."""
    planes: np.ndarray
    """(MOMENTS, *PATCH_SHAPE) correlation planes."""


def textures(patches: np.ndarray) -> np.ndarray:
    """(frames, *PATCH_SHAPE) patches as (MOMENTS, *PATCH_SHAPE) fine detail of even contrast.

    Everybody has a dark line between the lips. Evening out the contrast lets the faint marks that
    only one person has count for as much.
    """
    parts = np.array_split(patches, min(MOMENTS, len(patches)))
    level = np.log(np.array([average(part) for part in parts]) + 8)
    level -= levels(level)  # so that rounding gives a blank picture no detail
    detail = blur(level, BAND[0]) - blur(level, BAND[1])
    power = blur(detail**2, CONTRAST_REACH)
    return detail / np.sqrt(power + 0.1 * levels(power) + 1e-9)


def framed(pictures: np.ndarray) -> np.ndarray:
    """Textures with faded borders, zero mean and unit energy, ready to correlate."""
    faded = pictures * _WINDOW
    faded -= levels(faded)
    faded *= 1 / (np.sqrt(energies(faded)) + 1e-9)
    return faded


def design_filter(utterances: Sequence[np.ndarray]) -> np.ndarray:
    """One person's filter, PATCH_SHAPE and of unit length, from each utterance's patches."""
    moments = framed(np.concatenate([textures(patches) for patches in utterances]))
    response = np.fft.irfft2(umace(spectra(moments), NOISE))
    return (response / np.linalg.norm(response)).astype(np.float32)


class Texture:
    """The work on an utterance that is the same for every filter."""

    def __init__(self, patches: np.ndarray) -> None:
        self._textures = textures(patches)
        self._views = framed(warp(average(self._textures), VIEWS))
        self._view_spectra = spectra(self._views)

    def steadiness(self) -> float:
        """The least correlation between a moment and the next but one, which shares no frame."""
        moments = framed(self._textures)
        return float((moments[2:] * moments[:-2]).sum(axis=(1, 2)).min(initial=1))

    def glimpse(self, filters: np.ndarray) -> np.ndarray:
        """A rough likeness to each of (n, pixels) unit filters, in one matrix product."""
        views = self._views[_GLIMPSE_VIEWS]
        probes = np.concatenate([np.roll(views, shift, (1, 2)) for shift in _GLIMPSE_SHIFTS])
        return (filters @ probes.reshape(len(probes), -1).T).max(axis=1)

    def likeness(self, filter_: np.ndarray) -> Likeness:
        """Against one filter of PATCH_SHAPE, in a blend of the views that suit it best."""
        response = spectra(filter_)
        peaks = correlate(self._view_spectra, response).max(axis=(1, 2))
        weights = np.exp(peaks / (peaks.max() + 1e-9) / VIEW_BLEND)
        registration = (VIEWS.T @ weights).T / weights.sum(dtype=float)
        planes = correlate(spectra(framed(warp(self._textures, registration))), response)
        registration[:, 2] -= _peak_offset(average(planes))
        ratios = peak_to_sidelobe(planes)
        psr = min(ratios.mean(), ratios.min() + WORST_MOMENT_SLACK)
        return Likeness(float(psr), registration, planes)


def _peak_offset(plane: np.ndarray) -> np.ndarray:
    """(x, y) of the peak from the plane's centre, to a fraction of a pixel by fitting parabolas."""
    row, column = divmod(int(plane.argmax()), plane.shape[1])
    offsets = []
    for line, place in (plane[row], column), (plane[:, column], row):
        before, peak, after = line.take([place - 1, place, place + 1], mode="wrap").tolist()
        fraction = (after - before) / (2 * (2 * peak - before - after) + 1e-9)
        offsets.append(place + fraction - len(line) // 2)
    return np.array(offsets)
