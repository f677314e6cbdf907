"""Erasing what has been kept for as long as the site allows. Doors do the same, from the roster."""

import math
import time
from dataclasses import dataclass, replace

from device.access.events import Kind
from device.access.roster import Retention
from enroll_tool.site import journal
from enroll_tool.site.index import User
from enroll_tool.site.site import Site

DAY = 24 * 3600


@dataclass(frozen=True, slots=True)
class Due:
    events_before: float | None
    """Unix seconds, if there are events older than that to erase."""
    profiles: list[User]

    def __bool__(self) -> bool:
        return self.events_before is not None or bool(self.profiles)


def put(site: Site, retention: Retention) -> None:
    """It erases nothing by itself: `enforce` does."""
    with site.edit() as index:
        if retention.profile_days and not index.retention.profile_days:
            last_grants = _last_grants(site)
            for user in site.users.values():
                index.users[user.id] = _dated(user, last_grants)
        index.retention = retention
        days = (retention.event_days, retention.profile_days)
        events, profiles = (f"{each} days" if each else "no limit" for each in days)
        site.record("retention", detail=f"events {events}, unused profiles {profiles}")


def due(site: Site, retention: Retention | None = None, now: float | None = None) -> Due:
    """What `enforce` would erase, under the site's retention or this one."""
    index, now = site.index, now or time.time()
    retention = retention or index.retention
    cutoff = None
    if retention.event_days:
        # In whole days, so that a busy site's log is not rewritten by every command.
        cutoff = (now // DAY - retention.event_days) * DAY
        oldest = min((each.fetched or each.earliest for each in index.segments), default=math.inf)
        cutoff = cutoff if min(oldest, index.history.earliest) < cutoff else None
    if not (days := retention.profile_days):
        return Due(cutoff, [])
    users = list(site.users.values())
    if not index.retention.profile_days:
        last_grants = _last_grants(site)
        users = [_dated(user, last_grants) for user in users]
    return Due(cutoff, [user for user in users if _unused(site, user, days, now)])


def enforce(site: Site, now: float | None = None) -> Due:
    """Gives what it erased. If nothing is due, it writes nothing and takes no lock."""
    if not (erased := due(site, now=now)):
        return erased
    with site.edit() as index:
        erased = due(site, now=now)
        if erased.events_before is not None:
            journal.erase_before(site, erased.events_before)
            index.history.erase_before(site.vault, erased.events_before)
        for user in erased.profiles:
            user.training, user.consented = None, None
            user.usage = replace(user.usage, recent="")
            site.record("erase", user.id, detail="the profile had gone unused for too long")
    return erased


def _unused(site: Site, user: User, days: int, now: float) -> bool:
    """A log that has not been fetched may show them coming in daily, so silence proves nothing."""
    if user.training is None or user.last_active is None:
        return False
    reported = [door.log_as_of or 0 for door in site.index.doors.values() if user.id in door.admits]
    return min([now, *reported]) > user.last_active + days * DAY


def _dated(user: User, last_grants: dict[str, float]) -> User:
    """Release 0.1.0 kept no date for takes, so those of someone never seen count as new."""
    training, last = user.training, last_grants.get(user.id)
    if training and training.recorded is None:
        consented = time.mktime(user.consented.timetuple()) if user.consented else 0
        training = replace(training, recorded=max(last, consented) if last else time.time())
    return replace(user, training=training, usage=replace(user.usage, last_grant=last))


def _last_grants(site: Site) -> dict[str, float]:
    """From the whole log, since release 0.1.0 kept no tally."""
    last = {id: user.usage.last_grant for id, user in site.users.items() if user.usage.last_grant}
    now = time.time()
    for door in {segment.door for segment in site.index.segments}:
        for run in journal.read(site, door):
            for _, when, trusted, kind, id, _ in run:
                if kind == Kind.GRANT and id:
                    last[id] = max(last.get(id, 0), when if trusted else now)
    return last
