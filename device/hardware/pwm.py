"""The Pi's hardware PWM, through sysfs. PWM that a thread times jitters as much as a dim flash."""

import struct
from pathlib import Path
from typing import Self

SYS = Path("/sys")

OVERLAY_FUNCTIONS = {12: 4, 13: 4, 18: 2, 19: 2}
"""The GPIOs that have it, and the `func` that the `pwm` overlay needs for each."""

# By the end of the controller's address, since the chip's number varies with board and kernel.
_CHANNELS = {
    "20c000": {12: 0, 13: 1, 18: 0, 19: 1},  # Pi 4, Zero 2 W
    "98000": {12: 0, 13: 1, 18: 2, 19: 3},  # Pi 5, whose other controller drives the fan
}


class HardwarePwm:
    def __init__(self, gpio: int, frequency: float) -> None:
        self._gpio = gpio
        self._period = round(1e9 / frequency)  # nanoseconds
        self._channel: Path | None = None

    @classmethod
    def if_routed(cls, gpio: int, frequency: float) -> Self | None:
        """If the boot settings give this pin to PWM. Claiming it as a GPIO would undo that."""
        for path in (SYS / "firmware/devicetree/base").glob("**/pwm_pins/brcm,pins"):
            if (gpio,) in struct.iter_unpack(">I", path.read_bytes()):
                return cls(gpio, frequency)
        return None

    def set(self, duty: float) -> None:
        """Raises OSError until the driver has loaded and udev has given the channel to gpio."""
        self._channel = self._channel or self._open()
        (self._channel / "duty_cycle").write_text(str(round(duty * self._period)))

    def _open(self) -> Path:
        chip, number = self._find()
        channel = chip / f"pwm{number}"
        if not channel.exists():
            (chip / "export").write_text(str(number))
        # The kernel refuses a duty while there is no period, and a period under the duty.
        if int((channel / "period").read_text()):
            (channel / "duty_cycle").write_text("0")
        (channel / "period").write_text(str(self._period))
        (channel / "enable").write_text("1")
        return channel

    def _find(self) -> tuple[Path, int]:
        for chip in (SYS / "class/pwm").glob("pwmchip*"):
            node = (chip / "device/of_node").resolve().name
            for address, channels in _CHANNELS.items():
                if node.endswith(address) and self._gpio in channels:
                    return chip, channels[self._gpio]
        raise FileNotFoundError("the PWM driver has not loaded")
