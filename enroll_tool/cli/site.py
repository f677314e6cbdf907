"""`lipgate site`."""

from dataclasses import replace
from pathlib import Path

import click

from enroll_tool.admin import retention, upkeep
from enroll_tool.admin.changes import KEEP, Keep
from enroll_tool.cli.options import (
    confirm,
    counted,
    erase_what_is_due,
    new_passphrase,
    open_site,
    say,
    site_option,
    yes_option,
)
from enroll_tool.cli.options import passphrase as ask_passphrase
from enroll_tool.cli.reports import listed, say_behind
from enroll_tool.cli.rule_options import setting
from enroll_tool.site import backup as backups
from enroll_tool.site.site import Site


@click.group(invoke_without_command=True)
@site_option
@click.pass_context
def command(context: click.Context, folder: Path) -> None:
    """Show the site, check every file in it, or look after its keys."""
    if not context.invoked_subcommand:
        site = open_site(folder)
        _describe(site)
        say(f"All {counted(backups.check(site), 'file')} intact.")


@command.command()
@site_option
def key(folder: Path) -> None:
    """Print the public key that pairs a door at install. Creates the site if there is none."""
    say(upkeep.public_key(open_site(folder, create=True, erase_old=False)))


@command.command("time-zone")
@click.argument("zone")
@site_option
def time_zone(zone: str, folder: Path) -> None:
    """Set the ZONE of schedules and logs, such as Europe/Paris."""
    site = open_site(folder)
    upkeep.set_time_zone(site, zone)
    _describe(site)
    say_behind(site)


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@site_option
def backup(file: Path, folder: Path) -> None:
    """Write the whole site to a new FILE, encrypted under its passphrase."""
    upkeep.back_up(open_site(folder, erase_old=False), file)
    say(f"Backed up to {file}.")


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@site_option
def restore(file: Path, folder: Path) -> None:
    """Make the site from the backup FILE, where there is none."""
    _describe(backups.restore(file, folder, ask_passphrase()))
    say("Changes made since the backup are lost. Each door reports its removals at the next push.")


@command.command()
@site_option
def rekey(folder: Path) -> None:
    """Give the site a new signing key. Each door drops the old one at its next push."""
    site = open_site(folder)
    site.rekey()
    say(f"The site's key is now {site.index.key.public.id}.")
    say("Make a new backup: older ones cannot update a door that has had this key.")
    say_behind(site)


@command.command()
@site_option
def passphrase(folder: Path) -> None:
    """Change the passphrase, to one typed here or given in LIPGATE_NEW_PASSPHRASE."""
    upkeep.change_passphrase(open_site(folder), new_passphrase("LIPGATE_NEW_PASSPHRASE"))
    say("Changed. Older backups still open with the old passphrase.")


@command.command()
@click.argument("group")
@site_option
def share(group: str, folder: Path) -> None:
    """Let the Unix accounts in GROUP use the site's folder. They need the passphrase too."""
    upkeep.share(open_site(folder), group)
    say(f"The accounts in {group} can use {folder}, if they can reach the folder that it is in.")


@command.command("retention")
@setting("--events", parse=int, metavar="DAYS", help="How long the log is kept.")
@setting("--profiles", parse=int, metavar="DAYS", help="How long a profile is kept unused.")
@yes_option
@site_option
def set_retention(
    events: int | Keep | None, profiles: int | Keep | None, yes: bool, folder: Path
) -> None:
    """Show or set how long the laptop and the doors keep things. `none` is no limit."""
    site = open_site(folder, erase_old=False)
    asked = {"event_days": events, "profile_days": profiles}
    if given := {name: days for name, days in asked.items() if days is not KEEP}:
        if due := retention.due(site, replace(site.index.retention, **given)):
            losses = ["older events"] * (due.events_before is not None)
            losses += [f"the profile of {listed(due.profiles)}"] * bool(due.profiles)
            confirm(f"That erases {' and '.join(losses)} at once", yes)
        with site.edit() as index:
            retention.put(site, replace(index.retention, **given))
    erase_what_is_due(site)
    kept = site.index.retention
    for what, days in ("Events", kept.event_days), ("Unused profiles", kept.profile_days):
        say(f"{what} are kept {f'for {days:,} days' if days else 'with no limit'}.")
    say_behind(site)


def _describe(site: Site) -> None:
    index = site.index
    say(
        f"{site.vault.folder}: {counted(len(index.users), 'user')}, "
        f"{counted(len(index.doors), 'door')}, time zone {index.time_zone}, "
        f"key {index.key.public.id}."
    )
