"""A site with doors that are only names, and ways to question it."""

import json
from datetime import datetime

from device.link.keys import PrivateKey
from enroll_tool.cli import options, users


def add_doors(laptop, *names):
    for name in names:
        laptop.site.add_door(name, PrivateKey().public)


def admitted(laptop, door, when):
    """Whom the door's roster lets in at that local time."""
    site = laptop.site
    roster, local = site.roster(site.door(door)), datetime.fromisoformat(when)
    return [m.name for m in roster.members if not m.rules.refusal(local, roster.calendar)]


def facts(laptop):
    return {each["user"]: each for each in map(json.loads, laptop("users", "--json").splitlines())}


def type_at_a_terminal(monkeypatch, *answers):
    typed = iter(answers)
    for module in options, users:
        monkeypatch.setattr(module, "at_terminal", lambda: True)
    monkeypatch.setattr("click.prompt", lambda *_, **__: next(typed))
