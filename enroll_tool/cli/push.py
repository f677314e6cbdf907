from pathlib import Path

import click

from device.errors import LipgateError
from enroll_tool.cli.options import FOLDER, counted, open_site, port_option, say, site_option
from enroll_tool.cli.reports import say_barred, say_behind, state_of
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site
from enroll_tool.usb import visits
from enroll_tool.usb.cable import Cable


@click.command()
@click.argument("doors", nargs=-1)
@click.option("--stick", type=FOLDER, help="Write rosters to the stick that is mounted here.")
@port_option
@site_option
def command(doors: tuple[str, ...], stick: Path | None, port: str | None, folder: Path) -> None:
    """Bring the door on the cable up to date, or write a stick for DOORS (default: all)."""
    site = open_site(folder)
    if stick:
        _to_stick(site, stick, doors)
    elif len(doors) > 1:
        raise click.UsageError("a cable reaches one door at a time")
    else:
        with Cable(site, port) as cable:
            by_cable(site, cable, cable.door(*doors).name)
        say_behind(site)
    say_barred(site)


def by_cable(site: Site, cable: Cable, name: str) -> None:
    if not visits.ask_status(site, cable, name).clock_trusted:
        cable.set_clock()
        say(f"{name}: its clock is set from this computer's.")
    visits.push_by_cable(site, cable, name)
    try:
        news = visits.fetch_log(site, cable, name)
    except LipgateError as error:
        news = visits.News(
            name, trouble=f"the roster is applied, but the log is not fetched: {error}"
        )
    say_news(site, news)


def say_news(site: Site, news: visits.News) -> None:
    if news.trouble:
        say(f"{news.door}: {news.trouble}", err=True)
    door = site.door(news.door)
    say(f"{door.name}: {state_of(site, door)}; {counted(news.events, 'new log event')}.")
    if news.missed:
        say(f"{door.name}: {counted(news.missed, 'event')} had been overwritten at the door.")


def _to_stick(site: Site, stick: Path, doors: tuple[str, ...]) -> None:
    names = [door.name for door in map(site.door, doors)] or [door.name for door in site.doors]
    if not names:
        raise SiteError("the site has no doors; see `lipgate doors pair --help`")
    for news in visits.collect(site, stick):
        say_news(site, news)
    visits.write_stick(site, stick, names)
    say(f"Wrote rosters for {', '.join(names)}. Eject the stick and take it to each door,")
    say("then import what they write back with `lipgate doors collect DIR`.")
