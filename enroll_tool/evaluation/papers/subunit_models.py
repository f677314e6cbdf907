"""How far a subunit is from its owner's takes: by one model, or by a boosted ensemble.

Sequences are (count, frames, features), all aligned to one length.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from enroll_tool.evaluation.papers import baum_welch
from enroll_tool.training.boosting import Round, best_threshold, boost

Fit = Callable[[np.ndarray, np.ndarray], baum_welch.Hmm]
"""From sequences and their weights."""


def normalised_likelihood(model: baum_welch.Hmm, sequences: np.ndarray) -> np.ndarray:
    """Eq. 3's NLL: the log likelihood a frame."""
    return baum_welch.log_likelihood(model, sequences) / sequences.shape[1]


@dataclass(frozen=True)
class SingleModel:
    model: baum_welch.Hmm
    threshold: float

    @classmethod
    def train(cls, takes: np.ndarray, impostors: np.ndarray, fit: Fit) -> "SingleModel":
        model = fit(takes, np.ones(len(takes)))
        distances = -normalised_likelihood(model, np.concatenate([takes, impostors]))
        is_genuine = np.arange(len(distances)) < len(takes)
        weights = np.where(is_genuine, 1 / len(takes), 1 / len(impostors))
        return cls(model, best_threshold(distances, is_genuine, weights))

    def distance(self, sequences: np.ndarray) -> np.ndarray:
        return -normalised_likelihood(self.model, sequences)


@dataclass(frozen=True)
class WeakLearner:
    model: baum_welch.Hmm
    subspace: np.ndarray
    of_takes: np.ndarray
    """(K,) the NLL of each take."""

    def distances(self, sequences: np.ndarray) -> np.ndarray:
        """Eq. 12: (K, count), from each take to each sequence."""
        likelihoods = normalised_likelihood(self.model, sequences.take(self.subspace, axis=-1))
        return abs(self.of_takes[:, None] - likelihoods)


@dataclass(frozen=True)
class Ensemble:
    rounds: Sequence[Round[WeakLearner]]

    @classmethod
    def train(
        cls,
        takes: np.ndarray,
        impostors: np.ndarray,
        fit: Fit,
        draw_subspace: Callable[[], np.ndarray],
        rounds: int,
        in_pairs: bool,
    ) -> "Ensemble | None":
        """Algorithm 3, lines 7 to 16. None if no learner beats chance."""

        def weak(weights: np.ndarray) -> tuple[WeakLearner, np.ndarray, np.ndarray]:
            subspace = draw_subspace()
            seen = takes.take(subspace, axis=-1)
            model = fit(seen, weights)
            of_takes = normalised_likelihood(model, seen)
            learner = WeakLearner(model, subspace, of_takes)
            return learner, abs(of_takes[:, None] - of_takes), learner.distances(impostors)

        boosted = boost(weak, len(takes), len(impostors), rounds, in_pairs=in_pairs)
        return cls(boosted) if boosted else None

    @property
    def threshold(self) -> float:
        """The rounds' own thresholds, combined as their distances are."""
        return float(self._vote([each.threshold for each in self.rounds]))

    def distance(self, sequences: np.ndarray) -> np.ndarray:
        """Algorithm 3, lines 17 and 19 (Eq. 13): the rounds' vote, at the nearest take."""
        return self._vote([each.learner.distances(sequences) for each in self.rounds]).min(axis=0)

    def _vote(self, values: Sequence[float] | Sequence[np.ndarray]) -> np.ndarray:
        # The paper prints a sum. Its one threshold would then favour ensembles that stopped early
        # or voted weakly, so this takes the mean, which serves the paper better.
        return np.average(values, axis=0, weights=[each.alpha for each in self.rounds])
