"""The running daemon: wiring, and nothing else.

main thread      ticks the controller: switches, relay, light, buzzer, watchdog
vision thread    loads the heavy libraries and the roster, then runs the frame loop
other threads    the journal, USB, MQTT and OSDP, none of which the first two wait for
guard process    owns the relay's pin
"""

import logging
import signal
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from device.access.events import Event, Kind
from device.config import Config
from device.errors import LipgateError
from device.hardware.clock import Clock
from device.hardware.pin_factory import pin_factory
from device.hardware.pins import Pins
from device.hardware.relay import GuardedRelay
from device.hardware.watchdog import Watchdog
from device.integrations.home_assistant import DoorState
from device.integrations.mqtt import MqttLink
from device.integrations.osdp_reader import OsdpReader
from device.runtime.controller import TICK, Controller
from device.storage.journal import Journal

if TYPE_CHECKING:
    from device.runtime.loop import FrameLoop

_HOUSEKEEPING_TICKS = 5

_logger = logging.getLogger(__name__)


def serve(config: Config) -> None:
    """Be the door until SIGTERM or SIGINT."""
    stop = threading.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as parts:
        _Appliance(config, parts, stop).run()


class _Appliance:
    def __init__(self, config: Config, parts: ExitStack, stop: threading.Event) -> None:
        self._config, self._stop = config, stop
        self._relay = parts.enter_context(closing(GuardedRelay(config.pins)))
        factory = parts.enter_context(pin_factory(config.pins))
        self._pins = parts.enter_context(closing(Pins(config.pins, factory)))
        self._relay.await_guard()
        self._journal = parts.enter_context(closing(Journal(config.paths.state)))
        self._mqtt = parts.enter_context(closing(MqttLink(config.mqtt))) if config.mqtt else None
        panel = parts.enter_context(closing(OsdpReader(config.osdp))) if config.osdp else None
        self._watchdog = Watchdog()
        self._loop: FrameLoop | None = None
        self._clock = Clock(config.paths.laptop_time)
        self._clock.refresh()
        self._lockout = self._journal.restore_lockout()
        self._record(Event(Kind.START, reason=f"time from {self._clock.source or 'nowhere'}"))
        self._controller = Controller(
            config.door, self._clock, self._pins, self._relay, self._lockout, self._record, panel
        )

    def run(self) -> None:
        self._controller.tick()  # so that the links find the inputs already read
        vision = threading.Thread(target=self._see, name="vision", daemon=True)
        vision.start()
        try:
            while not self._stop.is_set():
                self._keep_house()
                for _ in range(_HOUSEKEEPING_TICKS):
                    time.sleep(TICK)
                    self._controller.tick()
        finally:
            self._controller.stop()
            self._relay.close()  # before anything that could wait
            self._stop.set()
            self._report()
            self._controller.note(Event(Kind.STOP))
            vision.join(timeout=3)

    def _keep_house(self) -> None:
        controller = self._controller
        with controller.lock:
            if change := self._clock.refresh():
                controller.note(Event(Kind.CLOCK, reason=change))
            controller.fault("storage", self._journal.fault)
            self._report()
        if self._loop and self._loop.stalled():
            controller.fault("vision", "no frame has been dealt with for a while")
        elif self._loop:
            controller.fault("vision", None)
            self._watchdog.feed(self._clock.monotonic())

    def _record(self, event: Event) -> None:
        if event.kind in (Kind.GRANT, Kind.DENY, Kind.ROSTER):
            self._journal.save_lockout(self._lockout)
        self._journal.record(self._clock.unix(), self._clock.source is not None, event)
        if self._mqtt:
            member = self._controller.members.get(event.user) if event.user else None
            self._mqtt.publish(event, member.name if member else None)

    def _report(self) -> None:
        if self._mqtt:
            door = self._controller.door
            unlocked = None if self._config.osdp else door.unlocked_until is not None
            inputs, faults = door.inputs, tuple(door.faults)
            self._mqtt.report(DoorState(unlocked, inputs.door_contact, inputs.tamper, faults))

    def _see(self) -> None:
        """If this fails, the exit button works on, but systemd never hears that all is well."""
        try:
            self._start_and_watch()
        except Exception as error:
            if not isinstance(error, LipgateError):
                _logger.exception("the vision thread failed")
            self._controller.fault("start-up", str(error))

    def _start_and_watch(self) -> None:
        from device.hardware.camera import open_camera
        from device.link.service import Link
        from device.recognition.reader import Reader
        from device.runtime.administration import Administration
        from device.runtime.loop import FrameLoop
        from device.storage.trust import Store

        config, controller, pins, clock = self._config, self._controller, self._pins, self._clock
        reader = Reader(config.paths.models, controller, config.fitted_lamp)
        store = Store(config.paths.link)
        try:
            store.resume(controller.prepare)()
        except LipgateError as error:  # a push mends it
            controller.fault("roster", str(error))
        self._loop = loop = FrameLoop(reader, controller, pins, clock)
        door = Administration(config, controller, loop, pins, clock, self._journal, self._mqtt)
        with Link(config.usb, store, door):
            _logger.info("serving %d users", len(controller.members))
            camera = partial(open_camera, config.camera, loop.exposure, loop.ready, pins)
            loop.run(camera, self._stop, self._watchdog.ready)
