from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.hardware.exposure import BRIGHT, DIM, WANTED, FaceExposure, time_and_gain
from device.vision.phase import Phase
from device.vision.tone import Tone

SHADING = np.geomspace(0.4, 1.8, 50)  # from the brows to the cheeks


def face(time, brightness, tone=Tone.PI_4, flicker=0.0):
    return SimpleNamespace(time=time, brightness=brightness, tone=tone, flicker=flicker)


def levels(tone, stops, delay, phase=Phase.SETTLING):
    """A second of a face that the camera's own metering has left this many stops off."""
    exposure, queued, seen = FaceExposure(), deque([1.0] * delay), []
    for frame in range(30):
        exposure.current = queued.popleft()
        light = SHADING * tone.light[WANTED] * 2.0**stops * exposure.current
        seen.append(np.interp(light, tone.light, np.arange(256)).mean())
        exposure.update(frame / 30, phase, face(frame / 30, seen[-1], tone))
        queued.append(exposure.wanted or 1.0)
    return np.array(seen)


@pytest.mark.parametrize("tone", [Tone.PI_4, Tone.PI_5])
@pytest.mark.parametrize("stops", [-5, -3, -1.5, 1.5, 3, 5])
@pytest.mark.parametrize("delay", [1, 5])
def test_a_dark_or_burnt_out_face_comes_into_the_band_and_stays(tone, stops, delay):
    seen = levels(tone, stops, delay)
    assert not DIM <= seen[0] <= BRIGHT
    assert DIM <= seen[2 * delay] <= BRIGHT
    assert np.ptp(seen[2 * delay :]) == 0
    assert DIM <= seen.max() <= BRIGHT if stops < 0 else seen.min() >= DIM  # no overshoot


def test_nothing_changes_for_a_face_in_the_band_or_during_an_attempt():
    assert np.ptp(levels(Tone.PI_5, 0.5, 3)) == 0
    assert np.ptp(levels(Tone.PI_5, 3, 3, Phase.SPEAKING)) == 0


def test_the_exposure_is_held_for_a_face_and_let_go_after_it():
    exposure = FaceExposure()
    exposure.current = 0.02
    exposure.update(0, Phase.SETTLING, face(0, 100))
    exposure.update(1, Phase.EMPTY, None)
    assert exposure.wanted == 0.02
    exposure.update(3, Phase.EMPTY, None)
    assert exposure.wanted is None


def test_the_other_mains_frequency_is_tried_when_bands_show():
    exposure, tried = FaceExposure(), []
    exposure.current = 0.02
    for now, flicker in (0, 0), (1, 0.2), (2, 0.1), (100, 0), (200, 0.2):
        exposure.update(now, Phase.READY, face(now, 100, flicker=flicker))
        tried.append(exposure.mains_hz)
    assert tried == [50, 60, 60, 60, 50]


@given(st.floats(1e-4, 0.25), st.sampled_from([50, 60]), st.sampled_from([15, 30, 60]))
def test_dim_light_is_exposed_for_whole_flickers(exposure, mains_hz, fps):
    seconds, gain = time_and_gain(exposure, 1 / fps, mains_hz, (1.12, 32))
    assert seconds * gain == pytest.approx(exposure)
    assert seconds <= 1 / fps
    flickers = seconds * 2 * mains_hz
    assert flickers == pytest.approx(round(flickers)) or (
        flickers < 1 and gain == pytest.approx(1.12)
    )
