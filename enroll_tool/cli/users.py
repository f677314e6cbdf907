"""`lipgate users`."""

import json
import os
from pathlib import Path
from typing import Any

import click

from device.access.credentials import CodeHash, EntryMethod
from enroll_tool.admin import admission, facts, people
from enroll_tool.admin.changes import KEEP, Change
from enroll_tool.cli import user_files
from enroll_tool.cli.options import (
    ask_secret,
    at_terminal,
    confirm,
    counted,
    open_site,
    say,
    say_table,
    site_option,
    yes_option,
)
from enroll_tool.cli.reports import say_behind, say_concerns, say_outcome
from enroll_tool.cli.rule_options import change_from, rule_options
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site, by_name

CODE = "LIPGATE_CODE"
COPYABLE = "Card numbers are easily copied: whoever copies theirs is let in as they are."
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a user.")
names_argument = click.argument("names", nargs=-1, required=True, metavar="NAME...")
entry_option = click.option(
    "--entry",
    type=click.Choice([method.value for method in EntryMethod]),
    help="How they come in. By card, no biometric data is kept, but cards are easily copied.",
)
code_option = click.option(
    "--code", is_flag=True, help=f"Ask for their keypad code, or take it from {CODE}."
)


@click.group(invoke_without_command=True)
@json_option
@site_option
@click.pass_context
def command(context: click.Context, as_json: bool, folder: Path) -> None:
    """List, add and remove users, and set their rules. Doors learn of changes at the next push."""
    if not context.invoked_subcommand:
        context.forward(list_users)


command.add_command(user_files.import_sheet)
command.add_command(user_files.export)


@command.command("list")
@json_option
@site_option
def list_users(as_json: bool, folder: Path) -> None:
    """List the users, which is also the default."""
    site = open_site(folder)
    users = by_name(site.users.values())
    if as_json:
        for user in users:
            click.echo(json.dumps(facts.of(user)))
    elif users:
        _say_users(site, users)
    else:
        say("Nobody is enrolled.")


@command.command()
@click.argument("name")
@rule_options()
@entry_option
@code_option
@site_option
def add(name: str, entry: str | None, code: bool, folder: Path, **rules: Any) -> None:
    """Add someone who will enrol later, or who comes in by card."""
    site = open_site(folder, create=True)
    needs_code = code or entry == EntryMethod.CARD_AND_CODE
    user = people.add(site, name, change_from(rules, **_way_in(entry, needs_code)))
    _say_users(site, [user])
    if entry == EntryMethod.CARD:
        say(COPYABLE)
    elif not user.has_way_in:
        say(f"{user.name} can come in after `lipgate enroll`.")


@command.command("set")
@names_argument
@rule_options()
@click.option("--suspend", is_flag=True, help="Keep them out, and keep their profile.")
@click.option("--resume", is_flag=True, help="Lift a suspension, also one for wrong passwords.")
@click.option("--rename", metavar="NAME", help="Their new name.")
@entry_option
@code_option
@click.option("--no-duress", is_flag=True, help="Erase their duress password.")
@yes_option
@site_option
def set_rules(
    names: tuple[str, ...],
    suspend: bool,
    resume: bool,
    rename: str | None,
    entry: str | None,
    code: bool,
    no_duress: bool,
    yes: bool,
    folder: Path,
    **rules: Any,
) -> None:
    """Set when, where and how each NAME may come in. The value `none` lifts a limit.

    Groups add up, and a person's own limits narrow them.
    """
    if suspend and resume:
        raise click.UsageError("those options contradict each other")
    site = open_site(folder)
    users = people.named(site, names)
    change = change_from(
        rules,
        suspended=suspend if suspend or resume else KEEP,
        name=KEEP if rename is None else rename,
        **_way_in(entry, code or not all(_has_code_for(entry, user) for user in users)),
    )
    if losers := people.losing_profiles(users, change):
        whose = ", ".join(user.name for user in losers)
        confirm(f"That erases the profile and takes of {whose}", yes)
    if no_duress:
        from enroll_tool.admin import enrolling  # numpy would slow every other subcommand

        for user in users:
            enrolling.forget_duress(site, user.name)
    outcome = people.change(site, names, change, erase=bool(losers))
    _say_users(site, outcome.users)
    if entry == EntryMethod.CARD:
        say(COPYABLE)
    say_outcome(outcome)
    say_behind(site)


