"""Train the ensembles for one password, and try them on takes that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from device.matching.ensemble import Decoding, Ensemble, decode, paced, soften
from device.matching.evidence import Reference
from device.matching.password import PasswordModel
from device.matching.quantize import Quantized
from enroll_tool.training.augment import scrambles
from enroll_tool.training.chain import align, fit_chain
from enroll_tool.training.learners import boost_subunits
from enroll_tool.training.subunits import subunit_bounds

MAX_BACKGROUND_FRAMES = 220
_SCRAMBLED_TAKES = 3


@dataclass(frozen=True)
class CrossValidated:
    model: PasswordModel
    held_out: Sequence[Decoding]
    """Of each take, by ensembles whose axes, means and background were refitted without it."""
    aligned: np.ndarray
    """(takes, states, axes): each take's frame for each state."""


def train_password(
    takes: Sequence[np.ndarray],
    decoys: Sequence[np.ndarray],
    nuisance: np.ndarray,
    words: int | None = None,
) -> CrossValidated:
    """From each utterance's (frames, FEATURES). Every score comes from quantized ensembles."""
    chain = fit_chain(takes, decoys, nuisance)
    whole = chain.projection()
    aligned = soften(chain.placed @ whole)
    means = aligned.mean(axis=0)
    bounds = subunit_bounds(means, words)

    def placed(features: np.ndarray) -> np.ndarray:
        frames = paced(features @ whole, len(means))
        return soften(frames[align(frames, means)[0]])

    scrambled = [each for take in takes[:_SCRAMBLED_TAKES] for each in scrambles(take)]
    wrong = np.stack([placed(each) for each in (*decoys, *scrambled)])
    learners = boost_subunits(aligned, wrong, bounds, np.random.default_rng(0))

    def ensemble(without_take: int | None = None) -> Ensemble:
        projection = whole if without_take is None else chain.projection(without_take)
        aligned = soften(chain.placed @ projection)
        own = aligned[np.arange(len(takes)) != without_take].mean(axis=0)
        frames = np.concatenate([own, *(soften(each @ projection) for each in decoys)])
        thinned = np.linspace(0, len(frames) - 1, min(len(frames), MAX_BACKGROUND_FRAMES))
        return Ensemble(
            Quantized.of(projection.T),
            Quantized.of(frames[thinned.round().astype(int)]),
            Quantized.of(learners.means(aligned, bounds, without_take)),
            learners.subspaces,
            learners.votes,
            bounds,
        )

    held_out = [decode(ensemble(without_take=index), take) for index, take in enumerate(takes)]
    return CrossValidated(PasswordModel(ensemble(), Reference.of(held_out)), held_out, aligned)
