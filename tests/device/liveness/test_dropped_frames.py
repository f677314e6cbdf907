import numpy as np
import pytest

from device.liveness.dropped_frames import DropCounter


@pytest.mark.parametrize(
    ("gaps_ms", "dropped"),
    [
        ([33, 34, 67, 33, 100], [0, 0, 1, 0, 2]),
        ([40, 40, 67, 67, 67], [0] * 5),
        ([40, 0, -500, 40, 400], [0] * 5),
    ],
    ids=["drops", "another rate", "a clock that stops or jumps"],
)
def test_only_whole_missing_frames_count(gaps_ms, dropped):
    counter = DropCounter()
    times = np.cumsum([0, *gaps_ms]) / 1000
    assert [counter.dropped_before(time) for time in times] == [0, *dropped]
