"""`lipgate groups`."""

import json
from pathlib import Path
from typing import Any

import click

from enroll_tool.admin import groups
from enroll_tool.cli.options import open_site, say, say_table, site_option
from enroll_tool.cli.reports import listed, say_behind
from enroll_tool.cli.rule_options import limit_options, limits_from
from enroll_tool.site.index import Group
from enroll_tool.site.site import Site

json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a group.")


@click.group(invoke_without_command=True)
@json_option
@site_option
@click.pass_context
def command(context: click.Context, as_json: bool, folder: Path) -> None:
    """Give several people the same hours, dates and doors.

    Groups add up, and a person's own limits narrow them. People join with `users set --join`.
    """
    if not context.invoked_subcommand:
        context.forward(list_groups)


@command.command("list")
@json_option
@site_option
def list_groups(as_json: bool, folder: Path) -> None:
    """List the groups, which is also the default."""
    site = open_site(folder)
    if as_json:
        for group in site.groups:
            click.echo(json.dumps(_facts(site, group)))
    elif site.groups:
        _say_groups(site, site.groups)
    else:
        say("There are no groups; `lipgate groups set NAME` makes one.")


@command.command("set")
@click.argument("name")
@limit_options()
@click.option("--rename", metavar="NAME", help="Its new name.")
@site_option
def set_limits(name: str, rename: str | None, folder: Path, **limits: Any) -> None:
    """Make the group NAME, or change it. The value `none` lifts a limit."""
    wanted = limits_from(limits)
    site = open_site(folder, create=True)
    known = site.find_group(name)
    group = groups.put(site, name, wanted, rename)
    if not known:
        say(f"Made the group {group.name}.")
    _say_groups(site, [group])
    say_behind(site)


@command.command()
@click.argument("name")
@site_option
def remove(name: str, folder: Path) -> None:
    """Remove the group NAME. Its members lose what it gave them, and nothing else."""
    site = open_site(folder)
    name = site.group(name).name
    stranded = groups.remove(site, name)
    say(f"Removed the group {name}.")
    if stranded:
        say(f"In no other group, and so left with no door: {listed(stranded)}.")
    say_behind(site)


def _facts(site: Site, group: Group) -> dict[str, Any]:
    window = group.window
    return {
        "group": group.name,
        "doors": None if group.doors is None else sorted(group.doors),
        "schedule": window.schedule and str(window.schedule),
        "valid_from": window.valid_from and str(window.valid_from),
        "valid_until": window.valid_until and str(window.valid_until),
        "users": [user.name for user in groups.members(site, group)],
    }


def _say_groups(site: Site, shown: list[Group]) -> None:
    def row(group: Group) -> list[str]:
        doors = "all" if group.doors is None else ", ".join(sorted(group.doors)) or "none"
        return [group.name, doors, str(group.window), listed(groups.members(site, group))]

    say_table(["NAME", "DOORS", "WHEN", "MEMBERS"], map(row, shown))
