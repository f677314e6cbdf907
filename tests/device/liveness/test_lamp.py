import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.liveness.lamp import Lamp
from device.liveness.response import Liveness
from device.liveness.settings import LampSettings
from device.vision.frame import Frame
from device.vision.phase import Problem
from tests.device.liveness.doorstep import SCENE, SKIN, sighting, skin, stand

NIGHT = SCENE // 10
SPELLS = st.tuples(
    st.sampled_from(["day", "night", "face", "waiting face", "dark face", "new faces"]),
    st.integers(1, 30),
    st.sampled_from([1 / 60, 1 / 25, 0.1]),
)


@given(st.lists(SPELLS, max_size=10), st.integers(0, 99))
def test_never_more_than_three_flashes_a_second(spells, seed):
    lamp, time, duty, rising, flashes = Lamp(LampSettings(), seed), 0.0, 0.0, False, []
    for scene, frames, interval in spells:
        for index in range(frames):
            time += interval
            track = index // 4 if scene == "new faces" else 0
            problem = Problem.TOO_DARK if scene == "dark face" else None
            seen = sighting(time, track=track, problem=problem) if "face" in scene else None
            frame = Frame(time, NIGHT if scene == "night" else SCENE)
            before, duty = (
                duty,
                lamp.update(frame, seen, [seen] if scene in ("face", "new faces") else []),
            )
            assert 0 <= duty <= 1
            if duty > before and not rising:
                flashes.append(time)
            rising = duty > before if duty != before else rising
    assert (np.diff(flashes) > 1 / 3).all()


def test_only_a_seed_makes_the_pattern_repeat():
    def duties(seed):
        return stand(skin(0.1), seconds=4, seed=seed)[1]

    assert duties(1) == duties(1) != duties(2)
    assert duties(None) != duties(None)


@pytest.mark.parametrize(("strength", "peak"), [(0.05, 1), (0.3, 1), (2, 0.15), (10, 0.03)])
def test_flashes_are_softened_where_the_lamp_is_strong(strength, peak):
    lamp, duties = stand(skin(strength), seconds=3)
    assert max(duties[4:]) == pytest.approx(peak, rel=0.25)
    assert lamp.response(1, 1, 2.5).outcome is Liveness.LIVE


def test_it_glows_in_the_dark_and_does_not_blink_at_its_own_light():
    lamp = Lamp(LampSettings(idle=0.15))

    def duties(image, start, stop):
        return [lamp.update(Frame(time, image), None, []) for time in range(start, stop)]

    assert set(duties(SCENE, 0, 10)) == {0}
    assert set(duties(NIGHT, 10, 20)) == {0.15}
    assert set(duties(SCENE, 20, 300)) == {0.15}
    assert duties(SCENE, 300, 330)[-1] == 0


def test_at_night_it_brightens_until_the_face_is_fit_and_flashes_above_that():
    lamp, duty, duties = Lamp(LampSettings(), 0), 0.0, []
    for time in np.arange(0, 5, 0.04).tolist():
        dark = duty < 0.3
        face = sighting(time, SKIN * duty, problem=Problem.TOO_DARK if dark else None)
        duty = lamp.update(Frame(time, NIGHT), face if time > 0.5 else None, [] if dark else [face])
        duties.append(duty)
    assert 0.3 <= min(duties[-50:]) < max(duties[-50:]) < 0.5
    assert lamp.response(1, 3.5, 4.5).outcome is Liveness.LIVE


def test_one_face_cannot_use_the_evidence_of_another():
    lamp, _ = stand(skin(0.2), seconds=2)
    assert lamp.response(1, 1, 2).outcome is Liveness.LIVE
    lamp.update(Frame(2, SCENE), None, [sighting(2), sighting(2, track=2)])
    assert lamp.response(1, 1, 2).outcome is Liveness.LIVE
    assert lamp.response(2, 1, 2).outcome is Liveness.UNSEEN


def test_a_clock_that_goes_back_does_not_stop_it():
    lamp = Lamp(LampSettings(), 0)
    for start, track in (100, 1), (0, 2):
        for time in np.arange(start, start + 1.5, 0.04).tolist():
            lamp.update(Frame(time, SCENE), None, [sighting(time, track=track)])
        assert lamp.primed(track)


@pytest.mark.parametrize(("fps", "seconds"), [(30, 0.5), (25, 0.5), (15, 0.9)])
def test_the_cue_need_not_wait_long_for_the_pattern(fps, seconds):
    assert stand(skin(0.1), seconds, fps=fps)[0].primed(1)
    assert not stand(skin(0.1), 0.3, fps=fps)[0].primed(1)


def test_a_late_camera_is_not_dazzled_at_night():
    assert max(stand(skin(10), seconds=3, delay=7)[1]) <= 0.1


def test_a_lamp_on_software_pwm_flashes_above_its_jitter():
    rng = np.random.default_rng(0)

    def night(_, duty):
        return SKIN * abs(0.1 + 2 * rng.normal(duty, 0.037))

    def passes(seed, jittery):
        lamp = Lamp(LampSettings(), seed, jittery)
        lamp.update(Frame(0, NIGHT), None, [])
        stand(night, seconds=2.2, lamp=lamp, start=1)
        return lamp.response(1, 2, 2.8).outcome is Liveness.LIVE

    assert sum(passes(seed, jittery=True) for seed in range(20)) >= 19
    assert sum(passes(seed, jittery=False) for seed in range(20)) < 10


def test_a_pattern_that_was_softened_by_mistake_comes_back_to_strength():
    def opening_up(time, duty):
        return SKIN * (0.3 if time < 0.2 else 1) * (1 + 0.05 * duty)

    lamp, duties = stand(opening_up, seconds=3.5)
    assert max(duties[:25]) <= 0.1 < 0.8 <= max(duties[40:])
    assert lamp.response(1, 2.5, 3).outcome is Liveness.LIVE


def test_a_new_exposure_starts_the_challenge_again():
    lamp, _ = stand(skin(0.1), seconds=1)
    lamp.update(Frame(1, SCENE, exposure=1.1), None, [sighting(1)])
    assert lamp.primed(1)
    lamp.update(Frame(1.04, SCENE, exposure=3), None, [sighting(1.04)])
    assert not lamp.primed(1)
