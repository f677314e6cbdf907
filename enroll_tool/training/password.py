"""Train the ensembles for one password, and try them on material that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from device.matching.ensemble import Ensemble, Fit, fit, paced, soften, stretches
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
    leads: np.ndarray
    """(RIVALS,) the held-out takes' mean lead over each edit of the password."""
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

    def ensemble(without_take: int | None = None) -> Ensemble:
        projection = whole if without_take is None else chain.projection(without_take)
        aligned = soften(chain.placed @ projection)
        own = aligned[np.arange(len(takes)) != without_take].mean(axis=0)
        frames = np.concatenate([own, *(soften(each @ projection) for each in other)])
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
    held_out = [fit(fold, take) for fold, take in zip(folds, right, strict=True)]
    expected = np.mean([each.states for each in held_out], axis=0)

    def scores(fits: Sequence[Fit]) -> np.ndarray:
        return np.array([stretches(each.states, expected).min() for each in fits])

    return Password(
        ensemble(),
        expected,
        scores(held_out),
        np.mean([each.leads for each in held_out], axis=0),
        scores([fit(folds[i], each) for i, group in enumerate(scrambled) for each in group]),
    )
