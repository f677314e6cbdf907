import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.sim.fades import without_fades
from device.vision.frame import Frame

SCENE = np.random.default_rng(0).integers(20, 220, (30, 40, 3), np.uint8)


def played(gains):
    """The number and the gain of each frame that comes out."""
    frames = (Frame(index, (SCENE * gain).astype(np.uint8)) for index, gain in enumerate(gains))
    return [
        (each.time, round(each.image.mean() / SCENE.mean(), 1)) for each in without_fades(frames)
    ]


def test_black_ends_are_dropped_and_fading_frames_are_restored():
    gains = [0, 0, 0.1, 0.4, 0.7, 1, 1, 1, 0.6, 0.2, 0, 0]
    assert played(gains) == [(index, 1) for index in range(3, 9)]


def test_a_dim_first_frame_that_is_repeated_is_restored_too():
    assert played([0.1, 0.1, 0.5, 0.5, 1, 1, 1]) == [(index, 1) for index in range(2, 7)]


def test_a_blank_frame_of_any_colour_is_dropped():
    green = np.full_like(SCENE, (0, 135, 0))
    frames = [Frame(0, green), Frame(1, SCENE), Frame(2, SCENE)]
    assert [frame.time for frame in without_fades(frames)] == [1, 2]


@pytest.mark.parametrize("gains", [[], [1], [0.9, 0.95, 1, 1, 0.9], [1] * 80 + [0.5, 0, 1, 1]])
def test_ordinary_changes_and_darkness_in_the_middle_are_kept(gains):
    assert played(gains) == [(index, round(gain, 1)) for index, gain in enumerate(gains)]


@given(st.lists(st.sampled_from([0, 0.1, 0.5, 0.9, 1]), min_size=1, max_size=150))
def test_something_is_always_left_and_in_order(gains):
    numbers = [number for number, _ in played(gains)]
    assert numbers
    assert numbers == sorted(set(numbers))


def test_steady_frames_are_not_held_back():
    taken = []

    def frames():
        for number in range(100):
            taken.append(number)
            yield Frame(number, np.tile(np.arange(60, 180, 3, np.uint8)[:, None], (30, 1, 3)))

    delays = [taken[-1] - frame.time for frame in without_fades(frames())]
    assert max(delays[32:]) == 1
