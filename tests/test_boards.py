import pytest

from benchmarks.boards import frame_rate


@pytest.mark.parametrize(
    ("costs", "rate"), [([0.01], 30), ([0.05], 20), ([0.001] * 26 + [0.14], 27)]
)
def test_slow_frames_are_lost_even_if_the_mean_is_low(costs, rate):
    assert frame_rate(costs * 300, 1) == pytest.approx(rate, abs=0.1)
