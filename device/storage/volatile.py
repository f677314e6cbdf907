"""Whether what is written to a folder survives a reboot. Under the Pi's overlay, it does not."""

import os
import re
from pathlib import Path
from typing import NamedTuple

MOUNTS = Path("/proc/self/mountinfo")
REMEDY = "see A read-only root in docs/guide.md"


class _Mount(NamedTuple):
    point: Path
    kind: str
    source: str
    options: str

    @property
    def in_memory(self) -> bool:
        return self.kind in ("tmpfs", "ramfs") or self.source.startswith(("/dev/zram", "/dev/ram"))


class Volatility(NamedTuple):
    cause: str
    reverts: bool
    """A reboot brings back older files, which is worse than bringing back none."""


def volatility(folder: Path) -> Volatility | None:
    mount = _mount_of(folder)
    if mount and mount.in_memory:
        return Volatility(f"{folder} is in memory, so a reboot erases the roster and log", False)
    upper = mount and mount.kind == "overlay" and re.search("upperdir=([^,]+)", mount.options)
    if upper and (below := _mount_of(Path(_unescape(upper[1])))) and below.in_memory:
        return Volatility(
            f"{folder} is under the overlay file system, so a reboot undoes every change", True
        )
    return None


def _mount_of(path: Path) -> _Mount | None:
    """See proc_pid_mountinfo(5). Of two mounts at one point, the later hides the earlier."""
    try:
        lines = os.fsdecode(MOUNTS.read_bytes()).splitlines()
    except OSError:  # not Linux
        return None
    path, found = Path(os.path.realpath(path)), None
    for line in lines:
        left, _, right = line.partition(" - ")
        point = Path(_unescape(left.split(" ")[4]))
        if path.is_relative_to(point) and (not found or point.is_relative_to(found.point)):
            found = _Mount(point, *right.split(" ")[:3])
    return found


def _unescape(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)
