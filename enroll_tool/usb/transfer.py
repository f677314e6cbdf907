"""Sends rosters and fetches logs. It never edits the site, so doors can be served at once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from device.link.envelope import Purpose, seal
from device.link.keys import PublicKey
from device.link.messages import LogPage, Op, Status
from device.link.updates import BATCH_BYTES, PROFILES, Cursor, Profiles
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.usb.connection import Connection
from enroll_tool.usb.standing import Sealed

MAX_LOG_PAGES = 200


def send(site: Site, connection: Connection, update: Sealed) -> Status:
    if update.profiles:
        lacking = connection.ask(tuple[bytes, ...], Op.OFFER, update.envelope)
        for batch in batches(site, connection.greeting.door, update, lacking):
            connection.ask(int, Op.PROFILES, batch)
    return connection.ask(Status, Op.PUSH, update.envelope)


def batches(site: Site, door: PublicKey, update: Sealed, names: Iterable[bytes]) -> Iterator[bytes]:
    """A profile that cannot be read is left out, and the door then reports that it lacks it."""
    batch: Profiles = {}
    for name in names:
        with suppress(SiteError, KeyError):
            batch[name] = site.vault.get(update.profiles[name])
        if sum(map(len, batch.values())) >= BATCH_BYTES:
            yield seal(Purpose.PROFILES, PROFILES.dump(batch), site.index.key, door)
            batch = {}
    if batch:
        yield seal(Purpose.PROFILES, PROFILES.dump(batch), site.index.key, door)


def log_pages(connection: Connection, cursor: Cursor) -> list[LogPage]:
    """The last one is empty, unless the door has more than any door can hold."""
    pages = [connection.log_after(cursor)]
    while pages[-1].rows and len(pages) < MAX_LOG_PAGES:
        pages.append(connection.log_after(Cursor(pages[-1].log, pages[-1].rows[-1][0])))
    return pages
