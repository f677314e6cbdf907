"""The site's copy of its doors' audit logs, in encrypted segments."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat

from device.access.events import Entry
from device.formats import records
from device.link.messages import LOG_PAGE, Cursor, Log, LogPage
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import PairedDoor, Segment
from enroll_tool.site.site import Site

LATEST_TIME = 2**34
"""In the year 2514. Windows cannot show dates much later."""


def cursor(site: Site, door: PairedDoor) -> Cursor:
    return Cursor(door.log, site.index.read_up_to.get(_mark(door), 0))


def append(site: Site, door: PairedDoor, pages: Iterable[LogPage]) -> tuple[int, int]:
    """Inside an edit. Gives how many entries were new, and how many the door no longer had."""
    added = missed = 0
    for page in pages:
        door.log = page.log
        start = last = cursor(site, door).sequence
        fresh = []
        for entry in page.entries:
            if not 0 <= entry.time < LATEST_TIME:
                raise SiteError(f"{door.name}'s log holds an impossible time")
            if entry.sequence > last:
                fresh.append(entry)
                last = entry.sequence
        if fresh:
            _keep(site, door, fresh)
            site.index.read_up_to[_mark(door)] = last
            added += len(fresh)
            missed += last - start - len(fresh)
    return added, missed


def read(
    site: Site, doors: Sequence[str], since: float = -math.inf, until: float = math.inf
) -> Iterator[tuple[str, Entry]]:
    """Doors interleaved by time, each in its own order even where its clock jumped."""

    def of(door: str) -> Iterator[Entry]:
        for segment in site.index.segments:
            if segment.door == door and segment.latest >= since and segment.earliest < until:
                yield from (each for each in _load(site, segment) if since <= each.time < until)

    streams = (zip(repeat(door), of(door)) for door in doors)
    return heapq.merge(*streams, key=lambda item: item[1].time)


def _keep(site: Site, door: PairedDoor, entries: list[Entry]) -> None:
    segments = site.index.segments
    last = next((each for each in reversed(segments) if each.door == door.name), None)
    # Frequent small imports share a segment, so that the index stays small.
    if last and last.count + len(entries) <= LOG_PAGE:
        with suppress(SiteError):  # a damaged one is left for `read` to name
            entries = [*_load(site, last), *entries]
            segments.remove(last)
    times = [entry.time for entry in entries]
    blob = site.vault.put(records.dump(entries))
    segments.append(Segment(door.name, blob, len(entries), min(times), max(times)))


def _load(site: Site, segment: Segment) -> Log:
    return records.load(Log, site.vault.get(segment.blob))


def _mark(door: PairedDoor) -> str:
    return f"{door.name}\n{door.log}"
