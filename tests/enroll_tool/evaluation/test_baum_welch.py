from itertools import pairwise

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM

from enroll_tool.evaluation.papers.baum_welch import Hmm, fit, log_likelihood, reestimate

STEPS = np.array([[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]])
SKIPS = np.array([[0.5, 0.3, 0.2], [0, 0.6, 0.4], [0, 0, 1]])


def example(transitions):
    rng = np.random.default_rng(0)
    model = Hmm(
        transitions,
        rng.dirichlet([4, 4], 3),
        rng.normal(size=(3, 2, 4)),
        rng.uniform(0.5, 2, (3, 2, 4)),
    )
    return model, rng.normal(size=(5, 12, 4))


def in_hmmlearn(model):
    reference = GMMHMM(3, 2, covariance_type="diag", init_params="", params="tmcw", n_iter=1)
    reference.startprob_ = np.array([1.0, 0, 0])
    reference.transmat_, reference.weights_ = model.transitions.copy(), model.mixtures.copy()
    reference.means_, reference.covars_ = model.means.copy(), model.variances.copy()
    return reference


@pytest.mark.parametrize("transitions", [STEPS, SKIPS])
@pytest.mark.parametrize("spread", [1, 100])  # at 100 the densities underflow a float64
def test_likelihoods_are_hmmlearns(transitions, spread):
    model, sequences = example(transitions)
    expected = [in_hmmlearn(model).score(sequence) for sequence in sequences * spread]
    np.testing.assert_allclose(log_likelihood(model, sequences * spread), expected, rtol=1e-10)


@pytest.mark.parametrize("transitions", [STEPS, SKIPS])
@pytest.mark.parametrize("repeats", [[1, 1, 1, 1, 1], [3, 1, 0, 2, 1]])
def test_a_weighted_step_is_hmmlearns_step_on_repeated_sequences(transitions, repeats):
    model, sequences = example(transitions)
    repeated = sequences.repeat(repeats, axis=0)
    reference = in_hmmlearn(model).fit(repeated.reshape(-1, 4), [12] * len(repeated))

    stepped = reestimate(model, sequences, np.array(repeats) / sum(repeats), variance_floor=0)

    np.testing.assert_allclose(stepped.transitions, reference.transmat_, atol=1e-8)
    np.testing.assert_allclose(stepped.mixtures, reference.weights_, atol=1e-8)
    np.testing.assert_allclose(stepped.means, reference.means_, atol=1e-8)
    # hmmlearn takes a mixture's variance about the old mean, and we about the new one.
    about_old_means = stepped.variances + (stepped.means - model.means) ** 2
    np.testing.assert_allclose(about_old_means, reference.covars_, atol=1e-8)


def test_every_step_raises_the_weighted_likelihood():
    model, sequences = example(STEPS)
    weights = np.array([0.4, 0.1, 0.1, 0.3, 0.1])
    history = []
    for _ in range(10):
        history.append(weights @ log_likelihood(model, sequences))
        model = reestimate(model, sequences, weights, variance_floor=1e-3)
    assert all(after > before for before, after in pairwise(history))


def test_fit_finds_unequal_stages_in_float32_and_survives_a_constant_feature():
    rng = np.random.default_rng(1)
    levels = np.repeat([-3, 0, 3], [6, 14, 10])
    sequences = np.zeros((8, 30, 2), np.float32)
    sequences[..., 0] = levels + rng.normal(0, 0.2, (8, 30))
    model = fit(
        sequences, np.ones(8), states=3, mixtures=2, iterations=8, variance_floor=0.01, rng=rng
    )
    state_means = (model.mixtures * model.means[..., 0]).sum(axis=1)
    np.testing.assert_allclose(state_means, [-3, 0, 3], atol=0.1)
    np.testing.assert_allclose(model.transitions.diagonal(), [5 / 6, 13 / 14, 1], atol=1e-3)
    assert np.all(model.variances[..., 1] == np.float32(0.01))
