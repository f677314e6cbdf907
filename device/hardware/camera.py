"""What all cameras share. A camera is a generator of frames: it opens on the first, raises
CameraError rather than wait for ever, and lets go of the device when closed."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import cv2

from device.errors import LipgateError
from device.hardware.exposure import FaceExposure
from device.hardware.pins import Pins
from device.hardware.settings import CameraSettings
from device.vision.frame import Frame

Frames = Generator[Frame, None, None]
TIMEOUT = 2.0  # seconds without a picture
MAX_BACKLOG = 0.1  # seconds that a picture may have queued, beyond the camera's own delay
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class CameraError(LipgateError):
    pass


def open_camera(
    settings: CameraSettings, exposure: FaceExposure, ready: Callable[[], bool], pins: Pins
) -> Frames:
    """The visitors of a mock camera need to know when the door is `ready`, and see its lamp."""
    if settings.kind == "clips":
        from device.sim.mock_camera import MockCamera

        assert settings.device
        return MockCamera(ready, pins).watch(settings.device)
    return live_frames(settings, exposure)


def live_frames(settings: CameraSettings, exposure: FaceExposure) -> Frames:
    from device.hardware.pi_camera import pi_camera
    from device.hardware.webcam import webcam

    source = webcam(settings) if settings.kind == "webcam" else pi_camera(settings, exposure)
    with closing(source) as frames:
        for frame in current(frames, time.monotonic):
            turn = _TURNS.get(settings.rotation)
            yield frame if turn is None else Frame(frame.time, cv2.rotate(frame.image, turn))


def current(frames: Iterator[Frame], now: Callable[[], float]) -> Iterator[Frame]:
    """Skip what has queued up, so that a slow board sees fewer frames and never older ones."""
    least_lag, last_time, last_given = math.inf, -math.inf, now()
    for frame in frames:
        lag = now() - frame.time
        least_lag = min(least_lag, lag)
        if frame.time > last_time and lag - least_lag <= MAX_BACKLOG:
            yield frame
            last_time, last_given = frame.time, now()
        elif now() - last_given > TIMEOUT:
            raise CameraError("its timestamps have stopped, or fallen behind")
