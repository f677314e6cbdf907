"""The real controller and frame loop on mock pins, in the time of the frames that it is shown."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

from device.access.events import Event
from device.access.roster import Roster
from device.config import Config
from device.hardware.pins import Pins
from device.hardware.relay import TimedRelay
from device.runtime.controller import TICK
from device.runtime.gallery import Gallery
from device.runtime.wiring import Wiring
from device.sim.mock_pins import MockPins
from device.vision.frame import Frame


class StreamClock:
    def __init__(self, start: float) -> None:
        self.source: str | None = "the simulation"
        self.now = 0.0
        self._start = start

    def monotonic(self) -> float:
        return self.now

    def unix(self) -> float:
        return self._start + self.now


class VirtualDoor:
    """It starts no thread and writes no file. Stream time 0 is the Unix time `start`, or now."""

    def __init__(
        self,
        roster: Roster,
        models: Path,
        listener: Callable[[Event], None],
        config: Config | None = None,
        seed: int | None = None,
        start: float | None = None,
        executor: Executor | None = None,
    ) -> None:
        config = config or Config()
        self.clock = StreamClock(time.time() if start is None else start)
        self.board = MockPins(config.pins, self.clock.monotonic)
        self.pins = Pins(config.pins, self.board)
        relay = TimedRelay(config.pins.relay, self.board)
        wiring = Wiring(config, self.clock, self.pins, relay, listener, gallery=Gallery(models))
        self.controller, self.loop = wiring.controller, wiring.loop
        wiring.load_reader(models, seed, executor, executor)
        self.controller.prepare(roster)()
        self._ticks = 0

    def pass_time(self, until: float) -> None:
        while self._ticks * TICK <= until:
            self.clock.now = self._ticks * TICK
            self.controller.tick()
            self._ticks += 1
        self.clock.now = until

    def show(self, frame: Frame) -> None:
        """Let time pass up to this frame, and hand it to the door."""
        self.pass_time(frame.time)
        self.loop.step(frame)
