"""Options, prompts and output that several commands share."""

import os
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import click
from platformdirs import user_data_path

from device.access.roster import Retention
from device.errors import LipgateError
from enroll_tool.admin import upkeep
from enroll_tool.admin.upkeep import MIN_TYPED_PASSPHRASE
from enroll_tool.site.errors import SiteError
from enroll_tool.site.names import printable
from enroll_tool.site.site import Site
from enroll_tool.site.vault import holds_site

PASSPHRASE = "LIPGATE_PASSPHRASE"
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
DATE = click.DateTime(["%Y-%m-%d"])


def _site_folder(context: click.Context, _: click.Parameter, given: Path | None) -> Path:
    """`--site` may stand before a subcommand or after it."""
    if given:
        context.meta[__name__] = given
    default = os.environ.get("LIPGATE_SITE") or user_data_path("lipgate", False) / "site"
    return context.meta.get(__name__) or Path(default)


site_option = click.option(
    "--site",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_site_folder,
    help="The site's folder. Default: $LIPGATE_SITE, or one in your data folder.",
)
port_option = click.option(
    "--port", envvar="LIPGATE_PORT", help="The door's serial port, if it is not found by itself."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Go on without asking.")


def writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Refuse now an output file that would otherwise fail after all the work."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}, so Lipgate cannot write in it")
    if path and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"cannot write in {path.parent}")
    return path


def open_site(folder: Path, create: bool = False, erase_old: bool = True) -> Site:
    """Every command but those that must not write first erases what has been kept long enough."""
    if holds_site(folder):
        site = Site.open(folder, passphrase())
    elif create:
        site = upkeep.new_site(folder, new_passphrase(PASSPHRASE))
        say(f"Creating a new site in {folder}, in the time zone {site.index.time_zone}.", err=True)
    else:
        raise SiteError(f"there is no site in {folder}; `lipgate enroll` creates one")
    site.notify = partial(say, err=True)
    if erase_old:
        erase_what_is_due(site)
    return site


def erase_what_is_due(site: Site) -> None:
    if site.index.retention == Retention():
        return
    from enroll_tool.admin import retention

    try:
        erased = retention.enforce(site)
    except (LipgateError, OSError) as error:  # a site that cannot be written can still be read
        say(f"What is past the site's retention cannot be erased now: {error}.", err=True)
        return
    for user in erased.profiles:
        say(f"Erased {user.name}'s profile and takes, unused for too long.", err=True)


def passphrase() -> str:
    return os.environ.get(PASSPHRASE) or ask_secret("Site passphrase", PASSPHRASE)


def new_passphrase(variable: str) -> str:
    if given := os.environ.get(variable):
        return given
    while True:
        typed = ask_secret("New site passphrase", variable, twice=True)
        if len(typed) >= MIN_TYPED_PASSPHRASE:
            return typed
        say(f"It guards every door: use at least {MIN_TYPED_PASSPHRASE} characters.", err=True)


def ask_secret(prompt: str, variable: str, twice: bool = False) -> str:
    if not sys.stdin.isatty():
        raise SiteError(f"there is no terminal to ask for the {prompt.lower()} at; set {variable}")
    return click.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True)


def at_terminal() -> bool:
    """Whether a person would see a question. A script that captures the output must never wait."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(consequence: str, yes: bool) -> None:
    """Go on only with `--yes`, or if someone at the terminal agrees."""
    if not yes:
        if not at_terminal():
            raise SiteError(f"{consequence}. Nothing is changed; --yes goes on regardless")
        click.confirm(printable(f"{consequence}. Go on?"), abort=True)


def say(line: str, err: bool = False) -> None:
    click.echo(printable(line), err=err)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = [heading, *rows]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = zip(row, widths, strict=True)
        say("  ".join(cell + " " * (width - _width(cell)) for cell, width in cells).rstrip())


def _width(text: str) -> int:
    """In terminal columns."""
    if text.isascii():
        return len(text)
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)
