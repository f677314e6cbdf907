"""Seeing how doors are, setting their own rules, and giving them orders."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from device.access.calendar import Moment
from device.access.credentials import Card
from device.access.orders import MAX_HOLD_SECONDS, Order, OrderError
from device.access.roster import DoorMode, DoorRules, Roster, zone_named
from device.access.schedule import Schedule
from device.link import messages
from device.link.door import DoorReport
from device.link.errors import LinkError
from device.link.messages import Checkup, Op, Status
from device.release import RELEASE
from enroll_tool.admin.changes import KEEP, Keep
from enroll_tool.admin.connect import ask_all, connect
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site, by_name
from enroll_tool.usb import standing
from enroll_tool.usb.network import tidy_address

CARD_POLL_SECONDS = 0.2
OVERNIGHT = timedelta(hours=12)
"""A time of day that has passed means tomorrow's only if that is this near."""


@dataclass(frozen=True, slots=True)
class DoorView:
    name: str
    id: str
    address: str | None
    release: str | None
    rules: DoorRules
    behind: bool
    why_behind: list[str]
    """Causes other than a change that has not been pushed."""
    conflict: bool
    users: list[User]
    """Those who may use it, without the suspended."""
    suspended: list[User]
    """By the administrator, or by the door."""
    still_admits: frozenset[str]
    """The IDs that it may admit, and should not."""
    heard: float | None
    log_as_of: float | None
    state: DoorReport | None
    """Whole from a live door. Otherwise its faults, alarm and lockdown when it was last heard."""
    strangers: frozenset[str] = frozenset()
    """From a live door: the IDs that it admits, and that are not on the site."""


def overview(site: Site) -> list[DoorView]:
    return [view(site, door) for door in site.doors]


def view(site: Site, door: PairedDoor, live: DoorReport | None = None) -> DoorView:
    listed = by_name(site.users_of(door))
    stopped = door.suspended | {user.id for user in listed if user.rules.suspended}
    last = DoorReport(
        faults=door.faults,
        alarm=door.alarm,
        lockdown=door.lockdown,
        suspended=door.suspended,
        unscorable=door.unscorable,
    )
    return DoorView(
        name=door.name,
        id=door.key.id,
        address=door.address,
        release=door.release,
        rules=door.rules,
        behind=standing.is_behind(site, door),
        why_behind=why_behind(site, door),
        conflict=door.foreign,
        users=[user for user in listed if user.id not in stopped],
        suspended=[user for user in listed if user.id in stopped],
        still_admits=standing.unwanted(site, door),
        heard=door.heard,
        log_as_of=door.log_as_of,
        state=live or (last if door.heard else None),
    )


def why_behind(site: Site, door: PairedDoor) -> list[str]:
    causes = [standing.FOREIGN] if door.foreign else []
    if door.release == messages.FIRST_RELEASE:
        causes.append(messages.mismatch(door.release, RELEASE, door_is_older=True))
    if door.trouble:
        causes.append(door.trouble)
    whose: dict[str, list[str]] = {}
    for user in by_name(site.users[id] for id in door.unscorable if id in site.users):
        whose.setdefault(door.unscorable[user.id], []).append(user.name)
    for why, names in whose.items():
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        causes.append(f"it cannot recognise {', '.join(names[:5])}{more}: {why}")
    return causes


def status(site: Site, name: str | None = None, port: str | None = None) -> DoorView:
    """Its users are then those whom the door itself admits, whatever the site says."""
    with connect(site, name, port) as link:
        answer = link.ask(Status, Op.STATUS)
        held = link.ask(Roster, Op.ROSTER)
    asked = site.door(link.name)
    with site.edit():
        standing.note_status(site, door := site.door(link.name), answer, held, asked)
    report = answer.report
    stopped = report.suspended | {each.id for each in held.members if each.rules.suspended}
    ids = (
        {each.id for each in held.members if report.has_roster} - stopped - report.unscorable.keys()
    )
    return replace(
        view(site, door, report),
        users=by_name(site.users[id] for id in ids & site.users.keys()),
        suspended=by_name(site.users[id] for id in stopped & site.users.keys()),
        strangers=frozenset(ids - site.users.keys()),
    )


def doctor(site: Site, name: str | None = None, port: str | None = None) -> Checkup:
    with connect(site, name, port) as link:
        return link.ask(Checkup, Op.DOCTOR)


def set_clock(site: Site, name: str | None = None, port: str | None = None) -> str:
    """From this computer's. Gives the door's name."""
    with connect(site, name, port) as link:
        link.set_clock()
    site.record("clock", door=link.name)
    return link.name


