"""How long each page of the console takes on a large site.

    python -m benchmarks.console

Pages are asked for over loopback, from the real server. "After a change" is the first request
once another process has edited the site, when nothing that the console remembers is of use.
"""

import random
import statistics
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from datetime import date
from http.cookiejar import CookieJar
from pathlib import Path

import click

from device.access.credentials import Card
from device.access.roster import Credentials
from device.access.schedule import Schedule
from device.link.keys import PrivateKey
from device.link.messages import LOG_PAGE, LogPage, LogRow
from enroll_tool.admin import groups, holidays
from enroll_tool.admin.changes import Limits
from enroll_tool.console.server import Server
from enroll_tool.console.state import Console
from enroll_tool.site import journal
from enroll_tool.site.index import Training, User
from enroll_tool.site.site import Site

PASSPHRASE = "only for the benchmark"
LIMIT_MS = 200
DAYS = 365
DOORS = "front", "workshop", "store", "yard"
GROUPS = {
    "Members": "mon-sun 07:00-23:00",
    "Staff": "mon-fri 06:30-20:00; sat,hol 09:00-14:00",
    "Cleaners": "mon,thu 22:00-02:00+1",
}


def build_site(folder: Path, people: int, events: int, doors: int) -> Site:
    """With stand-ins for profiles, which no page reads, and a year of log."""
    site, rng = Site.new(folder, PASSPHRASE, "Europe/London"), random.Random(0)
    with site.edit():
        for name, hours in GROUPS.items():
            groups.put(site, name, Limits(schedule=Schedule.parse(hours)))
        holidays.add(site, holidays.of_country("GB-ENG", holidays.coming_years(site)))
        for number in range(1, people + 1):
            blobs = site.vault.put(b"profile"), site.vault.put(b"takes")
            training = Training(*blobs, 5, None, "strong", whole_face=True)
            user = User(rng.randbytes(8).hex(), f"Member {number}", date.today(), training)
            user.groups = frozenset(rng.sample(list(GROUPS), rng.randint(1, 2)))
            user.credentials = Credentials(cards=(Card(12, number),))
            site.users[user.id] = user
            site.record("enroll", user.id)
        for number in range(doors):
            name = DOORS[number] if number < len(DOORS) else f"door {number + 1}"
            door = site.add_door(name, PrivateKey().public)
            rows = list(_log(list(site.users), events // doors, rng))
            pages = (rows[start : start + LOG_PAGE] for start in range(0, len(rows), LOG_PAGE))
            journal.append(site, door, (LogPage("log", tuple(page)) for page in pages))
            door.heard = door.log_as_of = time.time()
    return site


def _log(ids: list[str], count: int, rng: random.Random) -> Iterator[LogRow]:
    now = time.time()
    times = sorted(now - rng.uniform(0, DAYS * 86_400) for _ in range(count))
    for sequence, when in enumerate(times, 1):
        (kind,) = rng.choices(["grant", "deny", "unlock", "lock", "exit"], [10, 1, 3, 3, 3])
        user = rng.choice(ids) if kind in ("grant", "deny") else None
        yield sequence, when, True, kind, user, "wrong password" if kind == "deny" else None


def _pages(site: Site) -> dict[str, str]:
    user, door = next(iter(site.users)), site.doors[0].key.id
    return {
        "Home": "",
        "People": "people",
        "People, searched": "people?q=member+7&group=Staff",
        "A person": f"people/{user}",
        "A person, why": f"people/{user}?at=&door=front",
        "Enrol": "enrol",
        "Groups": "groups",
        "A group": "group?name=Members",
        "Holidays": "holidays",
        "Doors": "doors",
        "A door": f"doors/{door}",
        "Log, 30 days": "log",
        "Log, all": "log?since=",
        "Log, all, one person": f"log?since=&user={user}",
        "Log, all, no match": "log?since=&event=forced",
        "Log, page 100": "log?since=&page=100",
        "Site": "site",
    }


@click.command()
@click.option("--people", default=1_000, show_default=True)
@click.option("--events", default=150_000, show_default=True)
@click.option("--doors", default=4, show_default=True)
@click.option("--rounds", default=5, show_default=True)
def main(people: int, events: int, doors: int, rounds: int) -> None:
    """The exit status is 1 if any page's median is over the limit."""
    with tempfile.TemporaryDirectory() as folder:
        site = build_site(Path(folder) / "site", people, events, doors)
        console = Console(site.vault.folder)
        console.unlock(Site.open(site.vault.folder, PASSPHRASE))
        server = Server(console)
        threading.Thread(target=server.run, daemon=True).start()
        cookies = urllib.request.HTTPCookieProcessor(CookieJar())
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        home = browser.open(server.guard.address).url

        def milliseconds(path: str, after_change: bool) -> float:
            if after_change:
                site.record("change")
            began = time.process_time()
            browser.open(home + path).read()
            return 1000 * (time.process_time() - began)

        click.echo(f"{people:,} people, {events:,} events, {doors} doors: median ms of CPU")
        click.echo(f"{'':24}{'again':>8}{'after a change':>16}")
        slowest = 0.0
        for name, path in _pages(site).items():
            changed, again = (
                statistics.median(milliseconds(path, change) for _ in range(rounds))
                for change in (True, False)
            )
            click.echo(f"{name:24}{again:8.0f}{changed:16.0f}")
            slowest = max(slowest, again, changed)
        server.stop()
    click.echo(f"The slowest takes {slowest:.0f} ms, and the limit is {LIMIT_MS}.")
    raise SystemExit(slowest > LIMIT_MS)


if __name__ == "__main__":
    main()
