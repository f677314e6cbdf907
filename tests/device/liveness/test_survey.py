import itertools
import re

import numpy as np
import pytest

from device.liveness.settings import LampSettings
from device.liveness.survey import survey_lamp
from device.sim.light_model import LightModel
from device.vision.frame import Frame
from enroll_tool.drawn_faces import PEOPLE, perform


def survey(models, light, images=None, extra_delay=0):
    images = images or [next(perform(PEOPLE[0], "")).image]
    duties = [0.0] * (1 + extra_delay)
    frames = (
        light.expose(Frame(index / 20, image), duties[-1 - extra_delay])
        for index, image in enumerate(itertools.cycle(images))
    )
    result = survey_lamp(frames, duties.append, models, LampSettings(), seed=0)
    assert duties[-1] == 0
    return result


@pytest.mark.parametrize(("strength", "enough"), [(0.1, True), (0.01, False)])
def test_it_measures_the_lamp(models, strength, enough):
    seen, remedy = survey(models, LightModel(0, strength=strength, camera="power law", delay=2))
    assert float(re.search(r"([\d.]+)%", seen)[1]) == pytest.approx(100 * strength, rel=0.25)
    assert remedy is None if enough else "shade" in remedy


def test_a_dead_lamp(models):
    assert "wiring" in survey(models, LightModel(0, strength=0))[1]


def test_a_late_camera_needs_no_setting(models):
    seen, remedy = survey(models, LightModel(0, strength=0.1, delay=3), extra_delay=3)
    assert (seen.endswith("6 frames late"), remedy) == (True, None)


def test_nobody_there(models):
    assert survey(models, LightModel(0), [np.full((48, 64, 3), 99, np.uint8)])[0] == "not measured"
