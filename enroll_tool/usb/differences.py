"""What a push would undo, at a door that holds another copy's roster."""

from collections.abc import Iterator
from dataclasses import fields, replace

from device.access.roster import Member, Roster
from device.access.rules import Rules
from enroll_tool.site.site import Site

_SETTINGS = {
    "time_zone": "The time zone",
    "calendar": "The holidays",
    "door": "The door's mode or open hours",
    "retention": "How long events and profiles are kept",
}
_UNCOMPARED = {"serial", "members", "removed"}


def between(site: Site, theirs: Roster, ours: Roster) -> list[str]:
    """One sentence each, with those that would let someone in first."""
    at_door, here = ({each.id: each for each in roster.members} for roster in (theirs, ours))
    widening, others = [], []
    for id in {**at_door, **here}:
        was, now = at_door.get(id), here.get(id)
        name = site.users[id].name if id in site.users else (was and was.name) or f"The user {id}"
        if was is None:
            widening.append(f"{name} is not admitted at the door, and would be.")
        elif now is None:
            others.append(f"{name} is admitted at the door, and would not be.")
        else:
            if was.rules.suspended and not now.rules.suspended:
                widening.append(f"{name} is suspended at the door, and would be admitted again.")
            others += (f"{name}: {change}." for change in _changes(was, now))
    for field in fields(Roster):
        if field.name not in _UNCOMPARED and getattr(theirs, field.name) != getattr(
            ours, field.name
        ):
            others.append(f"{_SETTINGS.get(field.name, field.name)} would change.")
    gone = sorted(site.users[id].name for id in theirs.removed & site.users.keys())
    others += (f"{name} was removed, and stays so." for name in gone)
    return [*widening, *others] or ["Nothing that decides who comes in would change."]


def _changes(was: Member, now: Member) -> Iterator[str]:
    if now.rules.suspended and not was.rules.suspended:
        yield "would be suspended"
    if _hours(was.rules) != _hours(now.rules):
        yield f"admitted {_hours(was.rules)}; would be {_hours(now.rules)}"
    if was.profile != now.profile:
        yield "the door has another enrolment, so their password may change back"
    if was.credentials != now.credentials:
        yield "their cards, code or way in would change, so a revoked card may work again"
    rest = replace(
        was, name=now.name, profile=now.profile, rules=now.rules, credentials=now.credentials
    )
    if rest != now or was.rules.unlock_seconds != now.rules.unlock_seconds:
        yield "their panel card, unlock time or retention date would change"


def _hours(rules: Rules) -> str:
    groups = " or ".join(f"{group.group} ({group})" for group in rules.groups)
    return f"{rules.own}, as one of {groups}" if groups else str(rules.own)
