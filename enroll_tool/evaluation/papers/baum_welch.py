"""Left-to-right hidden Markov models with Gaussian mixtures, trained on weighted sequences.

Shapes: K sequences of T frames of D features; S states of M diagonal Gaussians.
Equation numbers are Liu and Cheung's. A model of one state is a plain Gaussian mixture.
"""

from dataclasses import dataclass

import numpy as np

_TINY = 1e-10  # keeps a state or component that no frame visits from dividing by zero


@dataclass(frozen=True, slots=True)
class Hmm:
    """Starts in its first state and may end in any."""

    transitions: np.ndarray
    """(S, S), upper triangular, with a positive diagonal."""
    mixtures: np.ndarray
    """(S, M), each row summing to one."""
    means: np.ndarray
    """(S, M, D)"""
    variances: np.ndarray
    """(S, M, D)"""


def log_likelihood(model: Hmm, sequences: np.ndarray) -> np.ndarray:
    """(K,) log P(sequence | model), from (K, T, D)."""
    emissions = _mix(_log_components(model, sequences))
    return np.logaddexp.reduce(_forward(model, emissions)[..., -1], axis=0)


def fit(
    sequences: np.ndarray,
    weights: np.ndarray,
    *,
    states: int,
    mixtures: int,
    iterations: int,
    variance_floor: float,
    rng: np.random.Generator,
) -> Hmm:
    """Share each sequence equally among the states, then re-estimate a fixed number of times."""
    _, length, size = sequences.shape
    parts = [part.reshape(-1, size) for part in np.array_split(sequences, states, axis=1)]
    seeds = np.stack([rng.choice(part, mixtures, replace=False) for part in parts])
    centres = np.stack([part.mean(axis=0, keepdims=True) for part in parts])
    spreads = np.stack([part.var(axis=0, keepdims=True) for part in parts])
    step = states / (length + 1)
    transitions = (1 - step) * np.eye(states) + step * np.eye(states, k=1)
    transitions[-1, -1] = 1
    model = Hmm(
        transitions,
        np.full((states, mixtures), 1 / mixtures),
        (centres + seeds) / 2,
        np.maximum(spreads, variance_floor).repeat(mixtures, axis=1),
    )
    for _ in range(iterations):
        model = reestimate(model, sequences, weights, variance_floor)
    return model


def reestimate(
    model: Hmm, sequences: np.ndarray, weights: np.ndarray, variance_floor: float
) -> Hmm:
    """One step of Baum-Welch in which sequence k counts `weights[k]` times (Eqs. 19 and 20)."""
    components = _log_components(model, sequences)
    emissions = _mix(components)
    alpha = _forward(model, emissions)
    ahead = _backward(model, emissions)
    share = (_log(weights) - np.logaddexp.reduce(alpha[..., -1], axis=0))[:, None]  # ω_k / P_k

    moves = np.exp(
        (alpha + share)[:, None, :, :-1]
        + _log(model.transitions)[:, :, None, None]
        + ahead[None, :, :, 1:]
    ).sum(axis=(2, 3))
    moves += _TINY * (model.transitions > 0)

    states, mixtures, size = model.means.shape
    frames = sequences.reshape(-1, size)
    # The emission is in both `alpha` and `ahead`, and is to be replaced by one component's.
    occupancy = np.exp((alpha + ahead + share - 2 * emissions)[:, None] + components)
    occupancy = occupancy.reshape(states, mixtures, -1)
    mass = occupancy.sum(axis=2, keepdims=True) + _TINY
    responsibility = (occupancy / mass).astype(frames.dtype)
    means = responsibility @ frames
    return Hmm(
        moves / moves.sum(axis=1, keepdims=True),
        (mass / mass.sum(axis=1, keepdims=True))[..., 0],
        means,
        np.maximum(responsibility @ frames**2 - means**2, variance_floor),
    )


def _log_components(model: Hmm, sequences: np.ndarray) -> np.ndarray:
    """(S, M, K, T) log of each component's weight times its density, by two matrix products."""
    size = sequences.shape[-1]
    frames = sequences.reshape(-1, size).T
    means, variances = model.means.reshape(-1, size), model.variances.reshape(-1, size)
    constant = np.log(model.mixtures).ravel() - 0.5 * np.sum(
        np.log(2 * np.pi * variances) + means**2 / variances, axis=1
    )
    varying = (means / variances) @ frames - (0.5 / variances) @ frames**2
    varying += constant[:, None].astype(varying.dtype)
    return varying.reshape(*model.mixtures.shape, *sequences.shape[:2])


def _mix(components: np.ndarray) -> np.ndarray:
    """(S, K, T) log emissions, in float64 for the recursions' long sums."""
    peak = components.max(axis=1)
    return peak.astype(np.float64) + np.log(np.exp(components - peak[:, None]).sum(axis=1))


def _forward(model: Hmm, emissions: np.ndarray) -> np.ndarray:
    """(S, K, T) log α."""
    first_state_only = _log(np.eye(len(emissions))[0])
    return _sweep(first_state_only, _log(model.transitions), emissions)


def _backward(model: Hmm, emissions: np.ndarray) -> np.ndarray:
    """(S, K, T) log of β times the frame's own emission: the forward pass of the mirrored model."""
    mirrored = _log(model.transitions).T[::-1, ::-1]
    return _sweep(np.zeros(len(emissions)), mirrored, emissions[::-1, :, ::-1])[::-1, :, ::-1]


def _sweep(start: np.ndarray, transitions: np.ndarray, emissions: np.ndarray) -> np.ndarray:
    """The forward recursion on logarithms, looping over the few states and not the many frames.

    A left-to-right path enters a state once and then stays, so the state's α is a running sum,
    over the frames at which it could have entered, of that entry times the cost of staying since.
    """
    alpha = np.empty(emissions.shape)
    for state, emission in enumerate(emissions):
        entry = np.full(emission.shape, -np.inf)
        entry[:, 0] = start[state]
        for source in np.flatnonzero(np.isfinite(transitions[:state, state])):
            arriving = alpha[source, :, :-1] + transitions[source, state]
            np.logaddexp(entry[:, 1:], arriving, out=entry[:, 1:])
        staying = np.cumsum(emission + transitions[state, state], axis=1)
        alpha[state] = staying + np.logaddexp.accumulate(entry + emission - staying, axis=1)
    return alpha


def _log(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)
