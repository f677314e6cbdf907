"""The frame loop: camera to reader to controller. It may hang or fail; the door goes on."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing
from queue import SimpleQueue
from typing import Any, TypeVar

from device.access.signals import Signal
from device.errors import LipgateError
from device.hardware.camera import Frames
from device.hardware.exposure import FaceExposure
from device.hardware.pins import Pins
from device.recognition.reader import Mode, Reader, Reading
from device.runtime.controller import Controller, Time
from device.vision.frame import Frame
from device.vision.phase import Phase
from device.vision.utterance import Utterance

T = TypeVar("T")
RETRY_SECONDS = 2.0
STALL_SECONDS = 10.0
_MENDED_SECONDS = 5.0  # without an error, before the reader's fault clears

_logger = logging.getLogger(__name__)


class FrameLoop:
    def __init__(self, reader: Reader, controller: Controller, pins: Pins, clock: Time) -> None:
        self._reader, self._controller, self._pins, self._clock = reader, controller, pins, clock
        self.reading = Reading(Phase.EMPTY)
        self.take: Utterance | None = None
        self.exposure = FaceExposure()
        self._progress = clock.monotonic()
        self._failed_at: float | None = None
        self._jobs: SimpleQueue[tuple[Callable[[Iterator[Frame]], Any], Future]] = SimpleQueue()

    def stalled(self) -> bool:
        return self._clock.monotonic() - self._progress > STALL_SECONDS

    def ready(self) -> bool:
        return self.reading.phase is Phase.READY

    def step(self, frame: Frame) -> bool:
        """Whether the frame was dealt with."""
        controller, began = self._controller, self._clock.monotonic()
        mode = Mode.JUDGE if controller.listening else Mode.WAIT
        try:
            reading = self._reader.step(frame, Mode.RECORD if controller.recording else mode)
        except Exception as error:
            if self._failed_at is None:
                _logger.exception("the reader failed")
            self._failed_at = self._clock.monotonic()
            controller.fault("reader", f"{type(error).__name__}: {error}")
            self._look_away()
            return False
        self.reading, self._progress = reading, self._clock.monotonic()
        self._pins.set_lamp(reading.lamp)
        controller.see(reading.phase, reading.verdict, age=self._progress - began)
        face = reading.sighting
        self.exposure.update(frame.time, reading.phase, face.brightness if face else None)
        if reading.take:
            self.take = reading.take
            controller.cue(Signal.DONE)
        if self._failed_at is not None and began - self._failed_at > _MENDED_SECONDS:
            self._failed_at = None
            controller.fault("reader", None)
        return True

    def run(
        self, camera: Callable[[], Frames], stop: threading.Event, notify_ready: Callable[[], None]
    ) -> None:
        """`notify_ready` is called on each sign that the software works, camera or none."""
        has_worked = False
        while not stop.is_set():
            try:
                with closing(camera()) as frames:
                    for frame in frames:
                        has_worked = True
                        self._controller.fault("camera", None)
                        if self.step(frame):
                            notify_ready()
                        if stop.is_set():
                            return
                        if not self._jobs.empty():
                            self._run_job(frames)
            except Exception as error:  # a camera stack can raise anything
                known = isinstance(error, LipgateError)
                self._controller.fault("camera", str(error) if known else repr(error))
                notify_ready()
            self._look_away()
            # libcamera may need a new process to find a camera that it has lost, so then the loop
            # counts as stalled. Restarting cannot help one that was never there.
            if not has_worked:
                self._progress = self._clock.monotonic()
            stop.wait(RETRY_SECONDS)

    def lend(self, job: Callable[[Iterator[Frame]], T]) -> "Future[T]":
        """Give the camera and the lamp to `job`, on the loop's thread, until it returns."""
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def _run_job(self, frames: Iterator[Frame]) -> None:
        def watched() -> Iterator[Frame]:
            for frame in frames:
                self._progress = self._clock.monotonic()
                yield frame

        job, future = self._jobs.get()
        if future.set_running_or_notify_cancel():
            self._look_away()
            try:
                future.set_result(job(watched()))
            except Exception as error:
                future.set_exception(error)

    def _look_away(self) -> None:
        self._reader.reset()
        self.reading = Reading(Phase.EMPTY)
        self._pins.set_lamp(0.0)
        self._controller.see(Phase.EMPTY)
