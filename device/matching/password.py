"""The password gate: one password's model, its stored form, and how well an utterance fits it."""

from dataclasses import dataclass

import numpy as np

from device.errors import LipgateError
from device.formats import arrays
from device.matching.ensemble import Ensemble, fit, stretches
from device.matching.features import timed_features
from device.matching.quantize import Quantized

VERSION = 2
_QUANTIZED = "projection", "background", "means"


class PasswordError(LipgateError):
    pass


class Speech:
    """What the password gate needs of an utterance, whichever password it is compared with."""

    def __init__(self, patches: np.ndarray) -> None:
        """From (frames, *PATCH_SHAPE) patches."""
        self.features, self.frames = timed_features(patches)


@dataclass(frozen=True, slots=True, eq=False)
class PasswordMatch:
    margin: float
    """In points of score. It passes at 0."""
    subunits: np.ndarray
    """(subunits,) how well each part of the password fits, in points."""
    cuts: np.ndarray
    """(subunits + 1,) the frames of the utterance between which each subunit fell."""
    flaw: str | None
    """What most held a refused utterance back, in plain words."""


@dataclass(frozen=True, slots=True, eq=False)
class PasswordModel:
    ensemble: Ensemble
    expected: np.ndarray
    threshold: float
    leads: np.ndarray

    def compare(self, speech: Speech) -> PasswordMatch:
        found, bounds = fit(self.ensemble, speech.features), self.ensemble.bounds
        margins = (stretches(found.states, self.expected) - self.threshold) / 0.05
        if not (found.leads >= self.leads).all():
            margins = np.minimum(margins, -0.1)
        fell = np.interp(found.places, np.linspace(0, 1, len(speech.frames)), speech.frames)
        margin = float(margins.min())
        return PasswordMatch(
            margin,
            np.minimum.reduceat(margins, bounds[:-1]),
            fell[np.minimum(bounds, bounds[-1] - 1)],
            None if margin >= 0 else "the lips said something else",
        )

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
        for name in _QUANTIZED:
            matrix = getattr(ensemble, name)
            stored |= {name: matrix.codes, f"{name}.scales": matrix.scales}
        return arrays.pack(VERSION, stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "PasswordModel":
        stored = arrays.unpack(data, "password model", VERSION, PasswordError)
        projection, background, means = (
            Quantized(stored[name], stored[f"{name}.scales"]) for name in _QUANTIZED
        )
        subspaces = stored["subspaces"].astype(bool)
        ensemble = Ensemble(
            projection, background, means, subspaces, stored["votes"], stored["bounds"]
        )
        return cls(ensemble, stored["expected"], stored["threshold"].item(), stored["leads"])
