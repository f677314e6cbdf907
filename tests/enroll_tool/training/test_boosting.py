import numpy as np
import pytest

from enroll_tool.training.boosting import ERROR_FLOOR, best_threshold, boost, random_subspace


class Scripted:
    """A weak learner on a line: distances are differences of position. It notes its weights."""

    def __init__(self, takes, impostors):
        self.takes, self.impostors, self.seen = np.array(takes), np.array(impostors), []

    def __call__(self, weights):
        self.seen.append(weights)
        column = self.takes[:, None]
        return len(self.seen), abs(column - self.takes), abs(column - self.impostors)


def test_a_worked_round():
    train = Scripted([0.0, 1.0, 5.0], [9.5])
    first, second = boost(train, takes=3, impostors=1, rounds=2)

    # Genuine 1, 4, 5 and impostor 4.5, 8.5, 9.5, each weighing 1/6. The first best cut, 4.25,
    # gets only the pair (0, 2) wrong.
    assert first.threshold == 4.25
    assert first.alpha == pytest.approx(0.5 * np.log(5))
    # That pair now weighs 5/10 and the others 1/10. Eq. 18 gives 6, 2 and 6 parts in 14.
    np.testing.assert_allclose(train.seen, [[1 / 3] * 3, [6 / 14, 2 / 14, 6 / 14]])
    # So the second cut takes it in, at the price of one impostor pair.
    assert second.threshold == 6.75
    assert second.alpha == pytest.approx(0.5 * np.log(9))


def test_without_pairs_each_example_stands_at_its_nearest_take():
    (only,) = boost(Scripted([0.0, 1.0, 5.0], [9.5]), 3, 1, rounds=1, in_pairs=False)
    assert only.threshold == 4.25  # between genuine 1, 1, 4 and impostor 4.5
    assert only.alpha == pytest.approx(0.5 * np.log(1 / ERROR_FLOOR - 1))


def test_a_learner_at_chance_ends_the_rounds():
    assert boost(Scripted([1.0, 1.0, 1.0], [1.0, 1.0]), 3, 2, rounds=5) == []


@pytest.mark.parametrize("seed", range(20))
def test_the_threshold_is_as_good_as_a_search_of_all(seed):
    rng = np.random.default_rng(seed)
    distances, is_genuine = rng.integers(0, 8, 20).astype(float), np.arange(20) < 10
    weights = rng.dirichlet(np.ones(10), 2).ravel() / 2

    def error(threshold):
        return weights[(distances < threshold) != is_genuine].sum()

    least = min(error(threshold) for threshold in distances)
    assert error(best_threshold(distances, is_genuine, weights)) == pytest.approx(least)


def test_a_subspace_keeps_the_same_share_of_every_category():
    rng = np.random.default_rng(0)
    first, second = (random_subspace([9, 80, 91], 0.7, rng) for _ in range(2))
    assert np.histogram(first, [0, 9, 89, 180])[0].tolist() == [6, 56, 63]
    assert len(set(first)) == 125
    assert set(first) != set(second)
