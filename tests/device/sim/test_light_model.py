import numpy as np
import pytest

from device.sim.light_model import STRENGTH, LightModel
from device.vision.frame import Frame

DARK, BRIGHT = np.s_[40:60:2, 50:70], np.s_[41:60:2, 50:70]
STRIPES = np.full((100, 120, 3), 60, np.uint8)
STRIPES[1::2] = 160


def film(light, duties):
    frames = (light.expose(Frame(index / 25, STRIPES), duty) for index, duty in enumerate(duties))
    return np.array([(frame.image[DARK].mean(), frame.image[BRIGHT].mean()) for frame in frames])


def effect(seed, duties, **options):
    """Coded brightness of the (dark, bright) stripes, against the same camera without the lamp."""
    lit, unlit = (film(LightModel(seed, **options), run) for run in (duties, [0] * len(duties)))
    return lit / unlit - 1


def test_the_lamp_shows_one_to_three_frames_late():
    change = np.array([effect(seed, [1, 1, 1], strength=0.3)[:, 1] for seed in range(30)])
    shown = change / change[:, 2:]
    assert (change[:, 2] > 0.06).all()
    assert shown[:, 0].max() > 0.7
    assert shown[:, 1].min() < 0.3


def test_skin_answers_in_proportion_and_a_screen_does_not():
    for seed in range(10):
        dark, bright = effect(seed, [1, 1, 1], strength=0.1)[-1]
        assert dark == pytest.approx(bright, rel=0.1)
        dark, bright = effect(seed, [1, 1, 1], strength=0.1, screen=True, replay=False)[-1]
        assert dark > 4 * bright


def test_auto_exposure_undoes_a_steady_lamp_and_drifts():
    change = effect(0, [1] * 150, strength=0.3)[:, 1]
    assert change[-1] < change.max() / 2
    assert 0.001 < np.log(film(LightModel(0), [0] * 150)[:, 1]).std() < 0.02


def test_a_replay_flashes_by_itself():
    def largest_step(replay):
        light = LightModel(0, screen=True, replay=replay)
        return np.abs(np.diff(film(light, [0] * 50)[:, 1])).max()

    assert largest_step(replay=True) > 1.2 > largest_step(replay=False)


def test_strengths_cover_their_range():
    strengths = [LightModel(seed).strength for seed in range(200)]
    assert (min(strengths), max(strengths)) == pytest.approx(STRENGTH, rel=0.1)


def test_an_unlit_picture_gains_only_noise():
    image = LightModel(0).expose(Frame(0, STRIPES), 0).image
    error = image.astype(float) - STRIPES
    assert abs(error.mean()) < 0.1
    assert 1 <= error.std() <= 3.1
