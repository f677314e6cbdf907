"""Joins pins, controller, reader and frame loop, for the daemon and for a virtual door alike."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING

from device.access.events import Event
from device.config import Config
from device.hardware.pins import Pins
from device.hardware.relay import Relay
from device.runtime.controller import Controller, Time
from device.runtime.gallery import Gallery
from device.storage.journal import Journal
from device.vision.phase import Problem

if TYPE_CHECKING:  # these take a while to import, and the exit button does not wait for them
    from device.integrations.osdp_reader import OsdpReader
    from device.runtime.loop import FrameLoop


class Wiring:
    def __init__(
        self,
        config: Config,
        clock: Time,
        pins: Pins,
        relay: Relay,
        listener: Callable[[Event], None],
        journal: Journal | None = None,
        panel: "OsdpReader | None" = None,
        gallery: Gallery | None = None,
    ) -> None:
        self._config, self._clock, self._pins = config, clock, pins
        self.controller = Controller(
            config.door, clock, pins, relay, listener, journal, panel, gallery
        )
        self._loop: FrameLoop | None = None
        self._mutex = threading.Lock()

    @property
    def loop(self) -> "FrameLoop":
        from device.runtime.loop import FrameLoop

        with self._mutex:
            self._loop = self._loop or FrameLoop(self.controller, self._pins, self._clock)
        return self._loop

    @property
    def problem(self) -> Problem | None:
        """What is wrong with the picture, if anything. It imports nothing, and never waits."""
        return self._loop.reading.problem if self._loop else None

    def load_reader(
        self,
        models: Path,
        seed: int | None = None,
        executor: Executor | None = None,
        landmark_executor: Executor | None = None,
    ) -> None:
        """Only a simulation may give a `seed`. The executors are as `Reader` takes them."""
        from device.recognition.reader import Reader

        self.loop.reader = Reader(
            models,
            self.controller.matcher,
            self._config.fitted_lamp,
            seed=seed,
            executor=executor,
            jittery_lamp=not self._pins.has_hardware_pwm,
            landmark_executor=landmark_executor,
        )
