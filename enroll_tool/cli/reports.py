"""What several commands say about the state of doors and people."""

import shlex
from collections.abc import Iterable, Sequence

from enroll_tool.admin import concerns
from enroll_tool.admin.people import ChangeResult
from enroll_tool.cli.options import counted, say
from enroll_tool.site.index import User
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site, by_name
from enroll_tool.usb.standing import is_behind, unwanted

MAX_LISTED = 10


def listed(users: Sequence[User]) -> str:
    more = f" and {len(users) - MAX_LISTED:,} more" if len(users) > MAX_LISTED else ""
    return ", ".join(user.name for user in users[:MAX_LISTED]) + more or "nobody"


def names_of(site: Site, ids: Iterable[str]) -> str:
    ids = set(ids)
    parts = [user.name for user in by_name(site.users[id] for id in ids if id in site.users)]
    if gone := len(ids) - len(parts):
        parts.append(counted(gone, "user") + " no longer on the site")
    return ", ".join(parts) or "nobody"


def state_of(site: Site, door: PairedDoor) -> str:
    if not is_behind(site, door):
        return "up to date"
    extra = unwanted(site, door)
    return "behind" + (f"; may still admit {names_of(site, extra)}" if extra else "")


def say_behind(site: Site) -> None:
    if behind := [door.name for door in site.doors if is_behind(site, door)]:
        say(f"Doors that need `lipgate push`: {', '.join(behind)}.")


def say_outcome(outcome: ChangeResult) -> None:
    if outcome.reached:
        say(f"Told at once: {', '.join(outcome.reached)}.")
    if outcome.unreached:
        say(f"Still admitted until you push: {', '.join(outcome.unreached)}.")


def say_concerns(users: Iterable[User]) -> None:
    concerned: dict[concerns.Concern, list[User]] = {}
    for user in users:
        for concern in concerns.of(user):
            concerned.setdefault(concern, []).append(user)
    for concern, who in concerned.items():
        remedy = concern.remedy.replace("NAME", "NAME" if who[1:] else shlex.quote(who[0].name))
        say(f"{listed(who)}: {concern.problem}. To mend: {remedy}.", err=True)


def say_barred(site: Site) -> None:
    if barred := site.barred().intersection(site.users):
        say(
            f"Removed since this site's backup was made, and kept off every roster: "
            f"{names_of(site, barred)}. Erase their data with `lipgate users remove`."
        )
