"""The strike's relay, which is only ever told when to be off again.

A Pi goes on driving a pin after its owner has hung or been killed. So the pin belongs to a small
process of its own, the guard: this module, run as a program. The daemon sends it deadlines down
a pipe, and it drops the relay at the deadline or when the pipe closes, whichever is first.
"""

import contextlib
import os
import select
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Protocol

from gpiozero import Factory, OutputDevice

from device.access.rules import MAX_UNLOCK_SECONDS
from device.hardware.pin_factory import PinError, claiming, pin_factory
from device.hardware.settings import INPUTS, OUTPUTS, PinSettings

_DEADLINE = struct.Struct("d")  # on the monotonic clock, which all processes share
_READY = b"ready\n"
_GOODBYE = 3.0
_PATIENCE = 30.0  # seconds for a cold start on the slowest board


class Relay(Protocol):
    def hold(self, now: float, until: float | None) -> None:
        """Be energised up to that time, or be off. Called on every tick."""


class TimedRelay:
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


class GuardedRelay:
    """The daemon's end of the pipe."""

    def __init__(self, settings: PinSettings) -> None:
        arguments = [settings.factory, str(settings.relay), str(settings.mock_folder or "")]
        self._command = [sys.executable, "-P", "-m", __name__, *arguments]
        self._guard = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        assert self._guard.stdin and self._guard.stdout
        self._orders, self._answers = self._guard.stdin, self._guard.stdout
        os.set_blocking(self._orders.fileno(), False)
        self._asked: float | None = None

    def await_guard(self) -> None:
        """Return once the pin is claimed and low."""
        answered, _, _ = select.select([self._answers], [], [], _PATIENCE)
        answer = self._answers.readline() if answered else b""
        if answer != _READY:
            raise PinError(answer.decode().strip() or "the relay's guard did not start")

    def hold(self, now: float, until: float | None) -> None:
        if self._guard.poll() is not None:
            raise PinError("the relay's guard has died")
        if until != self._asked:
            self._asked = until
            self._orders.write(_DEADLINE.pack(until or 0.0))

    def close(self) -> None:
        """Return once the relay is off."""
        if self._orders.closed:
            return
        self._orders.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._guard.wait(_GOODBYE)
        self._guard.kill()
        self._answers.close()
        if self._guard.wait():  # it may have left the pin high, which a new one will not
            with contextlib.suppress(subprocess.TimeoutExpired):  # the stop hook is still to come
                subprocess.run(self._command, input=b"", capture_output=True, timeout=_PATIENCE)


def _guard(relay: TimedRelay) -> None:
    until = None
    while True:
        relay.hold(time.monotonic(), until)
        timeout = relay.until and max(relay.until - time.monotonic(), 0)
        if select.select([sys.stdin], [], [], timeout)[0]:
            order = os.read(sys.stdin.fileno(), _DEADLINE.size)
            if len(order) < _DEADLINE.size:
                return
            (until,) = _DEADLINE.unpack(order)


def _main(factory_name: str, number: str, mock_folder: str) -> None:
    for name in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(name, signal.SIG_IGN)  # the daemon's end is this one's too
    choices: dict = dict.fromkeys(INPUTS + OUTPUTS) | {"relay": int(number)}
    choices |= {"factory": factory_name, "mock_folder": Path(mock_folder) if mock_folder else None}
    settings = PinSettings(**choices)
    try:
        with (
            pin_factory(settings) as factory,
            contextlib.closing(TimedRelay(settings.relay, factory)) as relay,
        ):
            with contextlib.suppress(BrokenPipeError):
                os.write(sys.stdout.fileno(), _READY)
            _guard(relay)
    except PinError as error:
        print(error)


if __name__ == "__main__":
    _main(*sys.argv[1:])
