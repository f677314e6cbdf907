"""Real pins and cameras, or their mocks, as the configuration says.

Each is imported when it is asked for, since the exit button must not wait for OpenCV.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from gpiozero import Factory

from device.hardware.pin_factory import chip_path, header_pins
from device.hardware.pins import Pins
from device.hardware.settings import CameraSettings, PinSettings
from device.hardware.wiegand_lines import Lines, WiegandLines

if TYPE_CHECKING:
    from device.hardware.camera import Frames
    from device.hardware.exposure import FaceExposure


def pin_factory(settings: PinSettings) -> AbstractContextManager[Factory]:
    if settings.factory == "mock":
        from device.sim.mock_pins import FolderPins

        return nullcontext(FolderPins(settings))
    return header_pins()


def wiegand_lines(settings: PinSettings, factory: Factory) -> Lines:
    assert settings.wiegand_d0 and settings.wiegand_d1
    if settings.factory == "mock":
        from device.sim.mock_wiegand import FolderLines

        return FolderLines(settings.mock_folder)
    return WiegandLines(chip_path(factory), settings.wiegand_d0, settings.wiegand_d1)


def open_camera(
    settings: CameraSettings, exposure: "FaceExposure", ready: Callable[[], bool], pins: Pins
) -> "Frames":
    """The visitors of a mock camera need to know when the door is `ready`, and see its lamp."""
    if settings.kind == "clips":
        from device.sim.mock_camera import MockCamera

        assert settings.device
        return MockCamera(ready, pins).watch(settings.device)
    return live_frames(settings, exposure)


def live_frames(settings: CameraSettings, exposure: "FaceExposure") -> "Frames":
    """Upright, and never stale."""
    import cv2

    from device.hardware.camera import current
    from device.hardware.camera_probe import require_pi_camera
    from device.hardware.pi_camera import pi_camera
    from device.hardware.webcam import webcam

    turns = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
    turn = turns.get(settings.rotation)
    if settings.kind == "picamera2":
        require_pi_camera()
    source = webcam(settings) if settings.kind == "webcam" else pi_camera(settings, exposure)
    with closing(source) as frames:
        for frame in current(frames, time.monotonic):
            yield frame if turn is None else replace(frame, image=cv2.rotate(frame.image, turn))
