"""Time the administrator's commands, at a usual size and at ten times it.

    python -m benchmarks.usb

The tool and the daemon are real processes, with a pty for the cable and a folder for the stick.
Every user has a copy of one drawn person's profile, since only its size matters here.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from device.access.events import Entry, Event, Kind
from device.link.messages import LOG_PAGE, LogPage
from enroll_tool.face_models import ensure_models
from enroll_tool.site import journal
from enroll_tool.site.site import Site
from tests.hil.rig import Rig
from tests.usb.clips import OTHER_PHRASES, clip, takes
from tests.usb.support import PASSPHRASE, add_user
from tests.usb.wire import Wire

SIZES = (100, 15_000), (1_000, 150_000)  # users, log events


def lipgate(site: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "enroll_tool", *map(str, arguments), "--site", str(site)]
    environment = os.environ | {"LIPGATE_PASSPHRASE": PASSPHRASE}
    return subprocess.check_output(command, env=environment, text=True)


@contextmanager
def timed(label: str, who: int = resource.RUSAGE_CHILDREN) -> Iterator[None]:
    wall, cpu = time.perf_counter(), sum(resource.getrusage(who)[:2])
    yield
    wall, cpu = time.perf_counter() - wall, sum(resource.getrusage(who)[:2]) - cpu
    print(f"  {label:<36}{wall:7.2f} s wall{cpu:7.2f} s CPU", flush=True)


def enrol(folder: Path) -> bytes:
    takes(folder / "takes", numbers=range(10))
    for take in range(5):
        clip(folder / "decoys", phrase=OTHER_PHRASES[take % len(OTHER_PHRASES)], take=take)
    with timed("enroll, 10 takes and 5 decoys"):
        clips = "--takes", folder / "takes", "--decoys", folder / "decoys"
        lipgate(folder / "site", "enroll", "ada", *clips)
    site = Site.open(folder / "site", PASSPHRASE)
    with timed("key derivation, part of every row", resource.RUSAGE_SELF):
        Site.open(folder / "site", PASSPHRASE)
    return site.profile(site.user("ada"))


def populate(site: Site, profile: bytes, users: int, events: int) -> None:
    with site.edit():
        ids = [add_user(site, f"user {number}", profile).id for number in range(users)]
        entries = tuple(
            Entry(n + 1, 1.7e9 + 60 * n, True, Event(Kind.GRANT, ids[n % users]))
            for n in range(events)
        )
        pages = (LogPage("past", entries[n : n + LOG_PAGE]) for n in range(0, events, LOG_PAGE))
        journal.append(site, site.door("front"), pages)


def administer(folder: Path, profile: bytes, users: int, events: int) -> None:
    site, stick = folder / "site", folder / "stick"
    stick.mkdir(parents=True)
    with (
        closing(Wire(folder)) as wire,
        Rig(folder, ensure_models(), usb={"cable": wire.door}) as rig,
    ):
        door_key = rig.run("pair", lipgate(site, "site", "key")).stdout
        lipgate(site, "doors", "pair", "front", "--key", door_key)
        populate(Site.open(site, PASSPHRASE), profile, users, events)
        rig.start()
        print(f"{users:,} users of {len(profile) / 1000:.0f} kB, {events:,} events")
        for label, *arguments in (
            ("users", "users"),
            ("doors", "doors"),
            ("push, by cable", "push", "--port", wire.laptop),
            ("log", "log"),
            ("log --user", "log", "--user", "user 7"),
            ("log --csv", "log", "--csv", folder / "log.csv"),
            ("push --stick", "push", "--stick", stick),
        ):
            with timed(str(label)):
                lipgate(site, *arguments)
        with timed("the door takes the stick"):
            rig.run("stick", stick).check_returncode()
        time.sleep(1)  # for it to hand back what it has freed
        status = Path(f"/proc/{rig.process.pid}/status").read_text().splitlines()
        memory = {line[:5]: int(line.split()[1]) // 1024 for line in status if line[:2] == "Vm"}
        print(f"  daemon: {memory['VmRSS']} MB now, {memory['VmHWM']} MB at the peak of a push")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        one_profile = enrol(Path(scratch))
        for size in SIZES:
            administer(Path(scratch) / str(size[0]), one_profile, *size)
