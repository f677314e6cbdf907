"""What: for each subunit of the password, a boosted ensemble of HMMs over random subspaces.

Learner r of every subunit is joined into one chain, so the paths find the subunits' boundaries and
all learners are scored in one matrix product and one Viterbi pass.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from device.matching.features import resample
from device.matching.hmm import viterbi
from device.matching.quantize import Quantized

SOFTNESS = 0.25  # keeps a resting frame from being scaled up to look like speech
STRETCH_STATES = 12  # under a Hann window, so about a subunit counts
STRETCH_WEIGHT = 0.7
NEIGHBOURS = 5
BACKGROUND_WEIGHT = 0.7
MAX_STRETCH = 1.25
REST_FRAMES = 2  # at each end of a take, which no state models
RIVALS = 5
CLOSING_STATES = 6  # in which the lips come to rest, wherever the speech was broken off
BREVITY_WEIGHT = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class Ensemble:
    projection: Quantized
    """(axes, FEATURES): whitening, then principal axes."""
    background: Quantized
    """(n, axes): frames of the same mouth that are not the password."""
    means: Quantized
    """(learners, states, axes), zero outside each learner's subspace."""
    subspaces: np.ndarray
    """(learners, subunits, axes) bool."""
    votes: np.ndarray
    """(learners, subunits) float32, summing to one for each subunit."""
    bounds: np.ndarray
    """(subunits + 1,) int32: each subunit's first state, then the number of states."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    states: np.ndarray
    """(states,) how much better each state matches its frames than the background does."""
    places: np.ndarray
    """(states,) where each state fell, as a share of the utterance."""
    leads: np.ndarray
    """(RIVALS,) how much better, a state, the password fits than each edit of it does."""


def soften(vectors: np.ndarray) -> np.ndarray:
    """(..., axes) vectors scaled to nearly unit length, or less where the lips were at rest."""
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True) + SOFTNESS)


def subspace_gain(frames: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """(..., n): what restores softened (..., axes) frames' length within (n, axes) subspaces."""
    power = frames**2
    return np.sqrt((power.sum(axis=-1, keepdims=True) + 0.01) / (power @ subspaces.T + 0.01))


def background_score(frames: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(frames,) how well other speech explains each of (frames, axes)."""
    nearest = np.partition(frames @ background.T, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]
    return BACKGROUND_WEIGHT * nearest.mean(axis=1)


def paced(features: np.ndarray, states: int) -> np.ndarray:
    """(frames, n) features stretched toward the enrolled length, as far as a talker might vary."""
    frames = len(features)
    count = round(np.clip(states + 2 * REST_FRAMES, frames / MAX_STRETCH, frames * MAX_STRETCH))
    return resample(features, np.linspace(0, frames - 1, count))


def fit(ensemble: Ensemble, features: np.ndarray) -> Fit:
    """Score (frames, FEATURES) features."""
    frames = paced(features @ ensemble.projection.values.T, int(ensemble.bounds[-1]))
    return scores(ensemble, soften(frames))


def scores(ensemble: Ensemble, frames: np.ndarray) -> Fit:
    """Decode every learner on softened (frames, axes) frames, and count their votes."""
    means = ensemble.means.values
    learners, states, axes = means.shape
    subunit = np.repeat(np.arange(len(ensemble.bounds) - 1), np.diff(ensemble.bounds))

    gains = subspace_gain(frames, ensemble.subspaces.reshape(-1, axes).astype(np.float32))
    emissions = (frames @ means.reshape(-1, axes).T).reshape(-1, learners, states)
    emissions *= gains.reshape(len(frames), learners, -1)[:, :, subunit]
    emissions -= background_score(frames, ensemble.background.values)[:, None, None]
    emissions = emissions.transpose(2, 0, 1)

    votes = ensemble.votes.T[subunit]
    consensus = (emissions @ votes[:, :, None])[:, :, 0]
    rivals = consensus[_edits(states)].transpose(1, 2, 0)
    paths, weights = viterbi(np.concatenate([emissions, rivals], axis=2), learners)

    own, whole, edited = weights[:learners], weights[learners], weights[learners + 1 :]
    emitted = emissions[np.arange(states)[:, None], paths, np.arange(learners)]
    emitted += (own - emitted.sum(axis=0)) / states  # every state shares the path's cost
    places = (votes * paths).sum(axis=1) / (len(frames) - 1)
    leads = (whole - edited) / states
    # Speech that is still short once paced is the likelier to have been broken off.
    leads[-1] -= BREVITY_WEIGHT * max(1 - len(frames) / (states + 2 * REST_FRAMES), 0)
    return Fit((votes * emitted).sum(axis=1), places, leads)


@functools.lru_cache
def _edits(states: int) -> np.ndarray:
    """(1 + RIVALS, states): the states in order, with runs of thirds swapped, and broken off."""
    index = np.arange(states)
    cuts = np.linspace(3, states - 3, 4).round().astype(int)
    swaps = (np.split(index, triple) for triple in itertools.combinations(cuts, 3))
    half = index[(index < round(states / 2)) | (index >= states - CLOSING_STATES)]
    broken_off = half[np.linspace(0, len(half) - 1, states).round().astype(int)]
    return np.stack([index, *(np.concatenate([a, c, b, d]) for a, b, c, d in swaps), broken_off])


def stretches(states: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(states,) scores: the whole password's, less what the stretch about each state lacks.

    Every one must pass, so one wrong word is not averaged away. Stretches are a subunit long and
    overlap, because a wrong sound can straddle two subunits.
    """
    surplus = states - expected
    length = min(STRETCH_STATES, len(states))
    window = np.hanning(length + 2)[1:-1].astype(np.float32)
    local = np.convolve(surplus, window / window.sum(), "valid")
    local = np.pad(local, (length // 2, (length - 1) // 2), "edge")
    return states.mean() + STRETCH_WEIGHT * (local - surplus.mean())
