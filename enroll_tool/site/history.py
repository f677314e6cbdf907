"""Which administrator did what. It names people only by ID, so that a removal erases the name."""

import getpass
import math
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass, field

from device.formats.codec import Document
from enroll_tool.site import names
from enroll_tool.site.vault import Blob, Vault

ADMINISTRATOR = "LIPGATE_ADMIN"
PAGE = 500
"""Records leave the index, which every command reads, this many at a time."""


@dataclass(frozen=True, slots=True)
class Record:
    time: float
    """Unix seconds, by the administrator's computer."""
    administrator: str
    action: str
    user: str | None = None
    door: str | None = None
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Page:
    blob: Blob
    earliest: float
    latest: float


PAGE_DOCUMENT = Document("record of changes", list[Record])


@dataclass(slots=True)
class History:
    pages: list[Page] = field(default_factory=list)
    recent: list[Record] = field(default_factory=list)

    @property
    def earliest(self) -> float:
        times = [page.earliest for page in self.pages] + [each.time for each in self.recent]
        return min(times, default=math.inf)

    def append(self, vault: Vault, record: Record) -> None:
        self.recent.append(record)
        if len(self.recent) >= PAGE:
            self.pages.append(_store(vault, self.recent))
            self.recent = []

    def read(
        self, vault: Vault, since: float = -math.inf, until: float = math.inf
    ) -> Iterator[Record]:
        """In the order in which they were made."""
        for page in self.pages:
            if page.latest >= since and page.earliest < until:
                yield from (each for each in _load(vault, page) if since <= each.time < until)
        yield from (each for each in self.recent if since <= each.time < until)

    def erase_before(self, vault: Vault, time: float) -> None:
        self.recent = [record for record in self.recent if record.time >= time]
        self.pages = [
            page
            if page.earliest >= time
            else _store(vault, [each for each in _load(vault, page) if each.time >= time])
            for page in self.pages
            if page.latest >= time
        ]


def administrator() -> str:
    """Whoever has the passphrase can give any name: this tells colleagues apart, not impostors."""
    if given := os.environ.get(ADMINISTRATOR, "").strip():
        return names.tidy(given)
    try:
        account = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        account = "unknown"
    return names.printable(f"{account}@{socket.gethostname().partition('.')[0]}")


def _store(vault: Vault, records: list[Record]) -> Page:
    times = [record.time for record in records]
    return Page(vault.put(PAGE_DOCUMENT.dump(records)), min(times), max(times))


def _load(vault: Vault, page: Page) -> list[Record]:
    return PAGE_DOCUMENT.load(vault.get(page.blob))
