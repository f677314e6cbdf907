"""The real `lipgated`, as a process of its own, on mock pins and a mock camera."""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from device.hardware.settings import OUTPUTS
from device.sim.mock_wiegand import card_frame, key_frame
from device.storage.audit import AuditLog
from device.storage.volatile import volatility

WAIT_TIMEOUT = 60  # seconds; only a failing test waits this long
CHECKOUT = Path(__file__).parents[2]


def until(condition, what="the condition"):
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class _Tap:
    """A FIFO and all that has come through it. Unlike a file, it works with the disk full."""

    def __init__(self, path):
        os.mkfifo(path)
        self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self.descriptor, fcntl.F_SETPIPE_SZ, 2**18)
        self._content = b""

    def lines(self):
        try:
            while True:
                self._content += os.read(self.descriptor, 2**16)
        except BlockingIOError:
            return self._content.decode().split("\n")[:-1]


class Rig:
    """Keyword arguments are sections of the configuration, such as `door={"unlock_seconds": 1}`.

    Pin histories, the daemon's output and its state all carry over a restart. There is no lamp
    unless asked for, since its pattern is random and a test must not be.
    """

    def __init__(self, folder, models, **sections):
        self.folder, self.state = folder, folder / "state"
        self.pins, self.clips = folder / "pins", folder / "clips"
        self.runtime = Path(tempfile.mkdtemp())  # a socket's path must be short
        for path in self.pins, self.clips, self.state:
            path.mkdir(parents=True, exist_ok=True)
        self._taps = {name: _Tap(self.pins / name) for name in (*OUTPUTS, "output")}
        self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._systemd.bind(str(self.runtime / "notify"))
        self._systemd.setblocking(False)
        self._notices = []
        self._shown = 0
        self.process = None
        self.environment = {}
        self.config = folder / "lipgate.toml"
        self._sections = {
            "door": {"unlock_seconds": 1},
            "camera": {"kind": "clips", "device": self.clips},
            "pins": {"factory": "mock", "mock_folder": self.pins, "lamp": False},
            "usb": {"cable": False, "stick_socket": self.runtime / "stick.sock"},
            "paths": {"state": self.state, "runtime": self.runtime, "models": models},
        }
        self.configure(**sections)

    def configure(self, **sections):
        for name, keys in sections.items():
            self._sections[name] = self._sections.get(name, {}) | keys
        lines = []
        for name, keys in self._sections.items():
            lines.append(f"[{name}]")
            lines += [f"{key} = {json.dumps(value, default=str)}" for key, value in keys.items()]
        self.config.write_text("\n".join(lines))

    def start(self, prelude="", wait=True):
        """`prelude` is Python that runs first in the daemon's process, to plant a fault."""
        starts = self.notices().count("READY=1")
        systemd = {"NOTIFY_SOCKET": str(self.runtime / "notify"), "WATCHDOG_USEC": "2000000"}
        with (self.pins / "output").open("w") as output:
            self.process = subprocess.Popen(
                self._command(prelude),
                cwd=CHECKOUT,
                env=os.environ | self.environment | systemd,
                stderr=output,
                process_group=0,
            )
        if wait:
            self.wait(lambda: self.notices().count("READY=1") > starts)
        return self

    def run(self, *arguments, prelude=""):
        """Another `lipgated` command, with the same configuration."""
        command = [*self._command(prelude), *map(str, arguments)]
        environment = os.environ | self.environment
        return subprocess.run(
            command, cwd=CHECKOUT, env=environment, capture_output=True, text=True
        )

    def guard(self):
        """The process ID of the relay's guard."""
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return int("".join((thread / "children").read_text() for thread in threads))

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(WAIT_TIMEOUT)

    def show(self, clip, wait=True):
        """Have the person in this clip come to the door, and by default wait until they go."""
        self._shown += 1
        path = self.clips / f"{self._shown:04}{clip.suffix}"
        path.symlink_to(clip.absolute())
        if wait:
            self.expect(f"played {path.name!r}")
            path.unlink()

    def switch(self, name, active):
        """Work one input: exit_button, door_contact, handle, tamper or jumper."""
        if active:
            (self.pins / name).touch()
        else:
            (self.pins / name).unlink()

    def present(self, card, length=26):
        """Needs `pins={"wiegand_d0": 5, "wiegand_d1": 6}`, as `type` and `send` do."""
        self.send(card_frame(card, length))

    def type(self, keys, length=4):
        self.send(*(key_frame(key, length) for key in keys))

    def send(self, *frames):
        """Wiegand frames as 0s and 1s. It returns once the reader has begun to send them."""
        (self.pins / "frames").write_text("\n".join(frames))
        (self.pins / "frames").replace(self.pins / "wiegand")
        self.wait(lambda: not (self.pins / "wiegand").exists())

    def press_exit(self):
        presses = self.count("exit")
        self.switch("exit_button", True)
        self.expect("exit", presses + 1)
        self.switch("exit_button", False)

    def history(self, name="relay"):
        """Every (time, level) that the pin has taken, starting with its first."""
        changes = []
        for line in self._taps[name].lines():
            when, level = map(float, line.split())
            if not changes or level != changes[-1][1]:
                changes.append((when, level))
        return changes

    def levels(self, name="relay"):
        return [level for _, level in self.history(name)]

    def output(self):
        """The daemon's lines so far, which include one for each event: `grant ID`, `deny ...`."""
        return self._taps["output"].lines()

    def count(self, start):
        return sum(f"{line} ".startswith(f"{start} ") for line in self.output())

    def expect(self, start, times=1):
        """Wait until this many lines have begun with these words."""
        self.wait(lambda: self.count(start) >= times)

    def wait(self, condition):
        def met():
            self.notices()
            for tap in self._taps.values():
                tap.lines()
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, "the daemon has ended"
            return result

        try:
            return until(met)
        except AssertionError as error:
            raise AssertionError("\n".join([str(error), *self.output()])) from None

    def notices(self):
        """All that systemd has been told."""
        try:
            while True:
                self._notices.append(self._systemd.recv(64).decode())
        except BlockingIOError:
            return self._notices

    def log(self):
        log = AuditLog(self.state / "audit.sqlite")
        try:
            return [entry.event for entry in log.read(0, 10_000)]
        finally:
            log.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for tap in self._taps.values():
            os.close(tap.descriptor)
        self._systemd.close()
        shutil.rmtree(self.runtime)

    def _command(self, prelude):
        if volatility(self.state):  # some systems keep temporary folders in memory
            prelude = f"import device.storage.volatile as v; v.MOUNTS = v.Path()\n{prelude}"
        program = f"{prelude}\nfrom device.daemon import main\nmain()"
        return [sys.executable, "-c", program, "--config", str(self.config)]
