"""A list of people, as spreadsheets save it."""

import csv
import difflib
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Literal

from dateutil import parser

from device.access.calendar import Moment
from enroll_tool.site import names
from enroll_tool.site.errors import SiteError

COLUMNS = "name", "groups", "from", "until", "card"
DOOR_CARDS = "door cards"
MAX_ROWS = 1_000
MAX_TITLE_ROWS = 20
DateOrder = Literal["dmy", "mdy"]

_HEADINGS = {
    **{column: column for column in (*COLUMNS, DOOR_CARDS)},
    "full name": "name",
    "group": "groups",
    "card number": "card",
    "door card": DOOR_CARDS,
    **dict.fromkeys(("valid from", "start", "start date"), "from"),
    **dict.fromkeys(("valid until", "to", "end", "end date", "expires", "expiry"), "until"),
}
_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d/-])")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]
    """By column, for the columns that the sheet has."""


def read(text: str) -> tuple[list[Row], list[str]]:
    """The rows that are not empty, and the headings of the columns that mean nothing here."""
    try:
        records, headings = _find_heading(text)
        columns = _columns(headings)
        rows = []
        for line, cells in records:
            if any(cell for place, cell in enumerate(cells) if _is_unheaded(headings, place)):
                raise SiteError(
                    f"line {line} has a cell with no heading; is a comma not in quotes?"
                )
            if any(cells) and cells != headings:
                cells += [""] * (len(headings) - len(cells))
                rows.append(Row(line, {column: cells[place] for column, place in columns.items()}))
            if len(rows) > MAX_ROWS:
                raise SiteError(f"it has more than the limit of {MAX_ROWS:,} rows")
    except csv.Error as error:
        raise SiteError(f"it is not sound CSV: {error}") from error
    return rows, [h for place, h in enumerate(headings) if h and place not in columns.values()]


def write(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows([columns, *(map(names.inert, row) for row in rows)])
    return file.getvalue()


def number(cell: str) -> int:
    """A whole number, perhaps with its thousands set apart or with `.0` after it."""
    if not (match := re.fullmatch(r"(\d{1,12}|\d{1,3}(?:[,.' ]\d{3}){1,3})(?:[.,]00?)?", cell)):
        raise SiteError(f"{cell[:40]!r} is not a card number")
    return int(re.sub(r"\D", "", match[1]))


class Dates:
    """Reads a sheet's dates, all in one order of day and month, which it never guesses."""

    def __init__(self, cells: Iterable[str], order: DateOrder | None = None) -> None:
        cells = list(cells)
        orders = {_order_shown_by(cell) for cell in cells} - {None}
        self._order = order or (orders.pop() if len(orders) == 1 else None)
        # A column that is formatted to show times shows a plain day as its midnight.
        times = (re.search(r"(\d+):(\d\d)(?::\d\d)? *(am)?", cell.lower()) for cell in cells)
        self._days_only = all(
            int(found[1]) == (12 if found[3] else 0) and found[2] == "00"
            for found in times
            if found
        )

    def read(self, cell: str) -> Moment:
        hint = f"cannot read {cell[:40]!r} as a day; write 2031-06-30 or 2031-06-30 18:00"
        numeric = _YEAR_LAST.match(cell)
        if len(cell) > 60 or (numeric and numeric[2] == "-" and len(numeric[4]) == 2):
            raise SiteError(hint)
        if numeric and not self._order and int(numeric[1]) != int(numeric[3]):
            raise SiteError(f"{cell} could be day first or month first; give --dates dmy or mdy")
        try:
            if numeric:
                day, month = numeric[1], numeric[3]
                if self._order == "mdy":
                    day, month = month, day
                year = numeric[4] if len(numeric[4]) == 4 else f"20{numeric[4]}"
                cell = f"{year}-{month:0>2}-{day:0>2}{cell[numeric.end() :].lstrip('.')}"
            if iso := re.match(r"(\d{4})([/.-]?)(\d\d?)\2(\d\d?)(?!\d)", cell):
                datetime(int(iso[1]), int(iso[3]), int(iso[4]))  # dateutil would try them swapped
            elif not re.search(r"[^\W\d]{3}", cell):
                raise SiteError(hint)
            # Whatever the cell leaves out comes from the default, and so differs between these.
            one, other = (parser.parse(cell, default=datetime(n, n, n, n)) for n in (4, 8))
        except (ValueError, OverflowError):
            raise SiteError(hint) from None
        if one.date() != other.date():
            raise SiteError(hint)
        if one.hour != other.hour or (self._days_only and one.time() == time.min):
            return Moment(one.date())
        if one.tzinfo:
            raise SiteError(f"write {cell[:40]!r} in the site's own time, with no time zone")
        return Moment(one.date(), time(one.hour, one.minute))


def _order_shown_by(cell: str) -> DateOrder | None:
    if not (numeric := _YEAR_LAST.match(cell)):
        return None
    if int(numeric[3]) > 12:
        return "mdy"
    return "dmy" if int(numeric[1]) > 12 or numeric[2] == "." else None


def _find_heading(text: str) -> tuple[Iterator[tuple[int, list[str]]], list[str]]:
    """Titles may stand above the heading, and the separator is whichever one splits it best."""
    best: tuple[int, Iterator[tuple[int, list[str]]], list[str]] | None = None
    for separator in ",;\t|":
        records = _records(text, separator)
        try:
            for _, cells in islice(records, MAX_TITLE_ROWS + 1):
                if "name" in (known := {_HEADINGS.get(_plain(cell)) for cell in cells}):
                    if best is None or len(known - {None}) > best[0]:
                        best = len(known - {None}), records, cells
                    break
        except csv.Error:
            continue
    if best is None:
        raise SiteError(f"it has no heading row with `name`; the columns are {', '.join(COLUMNS)}")
    return best[1:]


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text.rstrip("\x1a"), newline="")
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    for cells in reader:
        yield reader.line_num, [names.revived(" ".join(cell.split())) for cell in cells]


def _columns(headings: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for place, heading in enumerate(headings):
        column = _HEADINGS.get(_plain(heading))
        if column and columns.setdefault(column, place) != place:
            raise SiteError(f"it has two columns for `{column}`")
    # To ignore a misspelt `until` would be to admit people for ever.
    for heading in headings:
        near = difflib.get_close_matches(_plain(heading), _HEADINGS, 1, 0.75)
        if near and _HEADINGS[near[0]] not in columns:
            raise SiteError(f"should the heading {heading[:40]!r} be `{_HEADINGS[near[0]]}`?")
    return columns


def _is_unheaded(headings: list[str], place: int) -> bool:
    """A first column may have no heading: some programs number the rows there."""
    return place >= len(headings) or (place > 0 and not headings[place])


def _plain(heading: str) -> str:
    return " ".join(re.sub(r"\(.*\)|[_*:#\ufeff]", " ", names.folded(heading[:80])).split())
