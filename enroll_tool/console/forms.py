"""From the site to a form's fields, and from the fields that were changed to a change.

A form carries the values that it was drawn with. Only those that differ are applied, so a page
that has stood open undoes nobody else's work.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

import msgspec
from flask import g, request
from werkzeug.datastructures import MultiDict

from device.access.calendar import Moment
from device.access.rules import Window
from device.access.schedule import Schedule
from enroll_tool.console.web import console
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User

T = TypeVar("T")
Values = Mapping[str, str | Collection[str]]
_SECRETS = "passphrase", "again", "current", "code"
_DRAWN = msgspec.json.Decoder(dict[str, list[str]])


class Shown:
    """What a template puts in one form's fields: these values, or what was typed and refused."""

    def __init__(self, name: str, values: Values | None = None) -> None:
        lists = {
            field: [value] if isinstance(value, str) else sorted(value)
            for field, value in (values or {}).items()
        }
        self.name, self.drawn = name, msgspec.json.encode(lists).decode()
        self._values = MultiDict[str, str](lists)
        typed = _refused_form()
        self.refused = typed.get("form") == name
        if self.refused:
            self.drawn, self._values = typed.get("drawn", self.drawn), typed

    def __getitem__(self, field: str) -> str:
        return self._values.get(field, "")

    def has(self, field: str, value: str) -> bool:
        return value in self._values.getlist(field)


def without_secrets(form: MultiDict[str, str]) -> MultiDict[str, str]:
    return MultiDict((key, value) for key, value in form.items(True) if key not in _SECRETS)


def text(field: str) -> str:
    return request.form.get(field, "").strip()


def parsed(field: str, parse: Callable[[str], T], what: str) -> T | None:
    """None for an empty field."""
    try:
        return parse(text(field)) if text(field) else None
    except ValueError:
        raise SiteError(f"cannot read {text(field)[:40]!r} as {what}") from None


def drawn(field: str) -> list[str]:
    try:
        return _DRAWN.decode(request.form.get("drawn", "{}")).get(field, [])
    except msgspec.DecodeError:
        raise SiteError("the form is damaged; load its page again") from None


def changed(*fields: str) -> bool:
    def filled(values: list[str]) -> set[str]:
        return {value.strip() for value in values} - {""}

    return any(filled(request.form.getlist(each)) != filled(drawn(each)) for each in fields)


def hours_values(field: str, schedule: Schedule | None) -> Values:
    return {f"{field}_limit": "some" if schedule else "", field: str(schedule or "")}


def hours(field: str) -> Schedule | None:
    """An empty grid is never taken for "at any time", which has a choice of its own."""
    if not text(f"{field}_limit"):
        return None
    if not text(field):
        raise SiteError("no hours are chosen; paint some on the grid, or write them")
    return Schedule.parse(text(field))


def limits_values(window: Window, doors: Collection[str] | None) -> Values:
    values = {"doors_limit": "" if doors is None else "some", "doors": doors or ()}
    for field, moment in ("valid_from", window.valid_from), ("valid_until", window.valid_until):
        values[field], _, values[f"{field}_time"] = str(moment or "").partition(" ")
    return {**values, **hours_values("schedule", window.schedule)}


def limits() -> dict[str, Any]:
    """Arguments for `Limits`."""
    given: dict[str, Any] = {}
    if changed("schedule", "schedule_limit"):
        given["schedule"] = hours("schedule")
    for field in "valid_from", "valid_until":
        if changed(field, f"{field}_time"):
            written = f"{text(field)} {text(f'{field}_time')}".strip()
            given[field] = Moment.parse(written) if written else None
    if changed("doors", "doors_limit"):
        given["doors"] = request.form.getlist("doors") if text("doors_limit") else None
    return given


def access_values(user: User | None) -> Values:
    if user is None:
        return {}
    return {
        **limits_values(user.rules.own, user.doors),
        "groups_limit": "" if user.groups is None else "some",
        "groups": user.groups or (),
    }


def access() -> dict[str, Any]:
    """Arguments for `Change`."""
    given, chosen, before = limits(), set(request.form.getlist("groups")), set(drawn("groups"))
    if changed("groups_limit"):
        given["groups"] = chosen if text("groups_limit") else None
    elif text("groups_limit"):
        moves = {"join": chosen - before, "leave": before - chosen}
        given |= {move: names for move, names in moves.items() if names}
    return given


def _refused_form() -> MultiDict[str, str]:
    if "refused_form" not in g:
        refused, console.refused_form = console.refused_form, None
        here = request.full_path.removesuffix("?")
        g.refused_form = refused[1] if refused and refused[0] == here else MultiDict()
    return g.refused_form
