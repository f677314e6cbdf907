"""The door's switches, light, buzzer and lamp. The relay has a module of its own."""

from typing import Any

from gpiozero import Factory, InputDevice, OutputDevice, PWMOutputDevice

from device.access.door import Inputs
from device.hardware.pin_factory import claiming
from device.hardware.settings import INPUTS, PinSettings

# Every switch goes to ground. These two are closed at rest, so that a cut wire raises the alarm;
# the others are open at rest, so that a cut wire unlocks nothing.
ACTIVE_WHEN_OPEN = ("door_contact", "tamper")
LAMP_HZ = 2000  # many cycles to an exposure, or the picture would have stripes
DEBOUNCE_SECONDS = 0.015


class Pins:
    def __init__(self, settings: PinSettings, factory: Factory) -> None:
        def claim(name: str, kind: type, **options: Any) -> Any:
            if (number := settings.wired.get(name)) is None:
                return None
            with claiming(f"GPIO {number} ({name})"):
                return kind(number, pin_factory=factory, **options)

        self._light = claim("light", OutputDevice)
        self._buzzer = claim("buzzer", OutputDevice)
        self._lamp = claim("lamp", PWMOutputDevice, frequency=LAMP_HZ)
        # Polled, since edge callbacks get lost and would need a thread and a clock of their own.
        self._switches = [claim(name, InputDevice, pull_up=True) for name in INPUTS]
        self._closed_at_rest = [name in ACTIVE_WHEN_OPEN for name in INPUTS]
        self._inputs = self._levels()
        self._differs_since: dict[int, float] = {}
        self._shown = (False, False)
        self._duty = 0.0

    @property
    def lamp(self) -> float | None:
        """The duty on the pin, if there is a lamp."""
        return self._lamp and self._lamp.value

    def inputs(self, now: float) -> Inputs:
        """A switch counts as changed once two polls in a row, some time apart, have said so."""
        levels = self._levels()
        if levels != self._inputs or self._differs_since:
            self._differs_since = {
                index: self._differs_since.get(index, now)
                for index, level in enumerate(levels)
                if level != self._inputs[index]
            }
            for index, since in list(self._differs_since.items()):
                if now - since >= DEBOUNCE_SECONDS:
                    self._inputs[index] = levels[index]
                    del self._differs_since[index]
        return Inputs(*self._inputs)

    def show(self, light: bool, buzzer: bool) -> None:
        if (light, buzzer) != self._shown:
            self._shown = light, buzzer
            for output, level in (self._light, light), (self._buzzer, buzzer):
                if output:
                    output.value = level

    def set_lamp(self, duty: float) -> None:
        if self._lamp and duty != self._duty:  # each write restarts the PWM cycle
            self._lamp.value = self._duty = duty

    def close(self) -> None:
        self.show(False, False)
        self.set_lamp(0.0)
        for device in (self._light, self._buzzer, self._lamp, *self._switches):
            if device:
                device.close()

    def _levels(self) -> list[bool | None]:
        return [
            None if switch is None else bool(switch.pin.state) == closed
            for switch, closed in zip(self._switches, self._closed_at_rest, strict=True)
        ]
