import json
from datetime import datetime
from pathlib import Path

import click

from device.access.roster import zone_named
from device.link.keys import PublicKey
from device.link.messages import Checkup, Op
from device.link.stick import INVITATION, Stick
from enroll_tool.cli.options import FOLDER, open_site, port_option, say, site_option
from enroll_tool.cli.push import say_news
from enroll_tool.cli.reports import names_of, say_barred, state_of
from enroll_tool.site.errors import SiteError
from enroll_tool.site.names import tidy
from enroll_tool.site.site import Site, by_name
from enroll_tool.usb import visits
from enroll_tool.usb.cable import Cable
from enroll_tool.usb.standing import is_behind, unwanted

door_argument = click.argument("name", required=False)


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a door.")
@site_option
@click.pass_context
def command(context: click.Context, as_json: bool, folder: Path) -> None:
    """Show who may use each door, and which doors are behind."""
    if context.invoked_subcommand:
        return
    site = open_site(folder)
    for door in site.doors:
        listed = by_name(site.users_of(door))
        stopped = door.suspended | {user.id for user in listed if user.rules.suspended}
        users = [user for user in listed if user.id not in stopped]
        suspended = [user for user in listed if user.id in stopped]
        heard = door.heard and datetime.fromtimestamp(door.heard, zone_named(site.index.time_zone))
        if as_json:
            facts = {
                "door": door.name,
                "id": door.key.id,
                "behind": is_behind(site, door),
                "users": [user.name for user in users],
                "suspended": [user.name for user in suspended],
                "still_admits": sorted(unwanted(site, door)),
                "heard": heard and heard.isoformat(timespec="seconds"),
            }
            click.echo(json.dumps(facts))
            continue
        say(f"{door.name} ({door.key.id}): {state_of(site, door)}")
        say(f"  last heard from: {f'{heard:%Y-%m-%d %H:%M}' if heard else 'never'}")
        say(f"  may be used by: {names_of(site, (user.id for user in users))}")
        if suspended:
            say(f"  suspended: {names_of(site, (user.id for user in suspended))}")
    if not as_json:
        if not site.doors:
            say("The site has no doors; see `lipgate doors pair --help`.")
        say_barred(site)


@command.command()
@click.argument("name")
@click.option("--key", help="The key that the installer printed. Needs no cable or stick.")
@click.option("--stick", type=FOLDER, help="Pair by stick: run once before the door, once after.")
@click.option("--replace", is_flag=True, help="This door takes the place of the one called NAME.")
@port_option
@site_option
def pair(
    name: str, key: str | None, stick: Path | None, replace: bool, port: str | None, folder: Path
) -> None:
    """Pair the door on the cable, as NAME.

    Set its pairing jumper first, unless it was given this site's key at install. With the jumper
    set, the door erases whatever roster it has.
    """
    if key and stick:
        raise click.UsageError("give --key or --stick, not both")
    name, site = tidy(name), open_site(folder, create=not key)
    if key:
        door = PublicKey.from_text("door", key)
        site.check_door_name(name, door, replace)
        site.add_door(name, door)
    elif stick:
        site.check_door_name(name, None, replace)
        if not _pair_by_stick(site, name, stick):
            return
    else:
        with Cable(site, port) as cable:
            site.check_door_name(name, cable.greeting.door, replace)
            site.save()  # a door must never obey a key that is not yet on disk
            site.add_door(name, cable.pair())
            cable.set_clock()
    say(f"Paired {name} ({site.door(name).key.id}). If its jumper is set, take it off.")


def _pair_by_stick(site: Site, name: str, stick: Path) -> bool:
    if door := visits.invited_door(site, stick):
        site.add_door(name, door)
        Stick(stick).remove(INVITATION)
        return True
    site.save()
    visits.invite(site, stick)
    say("Set the door's jumper and put the stick in until it signals. Then run this again.")
    say("Keep the stick with you: whichever door answers it will be sent rosters.")
    return False


@command.command()
@door_argument
@port_option
@site_option
def status(name: str | None, port: str | None, folder: Path) -> None:
    """Ask the door on the cable how it is."""
    site = open_site(folder)
    with Cable(site, port) as cable:
        name = cable.door(name).name
        answer = visits.ask_status(site, cable, name)
    say(f"{name}: {state_of(site, site.door(name))}")
    say(f"  admits: {names_of(site, answer.holding.admits)}")
    say(f"  has suspended: {names_of(site, answer.holding.suspended)}")
    for label, line in answer.lines.items():
        say(f"  {label}: {line}")
    say_barred(site)


@command.command()
@door_argument
@port_option
@site_option
def doctor(name: str | None, port: str | None, folder: Path) -> None:
    """Have the door on the cable check its hardware. It does not fire the relay."""
    with Cable(open_site(folder), port) as cable:
        cable.door(name)
        checkup = cable.ask(Checkup, Op.DOCTOR)
    for line in checkup.report.splitlines():
        say(line)
    raise SystemExit(0 if checkup.healthy else 1)


@command.command()
@door_argument
@port_option
@site_option
def clock(name: str | None, port: str | None, folder: Path) -> None:
    """Set the clock of the door on the cable from this computer's."""
    with Cable(open_site(folder), port) as cable:
        name = cable.door(name).name
        cable.set_clock()
    say(f"{name}: its clock is set to {datetime.now().astimezone():%Y-%m-%d %H:%M:%S %Z}.")


@command.command()
@click.argument("stick", type=FOLDER)
@site_option
def collect(stick: Path, folder: Path) -> None:
    """Import the receipts and logs that doors wrote to STICK."""
    site = open_site(folder)
    collected = list(visits.collect(site, stick))
    if not collected:
        raise SiteError(f"{stick} holds no receipt from a door of this site")
    for news in collected:
        say_news(site, news)
    say_barred(site)
    raise SystemExit(1 if any(news.trouble for news in collected) else 0)


@command.command()
@click.argument("name")
@site_option
def remove(name: str, folder: Path) -> None:
    """Forget a door that is retired or stolen. Its log is kept."""
    site = open_site(folder)
    door = site.door(name)
    site.remove_door(name)
    say(f"Forgot {door.name}. Until it is reset, it holds: {names_of(site, door.admits)}.")
