"""The Pi's GPIO header, through lgpio. There is no fallback."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpiozero import Factory
from gpiozero.pins.local import LocalPiFactory

from device.errors import LipgateError

DEVICES = Path("/dev")
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, 4, Zero 2 W


class PinError(LipgateError):
    pass


@contextmanager
def header_pins() -> Iterator[Factory]:
    # Importing lgpio makes a FIFO in this folder, and fails if it cannot.
    with tempfile.TemporaryDirectory(prefix="lgpio-") as folder:
        os.environ["LG_WD"] = folder
        with claiming("the GPIO header"):
            factory = _header_factory()
        with factory:
            yield factory


def chip_path(header: Factory) -> Path:
    return DEVICES / f"gpiochip{header.chip}"


@contextmanager
def claiming(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # lgpio's and gpiozero's errors have no common root
        raise PinError(f"cannot open {what}: {error}") from error


def _header_factory() -> Factory:
    import lgpio
    from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin

    class HeaderPin(LGPIOPin):
        def close(self) -> None:
            """gpiozero's own keeps the line, which the relay's guard could then not claim."""
            if self.factory.pins.get(self.info) is self:
                super().close()
                lgpio.gpio_free(self.factory._handle, self._number)
                del self.factory.pins[self.info]

    class HeaderFactory(LGPIOFactory):
        def __init__(self, chip: int) -> None:
            LocalPiFactory.__init__(self)  # LGPIOFactory's own ignores `chip` in gpiozero 2.0.1
            self._chip, self._handle = chip, lgpio.gpiochip_open(chip)
            self.pin_class = HeaderPin

        def close(self) -> None:
            for pin in list(self.pins.values()):
                pin.close()
            super().close()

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
