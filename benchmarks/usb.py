"""Time the administrator's commands, at a usual size and at ten times it.

    python -m benchmarks.usb

The tool and the daemon are real processes, with loopback for the network and a folder for the
stick. Every user has a copy of one drawn person's profile, since only its size matters here.
"""

import os
import resource
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed import gather
from device.link.channel import TcpPipe
from device.link.messages import LOG_PAGE, LogPage
from device.storage.trust import pair_at_install
from enroll_tool.admin import doors, pairing, people, upkeep
from enroll_tool.face_models import ensure_models
from enroll_tool.site import journal
from enroll_tool.site.index import User
from enroll_tool.site.site import Site

SIZES = (100, 15_000), (1_000, 150_000)  # users, log events
PASSPHRASE = "only for a benchmark"
CONFIG = """
camera = {{kind = "clips", device = "clips"}}
pins = {{factory = "mock", mock_folder = "pins"}}
usb = {{cable = false, stick_socket = "stick.sock"}}
network = {{address = "127.0.0.1", port = {port}}}
paths = {{state = "state", runtime = ".", models = "{models}"}}
"""


def lipgate(site: Path, *arguments: object) -> None:
    command = [sys.executable, "-m", "enroll_tool", *map(str, arguments), "--site", str(site)]
    environment = os.environ | {"LIPGATE_PASSPHRASE": PASSPHRASE}
    subprocess.run(command, env=environment, capture_output=True, check=True)


class Door:
    """The real daemon, on mock pins."""

    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        for name in "clips", "pins":
            (folder / name).mkdir()
        (folder / "door.toml").write_text(CONFIG.format(port=self.port, models=ensure_models()))
        self.command = [sys.executable, "-m", "device.daemon", "--config", f"{folder}/door.toml"]

    @contextmanager
    def running(self) -> Iterator[None]:
        with subprocess.Popen(self.command, stderr=subprocess.DEVNULL) as self._process:
            try:
                while not self._listens():
                    time.sleep(0.1)
                time.sleep(3)  # for the models to load
                yield
            finally:
                self._process.terminate()

    def link_seconds(self) -> float:
        """The processor time of every thread but the main one, which only ticks."""
        tasks = Path(f"/proc/{self._process.pid}/task").iterdir()
        stats = (task / "schedstat" for task in tasks if task.name != str(self._process.pid))
        return sum(int(stat.read_text().split()[0]) for stat in stats) / 1e9

    def megabytes(self, which: str) -> int:
        lines = Path(f"/proc/{self._process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) // 1024 for line in lines if line.startswith(which))

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise SystemExit("the daemon has ended")
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))


@contextmanager
def timed(label: str, door: Door | None = None) -> Iterator[None]:
    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = time.perf_counter(), cpu(), door.link_seconds() if door else 0
    yield
    line = (
        f"  {label:<34}{time.perf_counter() - before[0]:7.2f} s wall{cpu() - before[1]:7.2f} s CPU"
    )
    print(
        line + (f"{door.link_seconds() - before[2]:7.2f} s at the door" if door else ""), flush=True
    )


def enrol(folder: Path) -> tuple[User, bytes]:
    gather(None, folder)
    takes, decoys = folder / "takes", folder / "decoys"
    lipgate(folder / "site", "enroll", "ada", "--takes", takes, "--decoys", decoys)
    with timed("key derivation, in every command"):
        site = Site.open(folder / "site", PASSPHRASE)
    return site.user("ada"), site.profile(site.user("ada"))


def populate(site: Site, model: User, profile: bytes, users: int, events: int) -> None:
    with site.edit():
        for number in range(users):
            id = secrets.token_hex(8)
            site.users[id] = replace(model, id=id, name=f"user {number}")
        retrain(site, profile)
        ids, start = list(site.users), time.time() - 60 * events
        rows = tuple(
            (n + 1, start + 60 * n, True, "grant", ids[n % users], None) for n in range(events)
        )
        pages = (LogPage("past", rows[n : n + LOG_PAGE]) for n in range(0, events, LOG_PAGE))
        journal.append(site, site.door("front"), pages)


def retrain(site: Site, profile: bytes) -> None:
    with site.edit():
        for user in site.users.values():
            assert user.training
            blob = site.vault.put(profile)
            user.training = replace(user.training, profile=blob, material=blob)


def remove_one(site: Site, door: Door, name: str) -> None:
    """In this process, so that the bytes can be counted."""
    crossed, read, write = [], TcpPipe.read, TcpPipe.write

    def counted(data: bytes) -> bytes:
        crossed.append(len(data))
        return data

    with (
        patch.object(TcpPipe, "read", lambda pipe, timeout: counted(read(pipe, timeout))),
        patch.object(TcpPipe, "write", lambda pipe, data: write(pipe, counted(data))),
        timed("one removal, delivered", door),
    ):
        assert people.remove(site, [site.user(name).id]).reached
    print(f"    {sum(crossed):,} bytes on the network, handshake included")


def administer(folder: Path, model: User, profile: bytes, users: int, events: int) -> None:
    path, stick = folder / "site", folder / "stick"
    stick.mkdir(parents=True)
    site, door = Site.new(path, PASSPHRASE), Door(folder)
    pairing.by_key(site, "front", pair_at_install(folder / "state/link", upkeep.public_key(site)))
    doors.configure(site, "front", address=f"127.0.0.1:{door.port}")
    populate(site, model, profile, users, events)
    print(f"{users:,} users of {len(profile) / 1000:.0f} kB, {events:,} events")
    with door.running():
        with timed("push, all new", door):
            lipgate(path, "push")
        first_peak = door.megabytes("VmHWM")
        retrain(site, profile)
        lipgate(path, "push", "--stick", stick)
        with timed("a stick that replaces them all", door):
            subprocess.run([*door.command, "stick", stick], capture_output=True, check=True)
        lipgate(path, "doors", "collect", stick)
        for number in range(3):
            remove_one(site, door, f"user {number}")
        for arguments in (
            ["push"],
            ["doors"],
            ["doors", "status"],
            ["doors", "unlock", "front"],
            ["log", "--since", "yesterday"],
            ["log", "--user", "user 7"],
            ["log"],
            ["log", "--csv", f"{folder}/log.csv"],
        ):
            with timed(" ".join(arguments).replace(f"{folder}/", "")):
                lipgate(path, *arguments)
        now, peak = door.megabytes("VmRSS"), door.megabytes("VmHWM")
        print(f"  daemon: {now} MB; at most {first_peak} in the first push, {peak} in the second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        enrolled = enrol(Path(scratch))
        for size in SIZES:
            administer(Path(scratch) / str(size[0]), *enrolled, *size)
