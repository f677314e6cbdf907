"""One person's filter, ensembles and threshold, and their stored form."""

from dataclasses import dataclass

import numpy as np

from device.errors import LipgateError
from device.formats import arrays
from device.matching.ensemble import NEIGHBOURS, RIVALS, Ensemble
from device.matching.features import FEATURES
from device.matching.patches import PATCH_SHAPE
from device.matching.quantize import Quantized

# Raise this with any change to patches, features or scoring: a profile is tied to all three.
VERSION = 1
MAX_BYTES = 200_000


class ProfileError(LipgateError):
    pass


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    filter: Quantized
    """PATCH_SHAPE, of unit length."""
    ensemble: Ensemble
    expected: np.ndarray
    """(states,) float32: what each state scores on a take that it was not trained on."""
    threshold: float
    """The least that any stretch of the password may score."""
    leads: np.ndarray
    """(RIVALS,) float32: the least by which the password must beat each edit of it."""

    def to_bytes(self) -> bytes:
        ensemble = self.ensemble
        stored = {
            "subspaces": ensemble.subspaces.astype(np.uint8),
            "votes": ensemble.votes,
            "bounds": ensemble.bounds,
            "expected": self.expected,
            "threshold": np.array([self.threshold], np.float32),
            "leads": self.leads,
        }
        matrices = self.filter, ensemble.projection, ensemble.background, ensemble.means
        for name, matrix in zip(_QUANTIZED, matrices, strict=True):
            stored |= {name: matrix.codes, f"{name}.scales": matrix.scales}
        return arrays.pack(VERSION, stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Profile":
        if len(data) > MAX_BYTES:
            raise ProfileError(f"the profile is larger than {MAX_BYTES:,} bytes")
        stored = arrays.unpack(data, "profile", VERSION, ProfileError)
        if not _is_sound(stored):
            raise ProfileError("the profile is damaged")
        filter_, projection, background, means = (
            Quantized(stored[name], stored[f"{name}.scales"]) for name in _QUANTIZED
        )
        subspaces = stored["subspaces"].astype(bool)
        ensemble = Ensemble(
            projection, background, means, subspaces, stored["votes"], stored["bounds"]
        )
        return cls(
            filter_, ensemble, stored["expected"], stored["threshold"].item(), stored["leads"]
        )


_QUANTIZED = "filter", "projection", "background", "means"


def _is_sound(stored: dict[str, np.ndarray]) -> bool:
    try:
        learners, states, axes = stored["means"].shape
        subunits, frames = stored["bounds"].shape[0] - 1, stored["background"].shape[0]
    except (KeyError, ValueError, IndexError):
        return False
    layout: dict[str, tuple[type, tuple[int, ...]]] = {
        "subspaces": (np.uint8, (learners, subunits, axes)),
        "votes": (np.float32, (learners, subunits)),
        "bounds": (np.int32, (subunits + 1,)),
        "expected": (np.float32, (states,)),
        "threshold": (np.float32, (1,)),
        "leads": (np.float32, (RIVALS,)),
    }
    shapes = PATCH_SHAPE, (axes, FEATURES), (frames, axes), (learners, states, axes)
    for name, shape in zip(_QUANTIZED, shapes, strict=True):
        layout |= {name: (np.int8, shape), f"{name}.scales": (np.float32, (*shape[:-1], 1))}
    if {name: (array.dtype.type, array.shape) for name, array in stored.items()} != layout:
        return False
    bounds = stored["bounds"].tolist()
    return (
        min(learners, subunits, axes) > 0
        and frames >= NEIGHBOURS
        and bounds == sorted({0, *bounds, states})
        and (bounds[0], bounds[-1]) == (0, states)
        and all(np.isfinite(array).all() for array in stored.values() if array.dtype == np.float32)
    )
