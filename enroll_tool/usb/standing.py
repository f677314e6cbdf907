"""What each door ought to hold, what it is known to hold, and the difference."""

import hashlib
import time

from device.access.roster import MAX_ROSTER_BYTES
from device.formats import records
from device.link.envelope import Purpose, seal
from device.link.errors import LinkError
from device.link.messages import RosterStatus, Update
from enroll_tool.site import journal
from enroll_tool.site.index import PairedDoor
from enroll_tool.site.site import Site


def edition(site: Site, door: PairedDoor) -> str:
    """Changes exactly when the door would behave differently after a push."""
    users = [
        (user.id, user.name, user.training.profile.name, user.rules, user.card)
        for user in site.users_of(door)
    ]
    content = site.index.key.public.id, site.index.time_zone, users
    return hashlib.sha256(records.dump(content)).hexdigest()[:32]


def is_behind(site: Site, door: PairedDoor) -> bool:
    return door.edition != edition(site, door) or bool(unwanted(site, door))


def unwanted(site: Site, door: PairedDoor) -> frozenset[str]:
    """The IDs that the door may admit, and should not."""
    return door.admits.difference(user.id for user in site.users_of(door))


def seal_update(site: Site, name: str) -> bytes:
    """The site notes the roster before anyone can deliver it, so it never underrates a door."""
    with site.edit() as index:
        door = site.door(name)
        # The clock keeps serials rising when a restored backup has forgotten the latest ones.
        door.sent = max(door.sent + 1, door.held + 1, time.time_ns() // 10**6)
        update = Update(
            site.roster(door, door.sent), edition(site, door), journal.cursor(site, door)
        )
        envelope = seal(Purpose.ROSTER, records.dump(update), index.key, door.key)
        if len(envelope) > MAX_ROSTER_BYTES:
            raise LinkError(f"{door.name}'s roster is over {MAX_ROSTER_BYTES >> 20} MiB")
        door.admits |= {member.id for member in update.roster.members}
    return envelope


def note_holding(site: Site, door: PairedDoor, holding: RosterStatus) -> None:
    """Inside an edit."""
    door.bars = door.bars.union(holding.removed).intersection(site.users)
    if holding.serial < door.held:
        return  # an old receipt
    door.held, door.edition, door.heard = holding.serial, holding.edition, time.time()
    door.suspended = holding.suspended.intersection(site.users)
    door.admits = holding.admits if door.held >= door.sent else door.admits | holding.admits
