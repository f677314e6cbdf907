"""Reading the site's log: what its doors saw, and what its administrators did."""

import csv
import heapq
import math
import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from operator import itemgetter
from typing import NamedTuple, TextIO

from device.access.events import Kind
from device.access.roster import zone_named
from enroll_tool.site import journal
from enroll_tool.site.errors import SiteError
from enroll_tool.site.names import folded, inert
from enroll_tool.site.site import Site

ADMIN = "admin"
"""The kind of event that an administrator's action is."""
KINDS = (*(kind.value for kind in Kind), ADMIN)
WHOLE_SITE = "(site)"
"""In place of a door's name."""
_DAYS_AGO = {"today": 0, "yesterday": 1}
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}

_Event = tuple[float, bool, str, str, str | None, str | None]
"""Time, whether it is trusted, door, kind, user ID and reason."""


class Row(NamedTuple):
    time: str
    time_trusted: bool
    door: str
    event: str
    user: str | None
    user_id: str | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class Query:
    user: str | None = None
    """A name or an ID, which may be that of someone who was removed."""
    doors: Collection[str] = ()
    kinds: Collection[str] = ()
    since: float = -math.inf
    until: float = math.inf


@dataclass(frozen=True, slots=True)
class Freshness:
    door: str
    as_of: float | None
    """The site has nothing that the door logged after this, or None if it has nothing at all."""


def rows(site: Site, query: Query, newest_first: bool = False) -> Iterator[Row]:
    """Doors interleaved by time, each in its own order. Only as much is read as is taken."""
    user, doors = _user_id(site, query.user), _door_names(site, query.doors)
    streams = [_of_door(site, door, query, user, newest_first) for door in doors]
    if not query.kinds or ADMIN in query.kinds:
        actions = list(_of_administrators(site, query, user))
        streams.append(iter(actions[::-1] if newest_first else actions))
    zone = zone_named(site.index.time_zone)
    names: dict[str | None, str] = {id: each.name for id, each in site.users.items()}
    merged = heapq.merge(*streams, key=itemgetter(0), reverse=newest_first)
    return (
        Row(
            datetime.fromtimestamp(int(when), zone).isoformat(),
            ok,
            door,
            kind,
            names.get(id),
            id,
            why,
        )
        for when, ok, door, kind, id, why in merged
    )


def daily_counts(site: Site, query: Query) -> dict[date, tuple[int, int]]:
    """Grants and denials for each day that has any, in order."""
    user, zone = _user_id(site, query.user), zone_named(site.index.time_zone)
    times: dict[str, list[float]] = {Kind.GRANT.value: [], Kind.DENY.value: []}
    for door in _door_names(site, query.doors):
        for run in journal.read(site, door, query.since, query.until):
            chosen = [row for row in run if row[4] == user] if user else run
            for kind, found in times.items():
                found += [row[1] for row in chosen if row[3] == kind]
    grants, denials = (_count_by_day(sorted(found), zone) for found in times.values())
    return {day: (grants[day], denials[day]) for day in sorted({*grants, *denials})}


def daily_counts_of(found: Iterable[Row]) -> dict[date, tuple[int, int]]:
    """The same, for rows that have been read already."""
    counts = Counter((row.time[:10], row.event) for row in found)
    days = sorted({day for day, kind in counts if kind in (Kind.GRANT, Kind.DENY)})
    return {date.fromisoformat(d): (counts[d, Kind.GRANT], counts[d, Kind.DENY]) for d in days}


def freshness(site: Site, doors: Collection[str] = ()) -> list[Freshness]:
    """Of the paired doors among these, or of all."""
    wanted, latest = set(map(folded, doors)), dict[str, float]()
    for segment in site.index.segments:  # release 0.1.0 did not note when it fetched
        latest[segment.door] = segment.fetched or segment.latest
    return [
        Freshness(door.name, door.log_as_of or latest.get(door.name))
        for door in site.doors
        if not wanted or folded(door.name) in wanted
    ]


def moment(site: Site, text: str, end: bool = False, now: float | None = None) -> float:
    """Unix seconds, from site time. A day means its start, or with `end` the next day's."""
    zone, now = zone_named(site.index.time_zone), now or time.time()
    words = " ".join(text.lower().split())
    if ago := re.fullmatch(r"([0-9]{1,5})([mhdw])", words):
        return now - int(ago[1]) * _UNIT_SECONDS[ago[2]]
    day, _, rest = words.partition(" ")
    written = text.strip()
    if day in _DAYS_AGO:
        meant = datetime.fromtimestamp(now, zone).date() - timedelta(_DAYS_AGO[day])
        written = f"{meant} {rest.zfill(5)}" if rest else str(meant)
    try:
        found = datetime.fromisoformat(written)
        with suppress(ValueError):
            date.fromisoformat(written)
            found += timedelta(end)
        return found.replace(tzinfo=found.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise SiteError(
            f"write {text[:40]!r} as 2031-05-20, '2031-05-20 08:30', today, yesterday, or 3d"
        ) from None


def write_csv(found: Iterable[Row], file: TextIO) -> int:
    """Gives how many rows. No cell can run as a spreadsheet's formula."""
    writer, count = csv.writer(file), 0
    writer.writerow(Row._fields)
    safe: dict[object, object] = {}
    for row in found:
        cells = (safe.get(cell) or safe.setdefault(cell, inert(cell)) for cell in row[2:])
        writer.writerow((*row[:2], *cells))
        count += 1
    return count


def _count_by_day(times: Sequence[float], zone: tzinfo) -> Counter[date]:
    """Of sorted Unix times. Only the first of each day is made a date, since that is slow."""
    counts, start = Counter[date](), 0
    while start < len(times):
        day = datetime.fromtimestamp(times[start], zone).date()
        midnight = datetime.combine(day + timedelta(1), datetime.min.time(), zone).timestamp()
        end = bisect_left(times, midnight, start + 1)
        counts[day] += end - start
        start = end
    return counts


def _of_door(
    site: Site, door: str, query: Query, user: str | None, newest_first: bool
) -> Iterator[_Event]:
    kinds = frozenset(query.kinds)
    if kinds == {ADMIN}:
        return
    for run in journal.read(site, door, query.since, query.until, newest_first):
        chosen: Sequence = [row for row in run if row[4] == user] if user else run
        for _, when, trusted, kind, id, reason in chosen:
            if not kinds or kind in kinds:
                yield when, trusted, door, kind, id, reason


def _of_administrators(site: Site, query: Query, user: str | None) -> Iterator[_Event]:
    doors = set(map(folded, query.doors))
    for record in site.records(max(query.since, journal.kept_since(site)), query.until):
        if user in (None, record.user) and (not doors or folded(record.door or "") in doors):
            what = f"{record.action} by {record.administrator}"
            reason = f"{what}: {record.detail}" if record.detail else what
            yield record.time, True, record.door or WHOLE_SITE, ADMIN, record.user, reason


def _user_id(site: Site, user: str | None) -> str | None:
    if user is None or user in site.index.removed or user in site.users:
        return user
    return site.user(user).id


def _door_names(site: Site, wanted: Collection[str]) -> list[str]:
    """A door that has been removed still has its log."""
    logged = sorted({segment.door for segment in site.index.segments})
    for name in wanted:
        if folded(name) not in map(folded, logged):
            site.door(name)
    return [name for name in logged if not wanted or folded(name) in map(folded, wanted)]
