"""People from a spreadsheet, shown first and then applied whole; and back to one.

A column that the sheet lacks changes nothing, and an empty cell lifts that limit or card. Nobody
is removed for being absent from the sheet.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from device.access.credentials import Card
from device.errors import LipgateError
from enroll_tool.admin import changes, people, sheets, text_files
from enroll_tool.admin.changes import Change
from enroll_tool.admin.groups import SEPARATORS
from enroll_tool.admin.sheets import COLUMNS, DOOR_CARDS, DateOrder, Row
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site, by_name

MAX_COMPLAINTS = 10


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    new: bool
    changes: list[str]


@dataclass(frozen=True, slots=True)
class Plan:
    steps: list[Step]
    unchanged: int
    notes: list[str]
    rows: list[Row] = field(repr=False)
    date_order: DateOrder | None


def plan(site: Site, content: bytes, date_order: DateOrder | None = None) -> Plan:
    text, is_unicode = text_files.decode(content)
    rows, ignored = sheets.read(text)
    notes = [f"These columns are ignored: {', '.join(ignored)}."] if ignored else []
    if not is_unicode:
        notes.append("It is read as Windows-1252. If names look wrong, save it as 'CSV UTF-8'.")
    steps = [step for step, _, _ in _work_out(site, rows, date_order)]
    return Plan(steps, len(rows) - len(steps), notes, rows, date_order)


def apply(site: Site, plan: Plan) -> people.ChangeResult:
    with site.edit():
        work = _work_out(site, plan.rows, plan.date_order)
        if [step for step, _, _ in work] != plan.steps:
            raise SiteError("someone has changed these people since the preview; import it again")
        users = [user for _, user, _ in work]
        changes.put(site, users)
        for step, user, change in work:
            detail = ", ".join(filter(None, ("imported", str(change))))
            site.record("add" if step.new else "change", user.id, detail=detail)
    if losers := [user for _, user, change in work if change.given("revoke_cards")]:
        return replace(people.tell_doors(site, losers), users=users)
    return people.ChangeResult(users)


def export(site: Site) -> str:
    """In the form that `plan` reads. Save it as utf-8-sig, which Excel needs to see Unicode."""
    users = by_name(site.users.values())
    columns = [*COLUMNS, *[DOOR_CARDS] * any(user.credentials.cards for user in users)]
    return sheets.write(columns, (map(_cells(user).get, columns) for user in users))


def _cells(user: User) -> dict[str, str]:
    return {
        "name": user.name,
        "groups": "; ".join(sorted(user.groups or ())),
        "from": str(user.rules.valid_from or ""),
        "until": str(user.rules.valid_until or ""),
        "card": str(user.card or ""),
        # A spreadsheet would take 12:34 for a time of day.
        DOOR_CARDS: "; ".join(str(card).replace(":", " ") for card in user.credentials.cards),
    }


def _work_out(
    site: Site, rows: list[Row], order: DateOrder | None
) -> list[tuple[Step, User, Change]]:
    dates = sheets.Dates((r.cells.get(c, "") for r in rows for c in ("from", "until")), order)
    known = {_key(user.name): user for user in site.users.values()}
    revoked = [card for user in site.users.values() for card in user.credentials.revoked]
    lines: dict[str, int] = {}
    work, complaints = [], []
    for row in rows:
        try:
            name = names.tidy(row.cells["name"])
            if (earlier := lines.setdefault(_key(name), row.line)) != row.line:
                raise SiteError(f"{name} is on line {earlier} too")
            before = known.get(_key(name)) or _newcomer(name)
            change = _change(before, row.cells, dates)
            user, new = changes.changed(site, before, change), before.id not in site.users
            for card in set(user.credentials.cards).difference(before.credentials.cards):
                if any(map(card.overlaps, revoked)):
                    raise SiteError(f"card {card} was revoked; only `cards add` gives it out again")
        except LipgateError as error:
            complaints.append(f"line {row.line}: {error}")
            if len(complaints) == MAX_COMPLAINTS:
                break
        else:
            if new or user != before:
                work.append((Step(user.name, new, _differences(before, user, new)), user, change))
    if complaints:
        raise SiteError("nothing is imported:\n  " + "\n  ".join(complaints))
    people.check_room(site, sum(step.new for step, _, _ in work))
    changes.check_unique(site, (user for _, user, _ in work))
    return work


def _key(name: str) -> str:
    """Spreadsheets curl an apostrophe as it is typed, which must not make a second O'Neil."""
    return names.folded(name).replace("’", "'")


def _newcomer(name: str) -> User:
    if not re.search(r"\w", name) or re.fullmatch(r"(grand |sub)?totals?:?|sum:?", _key(name)):
        raise SiteError(f"{name!r} does not look like a person; delete the row")
    return people.new_user(name)


def _change(user: User, cells: dict[str, str], dates: sheets.Dates) -> Change:
    held = _cells(user)
    cells = {column: cell for column, cell in cells.items() if cell != held[column]}
    readers: dict[str, tuple[str, Callable[[str], object]]] = {
        "from": ("valid_from", dates.read),
        "until": ("valid_until", dates.read),
        "card": ("card", sheets.number),
    }
    given: dict[str, Any] = {
        name: read(cells[column]) if cells[column] else None
        for column, (name, read) in readers.items()
        if column in cells
    }
    if "groups" in cells:
        # An emptied cell takes away what their groups gave. It must not free them from groups.
        given["groups"] = _items(cells["groups"], SEPARATORS)
    if DOOR_CARDS in cells:
        cards = [Card.parse(item) for item in _items(cells[DOOR_CARDS], ";|")]
        lost = [held for held in user.credentials.cards if not any(map(held.overlaps, cards))]
        given |= {
            name: each for name, each in (("add_cards", cards), ("revoke_cards", lost)) if each
        }
    return Change(**given)


def _items(cell: str, separators: str) -> list[str]:
    return [item.strip() for item in re.split(f"[{separators}]", cell) if item.strip()]


def _differences(before: User, after: User, new: bool) -> list[str]:
    old, now = _cells(before), _cells(after)
    found = [
        f"{column} {now[column]}"
        if new
        else f"{column} {old[column] or 'none'} -> {now[column] or 'none'}"
        for column in now
        if old[column] != now[column]
    ]
    if new and after.groups is None:
        found.append("in no group, so every door at any hour")
    elif before.groups and not after.groups:
        found.append("so no door")
    return found
