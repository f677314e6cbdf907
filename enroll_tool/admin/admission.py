"""Whether someone would be admitted at a door, and why."""

from collections.abc import Iterator
from datetime import datetime

from device.access.explanation import Explanation, explain
from device.access.roster import zone_named
from enroll_tool.admin import log
from enroll_tool.site import journal, rosters
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site


def local_now(site: Site) -> datetime:
    return datetime.now(zone_named(site.index.time_zone)).replace(tzinfo=None)


def local_time(site: Site, text: str | None) -> datetime:
    """Now, or a time as the log's filters take it. A time of day alone is today's."""
    if text is None:
        return local_now(site)
    if ":" not in text:
        raise SiteError(f"give a time of day, like '2031-05-20 18:30', and not {text[:40]!r}")
    seconds = log.moment(site, f"today {text}" if ":" in text[:3] else text)
    if not 0 <= seconds < journal.LATEST_TIME:
        raise SiteError(f"{text[:40]} is too far off")
    return datetime.fromtimestamp(seconds, zone_named(site.index.time_zone)).replace(tzinfo=None)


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
    member = rosters.member(site, user, door)
    answer = explain(member, site.manifest(door), local)
    reasons = answer.reasons
    if member.keep_until and local.date() > member.keep_until:
        reasons += (f"Unless they come in by {member.keep_until}, their profile will have lapsed.",)
    held = dict(_held_against(user, door)) if door else {}
    refusal = answer.refusal or next(iter(held), None)
    return Explanation(refusal, (*held.values(), *elsewhere, *reasons))


def _held_against(user: User, door: PairedDoor) -> Iterator[tuple[str, str]]:
    """Refusals that are the door's own, as it last reported them, each with its reason."""
    if door.lockdown:
        yield "lockdown", f"{door.name} is in lockdown, until `lipgate doors lockdown --end`."
    if user.id in door.suspended:
        yield (
            "suspended",
            f"{door.name} suspended them for wrong guesses; see `users set --resume`.",
        )
    if user.id in door.unscorable:
        yield "no profile", f"{door.name} cannot use their profile: {door.unscorable[user.id]}."
