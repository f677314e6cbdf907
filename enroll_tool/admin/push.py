"""Bringing doors and the site up to date with each other, by cable, network or stick."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from device.access.roster import Roster
from device.errors import LipgateError
from device.link import messages
from device.link import stick as files
from device.link.envelope import Purpose, unseal
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import LogPage, Op, Receipt, Status
from device.release import RELEASE
from enroll_tool.admin.connect import Answers, ask_each, connect_all
from enroll_tool.site import journal, profiles
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.usb import differences, standing, transfer
from enroll_tool.usb.connection import Connection
from enroll_tool.usb.network import Network


@dataclass(slots=True)
class News:
    """What was learnt from one door."""

    door: str
    events: int = 0
    missed: int = 0
    """Events that the door had overwritten before they were fetched."""
    clock_set: bool = False
    trouble: str | None = None
    failed: bool = False
    """The door was not reached, or did not take the roster. `trouble` says why."""


@dataclass(frozen=True, slots=True)
class Conflict:
    """A door holds a roster that another copy of the site made, or this one after its backup."""

    door: str
    edition: str
    differences: list[str]


def push_everywhere(site: Site, names: Sequence[str] = (), port: str | None = None) -> list[News]:
    """To the named doors, or else to the one on the cable and all that have an address."""
    with connect_all(site, names, port) as links:
        return [*push(site, links.given.values()), *_failures(links)]


def deliver(site: Site, names: Collection[str]) -> tuple[list[str], list[str]]:
    """Push to those of the doors that the network reaches. Gives them, and then the rest."""
    reached = []
    with ExitStack() as stack, suppress(LipgateError, OSError):
        doors = (door for door in map(site.door, names) if door.address)
        if links := [stack.enter_context(closing(Network(site, door))) for door in doors]:
            taken = (news.door for news in push(site, links, logs=False) if not news.failed)
            reached = [name for name in taken if not site.door(name).unconfirmed]
    return reached, [name for name in names if name not in reached]


def push(site: Site, links: Collection[Connection], logs: bool = True) -> list[News]:
    """Each step is taken with all the doors at once, and the site is edited between steps."""
    news = {link.name: News(link.name) for link in links}

    def remaining(answers: Answers) -> list[Connection]:
        news.update((each.door, each) for each in _failures(answers))
        return [link for link in links if not news[link.name].failed]

    def survey(link: Connection) -> tuple[Status, Roster | None]:
        status = link.ask(Status, Op.STATUS)
        if status.report.time is None:
            with suppress(LinkError):  # a clock that cannot be set must hold up no removal
                link.set_clock()
                news[link.name].clock_set = True
        ours = standing.is_ours(site.door(link.name), status)
        return status, None if ours else link.ask(Roster, Op.ROSTER)

    _mend_profiles(site, news)
    surveyed, sealed = ask_each(links, survey), {}
    asked = site.index.doors
    with site.edit():
        for name, (status, roster) in surveyed.given.items():
            standing.note_status(site, site.door(name), status, roster, asked[name])
        for name in surveyed.given:  # after all of them, since any door may bar a user
            if (door := site.door(name)).foreign:
                surveyed.failed[name] = standing.FOREIGN
            else:
                sealed[name] = standing.seal_update(site, door)
    sent = ask_each(remaining(surveyed), lambda link: transfer.send(site, link, sealed[link.name]))
    reached = remaining(sent)
    fetched = _fetch(site, reached if logs else [])
    asked = site.index.doors
    with site.edit():
        for name, status in sent.given.items():
            standing.note_status(site, site.door(name), status, None, asked[name])
            site.record("push", door=name)
        _keep_logs(site, fetched, news, "the roster is applied, but the log is not fetched: ")
    return list(news.values())


def fetch_logs(site: Site, names: Sequence[str] = (), port: str | None = None) -> list[News]:
    with connect_all(site, names, port) as links:
        fetched = _fetch(site, links.given.values())
    news = {name: News(name, failed=name in fetched.failed) for name in links.given}
    with site.edit():
        _keep_logs(site, fetched, news, "")
    return [*news.values(), *_failures(links)]


def conflict(site: Site, name: str) -> Conflict | None:
    door = site.door(name)
    if door.foreign_roster is None:
        return None
    theirs = standing.FOREIGN_ROSTER.load(site.vault.get(door.foreign_roster))
    return Conflict(door.name, door.edition, differences.between(site, theirs, site.manifest(door)))


def overrule(site: Site, seen: Conflict) -> None:
    """Let the next push replace that roster, and no other."""
    with site.edit():
        door = site.door(seen.door)
        if door.edition != seen.edition:
            raise SiteError(f"{door.name} has since had another roster; look at it again")
        door.foreign, door.foreign_roster = False, None
        site.record("overwrite", door=door.name, detail="another copy's roster")


def write_stick(site: Site, mount: Path, names: Sequence[str] = ()) -> list[str]:
    """For the named doors, or all. Gives their names."""
    names = [door.name for door in map(site.door, names)] or [door.name for door in site.doors]
    if not names:
        raise SiteError("the site has no doors; see `lipgate doors pair --help`")
    stick = files.Stick(mount)
    stick.write(files.HANDOVER, site.index.handover)
    _mend_profiles(site, names)
    with site.edit():
        sealed = {name: standing.seal_update(site, site.door(name)) for name in names}
        for name in sealed:
            site.record("push", door=name, detail="to a stick")
    for name, update in sealed.items():
        key = site.door(name).key
        batches = transfer.batches(site, key, update, update.profiles)
        stick.write_roster(key, chain([update.envelope], batches))
    return list(sealed)


def collect(site: Site, mount: Path) -> list[News]:
    """Import each known door's receipt. One that is bad does not hold up the others."""
    stick, collected = files.Stick(mount), []
    for door in site.doors:
        file = files.receipt_file(door.key)
        try:
            if (envelope := stick.read(file, messages.MAX_RECEIPT_BYTES)) is not None:
                collected.append(_import(site, door.name, open_receipt(site, envelope, door.key)))
                with suppress(OSError):  # a read-only stick; importing twice does no harm
                    stick.remove(file)
        except LipgateError as error:
            collected.append(News(door.name, trouble=f"its receipt is not imported: {error}"))
    return collected


