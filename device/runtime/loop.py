"""The frame loop: camera to reader to controller. It may hang or fail; the door goes on."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from device.access.signals import Signal
from device.hardware.camera import Frames
from device.hardware.exposure import FaceExposure
from device.hardware.pins import Pins
from device.recognition.reading import Mode, Reading
from device.runtime.controller import Controller, Time
from device.supervisor import Task, describe, run_job
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem

if TYPE_CHECKING:  # the link needs a FrameLoop even when these cannot be imported
    from device.recognition.reader import Reader
    from device.vision.utterance import Utterance

T = TypeVar("T")
RETRY_SECONDS = 2.0
OPEN_TIMEOUT = 90.0  # seconds to import a camera's libraries and find it, on the slowest board
_RECOVERY_SECONDS = 5.0  # without an error, before the reader's fault clears

_logger = logging.getLogger(__name__)


class FrameLoop:
    def __init__(self, controller: Controller, pins: Pins, clock: Time) -> None:
        self._controller, self._pins, self._clock = controller, pins, clock
        self.reader: Reader | None = None
        """None until the models have loaded, which the link does not wait for."""
        self.frame: Frame | None = None
        """The latest picture, kept only while takes are being recorded."""
        self.reading = Reading(Phase.EMPTY)
        self.take: Utterance | None = None
        self.exposure = FaceExposure()
        self._failed_at: float | None = None
        self._troubles: dict[Problem, float] = defaultdict(float)
        self._last_frame = 0.0
        self._jobs: SimpleQueue[tuple[Callable[[Iterator[Frame]], Any], Future]] = SimpleQueue()

    def ready(self) -> bool:
        return self.reading.phase is Phase.READY

    def take_troubles(self) -> dict[Problem, float]:
        """For how many seconds each problem has kept a face waiting, since this was last called."""
        troubles, self._troubles = self._troubles, defaultdict(float)
        return troubles

    def step(self, frame: Frame) -> bool:
        """Whether the frame was dealt with."""
        assert self.reader
        controller, began = self._controller, self._clock.monotonic()
        mode = self._mode()
        self.frame = frame if mode is Mode.RECORD else None
        try:
            reading = self.reader.step(frame, mode)
        except Exception as error:
            if self._failed_at is None:
                _logger.exception("the reader failed")
            self._failed_at = self._clock.monotonic()
            controller.fault("reader", describe(error))
            self._look_away()
            return False
        self.reading = reading
        if reading.phase is Phase.UNFIT and reading.problem:
            self._troubles[reading.problem] += min(max(frame.time - self._last_frame, 0), 1)
        self._last_frame = frame.time
        self._pins.set_lamp(reading.lamp)
        age = self._clock.monotonic() - began + reading.verdict_age
        controller.see(reading, age)
        face = reading.sighting
        self.exposure.update(frame.time, reading.phase, face)
        if reading.take:
            self.take = reading.take
            controller.cue(Signal.DONE)
        if self._failed_at is not None and began - self._failed_at > _RECOVERY_SECONDS:
            self._failed_at = None
            controller.fault("reader", None)
        return True

    def run(self, camera: Callable[[], Frames], task: Task, working: Callable[[], None]) -> None:
        """`working` is called on each sign that the software works, camera or none."""
        has_worked = False
        while not task.stopping.is_set():
            if not has_worked:
                task.beat(OPEN_TIMEOUT)
            try:
                with closing(camera()) as frames:
                    for frame in frames:
                        self._controller.fault("camera", None)
                        if dealt_with := self.step(frame):
                            has_worked = True
                            working()
                        if dealt_with or not has_worked:
                            task.beat()
                        if task.stopping.is_set():
                            return
                        if not self._jobs.empty():
                            self._run_job(frames, task)
            except Exception as error:  # a camera stack can raise anything
                self._controller.fault("camera", describe(error))
                working()
            self._look_away()
            # libcamera may need a new process to find a camera that it has lost, so then the task
            # is left to stall. Restarting cannot help one that was never there.
            if has_worked:
                task.stopping.wait(RETRY_SECONDS)
            else:
                task.wait(RETRY_SECONDS)

    def lend(self, job: Callable[[Iterator[Frame]], T]) -> "Future[T]":
        """Give the camera and the lamp to `job`, on the loop's thread, until it returns."""
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def _mode(self) -> Mode:
        if self._controller.recording:
            return Mode.RECORD
        if self._controller.listening:
            return Mode.JUDGE
        return Mode.REST if self._controller.unlocked else Mode.WAIT

    def _run_job(self, frames: Iterator[Frame], task: Task) -> None:
        def watched() -> Iterator[Frame]:
            for frame in frames:
                task.beat()
                yield frame

        job, future = self._jobs.get()
        if not future.cancelled():
            self._look_away()
            run_job(lambda: job(watched()), future)

    def _look_away(self) -> None:
        if self.reader:
            self.reader.reset()
        self.reading, self.frame = Reading(Phase.EMPTY), None
        self._pins.set_lamp(0.0)
        self._controller.see(self.reading)
