"""The running door, as the cable and the stick see it: `device.link.door.Door`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from device.access.events import Entry, Event, Kind
from device.access.roster import Roster
from device.access.signals import Signal
from device.config import Config
from device.hardware.clock import Clock
from device.hardware.pins import Pins
from device.integrations.mqtt import MqttLink
from device.link.door import Glimpse
from device.runtime.controller import Controller
from device.runtime.loop import FrameLoop
from device.storage.journal import Journal


@dataclass(frozen=True)
class Administration:
    config: Config
    controller: Controller
    loop: FrameLoop
    pins: Pins
    clock: Clock
    journal: Journal
    mqtt: MqttLink | None

    def prepare(self, roster: Roster) -> Callable[[], None]:
        return self.controller.prepare(roster)

    def jumper_set(self) -> bool:
        return bool(self.controller.door.inputs.jumper)

    def note(self, event: Event) -> None:
        self.controller.note(event)

    def status(self) -> Mapping[str, str]:
        with self.controller.lock:
            door, clock = self.controller.door, self.clock
            local = datetime.fromtimestamp(clock.unix(), self.controller.zone)
            lock = "locked" if door.unlocked_until is None else "unlocked"
            waiting = ", waiting" if door.waiting(clock.monotonic()) else ""
            faults = "; ".join(f"{part}: {cause}" for part, cause in door.faults.items())
            trust = f"from {clock.source}" if clock.source else "not trusted"
            return {
                "lock": "driven by the panel" if self.config.osdp else lock,
                "door": {True: "open", False: "shut", None: "no contact"}[door.inputs.door_contact],
                "failures": f"{door.lockout.failures} in a row{waiting}",
                "time": f"{local:%Y-%m-%d %H:%M:%S %Z}, {trust}",
                "faults": faults or "none",
            } | ({"mqtt": self.mqtt.fault or "connected"} if self.mqtt else {})

    def suspended(self) -> Sequence[str]:
        with self.controller.lock:
            return list(filter(self.controller.door.lockout.suspends, self.controller.members))

    def doctor(self) -> tuple[bool, str]:
        from device.runtime.doctor import examine_running, report

        findings = examine_running(self.config, self.controller, self.loop, self.pins, self.clock)
        return report(findings)

    def log_id(self) -> str:
        return self.journal.log.id

    def log_after(self, sequence: int, limit: int) -> Sequence[Entry]:
        self.journal.flush()
        return self.journal.log.read(sequence, limit)

    def clock_trusted(self) -> bool:
        return self.clock.source is not None

    def set_clock(self, now: float) -> None:
        with self.controller.lock:
            self.note(Event(Kind.CLOCK, reason=self.clock.set_from_laptop(now)))

    def set_recording(self, recording: bool) -> None:
        if recording != self.controller.recording:
            self.controller.recording, self.loop.take = recording, None
            self.note(Event(Kind.RECORD, reason="began" if recording else "ended"))

    def glimpse(self) -> Glimpse:
        reading, take = self.loop.reading, self.loop.take
        if take is None:
            return Glimpse(reading.phase, reading.problem)
        self.loop.take = None
        return Glimpse(reading.phase, reading.problem, take.to_bytes())

    def signal_stick(self, succeeded: bool) -> None:
        self.controller.cue(Signal.DONE if succeeded else Signal.FAILED)
