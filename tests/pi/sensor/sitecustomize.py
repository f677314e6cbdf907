"""Stands in for a Camera Module 3 and its pipeline, under the real picamera2 and libcamera types.

It looks at a red wall, and is there while the board has /dev/video0. A file `silent` on the board
pulls its cable. The controls that it is given are appended to the board's file `controls`.
"""

import os
import sys
import threading
import time
from collections import deque
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import libcamera
from libcamera import PixelFormat, Rectangle, Size, controls, properties

BOARD = Path(os.environ["PI_BOARD"])
RAW = "SBGGR10_CSI2P"
MODES = {  # size: the shortest frame in µs, and the part of the sensor that it sees
    (1536, 864): (8324, (768, 432, 3072, 1728)),
    (2304, 1296): (17849, (0, 0, 4608, 2592)),
    (4608, 2592): (69669, (0, 0, 4608, 2592)),
}
RED = {"RGB888": b"\0\0\xc8", "BGR888": b"\xc8\0\0", "XBGR8888": b"\xc8\0\0\xff", RAW: b"\0\0"}

# Raspberry Pi OS has libcamera 0.5 or later, whose controls picamera2 expects. Debian's is older.
for _name in "ExposureTimeMode", "AnalogueGainMode":
    if not hasattr(controls, _name):
        setattr(controls, _name, type("Control", (), {"name": _name})())


def _record(settings):
    with (BOARD / "controls").open("a") as file:
        file.writelines(f"{name} {value}\n" for name, value in settings.items())


class Configuration(list):
    sensor_config = None
    at = list.__getitem__

    def validate(self):
        for stream in self:
            row = stream.size.width * len(RED[str(stream.pixel_format)])
            stream.stride = -(-row // 128) * 128
            stream.frame_size = stream.stride * stream.size.height
        return libcamera.CameraConfiguration.Status.Valid


class Stream:
    def __init__(self):
        self.stream = self.configuration = self
        sizes = [Size(*size) for size in MODES]
        self.formats = SimpleNamespace(pixel_formats=[PixelFormat(RAW)], sizes=lambda _: sizes)


class FrameBuffer:
    """Only a pipeline can mark libcamera's own as filled."""

    Plane = libcamera.FrameBuffer.Plane
    metadata = SimpleNamespace(status=libcamera.FrameMetadata.Status.Success)

    def __init__(self, planes):
        self.planes = planes


class Request:
    def __init__(self, cookie):
        self.cookie, self.buffers, self.status = cookie, {}, libcamera.Request.Status.Complete
        self.add_buffer = self.buffers.__setitem__

    def reuse(self):
        pass

    def set_control(self, control, value):
        _record({control.name: value})


class Camera:
    id = "/base/axi/pcie@120000/rp1/i2c@88000/imx708@1a"

    def __init__(self, manager):
        self.properties = {properties.Model: "imx708", properties.draft.ColorFilterArrangement: 3}
        self.create_request = Request
        self._manager, self._queue, self._mode = manager, deque(), (2304, 1296)
        self._stopped = threading.Event()

    @property
    def controls(self):
        shortest, view = MODES[self._mode]
        limits = {
            controls.FrameDurationLimits: (shortest, 10**8),
            controls.ScalerCrop: (Rectangle(0, 0, 64, 64), Rectangle(*view)),
            controls.ExposureTime: (26, 10**8),
            controls.AnalogueGain: (1.0, 16.0),
            controls.ExposureValue: (-8.0, 8.0),
            controls.AeEnable: (False, True),
            controls.AeMeteringMode: (0, 3),
            controls.AeFlickerMode: (0, 1),
            controls.AeFlickerPeriod: (100, 10**6),
            controls.AfMode: (0, 2),
            controls.LensPosition: (0.0, 15.0),
            controls.draft.NoiseReductionMode: (0, 4),
        }
        return {
            control: SimpleNamespace(min=low, max=high, default=low)
            for control, (low, high) in limits.items()
        }

    def acquire(self):
        pass

    release = acquire

    def generate_configuration(self, roles):
        return Configuration(Stream() for _ in roles)

    def configure(self, configuration):
        size = configuration.sensor_config.output_size
        self._mode = size.width, size.height

    def start(self, settings):
        _record({control.name: value for control, value in settings.items()} | {"Mode": self._mode})
        self._stopped.clear()
        self._thread = threading.Thread(target=self._expose, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self._thread.join()
        self._queue.clear()

    def queue_request(self, request):
        self._queue.append(request)

    def _expose(self):
        while not self._stopped.wait(1 / 30):
            if self._queue and not (BOARD / "silent").exists():
                request = self._queue.popleft()
                for stream, buffer in request.buffers.items():
                    row = RED[str(stream.pixel_format)] * stream.size.width
                    picture = row.ljust(stream.stride, b"\0") * stream.size.height
                    os.pwrite(buffer.planes[0].fd, picture, 0)
                request.metadata = {
                    controls.SensorTimestamp: time.monotonic_ns(),
                    controls.ExposureTime: 10_000,
                    controls.AnalogueGain: 1.0,
                }
                self._manager.complete(request)


class CameraManager:
    def __init__(self):
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)
        self._camera, self._ready, self._lock = Camera(self), [], threading.Lock()

    @property
    def cameras(self):
        """picamera2 hands libcamera the settings of the board that it guessed at import."""
        from picamera2.platform import Platform, get_platform

        found = (BOARD / "dev/video0").exists() and get_platform() is Platform.PISP
        return [self._camera] if found else []

    def complete(self, request):
        with self._lock:
            self._ready.append(request)
            os.eventfd_write(self.event_fd, 1)

    def get_ready_requests(self):
        with self._lock:
            ready, self._ready = self._ready, []
            if ready:
                os.eventfd_read(self.event_fd)
        return ready


sys.modules["pykms"] = MagicMock()  # for a monitor, which a door has not
libcamera.FrameBuffer = FrameBuffer
_manager = CameraManager()
libcamera.CameraManager = SimpleNamespace(singleton=lambda: _manager)
