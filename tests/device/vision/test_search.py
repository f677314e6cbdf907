import cv2
import numpy as np
import pytest

from device.vision.frame import Frame
from device.vision.networks import FaceBox
from device.vision.search import Lookout

STREET = cv2.resize(np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8), (320, 240))


def searches(scene, seconds, known=()):
    lookout, times = Lookout(), np.arange(0, seconds, 1 / 30).tolist()
    return [time for time in times if lookout.due(Frame(time, scene(time)), known)]


def traffic(time):
    return np.roll(STREET, round(310 * time), axis=1)


def with_visitor(image):
    return cv2.circle(image.copy(), (100, 120), 28, (25, 30, 40), -1)


def test_a_scene_that_always_moves_is_searched_about_once_a_second():
    assert 25 <= len(searches(traffic, 30)) <= 36


@pytest.mark.parametrize("arrival", [3.1, 3.5, 3.9, 4.3])
@pytest.mark.parametrize(("scene", "wait"), [(lambda time: STREET, 0.07), (traffic, 0.21)])
def test_someone_who_comes_and_stays_is_searched_for_at_once(scene, wait, arrival):
    times = searches(lambda time: with_visitor(scene(time)) if time >= arrival else scene(time), 5)
    assert any(arrival <= time <= arrival + wait for time in times)


def test_a_visitor_s_own_movement_is_no_reason_to_search_but_a_newcomer_is():
    def arrival(time):
        return with_visitor(STREET) if time > 1 else STREET

    assert searches(arrival, 3, [FaceBox(100 + 120j, 50)]) == [0]
    assert len(searches(arrival, 3, [FaceBox(250 + 120j, 50)])) == 2


def test_the_lamp_s_flashes_are_no_reason_to_look_beside_a_visitor():
    def flashing(time):
        return cv2.convertScaleAbs(STREET, alpha=1.15 if time > 1 else 1)

    assert searches(flashing, 3, [FaceBox(100 + 120j, 50)]) == [0]
    assert len(searches(flashing, 1.5)) == 2  # a light that comes on may show someone
