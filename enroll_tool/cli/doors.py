import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from device.access.orders import Action, Order
from device.access.roster import DoorMode, DoorRules, zone_named
from device.access.schedule import Schedule
from device.link.door import DoorReport
from device.release import RELEASE
from enroll_tool.admin import doors, pairing, push
from enroll_tool.admin.doors import DoorView
from enroll_tool.cli.options import FOLDER, open_site, port_option, say, site_option
from enroll_tool.cli.push import say_conflict, say_news
from enroll_tool.cli.reports import names_of, say_barred, say_behind, state_of
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site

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
    for view in doors.overview(site):
        if as_json:
            click.echo(json.dumps(_facts(site, view)))
            continue
        heard = f"{_local(site, view.heard):%Y-%m-%d %H:%M}" if view.heard else "never"
        say(f"{view.name} ({view.id}): {state_of(site, site.door(view.name))}")
        say(f"  last heard from: {heard}")
        say(f"  may be used by: {_names(site, view.users)}")
        if view.suspended:
            say(f"  suspended: {_names(site, view.suspended)}")
        for line in *_settings(view), *view.why_behind, *_last_heard(view.state):
            say(f"  {line}")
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
    site = open_site(folder, create=not key)
    if key:
        pairing.by_key(site, name, key, replace)
    elif not stick:
        pairing.by_cable(site, name, port, replace)
    elif not pairing.by_stick(site, name, stick, replace):
        say("Set the door's jumper and put the stick in until it signals. Then run this again.")
        say("Keep the stick with you: whichever door answers it will be sent rosters.")
        return
    door = site.door(name)
    say(f"Paired {door.name} ({door.key.id}). If its jumper is set, take it off.")


@command.command("set")
@click.argument("name")
@click.option("--address", metavar="HOST[:PORT]", help="Where it is on the network, or none.")
@click.option("--mode", type=click.Choice([mode.value for mode in DoorMode]), help="What it asks.")
@click.option("--mode-hours", metavar="HOURS", help="When --mode holds; otherwise the other does.")
@click.option(
    "--open-hours",
    metavar="HOURS",
    help="When it stays unlocked, once a member has come in; or none.",
)
@site_option
def set_(name: str, mode: str | None, folder: Path, **given: str | None) -> None:
    """Set a door's address, mode or open hours. HOURS are like 'mon-fri 18:00-22:00'."""
    changes: dict[str, Any] = {"mode": DoorMode(mode)} if mode else {}
    for key, text in given.items():
        if text is not None:
            parse = str if key == "address" else Schedule.parse
            changes[key] = None if text.strip().lower() == "none" else parse(text)
    if not changes:
        raise click.UsageError("give something to set")
    if changes.get("mode_hours") and not mode:
        raise click.UsageError("--mode-hours goes with --mode")
    site = open_site(folder)
    view = doors.view(site, doors.configure(site, name, **changes))
    say(f"{view.name}: {'; '.join(_settings(view)) or 'lips alone, and no open hours or address'}.")
    if mode and view.rules != DoorRules(open_hours=view.rules.open_hours):
        cardless = [user for user in view.users if not user.credentials.cards]
        if cardless:
            say(f"With no card, and so kept out when it asks for one: {_names(site, cardless)}.")
    say_behind(site)


@command.command()
@door_argument
@port_option
@site_option
def status(name: str | None, port: str | None, folder: Path) -> None:
    """Ask a door how it is."""
    site = open_site(folder)
    view = doors.status(site, name, port)
    assert view.state
    say(f"{view.name}: {state_of(site, site.door(view.name))}")
    say(f"  admits: {names_of(site, view.strangers.union(user.id for user in view.users))}")
    say(f"  has suspended: {_names(site, view.suspended)}")
    for label, line in view.state.lines.items():
        say(f"  {label}: {line}")
    say(f"  alarm: {view.state.alarm or 'none'}")
    say(f"  waits: {', '.join(_waits(site, view.state)) or 'none'}")
    say(f"  version: {view.release}, and this laptop has {RELEASE}")
    for cause in view.why_behind:
        say(f"  {cause}")
    if conflict := push.conflict(site, view.name):
        say_conflict(conflict)
    say_barred(site)


@command.command()
@door_argument
@port_option
@site_option
def doctor(name: str | None, port: str | None, folder: Path) -> None:
    """Have a door check its hardware. It does not fire the relay."""
    checkup = doors.doctor(open_site(folder), name, port)
    for line in checkup.report.splitlines():
        say(line)
    raise SystemExit(0 if checkup.healthy else 1)


@command.command()
@door_argument
@port_option
@site_option
def clock(name: str | None, port: str | None, folder: Path) -> None:
    """Set a door's clock from this computer's."""
    name = doors.set_clock(open_site(folder), name, port)
    say(f"{name}: its clock is set to {datetime.now().astimezone():%Y-%m-%d %H:%M:%S %Z}.")


@command.command()
@click.argument("name")
@port_option
@site_option
def unlock(name: str, port: str | None, folder: Path) -> None:
    """Unlock a door once, as for a member."""
    view = doors.give_order(open_site(folder), name, Order(Action.UNLOCK), port)
    say(f"{view.name}: unlocked.")


