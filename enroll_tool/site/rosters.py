"""What each door should hold. Doors know nothing of groups but the windows that they give."""

import math
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache, partial

from device.access.roster import DoorRules, Member, Roster
from device.access.rules import Rules
from enroll_tool.site import profiles
from enroll_tool.site.index import User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site


def roster(site: Site, door: PairedDoor | None = None, serial: int = 0) -> Roster:
    """For one door, or for a door that all may use. A profile that is out of date is retrained.

    Someone whose profile cannot be had is left out, and `site.notify` is told.
    """
    stored = profiles.stored(site, site.users_at(door))
    whole = manifest(site, door, serial)
    members = (
        replace(each, profile=stored[each.id]) if each.profile else each
        for each in whole.members
        if each.id in stored or not each.profile
    )
    return replace(whole, members=tuple(members))


def manifest(site: Site, door: PairedDoor | None = None, serial: int = 0) -> Roster:
    """The roster with the name of each profile's blob in place of the profile. It reads no file."""
    index = site.index
    users = (user for user in site.users_of(door) if user.groups != frozenset())
    flattened = cache(partial(_flattened, site, door))  # most people have the same rules
    return Roster(
        serial,
        index.time_zone,
        tuple(_member(site, user, flattened(user.rules, user.groups)) for user in users),
        frozenset(index.removed),
        index.calendar,
        door.rules if door else DoorRules(),
        index.retention,
    )


def member(site: Site, user: User, door: PairedDoor | None) -> Member:
    """As in a manifest. It is only right for someone who may use the door."""
    return _member(site, user, _flattened(site, door, user.rules, user.groups))


def _flattened(
    site: Site, door: PairedDoor | None, own: Rules, names: frozenset[str] | None
) -> Rules:
    groups = (site.index.groups[name] for name in sorted(names or ()))
    windows = (group.window for group in groups if door is None or group.includes(door.name))
    return replace(own, groups=tuple(windows))


def _member(site: Site, user: User, rules: Rules) -> Member:
    training = user.training
    return Member(
        user.id,
        user.name,
        training.profile.name.encode() if training and not training.fault else b"",
        rules,
        user.card,
        user.credentials,
        user.duress_card,
        _keep_until(user, site.index.retention.profile_days),
    )


def _keep_until(user: User, days: int | None) -> date | None:
    """Up to a tenth late, so that not every entry at one door puts all the others behind."""
    if days is None or user.training is None or user.last_active is None:
        return None
    step = math.ceil(days / 10)
    day = datetime.fromtimestamp(user.last_active, UTC).toordinal() + 1  # in any time zone
    return date.fromordinal(math.ceil(day / step) * step + days)
