"""Read a corpus's `clips.csv`, as a person or a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from device.errors import LipgateError

MAX_BYTES = 2_000_000
REQUIRED = ("clip", "person", "phrase", "role")
OPTIONAL = ("session", "view", "word_starts")
ROLES = ("enrol", "add", "decoy", "test")
VIEWS = ("face", "mouth")

_HEADER = re.compile(
    r"""(^|[,;\t])[ "]{0,9}clip[ "]*([,;\t]|$)""", re.IGNORECASE
)  # after any titles
_JOINERS = dict.fromkeys((0x200C, 0x200D))  # invisible, but part of some spellings


class ManifestError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Clip:
    name: str
    """As the manifest writes it."""
    path: Path
    person: str
    phrase: str
    role: str
    session: int = 1
    view: str = "face"
    word_starts: tuple[int, ...] = ()
    """Each word's first frame, from 0, if known."""


def read_manifest(folder: Path) -> list[Clip]:
    manifest = folder / "clips.csv"
    clips: list[Clip] = []
    spellings: dict[tuple[str, str], str] = {}
    first_use: dict[Path, tuple[int, str]] = {}
    for number, cells in _rows(manifest):
        try:
            clip = _clip(folder, cells, spellings)
            row, role = first_use.setdefault(clip.path.resolve(), (number, clip.role))
            if row != number and "test" in (role, clip.role):
                raise ValueError(f"{clip.name!r} is also in row {row}; a test clip is used once")
            if clips and clip.view != clips[0].view:
                raise ValueError("face and mouth clips cannot share a corpus")
        except ValueError as error:
            raise ManifestError(f"{manifest}, row {number}: {error}") from error
        clips.append(clip)
    for role in ("enrol", "test"):
        if not any(clip.role == role for clip in clips):
            raise ManifestError(f"{manifest}: no row has the role {role}")
    enrolled = {(clip.person, clip.phrase) for clip in clips if clip.role == "enrol"}
    for clip in clips:
        if clip.role == "add" and (clip.person, clip.phrase) not in enrolled:
            raise ManifestError(f"{manifest}: {clip.name!r} has no enrol rows to be added to")
    return clips


def _rows(manifest: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with its number as a spreadsheet shows it."""
    try:
        if manifest.stat().st_size > MAX_BYTES:
            raise ManifestError(f"{manifest}: larger than {MAX_BYTES:,} bytes")
        text = manifest.read_text("utf-8-sig")
        lines = text.split("\n")
        titles = next((n for n, line in enumerate(lines) if _HEADER.search(line)), 0)
        delimiter = max(",;\t", key=lines[titles].count)
        body = io.StringIO("\n".join(lines[titles:]))
        table = list(csv.reader(body, delimiter=delimiter, skipinitialspace=True))
    except OSError as error:
        raise ManifestError(f"{manifest}: {error.strerror}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise ManifestError(f"{manifest}: cannot be read; save it as CSV in UTF-8") from error

    rows = ((number, row) for number, row in enumerate(table, titles + 1) if "".join(row).strip())
    number, header = next(rows, (1, []))
    columns = ["_".join(title.casefold().replace("-", " ").split()) for title in header]
    for column in REQUIRED + OPTIONAL:
        if columns.count(column) > 1 or (column in REQUIRED and column not in columns):
            raise ManifestError(f"{manifest}, row {number}: the header needs one column {column!r}")
    for number, row in rows:
        if "".join(row[len(columns) :]).strip():
            raise ManifestError(f"{manifest}, row {number}: more cells than the header has")
        yield number, dict(zip(columns, map(str.strip, row), strict=False))


def _clip(folder: Path, cells: dict[str, str], spellings: dict[tuple[str, str], str]) -> Clip:
    def label(column: str) -> str:
        """The first spelling seen, so that "Bo" and "bo " are one person."""
        text = " ".join(unicodedata.normalize("NFC", cells[column]).split())
        if not text.translate(_JOINERS).isprintable():
            raise ValueError(f"the {column} {text!r} has an invisible character")
        return spellings.setdefault((column, text.casefold()), text)

    def choice(column: str, choices: tuple[str, ...]) -> str:
        value = cells.get(column, "").casefold() or choices[0]
        if value not in choices:
            raise ValueError(f"unknown {column} {cells[column]!r}; use {', '.join(choices)}")
        return value

    for column in REQUIRED:
        if not cells.get(column):
            raise ValueError(f"no {column}")
    role, view, phrase = choice("role", ROLES), choice("view", VIEWS), label("phrase")
    path = folder / cells["clip"].replace("\\", "/")
    if not path.is_file():
        raise ValueError(f"there is no clip {cells['clip']!r}")
    session = cells.get("session", "").removesuffix(".0") or "1"
    if not session.isdecimal() or int(session) < 1:
        raise ValueError(f"session {session!r} is not 1, 2 or a later number")
    starts = _word_starts(cells.get("word_starts", ""), len(phrase.split()))
    return Clip(cells["clip"], path, label("person"), phrase, role, int(session), view, starts)


def _word_starts(cell: str, words: int) -> tuple[int, ...]:
    starts = tuple(int(part) for part in cell.split() if part.isdecimal())
    rising = all(before < after for before, after in pairwise(starts))
    if cell and not (rising and len(starts) == len(cell.split()) == words):
        raise ValueError(f"word_starts {cell!r} is not {words} rising frame numbers, one a word")
    return starts
