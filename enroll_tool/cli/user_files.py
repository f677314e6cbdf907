"""`lipgate users import` and `lipgate users export`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from enroll_tool.admin import text_files
from enroll_tool.cli.options import (
    confirm,
    counted,
    open_site,
    say,
    site_option,
    writable,
    yes_option,
)
from enroll_tool.cli.reports import say_behind, say_outcome
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import Site

if TYPE_CHECKING:
    from enroll_tool.admin.sheets import DateOrder


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--dates",
    type=click.Choice(["dmy", "mdy"]),
    help="The order of dates like 01/02/2031, if the file does not show it.",
)
@yes_option
@site_option
def import_sheet(file: Path, dates: "DateOrder | None", yes: bool, folder: Path) -> None:
    """Add and change people from a CSV FILE.

    Its columns are name and, if you wish, groups, from, until, "door cards" and card. It shows what
    would change, and then applies all of it or none.
    """
    from enroll_tool.admin import importing

    site = open_site(folder, create=True)
    try:
        plan = importing.plan(site, text_files.read(file), dates)
    except SiteError as error:
        raise SiteError(f"{file}: {error}") from error
    for step in plan.steps:
        action = "add" if step.new else "change"
        say(": ".join(filter(None, (f"{action} {step.name}", ", ".join(step.changes)))))
    for note in plan.notes:
        say(note, err=True)
    if not plan.steps:
        say(f"Nothing to change in {counted(plan.unchanged, 'row')}.")
        return
    new = sum(step.new for step in plan.steps)
    confirm(f"That adds {counted(new, 'user')} and changes {len(plan.steps) - new:,}", yes)
    outcome = importing.apply(site, plan)
    say(
        f"Imported: {new:,} added, {len(plan.steps) - new:,} changed, {plan.unchanged:,} unchanged."
    )
    say_outcome(outcome)
    say_behind(site)


@click.command()
@click.argument("name", required=False, metavar="[NAME | FILE.csv]")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=writable,
    help="The file to write. Default for a person: lipgate-ID.zip.",
)
@site_option
def export(name: str | None, output: Path | None, folder: Path) -> None:
    """Write all that the site holds about NAME to a ZIP for them, or list everyone as CSV."""
    site = open_site(folder)
    if name is None:
        _export_sheet(site, output)
    elif name.lower().endswith(".csv") and not (output or site.find_user(name)):
        _export_sheet(site, Path(name))
    else:
        from enroll_tool.admin import privacy  # numpy would slow every other subcommand

        user = site.user(name)
        path = output or Path(f"lipgate-{user.id}.zip")
        with _new_private_file(path) as file:
            missing = privacy.export(site, user, file)
        say(f"Wrote all that the site holds about {user.name} to {path}.")
        say("It is not encrypted: hand it over, and delete your copy.")
        if missing:
            raise SiteError(f"it lacks {'; '.join(missing)}")


def _export_sheet(site: Site, path: Path | None) -> None:
    from enroll_tool.admin import importing

    text = importing.export(site)
    if path is None:
        click.echo(text.encode(), nl=False)
        return
    with _new_private_file(path) as file:
        file.write(text.encode("utf-8-sig"))
    say(f"Wrote {counted(len(site.users), 'user')} to {path}.")


@contextmanager
def _new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It never overwrites, since the file may be the very spreadsheet that someone has edited."""
    if os.path.lexists(path):
        raise SiteError(f"{path} exists already")
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            yield file
        except BaseException:
            file.close()
            path.unlink()
            raise
