"""Names of people, groups and doors. They may be in any script, and never become paths."""

import unicodedata
from functools import lru_cache

from enroll_tool.site.errors import SiteError

MAX_LENGTH = 64
# Joiners are part of Persian and Indic spelling. Other invisible characters can disguise text.
_JOINERS = "\u200c\u200d"
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def tidy(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name.strip(_JOINERS) or len(name) > MAX_LENGTH:
        raise SiteError(f"a name has 1 to {MAX_LENGTH} characters")
    if printable(name) != name:
        raise SiteError(f"the name '{printable(name)}' holds a control character")
    return name


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Equal for names that a reader would take to be the same."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def printable(text: str) -> str:
    """With anything that could steer a terminal spelt out as an escape."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def inert(cell: object) -> object:
    """Text that no spreadsheet will run as a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def revived(cell: str) -> str:
    """The text that `inert` was given."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in _JOINERS
