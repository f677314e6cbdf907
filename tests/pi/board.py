"""A Pi 5 for kernel.c to serve, on a kernel that numbers its GPIO chips from 11."""

import os
import struct
import time
from itertools import groupby

from device.sim.mock_wiegand import pulses_of

_EDGE = struct.Struct("QIIII24x")  # struct gpio_v2_line_event
_FALLING = 2


class Board:
    def __init__(self, folder, kernel):
        self.folder = folder
        self.environment = {"PI_BOARD": str(folder), "LD_PRELOAD": str(kernel)}
        self.plug("proc/device-tree/system/linux,revision", struct.pack(">I", 0xD04170))
        self.plug("dev/gpiochip11", b"gpio-brcmstb@107d508500")
        self.plug("dev/gpiochip15", b"pinctrl-rp1")
        self.plug("dev/dma_heap/linux,cma", b"")
        os.mkfifo(folder / "edges5")
        self.ground(22, 23)  # the door and the case are shut

    def plug(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def ground(self, *gpios):
        for gpio in gpios:
            (self.folder / f"grounded{gpio}").touch()

    def release(self, gpio):
        (self.folder / f"grounded{gpio}").unlink()

    def history(self, gpio):
        """All that the kernel was asked to make of this line: "input", "0", "1" or "falling"."""
        path = self.folder / f"history{gpio}"
        return [state for state, _ in groupby(path.read_text().split() if path.exists() else [])]

    def send(self, frame):
        """Queue a Wiegand frame's edges, for a reader on GPIO 5 and 6."""
        edges = [
            _EDGE.pack(round(pulse.time * 1e9), _FALLING, 5 + pulse.bit, number, number)
            for number, pulse in enumerate(pulses_of(frame, time.monotonic()), 1)
        ]
        (self.folder / "edges5").write_bytes(b"".join(edges))
