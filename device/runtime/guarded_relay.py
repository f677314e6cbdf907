"""The daemon's end of the relay: it sends the guard deadlines, and replaces one that is silent."""

import select
import subprocess
import sys
import threading
from contextlib import suppress

from gpiozero import Factory

from device.hardware.pin_factory import PinError
from device.hardware.relay import TimedRelay
from device.hardware.settings import PinSettings
from device.runtime import guard
from device.runtime.guard import DEADLINE, OFF, READY
from device.supervisor import Task

PING_SECONDS = 0.2
ANSWER_TIMEOUT = 0.5
EXIT_TIMEOUT = 3.0
START_TIMEOUT = 30.0  # a cold start on the slowest board


class GuardedRelay:
    def __init__(self, settings: PinSettings, factory: Factory) -> None:
        """Returns once the pin is claimed and low. `factory` drives it low if the guard cannot."""
        self._settings, self._factory = settings, factory
        self._mutex = threading.Lock()  # keeps deadlines in order; nothing waits under it
        self._asked = OFF
        self._void: float | None = None
        self._closed = False
        self._guard: _Guard | None = _Guard(settings)

    def hold(self, now: float, until: float | None) -> None:
        if (deadline := until or OFF) != self._asked:
            self._asked = deadline
            self._send()

    def ask_again(self) -> None:
        """Someone new wants through, within an unlock that a failed guard may have cut short."""
        self._void = None

    def watch(self, task: Task) -> None:
        """For the supervisor, which runs it again after a failure, and so starts a new guard.

        A guard that fails ends the unlock that it had begun. One asked for since then is kept, so
        that the exit button works throughout.
        """
        if self._guard is None and not self._closed:
            self._guard = _Guard(self._settings)
            task.recovered()
        while (process := self._guard) and not self._closed:
            self._send()
            try:
                process.await_echoes()
            except PinError:
                self._void = process.obeyed
                self._dismiss(kill=True)
                raise
            if task.wait(PING_SECONDS):
                return

    def close(self) -> None:
        """Returns once the relay is off. Stop `watch` first."""
        self._closed = True
        if self._guard:
            self._send()
            try:
                self._guard.await_echoes()
            except PinError:
                self._dismiss(kill=True)
            else:
                self._dismiss(kill=False)

    def _send(self) -> None:
        with self._mutex:
            if self._guard:
                self._guard.send(OFF if self._closed or self._asked == self._void else self._asked)

    def _dismiss(self, kill: bool) -> None:
        with self._mutex:
            process, self._guard = self._guard, None
        if process and not process.end(kill):  # it may have left the pin high
            TimedRelay(self._settings.relay, self._factory).close()


class _Guard:
    """One guard process."""

    def __init__(self, settings: PinSettings) -> None:
        arguments = [settings.factory, str(settings.relay), str(settings.mock_folder or "")]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", guard.__name__, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        assert self._process.stdin and self._process.stdout
        self._orders, self._answers = self._process.stdin, self._process.stdout
        self._sent = self._echoed = 0
        self.obeyed = OFF
        """The last deadline that it echoed."""
        answer = self._answers.readline() if self._answers_within(START_TIMEOUT) else b""
        if answer != READY:
            self.end(kill=True)
            raise PinError(answer.decode().strip() or "the relay's guard did not start")

    def send(self, deadline: float) -> None:
        """Never waits: a guard that has stopped reading is ended long before its pipe is full."""
        self._sent += 1
        with suppress(BrokenPipeError):  # the missing echo tells
            self._orders.write(DEADLINE.pack(deadline))

    def await_echoes(self) -> None:
        for _ in range(self._sent - self._echoed):
            if not self._answers_within(ANSWER_TIMEOUT):
                raise PinError("its guard stopped answering, so the door was locked")
            echo = self._answers.read(DEADLINE.size)
            if len(echo) < DEADLINE.size:
                raise PinError("its guard died, so the door was locked")
            (self.obeyed,) = DEADLINE.unpack(echo)
            self._echoed += 1

    def end(self, kill: bool) -> bool:
        """Whether it let go of the pin by itself."""
        self._orders.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if kill else EXIT_TIMEOUT)
        self._process.kill()
        self._answers.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_TIMEOUT)
        return self._process.returncode == 0

    def _answers_within(self, seconds: float) -> bool:
        return bool(select.select([self._answers], [], [], seconds)[0])
