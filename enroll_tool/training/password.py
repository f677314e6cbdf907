"""Train the ensembles for one password, and try them on material that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from device.matching.ensemble import Ensemble, fit, paced, soften, stretches
from device.matching.features import lip_features
from device.matching.quantize import Quantized
from enroll_tool.training.augment import nuisance, scrambles
from enroll_tool.training.chain import align, fit_chain
from enroll_tool.training.learners import boost_subunits
from enroll_tool.training.subunits import subunit_bounds

MAX_BACKGROUND_FRAMES = 400
_SCRAMBLED_TAKES = 3


@dataclass(frozen=True)
class Password:
    ensemble: Ensemble
    expected: np.ndarray
    """(states,) mean scores of the takes, each held out in turn."""
    takes: np.ndarray
    """The score of each take, held out."""
    decoys: np.ndarray
    """The score of each decoy, held out."""
    scrambles: np.ndarray
    """The scores of takes that were reversed or put out of order."""


def train_password(
    takes: Sequence[np.ndarray], decoys: Sequence[np.ndarray], words: int | None
) -> Password:
    """From each utterance's patches. Every score comes from quantized ensembles."""
    rng = np.random.default_rng(0)
    right, other = [lip_features(take) for take in takes], [lip_features(each) for each in decoys]
    scrambled = [
        [lip_features(each) for each in scrambles(take)] for take in takes[:_SCRAMBLED_TAKES]
    ]
    chain = fit_chain(right, other, nuisance(takes, rng))
    whole = chain.projection()
    aligned = soften(chain.placed @ whole)
    means = aligned.mean(axis=0)
    bounds = subunit_bounds(means, words)

    def placed(features: np.ndarray) -> np.ndarray:
        frames = paced(features @ whole, len(means))
        return soften(frames[align(frames, means)[0]])

    wrong = np.stack([placed(each) for group in (other, *scrambled) for each in group])
    learners = boost_subunits(aligned, wrong, bounds, rng)

    def ensemble(without_take: int | None = None, without_decoy: int | None = None) -> Ensemble:
        projection = whole if without_take is None else chain.projection(without_take)
        aligned = soften(chain.placed @ projection)
        own = aligned[np.arange(len(takes)) != without_take].mean(axis=0)
        speech = [each for index, each in enumerate(other) if index != without_decoy]
        frames = np.concatenate([own, *(soften(each @ projection) for each in speech)])
        thinned = np.linspace(0, len(frames) - 1, min(len(frames), MAX_BACKGROUND_FRAMES))
        return Ensemble(
            Quantized.of(projection.T),
            Quantized.of(frames[thinned.round().astype(int)]),
            Quantized.of(learners.means(aligned, bounds, without_take)),
            learners.subspaces,
            learners.votes,
            bounds,
        )

    folds = [ensemble(without_take=index) for index in range(len(takes))]
    held_out = [fit(fold, take).states for fold, take in zip(folds, right, strict=True)]
    expected = np.mean(held_out, axis=0)

    def scores(fits: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([stretches(states, expected).min() for states in fits])

    return Password(
        ensemble(),
        expected,
        scores(held_out),
        scores([fit(ensemble(without_decoy=i), each).states for i, each in enumerate(other)]),
        scores([fit(folds[i], each).states for i, group in enumerate(scrambled) for each in group]),
    )
