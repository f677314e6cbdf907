"""A Wiegand reader for a daemon that is driven from outside, through `mock_folder`.

Move a file named `wiegand` into that folder, with a frame on each line as 0s and 1s. A line is held
low while a file named `wiegand_d0` or `wiegand_d1` exists.
"""

import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from device.access.credentials import Card
from device.hardware.wiegand import FRAME_GAP, KEYS, NUMBER_BITS, Pulse, with_parity

BIT_INTERVAL = 0.002
_POLL_SECONDS = 0.02


def card_frame(card: Card, length: int = 26) -> str:
    data = (card.facility or 0) << NUMBER_BITS[length] | card.number
    return with_parity(f"{data:0{length - 2}b}")


def key_frame(key: str, length: int = 4) -> str:
    code = KEYS.index(key)
    return f"{code ^ 0b1111:04b}{code:04b}"[-length:]


def pulses_of(frame: str, start: float, interval: float = BIT_INTERVAL) -> list[Pulse]:
    return [Pulse(start + index * interval, int(bit)) for index, bit in enumerate(frame)]


class FolderLines:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._coming: deque[Pulse] = deque()
        self._free_at = time.monotonic() + 2 * FRAME_GAP

    def wait(self, seconds: float) -> None:
        time.sleep(min(seconds, _POLL_SECONDS))

    def read(self) -> list[Pulse]:
        now, pulses = time.monotonic(), []
        for frame in self._take_frames():
            self._coming += pulses_of(frame, max(now, self._free_at))
            self._free_at = self._coming[-1].time + 2.5 * FRAME_GAP
        while self._coming and self._coming[0].time <= now:
            pulses.append(self._coming.popleft())
        low = self.low()
        return [pulse for pulse in pulses if pulse.bit not in low]

    def low(self) -> list[int]:
        folder = self._folder
        return [bit for bit in (0, 1) if folder and (folder / f"wiegand_d{bit}").exists()]

    def close(self) -> None:
        pass

    def _take_frames(self) -> list[str]:
        with suppress(FileNotFoundError):
            if self._folder:
                frames = (self._folder / "wiegand").read_text().split()
                (self._folder / "wiegand").unlink()
                return frames
        return []