def open_receipt(site: Site, envelope: bytes, door: PublicKey) -> Receipt:
    return messages.RECEIPT.load(unseal(Purpose.RECEIPT, envelope, door, site.index.key))


def _import(site: Site, name: str, receipt: Receipt) -> News:
    status, refusal = receipt.status, receipt.refusal
    with site.edit():
        door = site.door(name)
        standing.note_status(site, door, status, receipt.roster, None)
        added, missed = journal.append(site, door, map(messages.PAGE.load, receipt.pages))
        # A door with no clock wrote the receipt no sooner than we sealed the roster that it holds.
        written = status.report.time or status.holding.serial / 1000
        if written and (receipt.pages or not refusal):
            door.log_as_of = max(door.log_as_of or 0, min(written, time.time()))
    if refusal and status.release == messages.FIRST_RELEASE:
        refusal += f"; {messages.mismatch(status.release, RELEASE, door_is_older=True)}"
    return News(name, added, missed, trouble=refusal and f"at the door: {refusal}")


def _mend_profiles(site: Site, names: Iterable[str]) -> None:
    """Retrain, before any lock is held, those that are out of date or found damaged."""
    profiles.bring_up_to_date(site)
    doubtful: set[str] = set()
    for door in map(site.door, names):
        doubtful |= (site.users.keys() - door.admits) | door.unscorable.keys()
    damaged = []
    for user in site.users_of():
        try:
            if user.id in doubtful and user.training and not user.training.fault:
                site.profile(user)
        except SiteError:
            damaged.append(user)
    profiles.stored(site, damaged)


def _fetch(site: Site, links: Iterable[Connection]) -> Answers[tuple[float, list[LogPage]]]:
    def fetch(link: Connection) -> tuple[float, list[LogPage]]:
        return time.time(), transfer.log_pages(link, journal.cursor(site, site.door(link.name)))

    return ask_each(links, fetch)


def _keep_logs(
    site: Site, fetched: Answers[tuple[float, list[LogPage]]], news: dict[str, News], preface: str
) -> None:
    for name, (as_of, pages) in fetched.given.items():
        try:
            news[name].events, news[name].missed = journal.append(site, site.door(name), pages)
            site.door(name).log_as_of = as_of
        except SiteError as error:
            fetched.failed[name] = str(error)
    for name, why in fetched.failed.items():
        news[name].trouble = preface + why


def _failures(answers: Answers) -> list[News]:
    return [News(name, trouble=why, failed=True) for name, why in answers.failed.items()]
