from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click

from enroll_tool.admin import push
from enroll_tool.admin.doors import why_behind
from enroll_tool.cli.options import (
    FOLDER,
    at_terminal,
    counted,
    open_site,
    port_option,
    say,
    site_option,
)
from enroll_tool.cli.reports import say_barred, say_behind, state_of
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.usb.connection import Connection
from enroll_tool.usb.standing import FOREIGN


@click.command()
@click.argument("doors", nargs=-1)
@click.option("--stick", type=FOLDER, help="Write rosters to the stick that is mounted here.")
@click.option(
    "--overwrite",
    is_flag=True,
    help="Replace a roster that another copy of the site made, showing what that undoes.",
)
@port_option
@site_option
def command(
    doors: tuple[str, ...], stick: Path | None, overwrite: bool, port: str | None, folder: Path
) -> None:
    """Bring DOORS up to date (default: all that the cable, the network or the stick reaches)."""
    site = open_site(folder)
    if stick:
        status = _to_stick(site, stick, doors, overwrite)
    else:
        news = _settling(
            site, lambda names: push.push_everywhere(site, names, port), doors, overwrite
        )
        say_behind(site)
        troubled = any(why_behind(site, site.door(each.door)) for each in news)
        status = 2 if any(each.failed for each in news) else int(troubled)
    say_barred(site)
    raise SystemExit(status)


def over(site: Site, link: Connection) -> None:
    """Push to a door that is connected already."""
    (news,) = _settling(site, lambda _: push.push(site, [link]), [link.name], False)
    if news.failed:
        raise SiteError(f"{news.door} is not up to date; run `lipgate push`")


def say_news(site: Site, news: push.News) -> None:
    door = site.door(news.door)
    if news.clock_set:
        say(f"{door.name}: its clock is set from this computer's.")
    if news.trouble and not (news.trouble == FOREIGN and door.foreign_roster):
        say(f"{door.name}: {news.trouble}", err=True)
    if news.failed:
        return
    say(f"{door.name}: {state_of(site, door)}; {counted(news.events, 'new log event')}.")
    if news.missed:
        say(f"{door.name}: {counted(news.missed, 'event')} had been overwritten at the door.")
    for cause in why_behind(site, door):
        if cause not in (news.trouble or "") and not (cause == FOREIGN and door.foreign_roster):
            say(f"{door.name}: {cause}.", err=True)


def say_conflict(conflict: push.Conflict) -> None:
    say(f"{conflict.door}: {FOREIGN}. If this copy replaced it:", err=True)
    for difference in conflict.differences:
        say(f"  {difference}", err=True)


def _settling(
    site: Site,
    attempt: Callable[[Sequence[str]], list[push.News]],
    names: Sequence[str],
    overwrite: bool,
) -> list[push.News]:
    """Push, and push again to the doors whose rosters the administrator then agrees to replace."""
    results = {news.door: news for news in attempt(names)}
    for news in results.values():
        say_news(site, news)
    stopped = (news.door for news in results.values() if news.trouble == FOREIGN)
    if agreed := _settle(site, stopped, overwrite)[0]:
        for news in attempt(agreed):
            results[news.door] = news
            say_news(site, news)
    return list(results.values())


def _settle(site: Site, names: Iterable[str], overwrite: bool) -> tuple[list[str], list[str]]:
    """Of the doors that hold another copy's roster: those to be overwritten, and the others."""
    agreed, refused = [], []
    for conflict in filter(None, [push.conflict(site, name) for name in names]):
        say_conflict(conflict)
        if overwrite or (at_terminal() and click.confirm("Replace it?", err=True)):
            push.overrule(site, conflict)
            agreed.append(conflict.door)
        else:
            advice = "Make here the changes that should stand, then push with --overwrite"
            say(f"{conflict.door}: nothing is pushed. {advice}.", err=True)
            refused.append(conflict.door)
    return agreed, refused


def _to_stick(site: Site, stick: Path, doors: Sequence[str], overwrite: bool) -> int:
    names = [door.name for door in map(site.door, doors)] or [door.name for door in site.doors]
    for news in push.collect(site, stick):
        say_news(site, news)
    refused = _settle(site, names, overwrite)[1]
    if not refused or (names := [name for name in names if name not in refused]):
        written = push.write_stick(site, stick, names)
        say(f"Wrote rosters for {', '.join(written)}. Eject the stick and take it to each door,")
        say("then import what they write back with `lipgate doors collect DIR`.")
    return 2 if refused else 0
