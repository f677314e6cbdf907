"""Everything that a site knows, apart from the bulky parts, which it names as blobs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from device.access.rules import Rules
from device.link.keys import PrivateKey, PublicKey
from enroll_tool.site.vault import Blob


@dataclass(frozen=True, slots=True)
class Training:
    profile: Blob
    material: Blob
    """The mouth tracks that the profile was trained on. Doors never get these."""
    takes: int
    words: int | None
    strength: str


@dataclass(slots=True)
class User:
    id: str
    name: str
    consented: date
    training: Training
    rules: Rules = field(default_factory=Rules)
    card: int | None = None
    doors: frozenset[str] | None = None
    """The names of the doors that they may use, or None for every door."""


@dataclass(slots=True)
class PairedDoor:
    name: str
    key: PublicKey
    sent: int = 0
    """The serial of the last roster that was sealed for it."""
    held: int = 0
    """The serial that it last said it holds."""
    edition: str = ""
    admits: frozenset[str] = frozenset()
    """Whom it admits, or will if a stick that is still out reaches it."""
    bars: frozenset[str] = frozenset()
    """Users whom it remembers as removed, though this site, being restored, still has them."""
    suspended: frozenset[str] = frozenset()
    heard: float | None = None
    log: str = ""
    """The ID of the log that it is writing."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of one door's log entries."""

    door: str
    blob: Blob
    count: int
    earliest: float
    latest: float


@dataclass(slots=True)
class Index:
    time_zone: str
    key: PrivateKey = field(default_factory=PrivateKey)
    handover: bytes = b""
    users: dict[str, User] = field(default_factory=dict)
    """By ID."""
    removed: set[str] = field(default_factory=set)
    doors: dict[str, PairedDoor] = field(default_factory=dict)
    """By name."""
    segments: list[Segment] = field(default_factory=list)
    read_up_to: dict[str, int] = field(default_factory=dict)
    """The last sequence number imported, by door name and log ID."""

    def blobs(self) -> Iterator[Blob]:
        for user in self.users.values():
            yield user.training.profile
            yield user.training.material
        for segment in self.segments:
            yield segment.blob
