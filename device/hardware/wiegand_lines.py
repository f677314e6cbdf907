"""A Wiegand reader's two lines, through libgpiod.

The kernel stamps each edge in its interrupt and queues it, so a busy daemon loses no bit. lgpio
would instead run a Python callback for each, which a flood could use to starve the door.
"""

from pathlib import Path
from typing import Protocol

from device.hardware.pin_factory import claiming
from device.hardware.wiegand import Pulse

QUEUE_LENGTH = 1024  # the kernel's most


class Lines(Protocol):
    def wait(self, seconds: float) -> None:
        """Until there is a pulse to read, or the time is up."""

    def read(self) -> list[Pulse]:
        """Those that have queued, oldest first. It does not wait."""

    def low(self) -> list[int]:
        """Which of DATA0 and DATA1 are low now."""

    def close(self) -> None:
        """Interrupts end too."""


class WiegandLines:
    def __init__(self, chip: Path, data0: int, data1: int) -> None:
        self._gpios = data0, data1
        with claiming(f"GPIO {data0} and {data1} (the card reader)"):
            import gpiod
            from gpiod.line import Bias, Direction, Edge

            # Falling edges only: the kernel tells the two apart by a level that it reads too late.
            settings = gpiod.LineSettings(Direction.INPUT, Edge.FALLING, Bias.PULL_UP)
            self._request = gpiod.request_lines(
                str(chip), {self._gpios: settings}, "lipgate", event_buffer_size=QUEUE_LENGTH
            )

    def wait(self, seconds: float) -> None:
        self._request.wait_edge_events(seconds)

    def read(self) -> list[Pulse]:
        pulses: list[Pulse] = []
        while len(pulses) < QUEUE_LENGTH and self._request.wait_edge_events(0):
            pulses += [
                Pulse(event.timestamp_ns / 1e9, self._gpios.index(event.line_offset))
                for event in self._request.read_edge_events()
            ]
        return sorted(pulses)  # each line's interrupt queues its own

    def low(self) -> list[int]:
        return [bit for bit, level in enumerate(self._request.get_values(self._gpios)) if not level]

    def close(self) -> None:
        self._request.release()