def configure(
    site: Site,
    name: str,
    *,
    address: str | Keep | None = KEEP,
    mode: DoorMode | Keep = KEEP,
    mode_hours: Schedule | Keep | None = KEEP,
    open_hours: Schedule | Keep | None = KEEP,
) -> PairedDoor:
    """None clears a setting. A new mode holds all week, unless it is given hours."""
    if mode is not KEEP and mode_hours is KEEP:
        mode_hours = None
    given = {"mode": mode, "mode_hours": mode_hours, "open_hours": open_hours}
    changes: dict = {key: value for key, value in given.items() if value is not KEEP}
    with site.edit():
        door = site.door(name)
        door.rules = replace(door.rules, **changes)
        if address is not KEEP:
            changes["address"] = door.address = None if address is None else tidy_address(address)
        words = (f"{key.replace('_', ' ')} {value or 'none'}" for key, value in changes.items())
        site.record("door", door=door.name, detail=", ".join(words))
    return door


def remove(site: Site, name: str) -> PairedDoor:
    """Its log is kept."""
    with site.edit():
        door = site.door(name)
        site.remove_door(name)
        site.record("forget-door", door=door.name)
    return door


def give_order(site: Site, name: str | None, order: Order, port: str | None = None) -> DoorView:
    with connect(site, name, port) as link:
        try:
            answer = link.order(order)
        except LinkError as error:
            _note_order(site, order, {}, {link.name: str(error)})
            raise
    _note_order(site, order, {link.name: answer}, {})
    return view(site, site.door(link.name), answer.report)


def order_all(
    site: Site, order: Order, names: Sequence[str] = (), port: str | None = None
) -> dict[str, str | None]:
    """To the named doors, or to every door. Gives each one's failure, or None."""
    if not site.doors:
        raise SiteError("the site has no doors; see `lipgate doors pair --help`")
    names = [door.name for door in map(site.door, names)] or [door.name for door in site.doors]
    answers = ask_all(site, names, port, lambda link: link.order(order))
    _note_order(site, order, answers.given, answers.failed)
    return {name: answers.failed.get(name) for name in names}


def hold_end(site: Site, text: str, now: float | None = None) -> float:
    """Unix seconds, from `22:00` or `2031-06-30 22:00` in the site's time."""
    zone = zone_named(site.index.time_zone)
    local = datetime.fromtimestamp(now or time.time(), zone)
    bare = re.fullmatch(r"[0-9]{1,2}:[0-9]{2}", text := text.strip())
    moment = Moment.parse(f"{local.date()} {text.replace('24:00', '00:00')}" if bare else text)
    if moment.time_of_day is None:
        raise OrderError("a hold ends at a time of day, such as 22:00")
    end = moment.start.replace(tzinfo=zone)
    if bare and end <= local and (text == "24:00" or end + timedelta(1) - local <= OVERNIGHT):
        end += timedelta(1)
    seconds = end.timestamp() - local.timestamp()
    if seconds <= 0:
        raise OrderError(f"{end:%Y-%m-%d %H:%M} has passed; to mean another day, give its date")
    if seconds > MAX_HOLD_SECONDS:
        raise OrderError(f"a hold lasts at most {MAX_HOLD_SECONDS // 3600} hours")
    return end.timestamp()


def read_card(site: Site, door: str | None, port: str | None = None, seconds: float = 30) -> Card:
    """The next card that is shown to the door's reader, which opens nothing meanwhile."""
    with connect(site, door, port) as link:
        deadline = time.monotonic() + seconds
        while (card := link.ask(Card | None, Op.CARD)) is None:  # type: ignore[arg-type]
            if time.monotonic() > deadline:
                raise LinkError(f"{link.name} saw no card in {seconds:g} s")
            time.sleep(CARD_POLL_SECONDS)
    return card


def _note_order(site: Site, order: Order, done: dict[str, Status], failed: dict[str, str]) -> None:
    """An order stands even if the site cannot be written, and the door logs it too."""
    zone, asked = zone_named(site.index.time_zone), site.index.doors
    until = (
        f"until {datetime.fromtimestamp(order.until, zone):%Y-%m-%d %H:%M}" if order.until else ""
    )
    try:
        with site.edit():
            for name, answer in done.items():
                standing.note_status(site, site.door(name), answer, None, asked[name])
                site.record(order.action.value, door=name, detail=until)
            for name, why in failed.items():
                site.record(order.action.value, door=name, detail=f"not confirmed: {why}")
    except (SiteError, OSError) as error:
        site.notify(f"The site has no record of who gave this order: {error}.")
