"""Text files that an administrator brings from other programs."""

from pathlib import Path

from enroll_tool.site.errors import SiteError

MAX_BYTES = 2 * 2**20


def read(path: Path) -> bytes:
    """Just enough of a file that is too large for `decode` to refuse it."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def decode(content: bytes) -> tuple[str, bool]:
    """The text, and whether the file's being Unicode vouches for its accented letters."""
    from charset_normalizer import from_bytes

    if len(content) > MAX_BYTES:
        raise SiteError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    found = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    best = min(found, key=lambda match: match.encoding == "cp1252", default=None)
    if best is None or "\0" in str(best):
        raise SiteError("it is not a text file in UTF-8; a spreadsheet calls that 'CSV UTF-8'")
    return str(best), best.encoding != "cp1252" or content.isascii()
