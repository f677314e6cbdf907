import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from enroll_tool.evaluation.metrics import Sample, eer, eer_interval, error_curve, frr_at_far


def sample(scores, groups, clips=None):
    return Sample(np.asarray(scores, float), np.asarray(groups), clips or len(groups))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("decimals", [0, 6])  # with many ties, and with none
def test_the_curve_and_its_points_are_scikit_learns(seed, decimals):
    rng = np.random.default_rng(seed)
    genuine, impostor = rng.normal(2, 1, 80).round(decimals), rng.normal(0, 1, 500).round(decimals)
    far, hits, _ = roc_curve(np.arange(580) < 80, [*genuine, *impostor], drop_intermediate=False)

    np.testing.assert_allclose(error_curve(genuine, impostor), [far[::-1], 1 - hits[::-1]])
    assert eer(genuine, impostor) == pytest.approx(np.maximum(far, 1 - hits).min())
    assert frr_at_far(genuine, impostor, 0.01) == pytest.approx(1 - hits[far <= 0.01].max())


def test_an_unscored_trial_is_denied_at_every_threshold():
    nothing = np.full(4, -np.inf)
    assert eer(np.array([-np.inf, 1, 2, 3]), nothing) == 0.25
    assert eer(nothing, nothing) == 1
    assert frr_at_far(np.array([-np.inf, 1]), nothing, 0.01) == 0.5


@pytest.mark.parametrize("errors", [0, 3, 40])
def test_with_one_account_the_interval_is_clopper_and_pearsons(errors):
    bounds = sample(np.zeros(40), [0] * 40).interval(np.array([errors]))
    np.testing.assert_allclose(bounds, binomtest(errors, 40).proportion_ci(), atol=1e-9)


def test_the_interval_widens_for_gathered_errors_few_accounts_and_reused_clips():
    def upper(accounts, errors, clips=None):
        wrong = np.isin(np.arange(200), errors)
        trials = sample(wrong, np.arange(200) * accounts // 200, clips)
        return trials.interval(np.bincount(trials.groups, wrong))[1]

    assert upper(20, range(10)) > 2 * upper(20, range(0, 200, 20))
    assert upper(4, []) > 2 * upper(50, []) > 0
    assert upper(20, [], clips=20) > 5 * upper(20, [])


def test_the_intervals_cover_the_truth_when_eight_accounts_differ():
    rng = np.random.default_rng(0)
    groups, truth = np.arange(160) // 20, 0.158655  # the normal tail beyond one deviation
    covered = np.zeros(2)
    for _ in range(200):
        genuine, impostor = (
            sample(mean + 0.6 * rng.normal(size=8)[groups] + 0.8 * rng.normal(size=160), groups)
            for mean in (1, -1)
        )
        accepted = np.bincount(groups, impostor.scores >= 0)
        bounds = impostor.interval(accepted), eer_interval(genuine, impostor)
        covered += [low <= truth <= high for low, high in bounds]
    assert np.all(covered >= 0.92 * 200)
