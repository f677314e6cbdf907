"""Which signal the door gives at each moment."""

import math

from device.access.instant import Instant
from device.access.policy import NO_CARD, WAITING_FOR_FACES, Policy
from device.access.signals import Signal
from device.vision.phase import Phase

PANEL_SECONDS = 3.0  # for which an access panel has the light and the buzzer, to answer a card


class Indicator:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.signal, self.since = Signal.IDLE, 0.0
        self.recording = False
        self._cue_until = self._panel_until = -math.inf
        self._answer: Signal | None = None

    @property
    def playing_cue(self) -> bool:
        """As of the last `update`."""
        return self._cue_until > -math.inf

    def busy(self, now: float) -> bool:
        """Whether the last visitor is still being answered."""
        return now < max(self._cue_until, self._panel_until)

    def cue(self, now: float, signal: Signal) -> None:
        """Play this signal through once, ahead of any other."""
        self.signal, self.since, self._cue_until = signal, now, now + signal.seconds

    def cue_after_attempt(self, signal: Signal) -> None:
        """A match is known sooner than a mismatch, so refusing it at once would give it away."""
        self._answer = signal

    def admitted(self, now: float, by_panel: bool) -> None:
        self._answer, self._cue_until = None, -math.inf
        if by_panel:
            self._panel_until = now + PANEL_SECONDS

    def update(self, now: Instant) -> None:
        if self._answer and self._policy.phase is not Phase.SPEAKING:
            self.cue(now.monotonic, self._answer)
            self._answer = None
        if now.monotonic >= self._cue_until:
            self._cue_until = -math.inf
            if (signal := self._standing(now)) is not self.signal:
                self.signal, self.since = signal, now.monotonic

    def levels(self, now: float) -> tuple[bool, bool]:
        """The light and the buzzer. While pictures may leave the door, the light always says so."""
        light, buzzer = self.signal.levels(now - self.since)
        if self.recording and self.signal in (Signal.READY, Signal.CLOSER):
            flash, _ = Signal.RECORDING.levels(now - self.since)
            light = not flash if self.signal is Signal.READY else flash
        return light, buzzer

    def _standing(self, now: Instant) -> Signal:
        """What a visitor needs comes first, since a door with a fault may still admit them."""
        policy = self._policy
        door, phase = policy.door, policy.phase
        if door.unlocked_until is not None:
            return Signal.GRANTED
        if now.monotonic < self._panel_until:
            return Signal.IDLE
        if policy.wants_code:
            return Signal.CODE
        if phase in (Phase.READY, Phase.SPEAKING):
            return Signal.READY
        if door.alarm:
            return Signal.ALARM
        if phase is not Phase.EMPTY and not self.recording:
            if door.passable(now.monotonic):
                return Signal.IDLE
            obstacle = policy.obstacle(now)
            if obstacle == WAITING_FOR_FACES:
                return Signal.WAIT
            if obstacle == NO_CARD and phase is not Phase.UNFIT:
                return Signal.CARD
        if phase is Phase.UNFIT:
            return Signal.CLOSER
        if self.recording:
            return Signal.RECORDING
        return Signal.FAULT if door.faults and phase is Phase.EMPTY else Signal.IDLE
