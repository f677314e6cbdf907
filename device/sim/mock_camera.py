"""A camera in front of which clips come and go as visitors, lit by the door's own lamp."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from device.hardware.camera import CameraError, Frames
from device.hardware.pins import Pins
from device.sim.light_model import LightModel
from device.sim.visit import HOLD_INTERVAL, visit
from device.vision.frame import Frame

_logger = logging.getLogger(__name__)


class MockCamera:
    """It keeps stream time, which starts at 0."""

    def __init__(self, ready: Callable[[], bool], pins: Pins, seed: int = 0) -> None:
        """`ready` is the cue that a visitor waits for."""
        self._ready = ready
        self._pins = pins
        self._seed = seed
        self._time = -HOLD_INTERVAL
        self._doorstep = np.full((480, 640, 3), 110, np.uint8)

    def visitor(self, clip: Iterable[Frame], screen: bool = False) -> Iterator[Frame]:
        self._seed += 1
        light = LightModel(self._seed, screen)
        for frame in visit(clip, self._ready, start=self._time + HOLD_INTERVAL):
            self._time = frame.time
            lamp = self._pins.lamp
            yield frame if lamp is None else light.expose(frame, lamp)

    def nobody(self, seconds: float = HOLD_INTERVAL) -> Frame:
        self._time += seconds
        return Frame(self._time, self._doorstep)

    def watch(self, folder: Path) -> Frames:
        """Play each clip in the folder once, in real time. A slow machine slows the clip down."""
        due, last = time.monotonic(), self._time
        for frame in self._comings_and_goings(folder):
            now = time.monotonic()
            due, last = max(due + frame.time - last, now), frame.time
            time.sleep(due - now)
            yield frame

    def _comings_and_goings(self, folder: Path) -> Iterator[Frame]:
        played: set[Path] = set()
        while True:
            if not folder.is_dir():
                raise CameraError(f"there is no folder {folder}")
            present = {path for path in folder.iterdir() if not path.name.startswith(".")}
            played &= present
            yield self.nobody()
            if path := min(present - played, default=None):
                from device.sim.clips import ClipError, read_clip

                played.add(path)
                try:
                    yield from self.visitor(read_clip(path))
                except ClipError as error:
                    _logger.error("%s", error)
                yield self.nobody()
                _logger.info("played %r", path.name)
