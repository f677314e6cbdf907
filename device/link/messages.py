"""What a door is asked, and what it answers.

A request is one `Op` byte and a record. A reply is `DONE` and a record, or `REFUSED` and why.
HELLO and refusals keep the same form in every release, so that any two can name each other.
"""

import json
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar, cast

import msgspec

from device.access.events import Entry
from device.access.orders import Order
from device.access.roster import Roster
from device.errors import LipgateError
from device.formats.codec import Buffer, Document
from device.link.door import DoorReport
from device.link.errors import LinkError
from device.link.handover import MAX_HANDOVER_BYTES, STEP_BYTES
from device.link.keys import PublicKey
from device.release import RELEASE

T = TypeVar("T")
PROTOCOL = 2
"""Laptop and door talk only if theirs are the same."""
FIRST_RELEASE = "0.1.0"
DONE, REFUSED = b"\x00", b"\x01"
MAX_HELLO_BYTES = MAX_HANDOVER_BYTES + STEP_BYTES
MAX_RECEIPT_BYTES = 64 * 2**20
LOG_PAGE = 5_000

LogRow = tuple[int, float, bool, str, str | None, str | None]
"""As `Entry.to_json`. The kind stays text, so that one from a newer door is kept as it is."""


class Op(IntEnum):
    HELLO = 1
    """`hello` -> Greeting"""
    PAIR = 2
    """The site's key, as it is -> the door's PublicKey"""
    PUSH = 3
    """A sealed Update -> Status, or StickResult by stick"""
    STATUS = 4
    """-> Status"""
    DOCTOR = 5
    """-> Checkup"""
    LOG = 6
    """Cursor -> LogPage"""
    CLOCK = 7
    """Unix seconds -> Status"""
    RECORD = 8
    """CameraUse -> Glimpse. It lasts until any other request."""
    RECEIPT = 9
    """Why the stick has no roster to push, or None -> StickResult"""
    SIGNAL = 10
    """Whether the stick's visit went well -> the same"""
    OFFER = 11
    """A sealed Update -> the names of the profiles that the door lacks for it"""
    PROFILES = 12
    """A sealed batch of those -> how many it took"""
    ROSTER = 13
    """-> the Roster that the door holds, with no profiles"""
    CHALLENGE = 14
    """-> bytes, good for one order in this session"""
    ORDER = 15
    """A sealed SignedOrder -> Status"""
    CARD = 16
    """-> the Card that was just shown to the reader, or None"""


@dataclass(frozen=True, slots=True)
class Greeting:
    door: PublicKey
    site: PublicKey | None
    release: str = RELEASE
    protocol: int = PROTOCOL


@dataclass(frozen=True, slots=True)
class RosterStatus:
    """What a door holds, in its own words. Its size does not grow with the roster's."""

    serial: int = 0
    edition: str = ""
    barred: frozenset[str] = frozenset()
    """Users whom the site sent, but whom the door remembers as removed."""
    damage: str | None = None
    """Why it cannot read the roster that it stored."""
    unsaved: str | None = None
    """Why this roster, though in force, is not stored."""
    hours_withheld: bool = False
    """The roster came by stick with new open hours, which only a live link may bring."""


@dataclass(frozen=True, slots=True)
class Status:
    holding: RosterStatus
    report: DoorReport = field(default_factory=DoorReport)
    release: str = RELEASE


@dataclass(frozen=True, slots=True)
class Checkup:
    healthy: bool
    report: str


@dataclass(frozen=True, slots=True)
class CameraUse:
    picture: bool = False
    aiming: bool = False
    """No takes are wanted."""


@dataclass(frozen=True, slots=True)
class SignedOrder:
    order: Order
    challenge: bytes
    id: bytes
    """The same when an order is sent again after a lost reply, so that it is obeyed once."""


class LogPage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    log: str
    rows: tuple[LogRow, ...]

    @classmethod
    def of(cls, log: str, entries: Iterable[Entry]) -> "LogPage":
        return cls(log, tuple(tuple(entry.to_json()) for entry in entries))

    @property
    def entries(self) -> list[Entry]:
        return [Entry.from_json(row) for row in self.rows]


