import json
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import click

from device.access.schedule import Schedule
from device.errors import LipgateError
from enroll_tool.cli.options import counted, open_site, say, say_table, site_option
from enroll_tool.cli.reports import say_behind
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.names import tidy
from enroll_tool.site.site import Site, by_name

MAX_CARD = 2**19 - 1
RULES = ("schedule", "valid_from", "valid_until", "unlock_seconds")
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a user.")


@click.group(invoke_without_command=True)
@json_option
@site_option
@click.pass_context
def command(context: click.Context, as_json: bool, folder: Path) -> None:
    """List and remove users, and set their rules. Doors learn of changes at the next push."""
    if not context.invoked_subcommand:
        context.forward(list_users)


@command.command("list")
@json_option
@site_option
def list_users(as_json: bool, folder: Path) -> None:
    """List the users, which is also the default."""
    site = open_site(folder)
    users = by_name(site.users.values())
    if as_json:
        for user in users:
            click.echo(json.dumps(_facts(user)))
    elif users:
        _say_users(site, users)
    else:
        say("Nobody is enrolled.")


def _setting(*flags: str, parse: Callable[[str], object], **details: str) -> Callable[..., Any]:
    """An option that gives () when absent and (value,) when present, where `none` clears it."""

    def convert(_: click.Context, __: click.Parameter, text: str | None) -> tuple[object, ...]:
        try:
            return () if text is None else (None if text.lower() == "none" else parse(text),)
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a {details['metavar']}") from None

    return click.option(*flags, callback=convert, metavar=details["metavar"], help=details["help"])


@command.command("set")
@click.argument("name")
@_setting(
    "--schedule",
    parse=Schedule.parse,
    metavar="HOURS",
    help="Like 'mon-fri 08:00-18:00; sat 09:00-13:00', in the site's time zone.",
)
@_setting("--from", "valid_from", parse=date.fromisoformat, metavar="YYYY-MM-DD", help="First day.")
@_setting(
    "--until", "valid_until", parse=date.fromisoformat, metavar="YYYY-MM-DD", help="Last day."
)
@_setting("--unlock-seconds", parse=float, metavar="NUMBER", help="For someone who needs longer.")
@_setting("--card", parse=int, metavar="NUMBER", help="Their card number at an OSDP panel.")
@click.option("--door", "doors", multiple=True, help="Only this door; repeat it for several.")
@click.option("--all-doors", is_flag=True, help="Every door, including those paired later.")
@click.option("--suspend", is_flag=True, help="Keep them out, and keep their profile.")
@click.option("--resume", is_flag=True, help="Lift a suspension, also one for wrong passwords.")
@click.option("--rename", metavar="NAME", help="Their new name.")
@site_option
def set_rules(
    name: str,
    doors: tuple[str, ...],
    all_doors: bool,
    suspend: bool,
    resume: bool,
    rename: str | None,
    folder: Path,
    card: tuple[int | None, ...],
    **rules: tuple[Any, ...],
) -> None:
    """Set when and where NAME may come in. The value `none` lifts a limit."""
    if (suspend and resume) or (doors and all_doors):
        raise click.UsageError("those options contradict each other")
    site = open_site(folder)
    with site.edit():
        user = site.user(name)
        user.rules = replace(
            user.rules, **{rule: given[0] for rule, given in rules.items() if given}
        )
        if suspend:
            user.rules = replace(user.rules, suspended=True)
        if resume:
            user.rules = user.rules.resumed()
        if doors or all_doors:
            user.doors = frozenset(site.door(door).name for door in doors) or None
        if card:
            user.card = _free_card(site, user, *card)
        if rename is not None:
            if (other := site.find_user(rename)) and other is not user:
                raise SiteError(f"there is already a user named {other.name}")
            user.name = tidy(rename)
    _say_users(site, [user])
    say_behind(site)


@command.command()
@click.argument("name")
@site_option
def remove(name: str, folder: Path) -> None:
    """Erase NAME's profile and takes, and name the doors that still admit them."""
    site = open_site(folder)
    name = site.user(name).name
    doors = site.remove_user(name)
    say(f"Erased {name}'s profile and takes. Backups made before now still hold them.")
    if doors:
        say(f"Still admitted until you push: {', '.join(door.name for door in doors)}.")


@command.command()
@click.argument("names", nargs=-1)
@site_option
def retrain(names: tuple[str, ...], folder: Path) -> None:
    """Train NAMES (default: everyone) again from their stored takes, as after an upgrade."""
    from enroll_tool.site import enrolling  # numpy would slow every other subcommand

    site, failures = open_site(folder), 0
    for user in [*map(site.user, names)] or by_name(site.users.values()):
        try:
            say(f"{user.name}: retrained; {enrolling.retrain(site, user.name).strength} password.")
        except LipgateError as error:
            say(f"{user.name}: left as it was: {error}", err=True)
            failures += 1
    say_behind(site)
    if failures:
        raise SiteError(f"{counted(failures, 'user')} must be enrolled afresh, with --replace")


def _free_card(site: Site, user: User, card: int | None = None) -> int | None:
    if card is None:
        return None
    if not 1 <= card <= MAX_CARD:
        raise SiteError(f"a card number is 1 to {MAX_CARD}")
    for other in site.users.values():
        if other.card == card and other is not user:
            raise SiteError(f"card {card} is already {other.name}'s")
    return card


def _facts(user: User) -> dict[str, object]:
    rules = user.rules.to_json()
    return {
        "user": user.name,
        "id": user.id,
        "consented": user.consented.isoformat(),
        "takes": user.training.takes,
        "strength": user.training.strength,
        "doors": None if user.doors is None else sorted(user.doors),
        "card": user.card,
        **{rule: rules[rule] for rule in (*RULES, "suspended")},
    }


def _say_users(site: Site, users: list[User]) -> None:
    barred, doors = site.barred(), site.doors

    def row(user: User) -> list[str]:
        rules = user.rules
        stopped = ", ".join(door.name for door in doors if user.id in door.suspended)
        notes = [
            user.id in barred and "removed, as a door remembers",
            rules.suspended and "suspended",
            stopped and f"suspended by {stopped}",
            rules.schedule and str(rules.schedule),
            rules.valid_from and f"from {rules.valid_from}",
            rules.valid_until and f"until {rules.valid_until}",
            rules.unlock_seconds and f"unlocks for {rules.unlock_seconds:g} s",
            user.card and f"card {user.card}",
        ]
        where = "all" if user.doors is None else ", ".join(sorted(user.doors)) or "none"
        training, limits = user.training, ", ".join(str(note) for note in notes if note)
        return [
            user.name,
            str(training.takes),
            training.strength,
            str(user.consented),
            where,
            limits,
        ]

    say_table(["NAME", "TAKES", "PASSWORD", "CONSENT", "DOORS", "RULES"], map(row, users))
