"""Bringing a door and the site up to date with each other, by cable or by stick."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from device.errors import LipgateError
from device.formats import records
from device.link import stick as files
from device.link.envelope import Purpose, claimed_sender, unseal
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import (
    MAX_RECEIPT_BYTES,
    Cursor,
    LogPage,
    Op,
    Receipt,
    RosterStatus,
    Status,
)
from enroll_tool.site import journal
from enroll_tool.site.site import Site
from enroll_tool.usb.cable import Cable
from enroll_tool.usb.standing import note_holding, seal_update

MAX_LOG_PAGES = 200


@dataclass(frozen=True, slots=True)
class News:
    """What was learnt from one door."""

    door: str
    events: int = 0
    missed: int = 0
    """Events that the door had overwritten before they were fetched."""
    trouble: str | None = None


def ask_status(site: Site, cable: Cable, name: str) -> Status:
    status = cable.ask(Status, Op.STATUS)
    _note_live(site, name, status.holding)
    return status


def push_by_cable(site: Site, cable: Cable, name: str) -> None:
    """After `ask_status`, which tells a restored site the door's serial and whom it bars."""
    _note_live(site, name, cable.ask(RosterStatus, Op.PUSH, seal_update(site, name)))


def fetch_log(site: Site, cable: Cable, name: str) -> News:
    with site.edit():
        door = site.door(name)
        return News(name, *journal.append(site, door, _pages(cable, journal.cursor(site, door))))


def write_stick(site: Site, mount: Path, names: Sequence[str]) -> None:
    stick = files.Stick(mount)
    stick.write(files.HANDOVER, site.index.handover)
    for name in names:
        stick.write(files.roster_file(site.door(name).key), seal_update(site, name))


def collect(site: Site, mount: Path) -> Iterator[News]:
    """Import each known door's receipt. One that is bad does not hold up the others."""
    stick = files.Stick(mount)
    for door in site.doors:
        try:
            if (envelope := stick.read(files.receipt_file(door.key), MAX_RECEIPT_BYTES)) is None:
                continue
            news = _import(site, door.name, _open(site, envelope, door.key))
        except LipgateError as error:
            yield News(door.name, trouble=f"its receipt is not imported: {error}")
        else:
            with suppress(OSError):  # a read-only stick; importing twice does no harm
                stick.remove(files.receipt_file(door.key))
            yield news


def invite(site: Site, mount: Path) -> None:
    stick = files.Stick(mount)
    stick.write(files.HANDOVER, site.index.handover)
    stick.write(files.INVITATION, site.index.key.public.to_text("site").encode())


def invited_door(site: Site, mount: Path) -> PublicKey | None:
    """The one new door that has answered this site's invitation on the stick."""
    stick, answers = files.Stick(mount), set()
    if stick.read(files.INVITATION, files.MAX_INVITATION_BYTES) is None:
        return None
    known = {files.receipt_file(door.key) for door in site.doors}
    for path in stick.folder.glob("*.receipt"):
        with suppress(LinkError):  # another site's, or a file that macOS left
            if path.name not in known and (envelope := stick.read(path.name, MAX_RECEIPT_BYTES)):
                door = claimed_sender(Purpose.RECEIPT, envelope)
                _open(site, envelope, door)
                answers.add(door)
    if len(answers) > 1:
        raise LinkError(f"several new doors have answered; delete {stick.folder} and start again")
    return answers.pop() if answers else None


def _note_live(site: Site, name: str, holding: RosterStatus) -> None:
    with site.edit():
        door = site.door(name)
        door.held = 0  # unlike a receipt, a door's word on the cable cannot be stale
        note_holding(site, door, holding)


def _pages(cable: Cable, cursor: Cursor) -> Iterator[LogPage]:
    for _ in range(MAX_LOG_PAGES):
        yield (page := cable.ask(LogPage, Op.LOG, cursor))
        if not page.entries:
            return
        cursor = Cursor(page.log, page.entries[-1].sequence)


def _open(site: Site, envelope: bytes, door: PublicKey) -> Receipt:
    return records.load(Receipt, unseal(Purpose.RECEIPT, envelope, door, site.index.key))


def _import(site: Site, name: str, receipt: Receipt) -> News:
    with site.edit():
        door = site.door(name)
        note_holding(site, door, receipt.holding)
        pages = (records.load(LogPage, page) for page in receipt.pages)
        added, missed = journal.append(site, door, pages)
    return News(name, added, missed, receipt.refusal and f"at the door: {receipt.refusal}")
