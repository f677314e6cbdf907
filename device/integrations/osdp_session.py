"""libosdp's peripheral with no port, thread or clock: the bus's bytes in, replies out.

The library's own thread is not used. It could send a card between its expiry and our noticing,
dies with the port, and takes one packet in 20 ms, which is too few for a shared bus.
"""

import logging
import math
from binascii import crc_hqx
from collections.abc import Callable
from dataclasses import dataclass

import osdp
from osdp import Capability, commands, events

from device.files import write_private
from device.integrations.panel_signals import OVER, Blink, PanelSignals
from device.integrations.settings import OsdpSettings

_SHORTEST_PACKET = 7
_HANDSHAKE_SECONDS = 2.0
_CAPABILITIES = osdp.PDCapabilities(
    [
        (Capability.CardDataFormat, 1, 0),  # raw bits
        (Capability.LEDControl, 3, 1),  # timed, and two colours: green, and red shown as dark
        (Capability.AudibleControl, 2, 1),  # timed
    ]
)

log = logging.getLogger(__name__)


class _Wire(osdp.Channel):
    def __init__(self) -> None:
        self.heard = bytearray()
        self.reply = b""
        self.withdrawn: bytes | None = None
        """A reply whose card has expired. The library repeats its last reply whenever the panel
        repeats its poll, however much later, and no flush reaches that copy."""

    def read(self, max_bytes: int) -> bytes:
        # A refresh handles one packet at most, so it is never given two.
        piece = bytes(self.heard[: min(max_bytes, _SHORTEST_PACKET)])
        del self.heard[: len(piece)]
        return piece

    def write(self, buf: bytes) -> int:
        self.reply = _refusal(buf) if buf == self.withdrawn else buf
        return len(buf)

    def flush(self) -> None:
        self.heard.clear()


def _refusal(reply: bytes) -> bytes:
    """An osdp_NAK in its place, with the code that has a panel open a new Secure Channel."""
    start, address, _, _, control = reply.lstrip(b"\xff")[:5]
    sequence, with_crc, nak, security_conditions = control & 3, 0x04, 0x41, 0x06
    packet = bytes([start, address, 9, 0, sequence | with_crc, nak, security_conditions])
    return packet + crc_hqx(packet, 0x1D0F).to_bytes(2, "little")


@dataclass
class _Delivery:
    deadline: float
    lost: Callable[[str], None]
    frame: bytes | None = None
    """The reply that carried the card, once one has."""


