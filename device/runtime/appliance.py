"""The running daemon: what starts when, on which thread, and the order in which it all ends.

The main thread ticks the controller and feeds the watchdog. It waits for no disk, camera or other
thread, all of which are the supervisor's. docs/architecture.md lists them.
"""

import logging
import signal
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial

from device.access.events import Event, Kind
from device.config import Config
from device.hardware.card_reader import CardReader
from device.hardware.clock import Clock
from device.hardware.pins import Pins
from device.hardware.speaker import Speaker
from device.hardware.watchdog import Watchdog
from device.integrations.mqtt import MqttLink
from device.integrations.osdp_reader import OsdpReader
from device.runtime.backends import open_camera, pin_factory, wiegand_lines
from device.runtime.controller import TICK
from device.runtime.gallery import Gallery
from device.runtime.guarded_relay import GuardedRelay
from device.runtime.memory import release_freed_memory
from device.runtime.prompts import Cue, speak
from device.runtime.wiring import Wiring
from device.storage.journal import Journal
from device.storage.volatile import volatility
from device.supervisor import Supervisor, Task
from device.vision.phase import Phase

SERVING = "serving"
"""The status that the installer waits for."""
FRAME_TIMEOUT = 10.0
DISK_TIMEOUT = 30.0
LOAD_TIMEOUT = 110.0  # for the libraries and models to load, on the slowest board
START_TIMEOUT = 100.0  # under the unit's TimeoutStartSec
_TICKS_BETWEEN_CHECKS = 5

_logger = logging.getLogger(__name__)


def serve(config: Config) -> None:
    """Be the door until SIGTERM or SIGINT."""
    stop = threading.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as parts:
        _Appliance(config, parts).run(stop)


