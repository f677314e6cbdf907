"""What each door ought to hold, what it may hold, and the update that leads from one to the other.

A door may hold the roster that it last confirmed, or any that was sealed for it since. An update
has to be right for each of them, and the door is behind while any of them differs from the site.
"""

import math
import time
from dataclasses import dataclass, replace

from device.access.roster import Roster
from device.formats.codec import Document, digest
from device.link.envelope import Purpose, seal
from device.link.errors import LinkError
from device.link.messages import Status
from device.link.updates import MAX_PART_BYTES, UPDATE, Update, is_among
from enroll_tool.site import journal
from enroll_tool.site.errors import SiteError
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site
from enroll_tool.site.vault import Blob

FOREIGN = "it holds a roster that this copy of the site never made"
HOURS_WITHHELD = "new open hours must come by cable or network, not by stick"
MAX_UNCONFIRMED = 200
"""A door that holds an older one than these is taken to hold another copy's."""
CLOCK_SLACK_SECONDS = 300
FOREIGN_ROSTER = Document("door's roster", Roster)
_PART_BYTES = 12


@dataclass(frozen=True, slots=True)
class Sealed:
    envelope: bytes
    profiles: dict[bytes, Blob]
    """By name: those of the members whom it adds or changes."""


def edition(site: Site, roster: Roster) -> str:
    """A hash of all that a door would obey. A removal counts only through the member it drops."""
    return digest((site.index.key.public.id, replace(roster, serial=0, removed=frozenset())))[:32]


def is_behind(site: Site, door: PairedDoor) -> bool:
    if door.foreign or door.trouble or door.unscorable:
        return True
    roster = site.manifest(door)
    differs = {door.edition, *_may_hold(door).values()} != {edition(site, roster)}
    return differs or not door.admits <= {member.id for member in roster.members}


def unwanted(site: Site, door: PairedDoor) -> frozenset[str]:
    """The IDs that the door may admit, and should not."""
    return door.admits.difference(user.id for user in site.users_of(door))


def is_ours(door: PairedDoor, status: Status) -> bool:
    """Whether the door holds nothing, or a roster that this copy made or agreed to replace."""
    held = status.holding
    return not (held.serial or held.edition) or is_among(held.serial, held.edition, _may_hold(door))


def seal_update(site: Site, door: PairedDoor) -> Sealed:
    """Inside an edit, which must end before anyone can deliver it: a door is never underrated."""
    if door.foreign_roster:
        raise SiteError(f"{door.name}: {FOREIGN}")
    # The clock keeps serials rising when a restored backup has forgotten the latest ones.
    serial = max(door.sent + 1, door.held + 1, time.time_ns() // 10**6)
    roster, follows = replace(site.manifest(door), serial=serial), _may_hold(door)
    members = {_part(member): member for member in roster.members}
    removals = {_part(id): id for id in roster.removed}
    common, ids = _split(door.common_parts), {member.id for member in roster.members}
    changes = replace(
        roster,
        members=tuple(
            member
            for part, member in members.items()
            if part not in common or member.id in door.unscorable
        ),
        removed=frozenset(id for part, id in removals.items() if part not in common),
    )
    label, leaving = edition(site, roster), door.admits - ids
    dropped = leaving if common else None
    update = Update(changes, label, journal.cursor(site, door), follows, dropped)
    envelope = seal(Purpose.ROSTER, UPDATE.dump(update), site.index.key, door.key)
    if len(envelope) > MAX_PART_BYTES:
        raise LinkError(f"{door.name}'s rules are over {MAX_PART_BYTES >> 20} MiB")

    pending = [
        item for item in follows.items() if item[0] > door.held or item[0] in door.unconfirmed
    ]
    door.unconfirmed = dict([*pending, (serial, label)][-MAX_UNCONFIRMED:])
    door.sent, door.admits, door.leaving = serial, door.admits | ids, leaving
    parts = [*members, *removals]
    door.sent_parts, door.common_parts = b"".join(parts), b"".join(common.intersection(parts))
    trainings = ((each.profile, site.users[each.id].training) for each in changes.members)
    return Sealed(envelope, {name: each.profile for name, each in trainings if name and each})


def note_status(
    site: Site, door: PairedDoor, status: Status, roster: Roster | None, asked: PairedDoor | None
) -> None:
    """Inside an edit. `roster` is the door's own, which matters only if it is not ours.

    `asked` is the door as the site knew it before a live request, or None for a receipt.
    """
    held, report = status.holding, status.report
    removed = held.barred.union(roster.removed if roster else ())
    door.bars = door.bars.union(removed).intersection(site.users)
    when = time.time() if asked else min(report.time or math.inf, time.time())
    # A live door may really have gone back, unless another administrator has pushed meanwhile.
    if held.serial < door.held and not (asked and asked.held == door.held):
        return
    if held.serial == door.held and when < (door.heard or 0) - CLOCK_SLACK_SECONDS and not asked:
        return
    door.heard, door.release = when, status.release
    door.faults, door.alarm, door.lockdown = report.faults, report.alarm, report.lockdown
    door.suspended = report.suspended.intersection(site.users)
    door.unscorable = {id: why for id, why in report.unscorable.items() if id in site.users}
    door.trouble = held.damage or held.unsaved or (HOURS_WITHHELD if held.hours_withheld else None)
    if not is_ours(door, status):
        _note_foreign(site, door, status, roster)
    elif held.unsaved:
        return  # a restart would bring back the one before
    else:
        door.foreign, door.foreign_roster = False, None
        if held.serial == door.sent and door.unconfirmed.get(door.sent) == held.edition:
            door.admits, door.leaving = door.admits - door.leaving, frozenset()
            door.unconfirmed, door.common_parts = {}, door.sent_parts
    door.held, door.edition = held.serial, held.edition
    door.unconfirmed = {
        serial: each for serial, each in door.unconfirmed.items() if serial > held.serial
    }
    if held.damage or not held.edition:
        door.common_parts = b""


def _note_foreign(site: Site, door: PairedDoor, status: Status, roster: Roster | None) -> None:
    if status.holding.edition != door.edition:
        door.foreign_roster = None
    # Two copies that made the very same changes have nothing to settle.
    ours = site.manifest(door)
    door.foreign = status.holding.edition != edition(site, ours)
    door.common_parts = b""
    door.admits |= {member.id for member in (roster or ours).members}
    if roster and door.foreign:
        # A removal must erase the name, so those that the site knows are not kept twice.
        known = site.users.keys() | site.index.removed
        members = (replace(each, name="") if each.id in known else each for each in roster.members)
        kept = FOREIGN_ROSTER.dump(replace(roster, members=tuple(members)))
        door.foreign_roster = site.vault.put(kept)


def _may_hold(door: PairedDoor) -> dict[int, str]:
    """Editions by serial, of rosters that this copy answers for."""
    held = {} if door.foreign or not (door.held or door.edition) else {door.held: door.edition}
    # Release 0.1.0 kept only the serial of its last stick.
    last = {door.sent: ""} if door.sent > door.held and not door.sent_parts else {}
    return held | last | door.unconfirmed


def _part(item: object) -> bytes:
    return bytes.fromhex(digest(item))[:_PART_BYTES]


def _split(parts: bytes) -> set[bytes]:
    return {parts[start : start + _PART_BYTES] for start in range(0, len(parts), _PART_BYTES)}
