import numpy as np
import pytest

from device.sim.light_model import SOFTWARE_PWM_JITTER, STRENGTH, LightModel
from device.vision.frame import Frame
from device.vision.tone import Tone

DARK, BRIGHT = np.s_[40:60:2, 50:70], np.s_[41:60:2, 50:70]
STRIPES = np.full((100, 120, 3), 60, np.uint8)
STRIPES[1::2] = 160
WALL = np.full((100, 400, 3), 128, np.uint8)


def model(seed=0, **options):
    return LightModel(seed, **{"camera": "power law", "flicker": 0, "delay": 1} | options)


def film(light, duties, image=STRIPES, fps=25):
    frames = (light.expose(Frame(index / fps, image), duty) for index, duty in enumerate(duties))
    return np.array([frame.image[..., 0] for frame in frames], float)


def effect(duties, **options):
    """Coded brightness of the (dark, bright) stripes, against the same camera without the lamp."""
    lit, unlit = (film(model(**options), run) for run in (duties, [0] * len(duties)))
    return np.array(
        [
            [a[at].mean() / b[at].mean() - 1 for at in (DARK, BRIGHT)]
            for a, b in zip(lit, unlit, strict=True)
        ]
    )


@pytest.mark.parametrize("delay", [2, 4])
def test_the_lamp_shows_late(delay):
    change = effect([0, 1, 1, 1, 1, 1], strength=0.3, delay=delay)[:, 1]
    assert (change > 0.05).tolist() == [frame >= delay for frame in range(6)]


def test_a_rolling_shutter_shows_the_lamp_on_the_lower_rows_first():
    before, during = film(model(strength=1, delay=1.5), [0, 1], WALL, fps=30)
    assert during[-5:].mean() - before[-5:].mean() > 3 * (during[:5].mean() - before[:5].mean())


def test_skin_answers_in_proportion_and_a_screen_does_not():
    for seed in range(10):
        dark, bright = effect([1, 1], seed=seed, strength=0.1)[-1]
        assert dark == pytest.approx(bright, rel=0.15)
        dark, bright = effect([1, 1], seed=seed, strength=0.1, screen=True, replay=False)[-1]
        assert dark > 4 * bright


@pytest.mark.parametrize(
    ("camera", "tone", "output"), [("Pi 4", Tone.PI_4, 40642), ("Pi 5", Tone.PI_5, 38445)]
)
def test_a_pi_gives_its_published_curve_and_the_door_can_undo_it(camera, tone, output):
    light = model(camera=camera)
    assert light.expose(Frame(0, WALL), 0).tone is tone
    assert light.camera.light_for(255 * output / 65535) == pytest.approx(0.25, rel=0.01)
    for grey in 40, 110, 200:
        assert tone.light[grey] == pytest.approx(light.camera.light_for(grey), rel=0.01)


def test_a_pi_undoes_a_steady_lamp_sooner_than_a_webcam():
    pi, webcam = (effect([1] * 100, strength=0.3, camera=each)[:, 1] for each in ("Pi 4", "sRGB"))
    assert pi[15] / pi[0] < webcam[15] / webcam[0] - 0.1
    assert webcam[-1] < webcam[0] / 2


def test_a_pi_5_smears_a_faint_flash_and_not_a_strong_one():
    faint, strong = (effect([0, 1, 1, 1], strength=each, camera="Pi 5")[:, 0] for each in (0.03, 1))
    assert faint[1] / faint[3] < 0.8 < 0.97 < strong[1] / strong[3]


def test_mains_light_lays_bands_across_a_live_scene():
    rows = film(model(flicker=0.2), [0], WALL)[0].mean(axis=1)
    assert np.ptp(rows) == pytest.approx(128 * 0.4 / 2.15, rel=0.2)


def test_software_pwm_jitters_only_between_off_and_full():
    def unrest(duty):
        light = model(strength=5, jitter=SOFTWARE_PWM_JITTER)
        return np.diff(film(light, [duty] * 40)[20:].mean(axis=(1, 2))).std()

    assert unrest(0.1) > 10 * unrest(0)


def test_a_replay_flashes_by_itself():
    def largest_step(replay):
        frames = film(model(screen=True, replay=replay), [0] * 50)
        return np.abs(np.diff(frames.mean(axis=(1, 2)))).max()

    assert largest_step(replay=True) > 0.8 > largest_step(replay=False)


def test_strengths_cover_their_range():
    strengths = [LightModel(seed).strength for seed in range(200)]
    assert (min(strengths), max(strengths)) == pytest.approx(STRENGTH, rel=0.1)


@pytest.mark.parametrize("level", [40, 128, 200])
def test_an_unlit_picture_comes_out_at_the_level_asked_for_with_noise(level):
    image = model(camera="Pi 4", levels=(128, level)).expose(Frame(0, WALL), 0).image
    assert image.mean() == pytest.approx(level, abs=0.6)
    assert 0.7 <= image.std() <= 2.7
