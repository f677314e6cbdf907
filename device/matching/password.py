"""The password gate: one password's model, its stored form, and how well an utterance fits it."""

from dataclasses import dataclass

import numpy as np

from device.formats.arrays import ArrayDocument, Arrays
from device.matching import flaws
from device.matching.ensemble import NEIGHBOURS, REORDERINGS, Decoding, Ensemble, decode
from device.matching.evidence import HABITS, Reference, evidence
from device.matching.features import FEATURES, describe, timed_features
from device.matching.quantize import Layout, Quantized, is_laid_out

# Raise the version with any change to patches, features or decoding: a model is tied to all three.
PASSWORD = ArrayDocument("password model", version=2)
MIN_STATES = 8
SUBUNIT_SLACK = 0.1  # by which a subunit may score under the takes and still be shown as fitting
_QUANTIZED = "projection", "background", "means"


class Speech:
    """What the password gate needs of an utterance, whichever password it is compared with."""

    def __init__(self, patches: np.ndarray) -> None:
        """From (frames, *PATCH_SHAPE) patches."""
        self.features, self.frames = timed_features(describe(patches))


@dataclass(frozen=True, slots=True, eq=False)
class PasswordMatch:
    margin: float
    """The least of the log odds against each flaw, beyond what is asked. It passes at 0."""
    subunits: np.ndarray
    """(subunits,) how well each part fits, to show where it went wrong: under 0 is poorly."""
    cuts: np.ndarray
    """(subunits + 1,) the frames of the utterance between which each subunit fell."""
    flaw: flaws.Flaw | None
    """The likeliest reason for a refusal."""


@dataclass(frozen=True, slots=True, eq=False)
class PasswordModel:
    ensemble: Ensemble
    reference: Reference

    def margins(self, decoding: Decoding) -> dict[flaws.Flaw, float]:
        return flaws.margins(evidence(decoding, self.reference), self.ensemble.has_decoys)

    def compare(self, speech: Speech) -> PasswordMatch:
        decoding, bounds = decode(self.ensemble, speech.features), self.ensemble.bounds
        margins = self.margins(decoding)
        surplus = np.add.reduceat(decoding.scores - self.reference.scores, bounds[:-1])
        places = decoding.path[np.minimum(bounds, bounds[-1] - 1)] / (len(decoding.energy) - 1)
        return PasswordMatch(
            min(margins.values()),
            1 + surplus / np.diff(bounds) / SUBUNIT_SLACK,
            np.interp(places * (len(speech.frames) - 1), range(len(speech.frames)), speech.frames),
            flaws.likeliest(margins),
        )

    def to_bytes(self) -> bytes:
        ensemble, reference = self.ensemble, self.reference
        stored = {
            "subspaces": ensemble.subspaces.astype(np.uint8),
            "votes": ensemble.votes,
            "bounds": ensemble.bounds,
            "scores": reference.scores,
            "similarities": reference.similarities,
            "leads": reference.leads,
            "habits": reference.habits,
            "takes": np.array([reference.takes], np.int32),
        }
        for name in _QUANTIZED:
            stored |= getattr(ensemble, name).to_arrays(name)
        return PASSWORD.dump(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "PasswordModel":
        stored = PASSWORD.load(data)
        if not _is_sound(stored):
            raise PASSWORD.damaged()
        projection, background, means = (Quantized.from_arrays(stored, name) for name in _QUANTIZED)
        subspaces = stored["subspaces"].astype(bool)
        scores, similarities, leads = stored["scores"], stored["similarities"], stored["leads"]
        return cls(
            Ensemble(projection, background, means, subspaces, stored["votes"], stored["bounds"]),
            Reference(scores, similarities, leads, stored["habits"], stored["takes"].item()),
        )


def _is_sound(stored: Arrays) -> bool:
    try:
        learners, states, axes = stored["means"].shape
        subunits, frames = stored["bounds"].shape[0] - 1, stored["background"].shape[0]
    except (KeyError, ValueError, IndexError):
        return False
    others: Layout = {
        "subspaces": (np.uint8, (learners, subunits, axes)),
        "votes": (np.float32, (learners, subunits)),
        "bounds": (np.int32, (subunits + 1,)),
        "scores": (np.float32, (states,)),
        "similarities": (np.float32, (states,)),
        "leads": (np.float32, (REORDERINGS,)),
        "habits": (np.float32, (HABITS,)),
        "takes": (np.int32, (1,)),
    }
    shapes = (axes, FEATURES), (frames, axes), (learners, states, axes)
    if not is_laid_out(stored, dict(zip(_QUANTIZED, shapes, strict=True)), others):
        return False
    bounds = stored["bounds"].tolist()
    return (
        min(learners, subunits, axes) > 0
        and states >= MIN_STATES
        and frames >= NEIGHBOURS
        and stored["takes"].item() > 2
        and bounds == sorted({0, *bounds, states})
        and (bounds[0], bounds[-1]) == (0, states)
        and all(np.isfinite(array).all() for array in stored.values() if array.dtype == np.float32)
    )
