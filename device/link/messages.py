"""What a door is asked, and what it answers.

A request is one `Op` byte and a record. A reply is `DONE` and a record, or `REFUSED` and why.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from device.access.events import Entry
from device.access.roster import MAX_ROSTER_BYTES, Roster
from device.errors import LipgateError
from device.formats import records
from device.link.errors import LinkError
from device.link.keys import PublicKey

DONE, REFUSED = b"\x00", b"\x01"
MAX_REQUEST_BYTES = 1 + MAX_ROSTER_BYTES
MAX_RECEIPT_BYTES = 64 * 2**20
LOG_PAGE = 5_000
Log = tuple[Entry, ...]


class Op(IntEnum):
    HELLO = 1
    """The handover chain, as it is -> Greeting"""
    PAIR = 2
    """The site's key, as it is -> the door's PublicKey"""
    PUSH = 3
    """A sealed Update, as it is -> RosterStatus by cable, StickResult by stick"""
    STATUS = 4
    """-> Status"""
    DOCTOR = 5
    """-> Checkup"""
    LOG = 6
    """Cursor -> LogPage"""
    CLOCK = 7
    """Unix seconds -> Status"""
    RECORD = 8
    """-> Glimpse. Recording lasts until any other request."""
    RECEIPT = 9
    """Why the stick has no roster to push, or None -> StickResult"""
    SIGNAL = 10
    """Whether the stick's visit went well -> the same"""


@dataclass(frozen=True, slots=True)
class Cursor:
    """How much of a door's log the site already has."""

    log: str = ""
    sequence: int = 0


@dataclass(frozen=True, slots=True)
class Update:
    roster: Roster
    edition: str = ""
    """The site's own label for this content, which the door only echoes."""
    cursor: Cursor = Cursor()


@dataclass(frozen=True, slots=True)
class Greeting:
    door: PublicKey
    site: PublicKey | None


@dataclass(frozen=True, slots=True)
class RosterStatus:
    """What a door holds, in its own words. It never gives back names or profiles."""

    serial: int = 0
    edition: str = ""
    admits: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()
    suspended: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Status:
    holding: RosterStatus
    clock_trusted: bool
    lines: dict[str, str]


@dataclass(frozen=True, slots=True)
class Checkup:
    healthy: bool
    report: str


@dataclass(frozen=True, slots=True)
class LogPage:
    log: str
    entries: Log


@dataclass(frozen=True, slots=True)
class Receipt:
    holding: RosterStatus
    refusal: str | None
    pages: tuple[bytes, ...]
    """Each a LogPage, encoded singly so that a full log fits in a small board's memory."""


@dataclass(frozen=True, slots=True)
class StickResult:
    refusal: str | None
    receipt: bytes
    """A sealed Receipt."""


def reply_to(request: records.Buffer, handle: Callable[[int, memoryview], object]) -> bytes:
    view = memoryview(request)
    try:
        return DONE + records.dump(handle(int.from_bytes(view[:1]), view[1:]))
    except LipgateError as error:
        return REFUSED + records.dump(str(error))
    except Exception as error:  # a door out of reach of its administrator could remove nobody
        logging.getLogger(__name__).exception("a request over USB failed")
        return REFUSED + records.dump(f"the door failed: {error!r}")


def request_for(op: Op, argument: object = None) -> bytes:
    return bytes([op]) + (argument if isinstance(argument, bytes) else records.dump(argument))


def read_reply(kind: type[records.T], reply: records.Buffer) -> records.T:
    view = memoryview(reply)
    if view[:1] != DONE:
        raise LinkError(records.load(str, view[1:]))
    return records.load(kind, view[1:])
