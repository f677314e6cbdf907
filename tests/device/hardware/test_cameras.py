import itertools
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from device.hardware import pi_camera
from device.hardware.camera import MAX_BACKLOG, CameraError, current
from device.hardware.exposure import FaceExposure
from device.hardware.settings import CameraSettings
from device.runtime.backends import live_frames
from device.vision.frame import Frame
from device.vision.tone import Tone


def first_frame(**settings):
    with closing(live_frames(CameraSettings(**settings), FaceExposure())) as frames:
        return next(frames)


def test_the_pi_camera_gives_bgr_with_the_sensors_time_and_its_whole_view(fake):
    picamera2, before = fake("picamera2"), time.monotonic()
    frame = first_frame(mains_hz=60)
    (camera,) = picamera2.opened
    assert frame.image.shape == (480, 640, 3) and tuple(frame.image[0, 0]) == (0, 0, 200)
    assert before < frame.time < time.monotonic()
    assert camera.camera_config["sensor"] == {"output_size": (1640, 1232), "bit_depth": 10}
    controls = camera.camera_config["controls"]
    assert (controls["AeMeteringMode"].name, controls["AeFlickerPeriod"]) == (
        CameraSettings().metering.capitalize(),
        8333,
    )
    assert not camera.is_open


def test_a_wide_sensor_keeps_its_shape_and_a_focusing_lens_is_fixed(fake):
    picamera2 = fake("picamera2")
    picamera2.CONTROLS += ["AfMode", "LensPosition"]
    picamera2.MODES = [
        {
            "size": (1536, 864),
            "bit_depth": 10,
            "fps": 120.13,
            "crop_limits": (768, 432, 3072, 1728),
        },
        {"size": (2304, 1296), "bit_depth": 10, "fps": 56.03, "crop_limits": (0, 0, 4608, 2592)},
        {"size": (4608, 2592), "bit_depth": 10, "fps": 14.35, "crop_limits": (0, 0, 4608, 2592)},
    ]
    assert first_frame(rotation=90).image.shape == (640, 360, 3)
    config = picamera2.opened[0].camera_config
    assert (config["sensor"]["output_size"], config["controls"]["LensPosition"]) == (
        (2304, 1296),
        2,
    )


@pytest.mark.parametrize(("condition", "message"), [("absent", "none found"), ("silent", "no pic")])
def test_a_failed_pi_camera_is_an_error_and_is_let_go(
    fake, tmp_path, monkeypatch, condition, message
):
    fake("picamera2")
    monkeypatch.setattr(pi_camera, "TIMEOUT", 0.01)
    monkeypatch.setenv("FAKE_CAMERA", str(tmp_path / "camera"))
    (tmp_path / "camera").write_text(condition)
    with pytest.raises(CameraError, match=message):
        first_frame()
    (tmp_path / "camera").unlink()
    assert first_frame().image.any()


def test_the_pi_camera_is_set_by_hand_for_a_face_and_then_handed_back(fake):
    picamera2, exposure = fake("picamera2"), FaceExposure()
    with closing(live_frames(CameraSettings(), exposure)) as frames:

        def controls_for(wanted):
            exposure.wanted = wanted
            assert next(frames).tone is Tone.PI_4
            controls = picamera2.opened[0].camera_config["controls"]
            return controls["ExposureTime"], controls["AnalogueGain"], controls["AeFlickerPeriod"]

        assert next(frames).exposure == exposure.current == 0.01
        assert controls_for(0.002) == (2000, 1, 10_000)
        assert controls_for(1e-9) == (75, 1, 10_000)
        exposure.mains_hz = 60
        assert controls_for(5.0) == (25_000, 10.67, 8333)
        assert controls_for(None) == (0, 0, 8333)


def test_a_missing_webcam_is_named(tmp_path):
    with pytest.raises(CameraError, match=r"cannot open .*video9"):
        first_frame(kind="webcam", device=tmp_path / "video9")


@pytest.mark.parametrize(
    ("failure", "message"),
    [((False, None), "gives no picture"), ((True, np.zeros((1, 6), np.uint8)), "pixel format")],
)
def test_a_webcam_is_turned_clockwise_and_its_failures_are_errors(monkeypatch, failure, message):
    class Capture:
        released = False

        def __init__(self, device, backend):
            self.pictures = iter([(True, np.uint8([[[1] * 3, [2] * 3]])), failure])
            self.read, self.isOpened = self.pictures.__next__, lambda: True
            self.set, self.get = lambda *_: True, {cv2.CAP_PROP_POS_MSEC: 1500.0}.get

        def release(self):
            Capture.released = True

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    frames = live_frames(CameraSettings("webcam", Path("video0"), rotation=90), FaceExposure())
    frame = next(frames)
    assert (frame.time, frame.image[..., 0].tolist()) == (1.5, [[1], [2]])
    with pytest.raises(CameraError, match=message):
        next(frames)
    assert Capture.released


class Board:
    """A clock, and a camera with a fixed delay that queues every picture."""

    def __init__(self):
        self.now = 0.0

    def frames(self):
        for index in itertools.count():
            self.now = max(self.now, index / 30 + 0.07)
            yield Frame(index / 30, None)


@pytest.mark.parametrize(("work", "seen"), [(0.01, 1800), (0.1, 600), (0.3, 200)])
def test_a_slow_board_drops_frames_and_stays_current(work, seen):
    board, ages = Board(), []
    for frame in current(board.frames(), lambda: board.now):
        if frame.time >= 60:
            break
        ages.append(board.now - frame.time)
        board.now += work
    assert max(ages) <= 0.07 + MAX_BACKLOG + 1e-9
    assert len(ages) == pytest.approx(seen, abs=3)


def test_a_camera_that_repeats_one_picture_is_an_error():
    clock = (step / 30 for step in itertools.count())
    with pytest.raises(CameraError, match="timestamps"):
        list(current(itertools.repeat(Frame(0, None)), clock.__next__))
