"""The real daemon's memory after a visit, for `benchmarks.speed`."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from device.access.roster import Roster
from device.link.envelope import Purpose, seal
from device.link.keys import PrivateKey
from device.link.updates import UPDATE, Update, with_named_profiles
from device.storage.trust import Store

_SETTLE_SECONDS = 9  # for the door to relock, and to hand back what it has freed


class Memory(NamedTuple):
    """Megabytes."""

    proportional: float
    """Pages that processes share are divided among them."""
    resident: float
    peak: float

    def __str__(self) -> str:
        return "{:.0f} MB PSS, {:.0f} RSS, {:.0f} at its peak".format(*self)


def memory_after_a_visit(roster: Roster, clip: Path, models: Path, folder: Path) -> list[Memory]:
    """Of the daemon, and then of each of its children, such as the relay's guard."""
    clips, state, config = folder / "clips", folder / "state", folder / "lipgate.toml"
    for place in clips, state, folder / "run":
        place.mkdir(parents=True)
    shutil.copy(clip, clips)
    _provision(state / "link", roster)
    settings = {
        "camera.kind": "clips",
        "camera.device": clips,
        "pins.factory": "mock",
        "usb.cable": False,
        "usb.stick_socket": folder / "run" / "stick",
        "paths.state": state,
        "paths.runtime": folder / "run",
        "paths.models": models,
    }
    config.write_text("".join(f"{k} = {json.dumps(v, default=str)}\n" for k, v in settings.items()))
    command = [sys.executable, "-m", "device.daemon", "--config", config]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            said = []
            for line in daemon.stderr:
                if "played" in line:
                    time.sleep(_SETTLE_SECONDS)
                    tasks = Path(f"/proc/{daemon.pid}/task").glob("*/children")
                    children = " ".join(task.read_text() for task in tasks).split()
                    return [_memory_of(pid) for pid in (str(daemon.pid), *children)]
                said.append(line)
            raise RuntimeError(f"the daemon stopped:\n{''.join(said)}")
        finally:
            daemon.terminate()


def _provision(folder: Path, roster: Roster) -> None:
    site, store = PrivateKey(), Store(folder)
    store.pair(site.public)
    named, profiles = with_named_profiles(replace(roster, serial=1))
    update = UPDATE.dump(Update(named, profiles=profiles))
    store.accept(
        seal(Purpose.ROSTER, update, site, store.trust.key.public), lambda *_: lambda: None
    )


def _memory_of(pid: str) -> Memory:
    text = "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("smaps_rollup", "status"))
    kilobytes = (text.split(f"\n{name}:")[1].split()[0] for name in ("Pss", "VmRSS", "VmHWM"))
    return Memory(*(int(each) / 1024 for each in kilobytes))
