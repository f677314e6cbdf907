"""The running door, as the link sees it: `device.link.door.DoorServices`."""

import ctypes
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from device.access.credentials import Card
from device.access.events import Entry, Event, Kind
from device.access.orders import Order
from device.access.roster import Roster
from device.access.signals import Signal
from device.access.status import DoorStatus
from device.config import Config
from device.hardware.clock import Clock
from device.hardware.pins import Pins
from device.integrations.mqtt import MqttLink
from device.link.door import DoorReport, FaceView, Glimpse, ReadProfile
from device.link.errors import LinkError
from device.runtime.controller import Controller
from device.runtime.loop import FrameLoop
from device.storage.journal import Journal

if TYPE_CHECKING:
    from device.vision.frame import Frame

PICTURE_PIXELS = 480
"""The longer side of a live picture."""
JPEG_QUALITY = 70


@dataclass(frozen=True)
class Administration:
    config: Config
    controller: Controller
    loop: FrameLoop
    pins: Pins
    clock: Clock
    journal: Journal
    mqtt: MqttLink | None

    def prepare(self, roster: Roster, read_profile: ReadProfile) -> Callable[[], None]:
        swap = self.controller.prepare(roster, read_profile)

        def serve() -> None:
            swap()
            _return_freed_memory()

        return serve

    def roster_fault(self, cause: str | None) -> None:
        self.controller.fault("roster", cause)

    def lapsed(self) -> Collection[str]:
        return self.controller.lapsed()

    def jumper_set(self) -> bool:
        return bool(self.controller.inputs.jumper)

    def note(self, event: Event) -> None:
        self.controller.note(event)

    def report(self) -> DoorReport:
        status, source = self.controller.status(), self.clock.source
        faults = "; ".join(f"{part}: {cause}" for part, cause in status.faults.items())
        trust = f"from {source}" if source else "not trusted"
        lines = {
            "lock": _lock_line(status),
            "door": {True: "open", False: "shut", None: "no contact"}[status.inputs.door_contact],
            "mode": status.mode.value,
            "time": f"{status.local:%Y-%m-%d %H:%M:%S %Z}, {trust}",
            "faults": faults or "none",
        } | ({"mqtt": self.mqtt.fault or "connected"} if self.mqtt else {})
        alarms = filter(None, (status.alarm, status.inputs.tamper and "tamper"))
        return DoorReport(
            time=self.clock.unix() if source else None,
            lines={label: _sendable(line) for label, line in lines.items()},
            faults={part: _sendable(cause) for part, cause in status.faults.items()},
            has_roster=status.users > 0,
            alarm=", ".join(map(str, alarms)) or None,
            lockdown=status.lockdown,
            held_open=status.held_open,
            waits=status.waits,
            suspended=status.suspended,
            unscorable=status.unscorable,
        )

    def obey(self, order: Order) -> None:
        self.controller.obey(order)

    def doctor(self) -> tuple[bool, str]:
        from device.runtime.doctor import examine_running, report

        findings = examine_running(self.config, self.controller, self.loop, self.pins, self.clock)
        healthy, text = report(findings)
        return healthy, _sendable(text)

    def log_id(self) -> str:
        return self.journal.log.id

    def log_after(self, sequence: int, limit: int) -> Sequence[Entry]:
        self.journal.flush()
        return self.journal.log.read(sequence, limit)

    def set_clock(self, now: float) -> None:
        self.note(Event(Kind.CLOCK, reason=self.clock.set_from_laptop(now)))

    def set_recording(self, recording: bool) -> None:
        if recording != self.controller.recording:
            self.controller.recording, self.loop.take = recording, None
            self.note(Event(Kind.RECORD, reason="began" if recording else "ended"))

    def glimpse(self, picture: bool) -> Glimpse:
        reading, take = self.loop.reading, self.loop.take
        if take is not None:
            self.loop.take = None
        glimpse = Glimpse(reading.phase, reading.problem, take.to_bytes() if take else None)
        # The loop keeps a frame only while the door signals that it is recording.
        if not picture or (frame := self.loop.frame) is None:
            return glimpse
        face = FaceView.of(reading.sighting, frame.image.shape) if reading.sighting else None
        return replace(glimpse, picture=_jpeg(frame), face=face)

    def capture_card(self) -> Card | None:
        if not self.config.pins.wiegand_d0:
            raise LinkError("the door has no card reader; see `wiegand_d0` in its configuration")
        return self.controller.capture_card()

    def signal_stick(self, succeeded: bool) -> None:
        self.controller.cue(Signal.DONE if succeeded else Signal.FAILED)


def _return_freed_memory() -> None:
    """glibc would keep the old profiles' memory in the heap of the thread that loaded them."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def _jpeg(frame: "Frame") -> bytes:
    import cv2

    scale = min(1, PICTURE_PIXELS / max(frame.image.shape[:2]))
    image = cv2.resize(frame.image, None, fx=scale, fy=scale)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()


def _lock_line(status: DoorStatus) -> str:
    line = {True: "unlocked", False: "locked", None: "driven by the panel"}[status.unlocked]
    if status.hold_until and status.local:
        end = datetime.fromtimestamp(status.hold_until, status.local.tzinfo)
        line += f", held until {end:%Y-%m-%d %H:%M}"
    elif status.held_open:
        line += f", for {status.held_open}"
    return f"{line}, in lockdown" if status.lockdown else line


def _sendable(text: str) -> str:
    """A fault may quote a file's name, which need not be UTF-8."""
    return text.encode(errors="replace").decode()
