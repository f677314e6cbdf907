"""Boosting over pairs of examples, for any weak learner that gives distances.

This is Liu and Cheung's Algorithms 2 and 3 for one subunit, with K takes and N impostors.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

Learner = TypeVar("Learner")

ERROR_FLOOR = 1e-3  # a faultless learner would otherwise get an infinite vote


@dataclass(frozen=True, slots=True)
class Round(Generic[Learner]):
    learner: Learner
    alpha: float
    """The learner's vote."""
    threshold: float
    """Distances below this are the owner's."""


def boost(
    train: Callable[[np.ndarray], tuple[Learner, np.ndarray, np.ndarray]],
    takes: int,
    impostors: int,
    rounds: int,
    *,
    in_pairs: bool = True,
) -> list[Round[Learner]]:
    """Up to `rounds` learners, fewer if one is no better than chance.

    `train` is given a (K,) weight for each take. It returns a learner, with its (K, K) distances
    between takes and its (K, N) distances from takes to impostors.

    `in_pairs` is the paper's data sharing: every pair of takes, and every take with every impostor,
    is an example. Without it each take or impostor is one example, at its nearest other take.
    """
    first, second = np.triu_indices(takes, k=1)
    alone = np.eye(takes)
    members = alone[first] + alone[second] if in_pairs else alone
    negatives = takes * impostors if in_pairs else impostors
    is_genuine = np.arange(len(members) + negatives) < len(members)
    weights = np.where(is_genuine, 1 / len(members), 1 / negatives)

    ensemble = []
    for _ in range(rounds):
        weights /= weights.sum()
        learner, within, across = train(take_weights(weights[is_genuine], members))
        if in_pairs:
            distances = np.concatenate([within[first, second], across.ravel()])
        else:
            to_others = np.where(alone, np.inf, within)
            distances = np.concatenate([to_others.min(axis=0), across.min(axis=0)])
        threshold = best_threshold(distances, is_genuine, weights)
        wrong = (distances < threshold) != is_genuine
        error = max(weights[wrong].sum(), ERROR_FLOOR)
        if error > 0.5 - ERROR_FLOOR:
            break
        alpha = 0.5 * float(np.log((1 - error) / error))
        ensemble.append(Round(learner, alpha, threshold))
        weights *= np.exp(2 * alpha * wrong)
    return ensemble


def take_weights(example_weights: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Eq. 18: (K,) weights that sum to one, given which takes are in each example, (P, K)."""
    weights = example_weights @ members
    return weights / weights.sum()


def best_threshold(distances: np.ndarray, is_genuine: np.ndarray, weights: np.ndarray) -> float:
    """The cut of least weighted error, midway between the two distances that it parts."""
    values, rank = np.unique(distances, return_inverse=True)
    gain = np.bincount(rank, np.where(is_genuine, weights, -weights)).cumsum()
    cuts = (values[:-1] + values[1:]) / 2
    if not len(cuts) or gain[:-1].max() <= 0:
        return float(values[0])  # accept nobody
    return float(cuts[gain[:-1].argmax()])


def random_subspace(sizes: Sequence[int], share: float, rng: np.random.Generator) -> np.ndarray:
    """Algorithm 2: indices of the same share of each category, in a vector of categories."""
    starts = np.cumsum([0, *sizes[:-1]])
    kept = [int(share * size + 1e-9) for size in sizes]  # 0.7 × 90 is a hair under 63 in binary
    return np.concatenate(
        [
            start + np.sort(rng.permutation(size)[:count])
            for start, size, count in zip(starts, sizes, kept, strict=True)
        ]
    )
