"""Align the takes to one chain of states, in a space where takes agree and states differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from device.matching.ensemble import REST_FRAMES, paced, soften
from device.matching.features import FEATURES, resample
from device.matching.hmm import viterbi

AXES = 48
SHRINKAGE = 0.7  # of the mean variance: a few takes cannot be trusted for a whole covariance
EVENNESS = 0.15  # 0 leaves the principal axes their own spread, and 0.5 gives all the same
MIN_STATES = 8
_CANDIDATES = 128  # principal axes among which the whitening is found


@dataclass(frozen=True)
class Chain:
    projection: np.ndarray
    """(AXES, FEATURES)."""
    aligned: np.ndarray
    """(takes, states, AXES): each take's softened frames, state by state."""


def align(features: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, float]:
    """The frame of (frames, n) features for each of (states, n) means, and the mean match."""
    path, weight = viterbi((means @ soften(features).T)[:, :, None])
    return path[:, 0], float(weight[0]) / len(means)


def fit_chain(
    takes: Sequence[np.ndarray], others: Sequence[np.ndarray], nuisance: np.ndarray
) -> Chain:
    """From the (frames, FEATURES) of takes and of other speech.

    `nuisance` is (n, FEATURES): changes in the features that mean nothing.
    """
    states = max(int(np.median([len(take) for take in takes])) - 2 * REST_FRAMES, MIN_STATES)
    speech = np.concatenate([*takes, *others])
    spread = speech.T @ speech / len(speech)
    basis = scipy.linalg.eigh(spread, subset_by_index=(FEATURES - _CANDIDATES, FEATURES - 1))[1]
    spread, nuisance = basis.T @ spread @ basis, nuisance @ basis
    takes = [paced(take @ basis, states) for take in takes]

    projection = np.eye(_CANDIDATES, dtype=np.float32) / np.sqrt(np.trace(spread))
    means = _most_typical([take @ projection for take in takes], states)
    for step in range(5):
        paths = [align(take @ projection, means)[0] for take in takes]
        if step >= 2:  # whiten only once the takes have settled into place
            placed = np.stack([take[path] for path, take in zip(paths, takes, strict=True)])
            projection = _discriminants(placed, spread, nuisance)
        aligned = np.stack(
            [soften(take[path] @ projection) for path, take in zip(paths, takes, strict=True)]
        )
        means = aligned.mean(axis=0)
    return Chain((basis @ projection).T, aligned)


def _most_typical(takes: Sequence[np.ndarray], states: int) -> np.ndarray:
    """(states, n) means cut from the take that the others match best."""
    candidates = [
        soften(resample(take, np.linspace(0, len(take) - 1, states + 2 * REST_FRAMES)))[
            REST_FRAMES : REST_FRAMES + states
        ]
        for take in takes[:5]
    ]
    return max(candidates, key=lambda means: sum(align(take, means)[1] for take in takes))


def _discriminants(placed: np.ndarray, spread: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    """(n, AXES) axes of most speech for least disagreement among (takes, states, n) frames."""
    takes, states, size = placed.shape
    means = placed.mean(axis=0)
    residuals = (placed - means).reshape(-1, size)
    noise = residuals.T @ residuals / (states * max(takes - 1, 1))
    noise += nuisance.T @ nuisance / len(nuisance)
    noise += np.eye(size) * (SHRINKAGE * np.trace(noise) / size + 1e-6)
    power, axes = scipy.linalg.eigh(spread, noise, subset_by_index=(size - AXES, size - 1))
    axes *= np.maximum(power, 1e-3 * power[-1]) ** -EVENNESS
    return (axes / np.sqrt(((means @ axes) ** 2).sum() / states)).astype(np.float32)
