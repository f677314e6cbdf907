"""A change to a person or a group. It names only what it alters, so two of them never collide."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from enum import Enum
from typing import Any, Final

from device.access.calendar import Moment
from device.access.credentials import MAX_CARD_NUMBER, Card, CodeHash, EntryMethod
from device.access.rules import MAX_GROUPS_EACH
from device.access.schedule import Schedule
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site

MAX_REVOKED = 16
"""Beyond this the oldest is forgotten, and is refused like any unknown card."""


class Keep(Enum):
    KEEP = "keep"


KEEP: Final = Keep.KEEP


@dataclass(frozen=True, kw_only=True)
class Limits:
    """When and where, for a group or a person. None lifts a limit."""

    schedule: Schedule | Keep | None = KEEP
    valid_from: Moment | Keep | None = KEEP
    valid_until: Moment | Keep | None = KEEP
    doors: Collection[str] | Keep | None = KEEP

    def given(self, *which: str) -> dict[str, Any]:
        """Those of these fields, or of all, that are to change."""
        values = {name: getattr(self, name) for name in which or [f.name for f in fields(self)]}
        return {name: value for name, value in values.items() if value is not KEEP}

    def __str__(self) -> str:
        """For the site's history, so with no name, card or code."""
        return ", ".join(
            _WORDS[name] if name in _PRIVATE else f"{_WORDS[name]} {_text(value)}"
            for name, value in self.given().items()
        )


@dataclass(frozen=True, kw_only=True)
class Change(Limits):
    groups: Collection[str] | Keep | None = KEEP
    """All of their groups. With an empty list they have no door; None frees them from groups."""
    join: Collection[str] | Keep = KEEP
    leave: Collection[str] | Keep = KEEP
    suspended: bool | Keep = KEEP
    """False also lifts a door's own suspension."""
    unlock_seconds: float | Keep | None = KEEP
    name: str | Keep = KEEP
    card: int | Keep | None = KEEP
    duress_card: int | Keep | None = KEEP
    """The numbers that an OSDP panel is sent."""
    method: EntryMethod | Keep = KEEP
    """Any but the lips erases their profile and takes."""
    code: CodeHash | Keep | None = KEEP
    add_cards: Collection[Card] | Keep = KEEP
    revoke_cards: Collection[Card] | Keep = KEEP


TIMES = "schedule", "valid_from", "valid_until"
_WORDS = {
    "schedule": "hours",
    "valid_from": "from",
    "valid_until": "until",
    "doors": "doors",
    "groups": "groups",
    "join": "joins",
    "leave": "leaves",
    "suspended": "suspended",
    "unlock_seconds": "unlock seconds",
    "name": "name",
    "card": "panel card",
    "duress_card": "second panel card",
    "method": "entry by",
    "code": "keypad code",
    "add_cards": "card added",
    "revoke_cards": "card revoked",
}
_PRIVATE = {"name", "card", "duress_card", "code", "add_cards", "revoke_cards"}


def changed(site: Site, user: User, change: Change) -> User:
    """A copy. What concerns other people is left to `check_unique`."""
    rules = replace(user.rules, **change.given(*TIMES, "unlock_seconds", "suspended"))
    user = replace(
        user,
        rules=rules.resumed() if change.suspended is False else rules,
        groups=_groups(site, user, change),
        **change.given("card", "duress_card"),
    )
    if change.name is not KEEP:
        user.name = names.tidy(change.name)
    if change.doors is not KEEP:
        user.doors = door_names(site, change.doors)
    for number in user.card, user.duress_card:
        if number is not None and not 1 <= number <= MAX_CARD_NUMBER:
            raise SiteError(f"a card number is 1 to {MAX_CARD_NUMBER}")
    _change_credentials(user, change)
    return user


def door_names(site: Site, given: Collection[str] | None) -> frozenset[str] | None:
    return None if given is None else frozenset(site.door(name).name for name in given)


def check_unique(site: Site, changed_users: Iterable[User]) -> None:
    """Refuse a name or a card that these users would share with anyone."""
    newer = {user.id: user for user in changed_users}
    named: dict[str, User] = {}
    numbered: dict[int, User] = {}
    holders: dict[int, list[tuple[Card, User]]] = {}
    for user in *(each for each in site.users.values() if each.id not in newer), *newer.values():
        if (other := named.setdefault(names.folded(user.name), user)) is not user:
            raise SiteError(f"there is already a user named {other.name}")
        for number in filter(None, (user.card, user.duress_card)):
            if number in numbered:
                raise SiteError(f"card {number} is already {numbered[number].name}'s")
            numbered[number] = user
        for card in user.credentials.cards:
            for held, holder in holders.setdefault(card.number, []):
                if held.overlaps(card):
                    raise SiteError(f"card {held} is already {holder.name}'s")
            holders[card.number].append((card, user))


def put(site: Site, users: Collection[User]) -> None:
    """Inside an edit. A lost card that turns up and is given out again stops being revoked."""
    check_unique(site, users)
    site.users.update((user.id, user) for user in users)
    in_use = {card for user in users for card in user.credentials.cards}
    for user in site.users.values():
        if lost := user.credentials.revoked:
            revoked = tuple(card for card in lost if not any(map(card.overlaps, in_use)))
            user.credentials = replace(user.credentials, revoked=revoked)


def _groups(site: Site, user: User, change: Change) -> frozenset[str] | None:
    def named(given: Collection[str] | Keep) -> frozenset[str]:
        return frozenset(() if given is KEEP else (site.group(name).name for name in given))

    groups = user.groups
    if change.groups is not KEEP:
        groups = None if change.groups is None else named(change.groups)
    if joined := named(change.join):
        groups = joined.union(groups or ())
    if strange := named(change.leave).difference(groups or ()):
        raise SiteError(f"{user.name} is not in {min(strange)}")
    groups = groups and groups - named(change.leave)
    if len(groups or ()) > MAX_GROUPS_EACH:
        raise SiteError(f"a person can be in at most {MAX_GROUPS_EACH} groups")
    return groups


def _change_credentials(user: User, change: Change) -> None:
    cards, revoked = list(user.credentials.cards), list(user.credentials.revoked)
    for card in () if change.revoke_cards is KEEP else change.revoke_cards:
        if not (lost := [held for held in cards if held.overlaps(card)]):
            raise SiteError(f"card {card} is not {user.name}'s")
        cards, revoked = [held for held in cards if held not in lost], revoked + lost
    for card in () if change.add_cards is KEEP else change.add_cards:
        # A card that was known by its number alone gains its facility code, and never loses it.
        cards = [held for held in cards if held.facility is not None or not held.overlaps(card)]
        cards += [] if any(map(card.overlaps, cards)) else [card]
    user.credentials = replace(
        user.credentials,
        cards=tuple(cards),
        revoked=tuple(revoked[-MAX_REVOKED:]),
        **change.given("method", "code"),
    )
    method = user.credentials.method
    if method is not EntryMethod.CARD_AND_CODE:
        if isinstance(change.code, CodeHash):
            raise SiteError(f"{user.name} does not come in by card and code, so needs no code")
        user.credentials = replace(user.credentials, code=None)
    if method is not EntryMethod.LIPS:
        user.training = user.consented = None
        user.usage = replace(user.usage, recent="")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Collection) and not isinstance(value, str):
        return " + ".join(sorted(value)) or "(empty)"
    return "none" if value is None else str(value)
