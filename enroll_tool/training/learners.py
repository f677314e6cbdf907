"""Boost an ensemble of subspace HMMs for each subunit of an aligned password."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from device.matching.ensemble import subspace_gain
from enroll_tool.training.boosting import boost, random_subspace

ROUNDS = 3  # more do no better, and each is as large as the first
SUBSPACE_SHARE = 0.92
EVEN_WEIGHT = 0.7  # boosting may not rest a whole learner on one odd take


@dataclass(frozen=True)
class Learners:
    subspaces: np.ndarray
    """(learners, subunits, axes) bool."""
    weights: np.ndarray
    """(learners, subunits, takes): each take's share in each learner."""
    votes: np.ndarray
    """(learners, subunits), summing to one for each subunit."""

    def means(
        self, aligned: np.ndarray, bounds: np.ndarray, without: int | None = None
    ) -> np.ndarray:
        """(learners, states, axes), re-estimated from (takes, states, axes) less one take."""
        weights = self.weights * (np.arange(len(aligned)) != without)
        parts = [
            _means(_within(aligned[:, first:last], self.subspaces[:, unit]), weights[:, unit])
            for unit, (first, last) in enumerate(pairwise(bounds))
        ]
        return np.concatenate(parts, axis=1)


def boost_subunits(
    aligned: np.ndarray, impostors: np.ndarray, bounds: np.ndarray, rng: np.random.Generator
) -> Learners:
    """From takes and wrong passwords, both (n, states, axes) and aligned to the same chain."""
    takes, _, axes = aligned.shape
    shape = (ROUNDS, len(bounds) - 1)
    # Rounds that boosting does not reach keep these values, and get no vote.
    subspaces, weights = np.ones((*shape, axes), bool), np.full((*shape, takes), 1 / takes)
    votes = np.zeros(shape, np.float32)
    for unit, (first, last) in enumerate(pairwise(bounds)):
        rounds = _boost(aligned[:, first:last], impostors[:, first:last], rng)
        for index, ((subspace, take_weights), alpha) in enumerate(rounds):
            subspaces[index, unit], weights[index, unit] = subspace, take_weights
            votes[index, unit] = alpha
        if not rounds:
            votes[0, unit] = 1
    return Learners(subspaces, weights, votes / votes.sum(axis=0))


_Learner = tuple[np.ndarray, np.ndarray]


def _boost(
    takes: np.ndarray, impostors: np.ndarray, rng: np.random.Generator
) -> list[tuple[_Learner, float]]:
    count, _, axes = takes.shape

    def train(weights: np.ndarray) -> tuple[_Learner, np.ndarray, np.ndarray]:
        weights = EVEN_WEIGHT / count + (1 - EVEN_WEIGHT) * weights
        subspace = np.isin(np.arange(axes), random_subspace([axes], SUBSPACE_SHARE, rng))
        right, wrong = _within(takes, subspace[None]), _within(impostors, subspace[None])[0]
        # A take is scored by means that it had no part in, as an attempt will be.
        own = _match(right[0], _means(right, weights * (1 - np.eye(count))))
        across = own[:, None] - _match(wrong, _means(right, weights[None]))
        return (subspace, weights), abs(own[:, None] - own), across

    return [(each.learner, each.alpha) for each in boost(train, count, len(impostors), ROUNDS)]


def _within(frames: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """(n, states, axes) frames within (learners, axes) subspaces, with learners in front."""
    gains = np.moveaxis(subspace_gain(frames, subspaces.astype(np.float32)), -1, 0)
    return frames * subspaces[:, None, None] * gains[..., None]


def _means(takes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Liu and Cheung's Eq. 20 along the best paths, with (learners, takes) weights."""
    shares = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return (shares[:, :, None, None] * takes).sum(axis=1)


def _match(frames: np.ndarray, means: np.ndarray) -> np.ndarray:
    return (frames * means).sum(axis=2).mean(axis=1)
