"""`lipgate holidays`."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from device.access.calendar import Holiday
from enroll_tool.admin import admission, holidays, text_files
from enroll_tool.cli.options import counted, open_site, say, say_table, site_option
from enroll_tool.cli.reports import say_behind
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site

MAX_NOTES = 30
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a holiday.")


@click.group(invoke_without_command=True)
@json_option
@site_option
@click.pass_context
def command(context: click.Context, as_json: bool, folder: Path) -> None:
    """On a holiday, weekly hours do not apply unless they name `hol`, as in 'sat,hol 10:00-14:00'.

    People with no weekly hours come in as usual.
    """
    if not context.invoked_subcommand:
        context.forward(list_holidays)


@command.command("list")
@json_option
@site_option
def list_holidays(as_json: bool, folder: Path) -> None:
    """List the holidays, which is also the default."""
    known = open_site(folder).index.calendar.holidays
    if as_json:
        for each in known:
            facts = {"first": str(each.first), "last": str(each.last), "name": each.name}
            click.echo(json.dumps(facts))
    elif known:
        _say_holidays(known)
    else:
        say("There are no holidays; see `lipgate holidays add --help`.")


@command.command()
@click.argument("sources", nargs=-1, metavar="[DATE | FIRST..LAST | FILE.ics]...")
@click.option("--name", default="", help="What to call the dates, such as 'Winter break'.")
@click.option("--country", metavar="CODE", help="Its public holidays: FR, or GB-SCT for a region.")
@click.option(
    "--year",
    "years",
    multiple=True,
    type=click.IntRange(2000, 2100),
    help=f"For --country; repeatable. Default: {holidays.YEARS_AHEAD} years, starting with this.",
)
@site_option
def add(
    sources: tuple[str, ...], name: str, country: str | None, years: tuple[int, ...], folder: Path
) -> None:
    """Add days, ranges of days, a calendar's whole-day events or a country's public holidays."""
    if not (sources or country):
        raise click.UsageError("give a date, a range, an .ics file or --country")
    if years and not country:
        raise click.UsageError("--year goes with --country")
    site = open_site(folder, create=True)
    wanted = [holiday for source in sources for holiday in _read(site, source, name)]
    if country:
        wanted += holidays.of_country(country, years or holidays.coming_years(site))
    if not wanted:
        raise SiteError("there is no holiday in that, or none that is still to come")
    if new := holidays.add(site, wanted):
        _say_holidays(new)
    known = f"; {len(wanted) - len(new):,} were there already" if len(new) < len(wanted) else ""
    say(f"Added {counted(len(new), 'holiday')}{known}.")
    if country and (regions := holidays.regions_of(country)):
        say(f"A region may have more; give one of {', '.join(regions)} as --country.", err=True)
    if max(each.last for each in wanted) < admission.local_now(site).date():
        say("That is in the past: is the year right?", err=True)
    say_behind(site)


@command.command()
@click.argument("days", metavar="DATE | FIRST..LAST")
@site_option
def remove(days: str, folder: Path) -> None:
    """Make these ordinary days again."""
    first, last = holidays.parse_span(days)
    site = open_site(folder)
    _say_holidays(removed := holidays.remove(site, first, last))
    say(f"Removed {counted(len(removed), 'holiday')}.")
    say_behind(site)


def _read(site: Site, source: str, name: str) -> list[Holiday]:
    path = Path(source)
    if not (path.suffix.lower() == ".ics" or path.is_file()):
        return [holidays.parse(source, name)]
    from enroll_tool.admin import ics  # slow to import

    try:
        found, notes = ics.read(text_files.read(path), site.index.time_zone)
    except SiteError as error:
        raise SiteError(f"{path}: {error}") from error
    for note in notes[:MAX_NOTES]:
        say(note, err=True)
    if rest := notes[MAX_NOTES:]:
        say(f"{counted(len(rest), 'more event')} are left out.", err=True)
    return found


def _say_holidays(shown: Sequence[Holiday]) -> None:
    rows = ([holidays.span_of(each), f"{each.first:%a}", each.name] for each in shown)
    say_table(["DATE", "DAY", "NAME"], rows)
