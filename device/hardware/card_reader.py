"""Listens to a Wiegand reader. Its wires run outside, so whatever comes down them is bounded."""

import math
import time
from collections.abc import Callable
from contextlib import closing

from device.access.credentials import Card
from device.hardware.wiegand import FRAME_GAP, Framer, Message, Unreadable
from device.hardware.wiegand_lines import Lines
from device.supervisor import Task

FLOOD_WINDOW = 2.0  # seconds, in which a person manages about ten keys or two cards
MAX_FRAMES = 24
MAX_PULSES = 400
REST_SECONDS = 2.0  # with the lines' interrupts off, after a flood
STUCK_SECONDS = 1.0
STALE_SECONDS = 2.0  # after which a card might admit whoever stands there next
FAULT_SECONDS = 60.0  # that a fault stands after its last sign, so that it cannot flood the log
UNREADABLE_RUN = 3
_IDLE_SECONDS = 0.25


class CardReader:
    def __init__(
        self,
        open_lines: Callable[[], Lines],
        when_card: Callable[[Card], None],
        when_key: Callable[[str], None],
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._open_lines, self._now = open_lines, now
        self._when_card, self._when_key = when_card, when_key
        self._trouble = ("", -math.inf)
        self._unreadable = 0
        self._low_since: float | None = None

    @property
    def fault(self) -> str | None:
        cause, seen = self._trouble
        return cause if self._now() - seen < FAULT_SECONDS else None

    def listen(self, task: Task) -> None:
        while True:
            with closing(self._open_lines()) as lines:
                self._listen_until_flooded(lines, task)
            if task.wait(REST_SECONDS):
                return

    def _listen_until_flooded(self, lines: Lines, task: Task) -> None:
        window = polled = self._now()
        framer, pulse_count, frame_count = Framer(window), 0, 0
        while not task.wait(0 if framer.idle else FRAME_GAP / 4):
            if framer.idle:
                lines.wait(_IDLE_SECONDS)
            now = self._now()  # before the read, or a frame could be ended in its middle
            pulses = lines.read()
            messages = framer.feed(pulses, now)
            if now - window >= FLOOD_WINDOW:
                window, pulse_count, frame_count = now, 0, 0
            pulse_count, frame_count = pulse_count + len(pulses), frame_count + len(messages)
            if pulse_count > MAX_PULSES or frame_count > MAX_FRAMES:
                self._note("a flood of pulses, which are ignored; look for tampering")
                return
            if now - polled >= STALE_SECONDS:
                framer = Framer(self._now())
            elif not self._stuck(lines.low(), now):
                for message in messages:
                    self._deliver(message)
            polled = now

    def _stuck(self, low: list[int], now: float) -> bool:
        """A line is low for a moment in each pulse, and for good when it is shorted."""
        if not low or self._low_since is None:
            self._low_since = now if low else None
        elif now - self._low_since >= STUCK_SECONDS:
            names = " and ".join(f"DATA{bit}" for bit in low)
            self._note(f"{names} held low: a short, or a reader without power")
            return True
        return False

    def _deliver(self, message: Message) -> None:
        self._unreadable = self._unreadable + 1 if isinstance(message, Unreadable) else 0
        if isinstance(message, Card):
            self._when_card(message)
        elif isinstance(message, str):
            self._when_key(message)
        elif self._unreadable >= UNREADABLE_RUN:
            self._note(message.cause)

    def _note(self, cause: str) -> None:
        self._trouble = cause, self._now()
