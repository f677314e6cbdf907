"""What on a site needs an administrator, the most urgent first, each with its remedy."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from device.access.credentials import EntryMethod
from enroll_tool.admin import concerns, upkeep
from enroll_tool.admin.doors import DoorView
from enroll_tool.site.index import User
from enroll_tool.site.site import Site, by_name

DAY = 86_400
OLD_BACKUP_DAYS = 30
SILENT_DOOR_DAYS = 30
_ALARMS = {"held": "held open", "forced": "forced open", "tamper": "its case was opened"}
_CONCERN_REMEDIES = {
    concerns.OFTEN_REFUSED: "Add takes, best of all through the door where it happens.",
    concerns.MOUTH_ALONE: "Add new takes, which hold pictures of the whole face.",
    concerns.NO_PROFILE: "Enrol them afresh.",
    concerns.NO_GROUP: "Put them in a group, or remove them.",
    concerns.NO_CARD: "Give them a card.",
    concerns.NO_CODE: "Give them a keypad code.",
}


class Urgency(IntEnum):
    NOW = 0
    SOON = 1
    SOMETIME = 2


class Remedy(StrEnum):
    PUSH = "push"
    DOOR = "door"
    DOCTOR = "doctor"
    PEOPLE = "people"
    GROUP = "group"
    BACKUP = "backup"


@dataclass(frozen=True, slots=True)
class Item:
    urgency: Urgency
    title: str
    advice: str
    remedy: Remedy
    door: DoorView | None = None
    users: Sequence[User] = ()
    group: str | None = None


def needed(site: Site, doors: Sequence[DoorView], now: float | None = None) -> list[Item]:
    """`doors` are as `doors.overview` gives them, and so as they were when last heard."""
    now = now or time.time()
    items = [item for door in doors for item in _of_door(site, door, now)]
    items += [*_of_people(site), *_of_groups(site), *_of_backup(site, now)]
    return sorted(items, key=lambda item: item.urgency)


def remedy_for(concern: concerns.Concern) -> str:
    return _CONCERN_REMEDIES.get(concern) or f"To mend it: {concern.remedy}."


def _of_door(site: Site, door: DoorView, now: float) -> Iterator[Item]:
    name, state = door.name, door.state
    if state and state.alarm:
        alarm = ", ".join(_ALARMS.get(each, each) for each in state.alarm.split(", "))
        advice = "Go and look at it, then check it again from its page."
        yield Item(Urgency.NOW, f"{name} had an alarm: {alarm}", advice, Remedy.DOOR, door)
    if state and state.lockdown:
        advice = "It admits nobody until the lockdown is ended. Anyone can still leave."
        yield Item(Urgency.NOW, f"{name} is in lockdown", advice, Remedy.DOOR, door)
    if state and state.faults:
        faults = "; ".join(f"{part}: {cause}" for part, cause in state.faults.items())
        advice = f"It reported “{faults}”. The doctor says what to mend."
        yield Item(Urgency.NOW, f"{name} has a fault", advice, Remedy.DOCTOR, door)
    if door.conflict:
        advice = "Another copy of this site has pushed to it. See what differs before you push."
        yield Item(Urgency.NOW, f"{name} holds another roster", advice, Remedy.DOOR, door)
    elif door.still_admits:
        count = len(door.still_admits)
        whom = "someone" if count == 1 else f"{count:,} people"
        advice = "A removal or a change of doors has not reached it yet."
        title = f"{name} may still admit {whom} whom it should not"
        yield Item(Urgency.NOW, title, advice, Remedy.PUSH, door)
    elif door.behind:
        advice = "; ".join(door.why_behind) or "The latest changes have not reached it yet."
        yield Item(Urgency.SOON, f"{name} is behind", advice, Remedy.PUSH, door)
    elif door.heard and now - door.heard > SILENT_DOOR_DAYS * DAY:
        title = f"{name} has not been heard from for {(now - door.heard) // DAY:.0f} days"
        yield Item(Urgency.SOMETIME, title, "A push fetches its log.", Remedy.PUSH, door)
    stopped = by_name(site.users[id] for id in site.door(name).suspended if id in site.users)
    if stopped:
        advice = "Someone may have been guessing. Ask them, and then resume them."
        title = f"Suspended by {name} for wrong passwords"
        yield Item(Urgency.SOON, title, advice, Remedy.PEOPLE, users=stopped)
    for hours in door.rules.open_hours, door.rules.mode_hours:
        if hours and hours.ambiguity:
            yield Item(Urgency.SOON, f"Check {name}'s hours", hours.ambiguity, Remedy.DOOR, door)


def _of_people(site: Site) -> Iterator[Item]:
    concerned: dict[concerns.Concern, list[User]] = {}
    waiting = []
    for user in by_name(site.users.values()):
        for concern in concerns.of(user):
            concerned.setdefault(concern, []).append(user)
        if user.credentials.method is EntryMethod.LIPS and not user.training:
            waiting.append(user)
    for concern, users in concerned.items():
        title = concern.problem[0].upper() + concern.problem[1:]
        yield Item(Urgency.SOON, title, remedy_for(concern), Remedy.PEOPLE, users=users)
    if barred := by_name(site.users[id] for id in site.barred() if id in site.users):
        advice = "No door admits them, but their data is back. Remove them again to erase it."
        title = "Removed since this site's backup was made"
        yield Item(Urgency.SOON, title, advice, Remedy.PEOPLE, users=barred)
    if waiting:
        advice = "They cannot come in until they have enrolled."
        yield Item(Urgency.SOMETIME, "Not enrolled yet", advice, Remedy.PEOPLE, users=waiting)


def _of_groups(site: Site) -> Iterator[Item]:
    for group in site.groups:
        if (hours := group.window.schedule) and hours.ambiguity:
            title = f"Check the hours of {group.name}"
            yield Item(Urgency.SOON, title, hours.ambiguity, Remedy.GROUP, group=group.name)


def _of_backup(site: Site, now: float) -> Iterator[Item]:
    last = upkeep.last_backup(site)
    advice = "If this computer is lost, everyone enrols again and every door is paired again."
    if last is None and (site.users or site.index.doors):
        yield Item(Urgency.SOON, "There is no backup", advice, Remedy.BACKUP)
    elif last and now - last > OLD_BACKUP_DAYS * DAY:
        title = f"The last backup is {(now - last) // DAY:.0f} days old"
        yield Item(Urgency.SOON, title, "What has changed since would be lost.", Remedy.BACKUP)