@command.command()
@names_argument
@yes_option
@site_option
def remove(names: tuple[str, ...], yes: bool, folder: Path) -> None:
    """Erase each NAME's profile and takes, and tell the doors that can be reached.

    At a terminal it asks first, and offers to suspend them instead.
    """
    site = open_site(folder)
    users = people.named(site, names)
    answer = "remove" if yes or not at_terminal() else _ask_about_removal(users)
    if answer == "suspend":
        outcome = people.change(site, names, Change(suspended=True))
        say(f"Suspended {', '.join(user.name for user in users)}; `users set --resume` lifts it.")
    else:
        outcome = people.remove(site, [user.id for user in users])
        for user in outcome.users:
            what = "profile and takes" if user.training else "record"
            say(f"Erased {user.name}'s {what}. Backups made before now still hold them.")
            say(f"The log now shows {user.name} as {user.id}.")
    say_outcome(outcome)


def _ask_about_removal(users: list[User]) -> str:
    for user in users:
        say(f"Removal erases {user.name} for good; the log will show only the ID {user.id}.")
    say("A suspension keeps them out too, and can be lifted.")
    while True:
        typed = click.prompt("Remove, suspend or cancel? [r/s/C]", "", show_default=False)
        match typed.strip().lower():
            case "r" | "remove" | "y" | "yes":
                return "remove"
            case "s" | "suspend":
                return "suspend"
            case "" | "c" | "cancel" | "n" | "no":
                raise click.Abort


@command.command()
@click.argument("name")
@click.option("--door", help="Default: each door.")
@click.option(
    "--at", metavar="TIME", help="'2031-05-20 18:30', 'yesterday 18:30' or 18:30. Default: now."
)
@site_option
def why(name: str, door: str | None, at: str | None, folder: Path) -> None:
    """Explain whether NAME would be admitted, by the rules as they now stand.

    The exit status is 1 if no door that was asked about would admit them.
    """
    from enroll_tool.usb.standing import is_behind

    site = open_site(folder)
    user, local = site.user(name), admission.local_time(site, at)
    admitted = False
    doors = [site.door(door)] if door else site.doors
    for each in (*doors,) or (None,):
        answer = admission.why(site, user, each, local)
        admitted |= answer.refusal is None
        verdict = f"refused ({answer.refusal})" if answer.refusal else "admitted"
        where = f" at {each.name}" if each else ""
        say(f"{user.name}{where}, {local:%a %Y-%m-%d %H:%M}: {verdict}.")
        for reason in answer.reasons:
            say(f"  {reason}")
        if each and is_behind(site, each):
            say(f"  {each.name} is behind, and may answer otherwise until `lipgate push`.")
    raise SystemExit(0 if admitted else 1)


@command.command()
@click.argument("names", nargs=-1)
@site_option
def retrain(names: tuple[str, ...], folder: Path) -> None:
    """Train NAMES (default: everyone) again from their stored takes."""
    from enroll_tool.admin import enrolling

    site, failures = open_site(folder), 0
    for result in enrolling.retrain(site, names):
        if result.enrolment:
            say(f"{result.user.name}: retrained; {result.enrolment.strength} password.")
        else:
            say(f"{result.user.name}: left as it was: {result.failure}", err=True)
            failures += 1
    say_behind(site)
    if failures:
        raise SiteError(f"{counted(failures, 'user')} must be enrolled afresh, with --replace")


def _has_code_for(entry: str | None, user: User) -> bool:
    return entry != EntryMethod.CARD_AND_CODE or user.credentials.code is not None


def _way_in(entry: str | None, code: bool) -> dict[str, Any]:
    """A code is never an argument, which the shell's history and other accounts could read."""
    way_in: dict[str, Any] = {"method": EntryMethod(entry)} if entry else {}
    if code:
        typed = os.environ.get(CODE) or ask_secret("Keypad code", CODE, twice=True)
        way_in["code"] = CodeHash.of(typed)
    return way_in


def _say_users(site: Site, users: list[User]) -> None:
    def row(user: User) -> list[str]:
        training, doors, usage = user.training, site.doors_of(user), user.usage
        return [
            user.name,
            str(training.takes) if training else "-",
            training.strength if training else "-",
            str(user.consented or "-"),
            "all" if doors is None else ", ".join(sorted(doors)) or "none",
            f"{usage.refusals} of {len(usage.recent)}" if usage.recent else "-",
            ", ".join(facts.notes(site, user)),
        ]

    heading = ["NAME", "TAKES", "PASSWORD", "CONSENT", "DOORS", "REFUSED", "RULES"]
    say_table(heading, map(row, users))
    say_concerns(users)
