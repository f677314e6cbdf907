"""Everything that a site knows, apart from the bulky parts, which it names as blobs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from device.access.rules import Rules
from device.link.keys import PrivateKey
from enroll_tool.site.paired_door import PairedDoor, Segment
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
        for door in self.doors.values():
            yield from door.blobs()
        for segment in self.segments:
            yield segment.blob
