import json
import math
import os
import sys
import time
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import click

from device.access.roster import zone_named
from enroll_tool.admin import log
from enroll_tool.admin.log import Query, Row
from enroll_tool.cli.options import counted, open_site, port_option, say, site_option
from enroll_tool.site.names import printable
from enroll_tool.site.site import Site


@click.command()
@click.option("--user", help="A name, or the ID of someone who was removed.")
@click.option("--door", "doors", multiple=True, help="Repeat it for several.")
@click.option("--event", "kinds", multiple=True, type=click.Choice(log.KINDS))
@click.option(
    "--since", metavar="TIME", help="yesterday, today, 3d, 2031-05-20 or '2031-05-20 08:30'."
)
@click.option("--until", metavar="TIME", help="Up to this time, or to the end of this day.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object an event.")
@click.option("--csv", "sheet", type=click.Path(dir_okay=False, path_type=Path), help="Export.")
@click.option("--fetch", is_flag=True, help="First fetch the logs, by cable and network.")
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
    """Show what the doors saw and the administrators did, oldest first, in site time."""
    if as_json and sheet:
        raise click.UsageError("give --json or --csv, not both")
    site = open_site(folder)
    start = log.moment(site, since) if since else -math.inf
    query = Query(user, doors, kinds, start, log.moment(site, until, True) if until else math.inf)
    fetched = not fetch or _fetch(site, port)
    rows = log.rows(site, query)
    # A person reads the end of a long listing, and a script may take its last line.
    last = sys.stdout.isatty()
    if not last:
        _say_freshness(site, query)
    if sheet:
        _export(rows, sheet)
    else:
        sys.stdout.writelines(map(_json_line if as_json else _text_line, rows))
    if last:
        _say_freshness(site, query)
    raise SystemExit(0 if fetched else 2)


def _fetch(site: Site, port: str | None) -> bool:
    from enroll_tool.admin.push import fetch_logs  # TLS is slow to import

    fetched = fetch_logs(site, port=port)
    for news in fetched:
        lost = f", and {news.missed:,} overwritten at the door" if news.missed else ""
        outcome = news.trouble or f"{counted(news.events, 'new log event')}{lost}"
        say(f"{news.door}: {outcome}.", err=True)
    return not any(news.trouble for news in fetched)


def _say_freshness(site: Site, query: Query) -> None:
    zone, now = zone_named(site.index.time_zone), time.time()
    for each in log.freshness(site, query.doors):
        if each.as_of is None:
            say(f"{each.door}: its log has never been fetched; add --fetch.", err=True)
            continue
        known = f"{datetime.fromtimestamp(each.as_of, zone):%Y-%m-%d %H:%M}"
        stale = each.as_of < min(query.until, now - 60)
        advice = "; add --fetch, or collect a stick, for later events" if stale else ""
        say(f"{each.door}: its log is known up to {known}{advice}.", err=True)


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
        count = log.write_csv(rows, file)
    say(f"Wrote {counted(count, 'event')} to {path}.", err=True)
