"""The one GPIO backend that the configuration names. There is no fallback."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpiozero import Factory
from gpiozero.pins.local import LocalPiFactory

from device.errors import LipgateError
from device.hardware.settings import PinSettings

DEVICES = Path("/dev")
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, 4, Zero 2 W


class PinError(LipgateError):
    pass


@contextmanager
def pin_factory(settings: PinSettings) -> Iterator[Factory]:
    if settings.factory == "mock":
        from device.sim.mock_pins import FolderPins

        yield FolderPins(settings)
        return
    # Importing lgpio makes a FIFO in this folder, and fails if it cannot.
    with tempfile.TemporaryDirectory(prefix="lgpio-") as folder:
        os.environ["LG_WD"] = folder
        with claiming("the GPIO header"):
            factory = _header_factory()
        with factory:
            yield factory


@contextmanager
def claiming(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # lgpio's and gpiozero's errors have no common root
        raise PinError(f"cannot open {what}: {error}") from error


def _header_factory() -> Factory:
    import lgpio
    from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin

    class HeaderFactory(LGPIOFactory):
        def __init__(self, chip: int) -> None:
            LocalPiFactory.__init__(self)  # LGPIOFactory's own ignores `chip` in gpiozero 2.0.1
            self._chip, self._handle = chip, lgpio.gpiochip_open(chip)
            self.pin_class = LGPIOPin

    return HeaderFactory(_header_chip(lgpio))


def _header_chip(lgpio: Any) -> int:
    """Found by its label, since its number changes with the board and the kernel."""
    for path in sorted(DEVICES.glob("gpiochip*")):
        chip = int(path.name.removeprefix("gpiochip"))
        try:
            handle = lgpio.gpiochip_open(chip)
        except lgpio.error:
            continue
        label = lgpio.gpio_get_chip_info(handle)[-1]
        lgpio.gpiochip_close(handle)
        if label in _HEADER_LABELS:
            return chip
    raise PinError("no Raspberry Pi GPIO chip can be opened; is this user in the group gpio?")
