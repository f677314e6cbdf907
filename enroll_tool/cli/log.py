import csv
import json
import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

import click

from device.access.events import Kind
from device.access.roster import zone_named
from enroll_tool.cli.options import counted, open_site, port_option, say, site_option
from enroll_tool.site import journal
from enroll_tool.site.names import folded, inert, printable
from enroll_tool.site.site import Site


class Row(NamedTuple):
    time: str
    time_trusted: bool
    door: str
    event: str
    user: str | None
    user_id: str | None
    reason: str | None


@click.command()
@click.option("--user", help="A name, or the ID of someone who was removed.")
@click.option("--door", "doors", multiple=True, help="Repeat it for several.")
@click.option("--event", "kinds", multiple=True, type=click.Choice([kind.value for kind in Kind]))
@click.option("--since", metavar="TIME", help="2031-05-20 or '2031-05-20 08:30', in site time.")
@click.option("--until", metavar="TIME", help="Up to this time, or to the end of this day.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object an event.")
@click.option("--csv", "sheet", type=click.Path(dir_okay=False, path_type=Path), help="Export.")
@click.option("--fetch", is_flag=True, help="First fetch the log of the door on the cable.")
@port_option
@site_option
def command(
    user: str | None,
    doors: tuple[str, ...],
    kinds: tuple[str, ...],
    since: str | None,
    until: str | None,
    as_json: bool,
    sheet: Path | None,
    fetch: bool,
    port: str | None,
    folder: Path,
) -> None:
    """Show the events that the site has from its doors, oldest first."""
    if as_json and sheet:
        raise click.UsageError("give --json or --csv, not both")
    site = open_site(folder)
    zone = zone_named(site.index.time_zone)
    span = (
        _moment(since, zone) if since else -math.inf,
        _moment(until, zone, 1) if until else math.inf,
    )
    user_id = user if user is None or user in site.index.removed else site.user(user).id
    if fetch:
        _fetch(site, port)
    rows = _rows(site, _door_names(site, doors), user_id, kinds, span)
    if sheet:
        _export(rows, sheet)
    else:
        sys.stdout.writelines(map(_json_line if as_json else _text_line, rows))


def _fetch(site: Site, port: str | None) -> None:
    from enroll_tool.usb.cable import Cable  # TLS is slow to import
    from enroll_tool.usb.visits import fetch_log

    with Cable(site, port) as cable:
        news = fetch_log(site, cable, cable.door().name)
    lost = f", and {news.missed:,} overwritten at the door" if news.missed else ""
    say(f"{news.door}: {counted(news.events, 'new log event')}{lost}.", err=True)


def _moment(text: str, zone: tzinfo, days_on: int = 0) -> float:
    """Unix seconds. A bare date means the midnight `days_on` after its start."""
    try:
        moment = datetime.fromisoformat(text)
        with suppress(ValueError):
            date.fromisoformat(text)
            moment += timedelta(days_on)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise click.UsageError(f"write {text!r} as 2031-05-20 or '2031-05-20 08:30'") from None


def _door_names(site: Site, wanted: tuple[str, ...]) -> list[str]:
    """A door that has been removed still has its log."""
    logged = sorted({segment.door for segment in site.index.segments})
    for name in wanted:
        if folded(name) not in map(folded, logged):
            site.door(name)
    return [name for name in logged if not wanted or folded(name) in map(folded, wanted)]


def _rows(
    site: Site,
    doors: list[str],
    user: str | None,
    kinds: tuple[str, ...],
    span: tuple[float, float],
) -> Iterator[Row]:
    zone = zone_named(site.index.time_zone)
    names: dict[str | None, str] = {id: each.name for id, each in site.users.items()}
    for door, entry in journal.read(site, doors, *span):
        event = entry.event
        if (not user or event.user == user) and (not kinds or event.kind in kinds):
            time = datetime.fromtimestamp(entry.time, zone).isoformat(timespec="seconds")
            name = names.get(event.user)
            yield Row(time, entry.time_trusted, door, event.kind, name, event.user, event.reason)


def _text_line(row: Row) -> str:
    who = row.user or (row.user_id and f"(removed: {row.user_id})")
    time = row.time + (" " if row.time_trusted else "?")
    return printable("  ".join(filter(None, [time, row.door, row.event, who, row.reason]))) + "\n"


def _json_line(row: Row) -> str:
    return json.dumps(row._asdict()) + "\n"


def _export(rows: Iterable[Row], path: Path) -> None:
    def private(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600)

    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    with open(path, "w", encoding="utf-8-sig", newline="", opener=private) as file:
        writer = csv.writer(file)
        writer.writerow(Row._fields)
        writer.writerows([inert(cell) for cell in row] for row in rows)
