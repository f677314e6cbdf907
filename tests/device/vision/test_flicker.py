import cv2
import numpy as np
import pytest

from device.vision.flicker import Flicker
from device.vision.frame import Frame
from device.vision.tone import Tone

SCENE = cv2.resize(np.random.default_rng(0).integers(40, 190, (9, 12), np.uint8), (320, 240))
ROWS = np.arange(240)[:, None] / 240
PART = np.s_[60:180, 100:220]


def film(gain, tone=Tone.UNKNOWN, scene=lambda time: SCENE, sideways=False):
    """The flicker after two seconds, and the unrest of the last frames before and after it."""
    flicker, raw, evened = Flicker(), [], []
    for time in np.arange(0, 2, 0.04).tolist():
        light = tone.light[scene(time)] * gain(time)
        grey = np.rint(np.interp(light, tone.light, np.arange(256))).astype(np.uint8)
        grey = cv2.transpose(grey) if sideways else grey
        flicker.update(Frame(time, cv2.merge([grey] * 3), tone), closely=False)
        raw.append(grey[PART])
        evened.append(flicker.remove(grey[PART], 100, 60))
    unrest = (np.diff(np.float32(each[-20:]), axis=0).std() for each in (raw, evened))
    return flicker, *unrest


def bands(depth, hertz, cycles=3.3):
    return lambda time: 1 + depth * np.sin(2 * np.pi * (cycles * ROWS + hertz * time))


@pytest.mark.parametrize(("depth", "hertz", "cycles"), [(0.2, 1, 6), (0.3, 10, 3.3), (0.1, 5, 1.8)])
@pytest.mark.parametrize(("tone", "sideways"), [(Tone.UNKNOWN, False), (Tone.PI_4, True)])
def test_rolling_bands_are_undone(depth, hertz, cycles, tone, sideways):
    flicker, raw, evened = film(bands(depth, hertz, cycles), tone, sideways=sideways)
    assert evened < max(raw / 8, 0.7)
    assert depth / 2 < flicker.depth < 2 * depth
    assert not flicker.severe


def test_bands_too_deep_to_undo_are_named():
    assert film(bands(0.9, 10))[0].severe


def test_a_white_sky_does_not_hide_the_bands():
    sky = np.arange(320) > 130
    rolling = bands(0.2, 10)
    assert film(lambda time: np.where(sky, 99, rolling(time)))[0].depth > 0.1


def test_the_lamp_is_left_in_the_picture():
    rolling, beam = bands(0.2, 10), np.exp(-2 * (ROWS - 0.4) ** 2)
    _, alone, _ = film(lambda time: 1 + 0.1 * beam * (time % 0.4 < 0.2))
    _, _, evened = film(lambda time: rolling(time) + 0.1 * beam * (time % 0.4 < 0.2))
    assert evened == pytest.approx(alone, rel=0.15)


def test_neither_the_lamp_nor_a_passer_by_is_flicker():
    def passing(time):
        return cv2.circle(SCENE.copy(), (round(160 * time), 120), 60, (20,), -1)

    flicker, raw, evened = film(lambda time: 1 + 0.3 * (time % 0.4 < 0.2), scene=passing)
    assert (flicker.depth, evened) == (0, raw)
