"""For each subunit of a password, a boosted ensemble of HMMs over random subspaces.

The subunits are joined into one chain, so that decoding finds their boundaries. The learners vote
on every emission and share a path: one matrix product and one Viterbi pass score them all.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from device.matching.features import resample
from device.matching.hmm import viterbi
from device.matching.quantize import Quantized
from device.matching.reductions import average, energies

SOFTNESS = 0.18  # keeps a resting frame from being scaled up to look like speech
NEIGHBOURS = 5
MAX_STRETCH = 1.25
REST_FRAMES = 2  # at each end of a take, which no state models
REORDERINGS = 4


@dataclass(frozen=True, slots=True, eq=False)
class Ensemble:
    projection: Quantized
    """(axes, FEATURES): whitening, then principal axes."""
    background: Quantized
    """(n, axes): the same mouth's frames, from the password and from decoys."""
    means: Quantized
    """(learners, states, axes), zero outside each learner's subspace."""
    subspaces: np.ndarray
    """(learners, subunits, axes) bool."""
    votes: np.ndarray
    """(learners, subunits) float32, summing to one for each subunit."""
    bounds: np.ndarray
    """(subunits + 1,) int32: each subunit's first state, then the number of states."""

    @property
    def has_decoys(self) -> bool:
        return len(self.background.codes) > self.means.codes.shape[1]


@dataclass(frozen=True, slots=True, eq=False)
class Decoding:
    path: np.ndarray
    """(states,) the frame on which each state fell."""
    similarity_map: np.ndarray
    """(states, frames) how like each state each frame is."""
    similarities: np.ndarray
    """(states,) how like its own frame each state is."""
    scores: np.ndarray
    """(states,) how much better each state matches its frame than the background does."""
    leads: np.ndarray
    """(REORDERINGS,) by how much the mean score beats that of each reordering of the password."""
    energy: np.ndarray
    """(frames,) from 0 for lips at rest to nearly 1 in speech."""
    length: int
    """The number of frames before pacing."""


def soften(vectors: np.ndarray) -> np.ndarray:
    """(..., axes) vectors scaled to nearly unit length, or less where the lips were at rest."""
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True) + SOFTNESS)


def subspace_gain(frames: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """(..., n): what restores softened (..., axes) frames' length within (n, axes) subspaces."""
    power = frames**2
    return np.sqrt((power.sum(axis=-1, keepdims=True) + 0.01) / (power @ subspaces.T + 0.01))


def background_score(frames: np.ndarray, background: Quantized) -> np.ndarray:
    """(frames,) how well other speech explains each of (frames, axes)."""
    matches = background.project(frames)
    matches.partition(-NEIGHBOURS)
    return average(matches[:, -NEIGHBOURS:].T)


def paced(features: np.ndarray, states: int) -> np.ndarray:
    """(frames, n) features stretched toward the enrolled length, as far as a talker might vary."""
    frames = len(features)
    count = round(min(max(states + 2 * REST_FRAMES, frames / MAX_STRETCH), frames * MAX_STRETCH))
    return resample(features, np.arange(count) * ((frames - 1) / max(count - 1, 1)))


def frames_for(ensemble: Ensemble, features: np.ndarray) -> np.ndarray:
    """(frames, FEATURES) features as (frames, axes), on the password's own axes and at its pace."""
    return soften(paced(ensemble.projection.project(features), int(ensemble.bounds[-1])))


def decode(ensemble: Ensemble, features: np.ndarray) -> Decoding:
    """Find the password, and each reordering of it, in (frames, FEATURES) features."""
    return decode_frames(ensemble, frames_for(ensemble, features), len(features))


def decode_frames(ensemble: Ensemble, frames: np.ndarray, length: int) -> Decoding:
    learners, states, axes = ensemble.means.codes.shape
    says = subspace_gain(frames, ensemble.subspaces.reshape(-1, axes)) * ensemble.votes.ravel()
    sizes = ensemble.bounds[1:] - ensemble.bounds[:-1]
    matches = ensemble.means.project(frames)
    matches *= says.reshape(len(frames), learners, -1).repeat(sizes, axis=2)
    consensus = matches.sum(axis=1).T
    emissions = consensus - background_score(frames, ensemble.background)

    orders = _orders(states)
    path, weights = viterbi(emissions, orders)
    scores, similarities = emissions[orders[0], path], consensus[orders[0], path]
    scores += (weights[0] - scores.sum()) / states  # every state shares the path's cost
    leads = (weights[0] - weights[1:]) / states
    energy = energies(frames).ravel()
    return Decoding(path, consensus, similarities, scores, leads, energy, length)


@functools.lru_cache
def _orders(states: int) -> np.ndarray:
    """(1 + REORDERINGS, states): the states in order, and then with runs of thirds swapped."""
    index = np.arange(states)
    cuts = np.linspace(3, states - 3, 4).round().astype(int)
    swaps = (np.split(index, triple) for triple in itertools.combinations(cuts, 3))
    return np.stack([index, *(np.concatenate([a, c, b, d]) for a, b, c, d in swaps)])
