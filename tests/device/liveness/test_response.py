import random
from dataclasses import replace

import cv2
import numpy as np
import pytest

from device.liveness.evidence import RISK, Lineup
from device.liveness.lamp import Lamp
from device.liveness.pattern import Pattern
from device.liveness.response import Liveness
from device.liveness.settings import LampSettings
from device.sim.camera_model import CAMERAS
from device.sim.light_model import LightModel
from device.vision.frame import Frame
from tests.device.liveness.doorstep import SKIN, sighting, skin, stand

SPEECH = 0.9, 1.4
ROWS, COLUMNS = np.indices(SKIN.shape)


def respond(light, **options):
    return stand(light, **options)[0].response(1, *SPEECH)


def spot(row, column, width):
    return np.exp(-((ROWS - row) ** 2 + (COLUMNS - column) ** 2) / (2 * width**2))


@pytest.mark.parametrize("delay", [1, 3, 4, 7])
@pytest.mark.parametrize("strength", [0.03, 0.3])
def test_skin_is_live_and_its_strength_and_delay_are_measured(strength, delay):
    response = respond(skin(strength), delay=delay, seed=delay)
    assert response.outcome is Liveness.LIVE
    assert response.strength == pytest.approx(strength, rel=0.2)
    assert response.delay == delay


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
def test_any_frame_rate_will_do(fps):
    assert respond(skin(0.1), fps=fps, seconds=2.2).outcome is Liveness.LIVE


def test_dropped_frames_do_not_upset_the_delay():
    responses = [respond(skin(0.05), fps=30, delay=3, dropped=0.1, seed=seed) for seed in range(40)]
    assert sum(response.outcome is Liveness.LIVE for response in responses) >= 39


def test_a_learned_delay_finds_fainter_flashes_and_gives_way_to_a_new_one():
    def passes(seed, light, delay, earlier_visits):
        lamp = Lamp(LampSettings(), seed)
        for _ in range(earlier_visits):
            lamp.delay.learn(2)
        stand(light, lamp=lamp, delay=delay)
        return lamp.response(1, *SPEECH).outcome is Liveness.LIVE, lamp.delay.usual

    def faint(time, duty):
        return SKIN * (1 + 0.02 * duty + random.Random(time).gauss(0, 0.004))

    learned, unlearned = (sum(passes(seed, faint, 2, n)[0] for seed in range(60)) for n in (1, 0))
    assert learned > unlearned
    assert passes(0, skin(0.2), 6, earlier_visits=0) == (True, range(5, 8))
    assert passes(0, skin(0.2), 6, earlier_visits=3) == (True, range(1, 4))


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("level", [40, 110, 175, 200])
def test_every_tone_curve_tells_skin_from_a_screen(camera, level):
    def outcomes(screen):
        return [
            filmed(LightModel(seed, screen, camera=camera, levels=(120, level), flicker=0))
            for seed in range(4)
        ]

    live = outcomes(screen=False)
    assert Liveness.SCREEN not in live
    assert live.count(Liveness.LIVE) >= (0 if camera == "S-curve" and level > 170 else 4)
    assert Liveness.LIVE not in outcomes(screen=True)


def filmed(light, lamp=None):
    lamp, image = (
        lamp or Lamp(LampSettings(), 0),
        cv2.cvtColor(sighting(0).face, cv2.COLOR_GRAY2BGR),
    )
    light.camera.noise /= 3  # as the tracker's blur leaves it
    for time in np.arange(0, 2, 0.04).tolist():
        frame = light.expose(Frame(time, image), lamp.duty)
        face = replace(sighting(time), face=frame.image[..., 0], tone=frame.tone)
        lamp.update(frame, face, [face])
    return lamp.response(1, *SPEECH).outcome


