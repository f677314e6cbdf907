"""Time the commands for people and the site, on a usual site and on the largest.

    python -m benchmarks.administration

Each is a whole process. Its CPU time is also given as a ratio to `site key`, which only starts
Python and opens the site. Profiles and takes are random bytes, and so cannot be exported whole.
"""

import os
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from device.access.schedule import Schedule
from device.link.keys import PrivateKey
from device.link.messages import LOG_PAGE, LogPage
from enroll_tool.admin import groups, holidays, importing
from enroll_tool.admin.changes import Limits
from enroll_tool.site import journal
from enroll_tool.site.index import Training, User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site

PASSPHRASE = "for the benchmark only"
SIZES = (25, 2, 3_000), (1_000, 10, 150_000)
"""People, doors and events."""
GROUPS = 20
PROFILE_BYTES, TAKES_BYTES = 60_000, 300_000
COMMANDS = (
    "site key",
    "users",
    "users set p1 p2 --until 2040-01-01",
    "users why p2 --at 10:00",
    "users import people.csv --yes",
    "users export everyone.csv",
    "users export p3",
    "users remove p4",
    "users add newcomer --join g1",
    "groups",
    "groups set g1 --until 2040-01-01",
    "holidays add --country FR",
    "cards add p5 1:2",
    "site retention --events 3000 --profiles 3000",
    "site backup site.zip",
    "site restore site.zip --site restored",
)


def build(folder: Path, people: int, doors: int, events: int) -> None:
    site, now = Site.new(folder / "site", PASSPHRASE), time.time()
    with site.edit() as index:
        holidays.add(site, holidays.of_country("US", holidays.coming_years(site)))
        for number in range(GROUPS):
            groups.put(site, f"g{number}", Limits(schedule=Schedule(f"mon-fri {number}:00-23:00")))
        for number in range(people):
            blobs = (site.vault.put(os.urandom(size)) for size in (PROFILE_BYTES, TAKES_BYTES))
            training = Training(next(blobs), next(blobs), 5, None, "fair", whole_face=True)
            user = User(secrets.token_hex(8), f"p{number}", date.today(), training)
            user.groups = frozenset({f"g{number % GROUPS}", f"g{number % 7}"})
            index.users[user.id] = user
        ids, each = list(index.users), events // doors
        rows = [
            (n, now - 300 * (each - n), True, "grant", ids[n % people], None) for n in range(each)
        ]
        pages = [LogPage("log", tuple(rows[n : n + LOG_PAGE])) for n in range(0, each, LOG_PAGE)]
        for number in range(doors):
            door = index.doors[f"d{number}"] = PairedDoor(f"d{number}", PrivateKey().public)
            journal.append(site, door, pages)
    sheet = importing.export(site).replace(",,,", ",2020-01-01,,")
    (folder / "people.csv").write_text(sheet, "utf-8")


def cpu_seconds(folder: Path, command: str) -> float:
    environment = os.environ | {
        "LIPGATE_PASSPHRASE": PASSPHRASE,
        "LIPGATE_SITE": str(folder / "site"),
        "XDG_STATE_HOME": str(folder),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    arguments = [sys.executable, "-m", "enroll_tool", *command.split()]
    run = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    if run.returncode > 1 and "it lacks the recordings" not in run.stderr:
        sys.exit(f"{command}: {run.stderr}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), *size)
            columns.append([cpu_seconds(Path(folder), command) for command in COMMANDS])
    print(f"{'':46}", *(f"{people:>7,} people" for people, _, _ in SIZES))
    for row, command in enumerate(COMMANDS):
        print(
            f"{command:46}",
            *(f"{each[row]:6.2f} s {each[row] / each[0]:4.1f}×" for each in columns),
        )


if __name__ == "__main__":
    main()
