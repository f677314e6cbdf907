"""The strike's relay, which is only ever told when to be off again."""

from typing import Protocol

from gpiozero import Factory, OutputDevice

from device.access.rules import MAX_UNLOCK_SECONDS
from device.hardware.pin_factory import claiming


class Relay(Protocol):
    def hold(self, now: float, until: float | None) -> None:
        """Be energised up to that time, or be off. Called on every tick."""


class TimedRelay:
    """Claims the pin low. No deadline keeps it on for longer than `MAX_UNLOCK_SECONDS`."""

    def __init__(self, number: int, factory: Factory) -> None:
        with claiming(f"GPIO {number} (relay)"):
            self._output = OutputDevice(number, initial_value=False, pin_factory=factory)
        self._asked: float | None = None
        self.until: float | None = None

    def hold(self, now: float, until: float | None) -> None:
        was_on = self.until is not None
        if until != self._asked:
            self._asked = until
            self.until = until and min(until, now + MAX_UNLOCK_SECONDS)
        if self.until is not None and not now < self.until:
            self.until = None
        if was_on != (self.until is not None):
            self._output.value = not was_on

    def close(self) -> None:
        self._output.off()
        self._output.close()
