"""Whether someone would be admitted at a door, and why."""

from dataclasses import replace
from datetime import datetime

from device.access.explanation import Explanation, explain
from device.access.roster import zone_named
from enroll_tool.site import rosters
from enroll_tool.site.index import User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site


def local_now(site: Site) -> datetime:
    return datetime.now(zone_named(site.index.time_zone)).replace(tzinfo=None)


def why(site: Site, user: User, door: PairedDoor | None, local: datetime) -> Explanation:
    """What the door makes of them at the site's local time, once it is up to date."""
    if user.id in site.barred():
        return Explanation("removed", ("A door remembers their removal, which a restore undid.",))
    if user.groups == frozenset():
        return Explanation("in no group", ("They have left all their groups, so have no door.",))
    groups = [site.index.groups[name] for name in sorted(user.groups or ())]
    elsewhere = tuple(
        f"Group {group.name} does not include {door.name}."
        for group in groups
        if door and not group.includes(door.name)
    )
    if door and user.doors is not None and door.name not in user.doors:
        own = f"Their own doors are: {', '.join(sorted(user.doors)) or 'none'}."
        return Explanation("not their door", (own, *elsewhere))
    if groups and len(elsewhere) == len(groups):
        return Explanation("not their door", elsewhere)
    answer = explain(rosters.member(site, user, door), site.manifest(door), local)
    answer = replace(answer, reasons=(*elsewhere, *answer.reasons))
    if door and user.id in door.suspended:
        stopped = (
            f"{door.name} has suspended them for wrong guesses; `users set --resume` lifts it."
        )
        return Explanation(answer.refusal or "suspended", (stopped, *answer.reasons))
    return answer
