"""`lipgate cards`."""

from pathlib import Path

import click

from device.access.credentials import Card, EntryMethod
from enroll_tool.admin import people
from enroll_tool.admin.changes import Change
from enroll_tool.cli.options import open_site, port_option, say, say_table, site_option
from enroll_tool.cli.reports import say_behind, say_concerns, say_outcome
from enroll_tool.site.errors import SiteError
from enroll_tool.site.site import by_name


@click.group(invoke_without_command=True)
@site_option
@click.pass_context
def command(context: click.Context, folder: Path) -> None:
    """List, give out and revoke the cards that people show to a door's own reader."""
    if context.invoked_subcommand:
        return
    rows = [
        [str(card), user.name, state]
        for user in by_name(open_site(folder).users.values())
        for state, cards in (("", user.credentials.cards), ("revoked", user.credentials.revoked))
        for card in cards
    ]
    if rows:
        say_table(["CARD", "HOLDER", "STATE"], rows)
    else:
        say("Nobody has a card; see `lipgate cards add --help`.")


@command.command()
@click.argument("name")
@click.argument("number", required=False, metavar="[CARD]")
@click.option("--door", metavar="DOOR", help="Read the card at this door's reader.")
@port_option
@site_option
def add(name: str, number: str | None, door: str | None, port: str | None, folder: Path) -> None:
    """Give NAME a card, by showing it at a door or by number: 123:45678, with its facility code."""
    if (number is None) == (door is None):
        raise click.UsageError("give the card's number or --door")
    site = open_site(folder)
    user = site.user(name)
    if door is not None:
        from enroll_tool.admin.doors import read_card  # TLS is slow to import

        say(f"Show {user.name}'s card to the reader at {site.door(door).name}. It will not open.")
        card = read_card(site, site.door(door).name, port)
    else:
        card = Card.parse(number or "")
    outcome = people.change(site, [name], Change(add_cards=[card]))
    say(f"Card {card} is now {user.name}'s.")
    if user.credentials.method is EntryMethod.LIPS and not user.training:
        say(f"Doors will not know it until {user.name} is enrolled, or is given another `--entry`.")
    say_concerns(outcome.users)
    say_behind(site)


@command.command()
@click.argument("name")
@click.argument("number", required=False, metavar="[CARD]")
@site_option
def revoke(name: str, number: str | None, folder: Path) -> None:
    """Stop NAME's lost CARD, or all of their cards. Their profile and rules stay."""
    site = open_site(folder)
    user = site.user(name)
    if not (cards := user.credentials.cards if number is None else (Card.parse(number),)):
        raise SiteError(f"{user.name} has no card")
    outcome = people.change(site, [name], Change(revoke_cards=cards))
    say(f"Revoked {user.name}'s card {' and '.join(map(str, cards))}.")
    say_concerns(outcome.users)
    say_outcome(outcome)
