"""The site's copy of its doors' audit logs, in encrypted segments."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter

from device.access.events import Kind
from device.errors import LipgateError
from device.link.messages import LOG_PAGE, PAGE, LogPage, LogRow
from device.link.updates import Cursor
from enroll_tool.site.errors import SiteError
from enroll_tool.site.paired_door import PairedDoor, Segment
from enroll_tool.site.site import Site

LATEST_TIME = 2**34
"""In the year 2514. Windows cannot show dates much later."""
DAY = 86_400


def cursor(site: Site, door: PairedDoor) -> Cursor:
    return Cursor(door.log, site.index.read_up_to.get(_mark(door), 0))


def append(site: Site, door: PairedDoor, pages: Iterable[LogPage]) -> tuple[int, int]:
    """Inside an edit. Gives how many entries were new, and how many the door no longer had."""
    added = missed = 0
    for page in pages:
        if not all(0 <= row[1] < LATEST_TIME for row in page.rows):
            raise SiteError(f"{door.name}'s log holds an impossible time")
        door.log = page.log
        start = last = cursor(site, door).sequence
        fresh = []
        for row in page.rows:
            if row[0] > last:
                fresh.append(row)
                last = row[0]
        if fresh:
            _keep(site, door, fresh)
            attempts = tuple(row for row in fresh if row[3] in (Kind.GRANT, Kind.DENY))
            site.note_usage(LogPage(page.log, attempts).entries)
            site.index.read_up_to[_mark(door)] = last
            added += len(fresh)
            missed += last - start - len(fresh)
    if added:
        erase_before(site, kept_since(site))
    return added, missed


def read(
    site: Site,
    door: str,
    since: float = -math.inf,
    until: float = math.inf,
    newest_first: bool = False,
) -> Iterator[Sequence[LogRow]]:
    """Runs of rows in the door's own order, even where its clock jumped. None is past retention."""
    oldest = kept_since(site)
    step = -1 if newest_first else 1
    for segment in site.index.segments[::step]:
        start = since if segment.fetched else max(since, oldest)
        wanted = segment.door == door and segment.latest >= start and segment.earliest < until
        if wanted and (segment.fetched or math.inf) >= oldest:
            rows = _load(site, segment)[::step]
            whole = start <= segment.earliest and segment.latest < until
            yield rows if whole else [row for row in rows if start <= row[1] < until]


def kept_since(site: Site) -> float:
    days = site.index.retention.event_days
    return -math.inf if days is None else time.time() - days * DAY


def erase_before(site: Site, moment: float) -> None:
    """Inside an edit."""
    kept = []
    for segment in site.index.segments:
        if (segment.fetched or segment.earliest) >= moment:
            kept.append(segment)
        elif not segment.fetched and segment.latest >= moment:
            with suppress(LipgateError):  # a damaged one cannot be trimmed, so it all goes
                rows = [row for row in _load(site, segment) if row[1] >= moment]
                kept.append(_store(site, segment.door, rows, None))
    site.index.segments = kept


def _keep(site: Site, door: PairedDoor, fresh: list[LogRow]) -> None:
    segments = site.index.segments
    for trusted, run in groupby(fresh, itemgetter(2)):
        rows, fetched = list(run), None if trusted else time.time()
        last = next((each for each in reversed(segments) if each.door == door.name), None)
        # Frequent small imports share a segment, so that the index stays small.
        if last and last.count + len(rows) <= LOG_PAGE and _ages_alike(last.fetched, fetched):
            with suppress(LipgateError):  # a damaged one is left for `read` to name
                rows, fetched = [*_load(site, last), *rows], last.fetched
                segments.remove(last)
        segments.append(_store(site, door.name, rows, fetched))


def _ages_alike(earlier: float | None, later: float | None) -> bool:
    return earlier is later if earlier is None or later is None else later - earlier < DAY


def _store(site: Site, door: str, rows: Sequence[LogRow], fetched: float | None) -> Segment:
    times = [row[1] for row in rows]
    blob = site.vault.put(PAGE.dump(LogPage("", tuple(rows))))
    return Segment(door, blob, len(rows), min(times), max(times), fetched)


def _load(site: Site, segment: Segment) -> Sequence[LogRow]:
    return PAGE.load(site.vault.get(segment.blob)).rows


def _mark(door: PairedDoor) -> str:
    return f"{door.name}\n{door.log}"
