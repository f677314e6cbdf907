"""The relay's guard: a small process that owns the relay's pin.

A Pi goes on driving a pin after its owner has hung or been killed. So the daemon only sends
deadlines down a pipe, and the guard drops the relay at the deadline or when the pipe closes,
whichever is first. It echoes each deadline once the pin obeys it, so that the daemon can tell
if the guard itself has hung.
"""

import os
import select
import signal
import struct
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from device.hardware.pin_factory import PinError
from device.hardware.relay import TimedRelay
from device.hardware.settings import PinSettings
from device.runtime.backends import pin_factory

DEADLINE = struct.Struct("d")  # on the monotonic clock, which all processes share
OFF = 0.0
READY = b"ready\n"


def _obey(relay: TimedRelay) -> None:
    until = OFF
    while True:
        timeout = relay.until and max(relay.until - time.monotonic(), 0)
        order = b""
        if select.select([sys.stdin], [], [], timeout)[0]:
            order = os.read(sys.stdin.fileno(), DEADLINE.size)
            if len(order) < DEADLINE.size:
                return
            (until,) = DEADLINE.unpack(order)
        relay.hold(time.monotonic(), until)
        _answer(order)


def _answer(message: bytes) -> None:
    with suppress(BrokenPipeError, BlockingIOError):  # the daemon has died, or is frozen
        os.write(sys.stdout.fileno(), message)


def _main(factory_name: str, number: str, mock_folder: str) -> None:
    for name in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(name, signal.SIG_IGN)  # the daemon's end is this one's too
    os.set_blocking(sys.stdout.fileno(), False)
    choices: dict = dict.fromkeys(PinSettings().wired) | {"relay": int(number)}
    choices |= {"factory": factory_name, "mock_folder": Path(mock_folder) if mock_folder else None}
    settings = PinSettings(**choices)
    try:
        with pin_factory(settings) as pins, closing(TimedRelay(settings.relay, pins)) as relay:
            _answer(READY)
            _obey(relay)
    except PinError as error:
        print(error)


if __name__ == "__main__":
    _main(*sys.argv[1:])
