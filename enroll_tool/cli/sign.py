"""`lipgate sign`."""

from dataclasses import replace
from pathlib import Path

import click

from enroll_tool.admin.sign import Sign, render
from enroll_tool.cli.options import open_site, say, site_option, writable


@click.command()
@click.argument(
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    default="lipgate-sign.html",
    callback=writable,
)
@click.option("--door", help="Take this door's name and mode, and the site's retention.")
@click.option("--operator", help="Who answers for the data. Default: a line to write on.")
@click.option("--contact", help="Whom to ask. Default: a line to write on.")
@site_option
def command(
    file: Path, door: str | None, operator: str | None, contact: str | None, folder: Path
) -> None:
    """Write a one-page sign for a door to FILE, by default lipgate-sign.html."""
    if file.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(
            "the sign is a web page, so name it like sign.html; a browser can print it to PDF",
            param_hint="FILE",
        )
    sign = Sign(operator=operator, contact=contact)
    if door:
        site = open_site(folder, erase_old=False)
        found = site.door(door)
        sign = replace(sign, door=found.name, rules=found.rules, retention=site.index.retention)
    file.write_text(render(sign), "utf-8")
    say(f"Wrote {file}. Open it in a browser, check the notices against your local law, and print.")
