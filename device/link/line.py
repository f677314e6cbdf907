"""Checksummed frames on a serial port that may echo, drop bytes, or be probed as a modem.

    LF | base64(version | from the door? | kind | session | number | payload | CRC-32) | LF

Whatever is not a whole frame from the other end is skipped, so the next newline resynchronises.
This layer only detects accidents. The TLS inside it deals with attacks.
"""

import base64
import struct
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from threading import Event

import serial

from device.link.errors import Disconnected

VERSION = 1
MAX_PAYLOAD = 2**14
WRITE_SECONDS = 10
PING_SECONDS = 1.0
_HEADER = struct.Struct(">B?B8sI")
_MAX_LINE = 2 * MAX_PAYLOAD


class PacketType(IntEnum):
    DATA = 0
    PING = 1
    """Sent by a laptop that waits, and echoed, so that a lost last frame shows up as a gap."""
    CLOSE = 2


@dataclass(frozen=True, slots=True)
class Packet:
    from_door: bool
    kind: int
    session: bytes
    number: int
    payload: bytes = b""

    def encode(self) -> bytes:
        fields = VERSION, self.from_door, self.kind, self.session, self.number
        body = _HEADER.pack(*fields) + self.payload
        return b"\n" + base64.b64encode(body + zlib.crc32(body).to_bytes(4)) + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> "Packet | None":
        try:
            data = base64.b64decode(line)
            version, from_door, kind, session, number = _HEADER.unpack_from(data[:-4])
        except (ValueError, struct.error):
            return None
        if version != VERSION or zlib.crc32(data[:-4]).to_bytes(4) != data[-4:]:
            return None
        return cls(from_door, kind, session, number, data[_HEADER.size : -4])


class Deframer:
    """Finds the packets in a stream, in bounded memory."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[Packet]:
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial[-_MAX_LINE:]
        return [packet for line in lines if (packet := Packet.decode(line))]


class Line:
    def __init__(self, port: str, *, at_door: bool, stop: Event | None = None) -> None:
        self.at_door = at_door
        self.waiting: deque[Packet] = deque()
        self._stop = stop or Event()
        self._deframer = Deframer()
        # pyserial opens it raw, without blocking, and not as a controlling terminal.
        # USB ignores the baud rate.
        self._port = serial.Serial(
            port, 115_200, timeout=0.2, write_timeout=WRITE_SECONDS, exclusive=True
        )

    def send(self, packet: Packet) -> None:
        self._port.write(packet.encode())

    def receive(self, seconds: float) -> Packet | None:
        deadline = time.monotonic() + seconds
        while not self.waiting and time.monotonic() < deadline:
            if self._stop.is_set():
                raise Disconnected("the door is stopping")
            packets = self._deframer.feed(self._port.read(self._port.in_waiting or 1))
            self.waiting.extend(each for each in packets if each.from_door != self.at_door)
        return self.waiting.popleft() if self.waiting else None

    def close(self) -> None:
        if self.at_door:
            # The gadget driver would wait in close() for a host that has gone.
            with suppress(Exception):  # termios.error, once the port has hung up
                self._port.reset_output_buffer()
        self._port.close()


class SerialPipe:
    """One session's bytes on a line, in order or not at all."""

    def __init__(self, line: Line, session: bytes) -> None:
        self.at_door = line.at_door
        self._line = line
        self._session = session
        self._sent = self._received = 0

    def write(self, data: bytes) -> None:
        self._put(PacketType.DATA, data)

    def read(self, timeout: float) -> bytes:
        line, deadline = self._line, time.monotonic() + timeout
        while time.monotonic() < deadline:
            packet = line.receive(PING_SECONDS)
            if packet is None:
                if not line.at_door:
                    self._put(PacketType.PING)
            elif packet.session != self._session:
                if line.at_door and packet.number == 0:
                    line.waiting.appendleft(packet)
                    raise Disconnected("the laptop began again")
            elif packet.kind == PacketType.CLOSE:
                raise Disconnected("the other end hung up")
            elif packet.number != self._received:
                raise Disconnected("data was lost on the cable")
            else:
                self._received += 1
                if packet.kind == PacketType.DATA and packet.payload:
                    return packet.payload
                if line.at_door:
                    self._put(PacketType.PING)
        raise Disconnected("there is no answer")

    def close(self) -> None:
        with suppress(OSError):
            self._put(PacketType.CLOSE)

    def _put(self, kind: PacketType, payload: bytes = b"") -> None:
        self._line.send(Packet(self.at_door, kind, self._session, self._sent, payload))
        self._sent += 1