class OsdpSession:
    def __init__(self, settings: OsdpSettings) -> None:
        self.signals = PanelSignals()
        self._settings = settings
        self._now = 0.0
        self._hailed_at = math.inf  # when a panel first spoke to us, since the last secure session
        self._tamper = False
        self._tamper_told: bool | None = None
        self._delivery: _Delivery | None = None
        self._wire = _Wire()
        info = osdp.PDInfo(
            settings.address,
            self._wire,
            scbk=settings.key(),
            flags=[osdp.LibFlag.EnforceSecure],
            baud_rate=settings.baud,
        )
        # The library complains of every bad packet; the link's fault says it once.
        osdp.set_log_handler(lambda address, level, text, file, line: log.debug("%s", text))
        self._device = osdp.PeripheralDevice(
            info, _CAPABILITIES, command_handler=self._obey, event_completion_handler=self._on_sent
        )

    @property
    def fault(self) -> str | None:
        if self._device.is_sc_active():
            return None
        if self._now - self._hailed_at > _HANDSHAKE_SECONDS:
            return "the panel opens no Secure Channel; give both the same key"
        return f"no panel is polling address {self._settings.address}"

    @property
    def busy(self) -> bool:
        return self._delivery is not None

    def offer(self, card: bytes, deadline: float, lost: Callable[[str], None]) -> None:
        """Hand the card to the next poll, unless that comes too late. Not while `busy`."""
        self._delivery = _Delivery(deadline, lost)
        self._device.submit_event(events.CardRead(data=card, bits=self._settings.card_bits))

    def exchange(self, heard: bytes, tamper: bool, now: float) -> bytes:
        self._now, self._tamper = now, tamper
        self._wire.heard += heard
        replies = b""
        self._review()
        while True:
            self._wire.reply = b""
            self._device.ctx.refresh()
            while self._device.get_command(timeout=-1):  # it keeps a copy of each, without bound
                pass
            replies += self._wire.reply
            self._review()
            if not self._wire.heard:
                return replies

    def close(self) -> None:
        self._give_up("the link to the panel failed")
        self._wire.flush()
        self._device.start()  # it will not tear down what it never started
        self._device.teardown()

    def _review(self) -> None:
        """Runs between any two packets, so that none is answered from an outdated queue."""
        if not self._device.is_sc_active():
            self._give_up("the panel is not connected")
            self.signals = PanelSignals()
            if self._device.is_online():  # true with a wrong key too
                self._hailed_at = min(self._hailed_at, self._now)
            return
        self._hailed_at = math.inf
        if delivery := self._delivery:
            if delivery.frame and self._wire.reply not in (b"", delivery.frame):
                self._delivery = None  # a panel acknowledges by going on to its next command
            elif self._now >= delivery.deadline:
                self._give_up("the panel did not take the card in time")
        if self._tamper != self._tamper_told:
            self._tamper_told = self._tamper
            self._device.submit_event(
                events.Status(type=osdp.StatusReportType.Local, report=self._local_status())
            )

    def _give_up(self, reason: str) -> None:
        self._device.flush_events()
        self._tamper_told = None  # its report may have gone with the rest
        delivery, self._delivery = self._delivery, None
        if delivery:
            self._wire.withdrawn = delivery.frame or self._wire.withdrawn
            delivery.lost(reason)

    def _on_sent(self, event: events.Event, status: osdp.CompletionStatus) -> None:
        sent = isinstance(event, events.CardRead) and status is osdp.CompletionStatus.Ok
        if sent and self._delivery:
            self._delivery.frame = self._wire.reply

    def _obey(self, command: commands.Command) -> commands.Command | None:
        """The library has checked the Secure Channel, the capability and each field's range."""
        match command:
            case commands.LED():
                self._set_light(command)
            case commands.Buzzer(on_count=on, off_count=off, rep_count=times):
                sounds = command.control_code is osdp.BuzzerControlCode.DefaultTone
                beeps = Blink(self._now, on, off, times * (on + off) or math.inf)
                self.signals = self.signals._replace(buzzer=beeps if sounds else OVER)
            case commands.Status(type=kind):
                local = kind is osdp.StatusReportType.Local
                return commands.Status(type=kind, report=self._local_status() if local else b"")
            case commands.Keyset(data=key):
                self._keep_key(key)
            case _:  # such as a new address or speed, which the next start would forget
                raise osdp.NakError(osdp.NakCode.Record)
        return None

    def _set_light(self, command: commands.LED) -> None:
        def blink(p: commands.PermanentLEDParams | commands.TemporaryLEDParams, t: float) -> Blink:
            return Blink(self._now, p.on_count, p.off_count, t, p.on_color, p.off_color)

        if command.permanent:
            self.signals = self.signals._replace(permanent=blink(command.permanent, math.inf))
        if timed := command.temporary:
            cancelled = timed.control_code is osdp.TemporaryLEDControlCode.Cancel
            temporary = OVER if cancelled else blink(timed, timed.timer_count)
            self.signals = self.signals._replace(temporary=temporary)

    def _keep_key(self, key: bytes) -> None:
        """A key that cannot be kept is refused, and both ends stay with the old one."""
        try:
            write_private(self._settings.key_file, f"{key.hex()}\n".encode())
        except OSError as error:
            log.warning("the panel's new key is refused, since it cannot be saved: %s", error)
            raise osdp.NakError(osdp.NakCode.Record) from error

    def _local_status(self) -> bytes:
        return bytes([self._tamper, False])  # the second is a power failure
