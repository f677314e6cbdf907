"""Adding, changing and removing people."""

import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from device.access.credentials import EntryMethod
from device.access.roster import MAX_MEMBERS
from enroll_tool.admin import changes
from enroll_tool.admin.changes import KEEP, Change
from enroll_tool.site import backup, names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site

MAX_PEOPLE = MAX_MEMBERS
_ONE_AT_A_TIME = "name", "card", "duress_card", "code", "add_cards", "revoke_cards"


@dataclass(frozen=True, slots=True)
class ChangeResult:
    users: list[User]
    """As they now are, or were until they were removed."""
    reached: Sequence[str] = ()
    """The doors that were told at once, as they are of a removal, a suspension or a lost card."""
    unreached: Sequence[str] = ()
    """Those that admit as before until the next push."""


def new_user(name: str) -> User:
    return User(secrets.token_hex(8), names.tidy(name))


def check_room(site: Site, newcomers: int = 1) -> None:
    if newcomers and len(site.users) + newcomers > MAX_PEOPLE:
        raise SiteError(f"a site takes {MAX_PEOPLE:,} users")


def add(site: Site, name: str, change: Change | None = None) -> User:
    """Someone who will enrol later, or who comes in by card."""
    change = change or Change()
    with site.edit():
        check_room(site)
        user = changes.changed(site, new_user(name), change)
        changes.put(site, [user])
        site.record("add", user.id, detail=str(change))
    return user


def change(site: Site, who: Iterable[str], change: Change, erase: bool = False) -> ChangeResult:
    """For all of those named, or none. Only with `erase` may it cost anyone their profile."""
    with site.edit():
        before = named(site, who)
        if len(before) > 1 and change.given(*_ONE_AT_A_TIME):
            raise SiteError("a name, card or code is set for one person at a time")
        if (losers := losing_profiles(before, change)) and not erase:
            raise SiteError(f"that would erase {losers[0].name}'s profile and takes")
        users = [changes.changed(site, user, change) for user in before]
        changes.put(site, users)
        for user in users if change.given() else ():
            _record(site, user, change)
    if change.suspended is True or change.given("revoke_cards") or losers:
        return tell_doors(site, users)
    return ChangeResult(users)


def losing_profiles(users: Iterable[User], change: Change) -> list[User]:
    by_card = change.method not in (KEEP, EntryMethod.LIPS)
    return [user for user in users if by_card and user.training]


def remove(site: Site, ids: Collection[str]) -> ChangeResult:
    """Erase all but the opaque ID. It takes IDs since a name can change hands while one asks."""
    with site.edit() as index:
        if not index.users.keys() >= set(ids):
            raise SiteError("someone else has just removed one of those users; nothing is changed")
        users = [index.users.pop(id) for id in dict.fromkeys(ids)]
        index.removed.update(ids)
        for user in users:
            site.record("remove", user.id)
    site.memory.unsaved.clear()
    backup.erase_abandoned_restores(site.vault.folder)
    return tell_doors(site, users)


def named(site: Site, who: Iterable[str]) -> list[User]:
    """Each once."""
    known = {names.folded(user.name): user for user in site.users.values()}
    users = (known.get(names.folded(name)) or site.user(name) for name in who)
    return list({user.id: user for user in users}.values())


def tell_doors(site: Site, users: list[User]) -> ChangeResult:
    """Push at once to those of the doors that hold these users which the network reaches."""
    ids = {user.id for user in users}
    holders = [door for door in site.doors if ids & door.admits or door.foreign]
    doors = [door.name for door in holders]
    if not any(door.address for door in holders):
        return ChangeResult(users, (), doors)
    from enroll_tool.admin.push import deliver  # TLS is slow to import

    return ChangeResult(users, *deliver(site, doors))


def _record(site: Site, user: User, change: Change) -> None:
    if change.given().keys() == {"suspended"}:
        site.record("suspend" if change.suspended else "resume", user.id)
    else:
        site.record("change", user.id, detail=str(change))