@dataclass(frozen=True, slots=True)
class Receipt:
    status: Status
    refusal: str | None
    pages: tuple[bytes, ...]
    """Each a LogPage, encoded singly so that a full log fits in a small board's memory."""
    roster: Roster | None = None
    """After a refusal: what the door holds instead."""


@dataclass(frozen=True, slots=True)
class StickResult:
    refusal: str | None
    receipt: bytes
    """A sealed Receipt."""


def _upgrade_receipt(old: dict[str, Any]) -> dict[str, Any]:
    was = old.pop("holding")
    holding = {"serial": was["serial"], "edition": was["edition"], "barred": was["removed"]}
    report = {"suspended": was["suspended"]}
    return old | {"status": {"holding": holding, "report": report, "release": FIRST_RELEASE}}


def _upgrade_page(old: Any) -> dict[str, Any]:
    """A site's own segments were bare lists."""
    if isinstance(old, list):
        return {"log": "", "rows": old}
    return {"log": old["log"], "rows": old["entries"]}


GREETING = Document(
    "greeting",
    Greeting,
    2,
    {1: lambda old: old | {"release": FIRST_RELEASE, "protocol": 1}},
    first_release_bytes={"raw"},
)
RECEIPT = Document("receipt", Receipt, 2, {1: _upgrade_receipt}, first_release_bytes={"pages"})
PAGE = Document("log", LogPage, 2, {1: _upgrade_page}, first_release_bytes=())
ORDER = Document("order", SignedOrder)


def hello(chain: bytes) -> bytes:
    """The handover chain, then less than one step of it, which release 0.1.0 skips."""
    whole_steps = chain[: len(chain) - len(chain) % STEP_BYTES]
    return whole_steps + f"{PROTOCOL} {RELEASE}".encode()


def read_hello(body: Buffer) -> tuple[bytes, str, str]:
    """The chain, and the caller's protocol and release as it wrote them."""
    end = len(body) - len(body) % STEP_BYTES
    trailer = bytes(body[end:]).decode("ascii", "replace") or f"1 {FIRST_RELEASE}"
    protocol, _, release = trailer.partition(" ")
    return bytes(body[:end]), protocol, release


def mismatch(door: str, laptop: str, door_is_older: bool) -> str:
    older = "door" if door_is_older else "laptop"
    return f"the door runs Lipgate {door} and the laptop {laptop}; upgrade the {older}"


def dump(record: object) -> bytes:
    return _message(object).dump(record)


def load(kind: type[T], data: Buffer) -> T:
    return _message(cast(Any, kind)).load(data)


def request_for(op: Op, argument: object = None) -> bytes:
    return bytes([op]) + (argument if isinstance(argument, bytes) else dump(argument))


def reply_to(request: Buffer, handle: Callable[[int, memoryview], object]) -> bytes:
    view = memoryview(request)
    try:
        answer = handle(int.from_bytes(view[:1]), view[1:])
        return DONE + (GREETING.dump(answer) if isinstance(answer, Greeting) else dump(answer))
    except LipgateError as error:
        why = str(error)
    except Exception as error:  # a door out of reach of its administrator could remove nobody
        logging.getLogger(__name__).exception("a request failed")
        why = f"the door failed: {error!r}"
    text = json.dumps(why.encode(errors="replace").decode()).encode()
    return REFUSED + len(text).to_bytes(4) + text


def read_reply(kind: type[T], reply: Buffer) -> T:
    view = memoryview(reply)
    if view[:1] != DONE:
        raise LinkError(_REFUSAL.load(view[1:]))
    return load(kind, view[1:])


_REFUSAL = Document("refusal", str, first_release_bytes=())


@cache
def _message(kind: Any) -> Document[Any]:
    return GREETING if kind is Greeting else Document("message", kind, PROTOCOL)
