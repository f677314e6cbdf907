"""The options that say when and where someone may come in, for users, groups and enrolment."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from device.access.calendar import Moment
from device.access.schedule import Schedule
from device.errors import LipgateError
from enroll_tool.admin.changes import KEEP, Change, Limits

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]


def setting(*flags: str, parse: Callable[[str], object], metavar: str, help: str) -> Decorator:
    """An option that gives KEEP when absent, and None for `none`."""

    def convert(_: click.Context, __: click.Parameter, text: str | None) -> object:
        try:
            return KEEP if text is None else None if text.lower() == "none" else parse(text)
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a {metavar}") from None
        except LipgateError as error:
            raise click.BadParameter(str(error)) from None

    return click.option(*flags, callback=convert, metavar=metavar, help=help)


def _together(*options: Decorator) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def limit_options(door_flag: str = "--door") -> Callable[[Command], Command]:
    return _together(
        setting(
            "--schedule",
            parse=Schedule.parse,
            metavar="HOURS",
            help="Like 'mon-fri 08:00-18:00; sat,hol 09:00-13:00', in the site's time zone.",
        ),
        setting(
            "--from",
            "valid_from",
            parse=Moment.parse,
            metavar="DATE",
            help="First day, like 2031-05-20, or the start, like '2031-05-20 18:00'.",
        ),
        setting(
            "--until", "valid_until", parse=Moment.parse, metavar="DATE", help="Last day, or end."
        ),
        click.option(
            door_flag, "doors", multiple=True, metavar="DOOR", help="Only this door; repeatable."
        ),
        click.option("--all-doors", is_flag=True, help="Every door, including those paired later."),
    )


def rule_options(door_flag: str = "--door") -> Callable[[Command], Command]:
    return _together(
        limit_options(door_flag),
        click.option(
            "--group", "groups", multiple=True, metavar="GROUP", help="Only this group; repeatable."
        ),
        click.option("--join", multiple=True, metavar="GROUP", help="This group as well."),
        click.option("--leave", multiple=True, metavar="GROUP", help="No longer this group."),
        setting(
            "--unlock-seconds", parse=float, metavar="NUMBER", help="For someone who needs longer."
        ),
        setting("--card", parse=int, metavar="NUMBER", help="Their card number at an OSDP panel."),
        setting(
            "--duress-card",
            parse=int,
            metavar="NUMBER",
            help="The number that the panel gets after their duress password.",
        ),
    )


def limits_from(options: dict[str, Any]) -> Limits:
    return Limits(**_with_doors(**options))


def change_from(options: dict[str, Any], **more: Any) -> Change:
    given = _with_doors(**options)
    given |= {name: given[name] or KEEP for name in ("groups", "join", "leave")}
    if [name.lower() for name in options["groups"]] == ["none"]:
        given["groups"] = None
    return Change(**given, **more)


def _with_doors(doors: tuple[str, ...], all_doors: bool, **others: Any) -> dict[str, Any]:
    if doors and all_doors:
        raise click.UsageError("those options contradict each other")
    return others | {"doors": None if all_doors else doors or KEEP}
