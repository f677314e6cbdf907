"""`lipgate site`."""

from pathlib import Path

import click

from enroll_tool.admin import upkeep
from enroll_tool.cli.options import counted, new_passphrase, open_site, say, site_option
from enroll_tool.cli.options import passphrase as ask_passphrase
from enroll_tool.cli.reports import say_behind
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
    say(upkeep.public_key(open_site(folder, create=True)))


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
    upkeep.back_up(open_site(folder), file)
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


def _describe(site: Site) -> None:
    index = site.index
    say(
        f"{site.vault.folder}: {counted(len(index.users), 'user')}, "
        f"{counted(len(index.doors), 'door')}, time zone {index.time_zone}, "
        f"key {index.key.public.id}."
    )
