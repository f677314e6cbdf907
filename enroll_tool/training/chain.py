"""Align the takes to one chain of states, in a space where takes agree and states differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from device.matching.ensemble import REST_FRAMES, paced, soften
from device.matching.features import FEATURES, resample, speech_axes
from device.matching.hmm import viterbi
from device.matching.password import MIN_STATES

AXES = 80
SHRINKAGE = 0.5  # of the mean variance: a few takes cannot be trusted for a whole covariance
EVENNESS = 0.15  # 0 leaves the principal axes their own spread, and 0.5 gives all the same
NUISANCE_WEIGHT = 7.0
PRIOR_WEIGHT = 0.5  # of how everybody speaks, against how this person did in a few takes


@dataclass(frozen=True)
class Chain:
    takes: Sequence[np.ndarray]
    """Each (frames, FEATURES), paced."""
    paths: Sequence[np.ndarray]
    """Each take's frame for each state."""
    others: Sequence[np.ndarray]
    """The (frames, FEATURES) of other speech."""
    nuisance: np.ndarray
    """(FEATURES, FEATURES): the covariance of changes that mean nothing."""

    @property
    def placed(self) -> np.ndarray:
        """(takes, states, FEATURES)."""
        return np.stack([take[path] for take, path in zip(self.takes, self.paths, strict=True)])

    def projection(self, without_take: int | None = None) -> np.ndarray:
        """(FEATURES, AXES): the axes of most speech for least disagreement among the takes."""
        kept = [index for index in range(len(self.takes)) if index != without_take]
        speech = np.concatenate([*(self.takes[index] for index in kept), *self.others])
        spread = speech.T @ speech / len(speech) + PRIOR_WEIGHT * np.diag(speech_axes()[1])

        placed = self.placed[kept]
        means = placed.mean(axis=0)
        residuals = (placed - means).reshape(-1, FEATURES)
        noise = residuals.T @ residuals / (len(residuals) - len(means))
        noise += NUISANCE_WEIGHT * self.nuisance
        noise += np.eye(FEATURES) * (SHRINKAGE * np.trace(noise) / FEATURES + 1e-6)
        power, axes = (each[..., -AXES:] for each in scipy.linalg.eigh(spread, noise))
        axes *= power**-EVENNESS
        return axes / np.sqrt(((means @ axes) ** 2).sum() / len(means) + 1e-12)


def align(features: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, float]:
    """The frame of (frames, n) features for each of (states, n) means, and the mean match."""
    path, weight = viterbi(means @ soften(features).T, np.arange(len(means))[None])
    return path, float(weight[0]) / len(means)


def fit_chain(
    takes: Sequence[np.ndarray], others: Sequence[np.ndarray], nuisance: np.ndarray
) -> Chain:
    """Viterbi training: align the takes to the means, take the means again, and repeat."""
    states = max(int(np.median([len(take) for take in takes])) - 2 * REST_FRAMES, MIN_STATES)
    takes = [paced(take, states) for take in takes]
    scale = np.sqrt(np.mean([(take**2).sum(axis=1).mean() for take in takes])) + 1e-9
    seen = [take / scale for take in takes]
    means = _most_typical(seen, states)
    for step in range(4):
        chain = Chain(takes, [align(take, means)[0] for take in seen], others, nuisance)
        if step == 2:  # whiten only once the takes have settled into place
            projection = chain.projection()
            seen = [take @ projection for take in takes]
        means = np.mean(
            [soften(z[path]) for z, path in zip(seen, chain.paths, strict=True)], axis=0
        )
    return chain


def _most_typical(takes: Sequence[np.ndarray], states: int) -> np.ndarray:
    """(states, n) means cut from the take that the others match best."""
    candidates = [
        soften(resample(take, np.linspace(0, len(take) - 1, states + 2 * REST_FRAMES)))[
            REST_FRAMES : REST_FRAMES + states
        ]
        for take in takes[:5]
    ]
    return max(candidates, key=lambda means: sum(align(take, means)[1] for take in takes))