class _Appliance:
    def __init__(self, config: Config, parts: ExitStack) -> None:
        """`parts` closes what is opened here, in reverse order."""
        self._config, paths = config, config.paths
        factory = parts.enter_context(pin_factory(config.pins))
        self._relay = parts.enter_context(closing(GuardedRelay(config.pins, factory)))
        self._pins = parts.enter_context(closing(Pins(config.pins, factory)))
        # Those that record and report events outlast those that cause them.
        self._sinks, self._sources = parts.enter_context(closing(Supervisor())), Supervisor()
        self._journal = parts.enter_context(closing(Journal(paths.state, self._sinks)))
        self._mqtt = (
            parts.enter_context(closing(MqttLink(config.mqtt, self._sinks)))
            if config.mqtt
            else None
        )
        panel = (
            parts.enter_context(closing(OsdpReader(config.osdp, self._sinks)))
            if config.osdp
            else None
        )
        self._clock = parts.enter_context(closing(Clock(paths.laptop_time, paths.clock)))
        self._clock.refresh()
        self._volatility = volatility(paths.state)
        self._watchdog = Watchdog()
        self._roster_loaded, self._roster_delivered = threading.Event(), False
        self._link_works = self._vision_works = False
        self._record(Event(Kind.START, reason=f"time from {self._clock.source or 'nowhere'}"))
        gallery = Gallery(paths.models, paths.state / "overlays")
        self._wiring = Wiring(
            config,
            self._clock,
            self._pins,
            self._relay,
            self._record,
            self._journal,
            panel,
            gallery,
        )
        self._controller = controller = self._wiring.controller
        lines = partial(wiegand_lines, config.pins, factory)
        self._card_reader = CardReader(lines, controller.card, controller.key)

    def run(self, stop: threading.Event) -> None:
        self._controller.tick()  # so that the link finds the inputs already read
        began, start = self._clock.monotonic(), self._sources.start
        guard = start("relay", self._relay.watch)
        try:
            self._chores = start("housekeeping", self._keep_house, timeout=DISK_TIMEOUT)
            self._matcher = self._sources.executor("matcher", FRAME_TIMEOUT)
            self._landmarks = self._sources.executor("landmarks", FRAME_TIMEOUT)
            start("link", self._serve_link)
            start("start-up", self._start_vision, timeout=LOAD_TIMEOUT, vital=True)
            if self._config.pins.wiegand_d0:
                start("card reader", self._read_cards, timeout=FRAME_TIMEOUT)
            if self._config.speaker:
                start("speaker", partial(self._speak, Speaker(self._config.speaker)))
            while not stop.is_set():
                self._check(began)
                for _ in range(_TICKS_BETWEEN_CHECKS):
                    time.sleep(TICK)
                    self._controller.tick()
        finally:
            self._controller.stop()  # which locks, before anything that could wait
            guard.stop()
            self._relay.close()
            if stuck := self._sources.close():
                _logger.error("left behind, since they do not end: %s", ", ".join(stuck))
            self._report()
            self._controller.note(Event(Kind.STOP))

    def _check(self, began: float) -> None:
        now = self._clock.monotonic()
        faults = self._sinks.faults() | self._sources.faults()
        faults |= {
            "storage": self._journal.fault,
            "volatile storage": self._volatility.cause if self._volatility else None,
            "clock": self._clock.fault,
            "lamp": self._pins.lamp_fault,
            "card reader": faults.get("card reader") or self._card_reader.fault,
        }
        for part, cause in faults.items():
            self._controller.fault(part, cause)
        self._report()
        if self._link_works and self._vision_works:
            self._watchdog.ready(SERVING)
        elif now - began > START_TIMEOUT:
            # Or systemd would restart it for ever, and take the exit button and the link each time.
            self._watchdog.ready("not serving; see its faults")
        if not (self._sources.needs_restart or self._sinks.needs_restart):
            self._watchdog.feed(now)

    def _record(self, event: Event) -> None:
        self._journal.record(self._clock.unix(), self._clock.source is not None, event)
        if self._mqtt:
            self._mqtt.publish(event, event.user and self._controller.name_of(event.user))
        if event.kind in (Kind.EXIT, Kind.GRANT):
            self._relay.ask_again()
        elif event.kind is Kind.ROSTER:
            self._roster_delivered = True
            self._chores.wake()

    def _report(self) -> None:
        if self._mqtt:
            self._mqtt.report(self._controller.status())

    def _keep_house(self, task: Task) -> None:
        """The hardware clock is on an I²C bus, which can be slow."""
        worked = True
        while not task.wait(1.0):
            if change := self._clock.refresh():
                self._controller.note(Event(Kind.CLOCK, reason=change))
            if self._roster_delivered:
                self._roster_delivered = False
                with suppress(OSError):
                    self._config.paths.roster_delivered.touch()
                worked = True
            elif self._controller.phase is not Phase.EMPTY or self._controller.busy:
                worked = True
            elif worked:
                worked = False
                release_freed_memory()

    def _serve_link(self, task: Task) -> None:
        """The cable, the stick and the network, which need neither camera nor models."""
        config, controller = self._config, self._controller
        with ExitStack() as parts:
            try:
                from device.link.service import Link
                from device.runtime.administration import Administration
                from device.storage.trust import Store

                store = Store(config.paths.link, self._doubt_about_roster())
                loop = self._wiring.loop
                door = Administration(
                    config, controller, loop, self._pins, self._clock, self._journal, self._mqtt
                )
                parts.enter_context(Link(config.usb, store, door, config.network, self._sources))
            finally:
                self._roster_loaded.set()
            _logger.info("serving %d users", controller.status().users)
            self._link_works = True
            task.stopping.wait()

    def _doubt_about_roster(self) -> str | None:
        reverts = self._volatility and self._volatility.reverts
        if reverts and not self._config.paths.roster_delivered.exists():
            return "a reboot may have undone removals; push the roster again"
        return None

    def _read_cards(self, task: Task) -> None:
        if self._await_roster(task):
            self._card_reader.listen(task)

    def _speak(self, speaker: Speaker, task: Task) -> None:
        def cue() -> Cue:
            return self._controller.signal, self._controller.signal_since, self._wiring.problem

        speak(speaker, self._clock.monotonic, cue, task)

    def _await_roster(self, task: Task) -> bool:
        """Before it, a member would be denied for nothing. False if the door is stopping."""
        while not self._roster_loaded.is_set():
            if task.wait(0.05):
                return False
        return True

    def _start_vision(self, task: Task) -> None:
        self._wiring.load_reader(
            self._config.paths.models, executor=self._matcher, landmark_executor=self._landmarks
        )
        if self._await_roster(task):
            self._sources.start("vision", self._see, timeout=FRAME_TIMEOUT, vital=True)

    def _see(self, task: Task) -> None:
        def working() -> None:
            self._vision_works = True

        loop = self._wiring.loop
        camera = partial(open_camera, self._config.camera, loop.exposure, loop.ready, self._pins)
        loop.run(camera, task, working)
