import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM

from device.matching.hmm import OFF_PACE, edge_weights, viterbi


def reference(means, frames):
    """hmmlearn's best path. Its hidden state is our frame, and it observes our states' means.

    Our weights are not normalised, so each row's remainder goes to a sink that emits nothing
    likely, and the weight of ending rides on one last observation.
    """
    count, axes = frames.shape
    edges = np.exp(edge_weights(count).astype(float))
    moves = np.eye(count, k=1) + np.exp(OFF_PACE) * (np.eye(count) + np.eye(count, k=2))
    transitions = np.zeros((count + 2, count + 2))
    transitions[:count, :count], transitions[:count, count] = moves / 4, edges[::-1] / 4
    transitions[:, -1] = 1 - transitions.sum(axis=1)
    model = GaussianHMM(count + 2, covariance_type="diag")
    model.n_features = axes
    model.startprob_, model.transmat_ = np.r_[edges / edges.sum(), 0, 0], transitions
    end, sink = np.full((1, axes), 100.0), np.full((1, axes), -1000.0)
    model.means_, model.covars_ = np.vstack([frames, end, sink]), np.ones((count + 2, axes))
    weight, path = model.decode(np.vstack([means, end]))
    constants = np.log(edges.sum()) + len(means) * np.log(4)
    return path[:-1], weight + constants + (len(means) + 1) * axes * np.log(2 * np.pi) / 2


@pytest.mark.parametrize(("states", "frames"), [(8, 8), (21, 35), (30, 12), (2, 40), (3, 2)])
def test_paths_and_weights_agree_with_hmmlearn(states, frames):
    rng = np.random.default_rng(states)
    means, seen = rng.normal(size=(states, 4)), rng.normal(size=(frames, 4))
    emissions = -0.5 * ((means[:, None] - seen) ** 2).sum(axis=2)
    orders = np.array([rng.permutation(states) for _ in range(3)])
    for first in range(len(orders)):
        rolled = np.roll(orders, -first, axis=0)
        expected = [reference(means[order], seen) for order in rolled]
        path, weights = viterbi(emissions, rolled)
        assert path.tolist() == expected[0][0].tolist()
        assert weights == pytest.approx([weight for _, weight in expected], rel=1e-5)
