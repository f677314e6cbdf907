"""The real controller and frame loop, with a mock camera and mock pins, on stream time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from device.access.events import Event
from device.access.lockout import Lockout
from device.access.roster import Roster
from device.config import Config
from device.hardware.pins import Pins
from device.hardware.relay import TimedRelay
from device.recognition.reader import Reader
from device.runtime.controller import TICK, Controller
from device.runtime.loop import FrameLoop
from device.sim.mock_camera import MockCamera
from device.sim.mock_pins import MockPins
from device.vision.frame import Frame
from device.vision.phase import Problem

_IDLE_FRAME_SECONDS = 0.2  # there is little to see in a five-minute wait


@dataclass(frozen=True, slots=True)
class Happening:
    t: float
    event: Event
    clip: str | None


class StreamClock:
    def __init__(self, start: float) -> None:
        self.source: str | None = "the simulation"
        self.now = 0.0
        self._start = start

    def monotonic(self) -> float:
        return self.now

    def unix(self) -> float:
        return self._start + self.now


class Simulation:
    """A new door. `start` is the Unix time at which it comes to life; by default, now."""

    def __init__(
        self,
        roster: Roster,
        models: Path,
        config: Config | None = None,
        seed: int | None = None,
        start: float | None = None,
    ) -> None:
        config = config or Config()
        self.clock = clock = StreamClock(time.time() if start is None else start)
        self.board = MockPins(config.pins, clock.monotonic)
        self.events: list[Happening] = []
        self._clip: str | None = None
        self._ticks = 0
        pins, relay = Pins(config.pins, self.board), TimedRelay(config.pins.relay, self.board)
        self.controller = Controller(config.door, clock, pins, relay, Lockout(), self._hear)
        self.controller.prepare(roster)()
        reader = Reader(models, self.controller, config.fitted_lamp, seed=seed)
        self._loop = FrameLoop(reader, self.controller, pins, clock)
        self.camera = MockCamera(self._loop.ready, pins, seed or 0)

    def visit(self, label: str, clip: Iterable[Frame], screen: bool = False) -> Problem | None:
        """Play one visitor, once the door is listening, and go on until it has relocked.

        Returns what the door last had against the picture, which explains a lack of attempts.
        """
        self._clip, problem = None, Problem.NO_FACE
        while not self.controller.listening:
            self.show(self.camera.nobody(_IDLE_FRAME_SECONDS))
        self._clip = label
        try:
            for frame in self.camera.visitor(clip, screen):
                self.show(frame)
                if self._loop.reading.sighting:
                    problem = self._loop.reading.problem or Problem.NO_MOTION
        finally:
            self.show(self.camera.nobody())
            while self.controller.door.unlocked_until is not None:
                self.show(self.camera.nobody(_IDLE_FRAME_SECONDS))
        return problem

    def show(self, frame: Frame) -> None:
        """Let time pass up to this frame, and hand it to the door."""
        while self._ticks * TICK <= frame.time:
            self.clock.now = self._ticks * TICK
            self.controller.tick()
            self._ticks += 1
        self.clock.now = frame.time
        self._loop.step(frame)

    def _hear(self, event: Event) -> None:
        self.events.append(Happening(self.clock.now, event, self._clip))