@pytest.mark.parametrize(("camera", "flattened"), [("S-curve", True), ("Rec. 709", False)])
def test_the_door_learns_whether_its_webcam_flattens_highlights(camera, flattened):
    def visit(level, lamp):
        light = LightModel(1, camera=camera, levels=(120, level), flicker=0, strength=0.1)
        return filmed(light, lamp)

    lamp = Lamp(LampSettings(), 0)
    assert (visit(175, None) is Liveness.UNSEEN) == flattened
    assert [visit(135, lamp) for _ in range(3)] == [Liveness.LIVE] * 3
    assert lamp.highlights.flattened == flattened
    assert visit(175, lamp) is Liveness.LIVE


def test_one_jump_of_the_exposure_does_not_hide_the_pattern():
    def jumping(time, duty):
        return SKIN * (1 + 0.05 * duty) * (1.6 if time > 1.1 else 1)

    assert respond(jumping, seconds=2.4).outcome is Liveness.LIVE


def test_an_uneven_beam_and_a_drifting_exposure_are_live():
    beam = 0.4 + spot(10, 20, 25)
    response = respond(lambda time, duty: SKIN * (1 + 0.1 * duty * beam) * np.exp(-0.2 * time))
    assert response.outcome is Liveness.LIVE


def test_glare_is_a_screen_wherever_it_falls():
    rng = np.random.default_rng(0)
    brightest = np.unravel_index(SKIN[:48, 8:64].argmax(), (48, 56)) + np.array([0, 8])
    places = [(*brightest, width) for width in (3, 6, 12)] + rng.uniform(4, 48, (30, 3)).tolist()
    for seed, place in enumerate(places):
        glare = 0.01 + 0.08 * spot(*place)
        response = respond(lambda _, duty, glare=glare: SKIN + duty * glare, seed=seed)
        assert response.outcome is not Liveness.LIVE, place
    assert respond(lambda _, duty: SKIN + 0.03 * duty).outcome is Liveness.SCREEN


def test_a_dead_lamp_is_unseen():
    assert respond(skin(0)).outcome is Liveness.UNSEEN


@pytest.mark.parametrize("level", [0.0, 5.0])
def test_a_black_or_burnt_out_face_is_unseen(level):
    assert respond(lambda *_: np.full_like(SKIN, level)).outcome is Liveness.UNSEEN


@pytest.mark.parametrize("seconds", [0.04, 0.2, 0.4])
def test_a_glimpse_proves_nothing(seconds):
    assert respond(skin(0.3), seconds=seconds).outcome is Liveness.UNSEEN


def test_a_print_before_and_after_does_not_vouch_for_the_speech():
    def swapped(time, duty):
        return SKIN * (1 + 0.2 * duty * (not 1 <= time <= 2))

    lamp, _ = stand(swapped, seconds=3)
    assert lamp.response(1, 1, 2).outcome is not Liveness.LIVE
    assert stand(skin(0.2), seconds=3)[0].response(1, 1, 2).outcome is Liveness.LIVE


def test_a_recording_of_the_last_visit_fails():
    _, filmed = stand(skin(0.2), seed=0)
    for seed in range(1, 30):
        frames = iter([0, 0, *filmed])
        response = respond(lambda *_, frames=frames: SKIN * (1 + 0.2 * next(frames)), seed=seed)
        assert response.outcome is Liveness.UNSEEN


@pytest.mark.parametrize("recording", ["pattern", "noise", "square wave"])
def test_the_chance_is_honest_whatever_a_recording_holds(recording):
    rng, weight, trials = random.Random(0), np.ones(30, np.float32), 800

    def levels(count):
        pattern = Pattern(rng)
        return np.array([pattern.level(index / 25) for index in range(count)])

    def seen():
        if recording == "pattern":
            return np.pad(levels(28), (3, 0))  # played in step with the door
        if recording == "noise":
            return np.array([rng.gauss() for _ in range(31)])
        return 1.0 * (np.arange(31) % 11 < 5)

    def chance():
        lineup = Lineup(levels(30), 0, 0.04, weight, longest=8)
        return lineup.match(np.diff(seen()), range(1, 9)).chance

    chances = np.array([chance() for _ in range(trials)])
    for risk in RISK, 0.02, 0.2:
        assert (chances <= risk).sum() <= trials * risk + 3 * np.sqrt(trials * risk)
    assert (chances <= 0.2).mean() > 0.15