@command.command()
@click.argument("name")
@click.option("--until", required=True, metavar="TIME", help="22:00, or '2031-06-30 22:00'.")
@port_option
@site_option
def hold(name: str, until: str, port: str | None, folder: Path) -> None:
    """Keep a door unlocked. A restart, or `doors lock`, ends it sooner."""
    site = open_site(folder)
    end = doors.hold_end(site, until)
    view = doors.give_order(site, name, Order(Action.HOLD, end), port)
    say(f"{view.name}: unlocked until {_local(site, end):%Y-%m-%d %H:%M}.")


@command.command()
@click.argument("names", nargs=-1)
@port_option
@site_option
def lock(names: tuple[str, ...], port: str | None, folder: Path) -> None:
    """End a hold, or today's open hours, at doors (default: all)."""
    _order_all(open_site(folder), Action.LOCK, names, port, "locked")


@command.command()
@click.argument("names", nargs=-1)
@click.option("--end", is_flag=True, help="Admit members again.")
@port_option
@site_option
def lockdown(names: tuple[str, ...], end: bool, port: str | None, folder: Path) -> None:
    """Have doors (default: all) admit nobody until --end. Anyone can still leave."""
    if end:
        _order_all(open_site(folder), Action.END_LOCKDOWN, names, port, "out of lockdown")
    else:
        _order_all(open_site(folder), Action.LOCKDOWN, names, port, "in lockdown")


@command.command()
@door_argument
@port_option
@site_option
def clear(name: str | None, port: str | None, folder: Path) -> None:
    """End every wait at a door. To lift a suspension, use `users set --resume`."""
    view = doors.give_order(open_site(folder), name, Order(Action.CLEAR), port)
    say(f"{view.name}: nobody has to wait.")


@command.command()
@click.argument("stick", type=FOLDER)
@site_option
def collect(stick: Path, folder: Path) -> None:
    """Import the receipts and logs that doors wrote to STICK."""
    site = open_site(folder)
    collected = push.collect(site, stick)
    if not collected:
        raise SiteError(f"{stick} holds no receipt from a door of this site")
    for news in collected:
        say_news(site, news)
        if conflict := push.conflict(site, news.door):
            say_conflict(conflict)
    say_barred(site)
    raise SystemExit(1 if any(news.trouble for news in collected) else 0)


@command.command()
@click.argument("name")
@site_option
def remove(name: str, folder: Path) -> None:
    """Forget a door that is retired or stolen. Its log is kept."""
    site = open_site(folder)
    door = doors.remove(site, name)
    say(f"Forgot {door.name}. Until it is reset, it holds: {names_of(site, door.admits)}.")


def _order_all(
    site: Site, action: Action, names: tuple[str, ...], port: str | None, state: str
) -> None:
    failures = doors.order_all(site, Order(action), names, port)
    for name, why in failures.items():
        say(f"{name}: NOT CONFIRMED: {why}" if why else f"{name}: {state}.", err=bool(why))
    raise SystemExit(2 if any(failures.values()) else 0)


def _facts(site: Site, view: DoorView) -> dict[str, Any]:
    def time(moment: float | None) -> str | None:
        return _local(site, moment).isoformat(timespec="seconds") if moment else None

    rules = view.rules
    return {
        "door": view.name,
        "id": view.id,
        "behind": view.behind,
        "users": [user.name for user in view.users],
        "suspended": [user.name for user in view.suspended],
        "still_admits": sorted(view.still_admits),
        "heard": time(view.heard),
        "log_as_of": time(view.log_as_of),
        "version": view.release,
        "address": view.address,
        "mode": rules.mode,
        "mode_hours": rules.mode_hours and str(rules.mode_hours),
        "open_hours": rules.open_hours and str(rules.open_hours),
        "lockdown": bool(view.state and view.state.lockdown),
        "problems": view.why_behind,
    }


def _settings(view: DoorView) -> Iterator[str]:
    rules = view.rules
    if rules.mode_hours:
        (other,) = set(DoorMode) - {rules.mode}
        yield f"mode: {rules.mode} during {rules.mode_hours}, and otherwise {other}"
    elif rules.mode is not DoorMode.LIPS:
        yield f"mode: {rules.mode}"
    if rules.open_hours:
        yield f"open hours: {rules.open_hours}"
    if view.address:
        yield f"address: {view.address}"


def _last_heard(state: DoorReport | None) -> Iterator[str]:
    if state:
        yield from ["it was in lockdown"] * state.lockdown
        yield from [f"it had an alarm: {state.alarm}"] * bool(state.alarm)
        yield from (f"it had a fault: {part}: {cause}" for part, cause in state.faults.items())


def _waits(site: Site, state: DoorReport) -> Iterator[str]:
    for who, seconds in state.waits.items():
        yield f"{site.users[who].name if who in site.users else who} for {seconds:.0f} s more"


def _names(site: Site, users: Iterable[User]) -> str:
    return names_of(site, (user.id for user in users))


def _local(site: Site, moment: float) -> datetime:
    return datetime.fromtimestamp(moment, zone_named(site.index.time_zone))
