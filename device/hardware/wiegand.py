"""Wiegand, from the times of its pulses to cards and keys. It touches no pin and no clock.

Two lines idle high. A short low pulse on DATA0 is a 0, and on DATA1 a 1, first bit first. A reader
keeps a steady pace through a frame, which is how a frame is told from noise.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from device.access.credentials import Card, CredentialError

FRAME_GAP = 0.05  # seconds of silence that end a frame: over two bits at the slowest pace, 20 ms
SHORTEST_INTERVAL = 100e-6  # readers leave at least 200 µs
KEYS = "0123456789*#"
NUMBER_BITS = {26: 16, 34: 16, 37: 19}
"""By a frame's length: HID's H10301, H10306 and H10304. The bits before them are the facility."""
_PACE = (0.5, 1.5)  # of the median interval; a lost bit doubles one
_LONGEST_KEPT = 128


class Pulse(NamedTuple):
    time: float
    """Of the falling edge, in monotonic seconds, as the kernel stamped it."""
    bit: int


@dataclass(frozen=True, slots=True)
class Unreadable:
    cause: str
    """It never quotes the bits, which may be most of a card or a code."""


Message = Card | str | Unreadable
"""A string is one of `KEYS`."""


class Framer:
    def __init__(self, listening_since: float) -> None:
        self._pulses: list[Pulse] = []
        self._last = listening_since
        self._whole = False  # a frame may already be under way

    @property
    def idle(self) -> bool:
        return not self._pulses

    def feed(self, pulses: Sequence[Pulse], now: float) -> list[Message]:
        """The frames that have ended. `pulses` must hold every new one up to `now`."""
        messages = []
        for pulse in pulses:
            messages += self._end_frame(pulse.time)
            self._last = pulse.time
            if len(self._pulses) < _LONGEST_KEPT:
                self._pulses.append(pulse)
        return messages + self._end_frame(now)

    def _end_frame(self, now: float) -> list[Message]:
        if now - self._last < FRAME_GAP:
            return []
        pulses, whole, self._pulses, self._whole = self._pulses, self._whole, [], True
        return [decode(pulses)] if pulses and whole else []


def decode(pulses: Sequence[Pulse]) -> Message:
    if not _steady(pulses):
        return Unreadable("noise, or a data wire that is cut or touches the other")
    bits = "".join(str(pulse.bit) for pulse in pulses)
    if len(bits) in NUMBER_BITS:
        return _card(bits)
    if len(bits) in (4, 8):
        return _key(bits)
    return Unreadable(f"a frame of {len(bits)} bits; set the reader to 26, 34 or 37")


def with_parity(data: str) -> str:
    """Even over the first half and odd over the second. An odd middle bit belongs to both."""
    half = (len(data) + 1) // 2
    return f"{data[:half].count('1') % 2}{data}{1 - data[-half:].count('1') % 2}"


def _steady(pulses: Sequence[Pulse]) -> bool:
    intervals = [later.time - earlier.time for earlier, later in pairwise(pulses)]
    pace = statistics.median(intervals) if intervals else 0.0
    low, high = max(_PACE[0] * pace, SHORTEST_INTERVAL), _PACE[1] * pace
    return bool(intervals) and all(low <= interval <= high for interval in intervals)


def _card(bits: str) -> Message:
    data = bits[1:-1]
    if with_parity(data) != bits:
        return Unreadable("a card with bad parity; DATA0 and DATA1 may be swapped")
    try:
        return Card(*divmod(int(data, 2), 2 ** NUMBER_BITS[len(bits)]))
    except CredentialError as error:
        return Unreadable(str(error))


def _key(bits: str) -> Message:
    """In eight bits, the first four are the complement of the key."""
    key = int(bits[-4:], 2)
    if key >= len(KEYS) or (len(bits) == 8 and int(bits[:4], 2) != key ^ 0b1111):
        return Unreadable("a key that is not known")
    return KEYS[key]
