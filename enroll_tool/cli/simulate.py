"""`lipgate simulate`."""

import json
import os
import sys
from datetime import datetime
from pathlib import Path

import click

from device.access.credentials import MAX_CODE_DIGITS, Card
from device.access.events import Kind
from device.access.roster import zone_named
from device.config import Config, load_config
from enroll_tool.cli.options import open_site, say, site_option
from enroll_tool.cli.users import CODE


@click.command()
@site_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object an event.")
@click.option("--screen", is_flag=True, help="Show the clips on a screen, as an attacker would.")
@click.option(
    "--at",
    type=click.DateTime(["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"]),
    help="The site's local time at the start, to try schedules. Default: now.",
)
@click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    help="A door's configuration, for its times and its lamp. Default: the default one.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For the lamp and the light.")
@click.option("--door", "door_name", metavar="NAME", help="Take this door's users, mode and hours.")
@click.option("--card", "card_text", metavar="CARD", help="Each visitor first shows this card.")
@click.option("--code", is_flag=True, help=f"And types a code: asked for, or taken from {CODE}.")
@click.argument("clips", nargs=-1, type=click.Path())
def command(
    folder: Path,
    as_json: bool,
    screen: bool,
    at: datetime | None,
    config_file: Path | None,
    seed: int,
    door_name: str | None,
    card_text: str | None,
    code: bool,
    clips: tuple[str, ...],
) -> None:
    """Play CLIPS, one visitor each, to the real door loop on a mock camera and mock pins.

    Each run is a new door, with lockout, schedules and the lamp. With --card and no clip, one
    visitor comes with the card alone. The exit status is 2 if a clip could not be read, and
    otherwise 0.
    """
    if not (clips or card_text):
        raise click.UsageError("give a clip, or --card")
    if code and not card_text:
        raise click.UsageError("a code follows a card; give --card too")
    card = Card.parse(card_text) if card_text else None
    digits = _code() if code else None

    from device.sim.clips import ClipError, read_clip
    from enroll_tool.face_models import ensure_models
    from enroll_tool.simulation import Simulation

    config = load_config(config_file) if config_file else Config()
    site = open_site(folder)
    roster = site.roster(site.door(door_name) if door_name else None)
    names = {member.id: member.name for member in roster.members}
    start = at.replace(tzinfo=zone_named(roster.time_zone)).timestamp() if at else None
    door = Simulation(roster, ensure_models(), config, seed, start)

    def tell(t: float, event: str, user: str | None, clip: str | None, reason: str | None) -> None:
        if as_json:
            fields = {
                "t": round(t, 3),
                "event": event,
                "user": user,
                "clip": clip,
                "reason": reason,
            }
            click.echo(json.dumps(fields))
        else:
            say(f"{t:8.2f} s  {event:<10}  " + "  ".join(filter(None, (clip, user, reason))))

    status = 0
    for clip in clips or [None]:
        door.events.clear()
        try:
            frames = None if clip is None else read_clip(Path(clip))
            outcome = "no-attempt", door.visit(clip or "card", frames, screen, card, digits)
        except ClipError as error:
            outcome, status = ("error", str(error)), 2
        for happening in door.events:
            event = happening.event
            # As in `verify`, a denial names nobody.
            user = None if event.kind is Kind.DENY else names.get(event.user or "")
            tell(happening.t, event.kind, user, clip, event.reason)
        if outcome[0] == "error" or not door.events:
            tell(door.clock.now, outcome[0], None, clip, outcome[1])
    sys.exit(status)


def _code() -> str:
    """Never an argument, which the shell's history would keep."""
    if not (os.environ.get(CODE) or sys.stdin.isatty()):
        raise click.UsageError(f"there is no terminal to ask for the code at; set {CODE}")
    digits = os.environ.get(CODE) or click.prompt("Keypad code", hide_input=True, err=True)
    if not (digits.isascii() and digits.isdigit() and len(digits) <= MAX_CODE_DIGITS):
        raise click.UsageError(f"a keypad code is up to {MAX_CODE_DIGITS} digits")
    return digits
