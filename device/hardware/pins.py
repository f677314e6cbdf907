"""The door's switches, light, buzzer and lamp. The relay has a module of its own."""

import threading
import time
from typing import Any

from gpiozero import Factory, InputDevice, OutputDevice, PWMOutputDevice

from device.access.door import Inputs
from device.hardware.pin_factory import claiming
from device.hardware.pwm import HardwarePwm
from device.hardware.settings import INPUTS, PinSettings

# Every switch goes to ground. These two are closed at rest, so that a cut wire raises the alarm;
# the others are open at rest, so that a cut wire unlocks nothing.
ACTIVE_WHEN_OPEN = ("door_contact", "tamper")
LAMP_HZ = 2000  # many cycles to an exposure, or the picture would have stripes
DEBOUNCE_SECONDS = 0.015
PWM_TIMEOUT = 5.0  # seconds for hardware PWM to become writable, before that is a fault


class Pins:
    def __init__(self, settings: PinSettings, factory: Factory) -> None:
        def claim(name: str, kind: type, **options: Any) -> Any:
            if (number := settings.wired.get(name)) is None:
                return None
            with claiming(f"GPIO {number} ({name})"):
                return kind(number, pin_factory=factory, **options)

        self._light = claim("light", OutputDevice)
        self._buzzer = claim("buzzer", OutputDevice)
        self._hardware_pwm = self._software_pwm = None
        if settings.lamp and settings.factory != "mock":
            self._hardware_pwm = HardwarePwm.if_routed(settings.lamp, LAMP_HZ)
        if not self._hardware_pwm:
            self._software_pwm = claim("lamp", PWMOutputDevice, frequency=LAMP_HZ)
        # Polled, since edge callbacks get lost and would need a thread and a clock of their own.
        self._switches = [claim(name, InputDevice, pull_up=True) for name in INPUTS]
        self._polled = [
            (switch and switch.pin, name in ACTIVE_WHEN_OPEN)
            for switch, name in zip(self._switches, INPUTS, strict=True)
        ]
        self._inputs = self._levels()
        self._settled = Inputs(*self._inputs)
        self._differs_since: dict[int, float] = {}
        self._shown = (False, False)
        self._duty: float | None = None
        self._lamp_mutex = threading.Lock()  # a frame loop that is late to stop may still set it
        self._lamp_failed_at: float | None = None
        self._closed = False
        self.lamp_fault: str | None = None

    @property
    def lamp(self) -> float | None:
        """The duty on the pin, if there is a lamp."""
        if self._hardware_pwm:
            return self._duty or 0.0
        return self._software_pwm and self._software_pwm.value

    @property
    def has_hardware_pwm(self) -> bool:
        return self._hardware_pwm is not None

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
            self._settled = Inputs(*self._inputs)
        return self._settled

    def show(self, light: bool, buzzer: bool) -> None:
        if (light, buzzer) != self._shown:
            self._shown = light, buzzer
            for output, level in (self._light, light), (self._buzzer, buzzer):
                if output:
                    output.value = level

    def set_lamp(self, duty: float) -> None:
        with self._lamp_mutex:
            if not self._closed:
                self._write_lamp(duty)

    def close(self) -> None:
        self.show(False, False)
        with self._lamp_mutex:
            self._closed = True
            self._write_lamp(0.0)
        for device in (self._light, self._buzzer, self._software_pwm, *self._switches):
            if device:
                device.close()

    def _write_lamp(self, duty: float) -> None:
        if duty == self._duty:  # each write restarts software PWM's cycle
            return
        try:
            if self._hardware_pwm:
                self._hardware_pwm.set(duty)
            elif self._software_pwm:
                self._software_pwm.value = duty
        except OSError as error:  # tried again at the next frame
            self._lamp_failed_at = self._lamp_failed_at or time.monotonic()
            if time.monotonic() - self._lamp_failed_at >= PWM_TIMEOUT:
                self.lamp_fault = f"cannot set its PWM: {error}"
        else:
            self._duty, self._lamp_failed_at, self.lamp_fault = duty, None, None

    def _levels(self) -> list[bool | None]:
        return [None if pin is None else pin.state == high for pin, high in self._polled]
