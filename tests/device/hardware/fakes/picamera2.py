"""A Camera Module 2 behind picamera2's interface, traps included. It looks at a red wall.

The file that $FAKE_CAMERA names, if there is one, says "absent" or "silent".
"""

import contextlib
import os
import time
from enum import Enum
from pathlib import Path

import numpy as np

RED = {"RGB888": (0, 0, 200), "BGR888": (200, 0, 0), "XBGR8888": (200, 0, 0, 255)}
MODES = [
    {"size": size, "bit_depth": depth, "fps": fps, "crop_limits": crop}
    for depth in (10, 8)
    for size, fps, crop in [
        ((640, 480), 103.33, (1000, 752, 1280, 960)),
        ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
    ]
]
CONTROLS = [
    "FrameDurationLimits",
    "AeMeteringMode",
    "ExposureValue",
    "AeFlickerMode",
    "AeFlickerPeriod",
    "ExposureTime",
    "AnalogueGain",
]
LIMITS = {"ExposureTime": (75, 11_766_829, None), "AnalogueGain": (1.0, 10.67, None)}
opened = []


def _condition():
    with contextlib.suppress(KeyError, FileNotFoundError):
        return Path(os.environ["FAKE_CAMERA"]).read_text()
    return ""


class CompletedRequest:
    def __init__(self, stream):
        self._stream, self._time = stream, time.monotonic_ns()

    def make_array(self, name):
        (width, height), pixel = self._stream["size"], RED[self._stream["format"]]
        return np.full((height, width, len(pixel)), pixel, np.uint8)

    def get_metadata(self):
        return {"SensorTimestamp": self._time, "ExposureTime": 10_000, "AnalogueGain": 1.0}


class Picamera2:
    platform = Enum("Platform", "VC4 PISP").VC4

    @staticmethod
    def global_camera_info():
        return [] if _condition() == "absent" else [{"Model": "imx219", "Num": 0}]

    def __init__(self, camera_num=0):
        if _condition() == "absent":
            raise RuntimeError(f"No camera number {camera_num} found")
        if any(camera.is_open for camera in opened):
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.is_open, self.started, self.camera_config, self._jobs = True, False, None, 0
        opened.append(self)

    @property
    def sensor_modes(self):
        self.camera_config = None  # reading them reconfigures the camera
        return MODES

    @property
    def camera_controls(self):
        return dict.fromkeys(CONTROLS) | LIMITS

    def create_video_configuration(self, main={}, raw={}, buffer_count=6, controls={}, sensor={}):  # noqa: B006
        main = {"format": "XBGR8888", "size": (1280, 720)} | main
        return {"main": main, "controls": controls, "sensor": sensor}

    def configure(self, camera_config=None):
        for name in set(camera_config["controls"]) - set(CONTROLS):
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.camera_config = camera_config

    def set_controls(self, controls):
        self.configure(self.camera_config | {"controls": self.camera_config["controls"] | controls})

    def start(self):
        self.started = True

    @contextlib.contextmanager
    def captured_request(self, wait=None):
        assert self.started and wait not in (None, True, False), "this could wait for ever"
        if _condition():
            self._jobs += 1
            time.sleep(wait)
            raise TimeoutError
        time.sleep(1 / 30)
        yield CompletedRequest(self.camera_config["main"])

    def cancel_all_and_flush(self):
        self._jobs = 0

    def close(self):
        assert not self._jobs, "this would block behind the capture that timed out"
        self.is_open = self.started = False
