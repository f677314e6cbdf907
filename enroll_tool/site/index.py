"""Everything that a site knows, apart from the bulky parts, which it names as blobs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from device.access.calendar import NO_HOLIDAYS, Calendar
from device.access.credentials import EntryMethod
from device.access.roster import Credentials, Retention
from device.access.rules import Rules, Window
from device.formats.codec import Document
from device.link.keys import PrivateKey
from enroll_tool.site.history import History
from enroll_tool.site.paired_door import PairedDoor, Segment
from enroll_tool.site.usage import Usage
from enroll_tool.site.vault import Blob

PROFILE_VERSION = 2
"""That of `device.matching.profile`, which is slow to import. A test holds the two together."""


@dataclass(frozen=True, slots=True)
class Training:
    profile: Blob
    material: Blob
    """The takes and decoys that the profile was trained on. Doors never get these."""
    takes: int
    words: int | None
    strength: str
    version: int = PROFILE_VERSION
    """The profile's. An older one is trained again when it is next needed."""
    whole_face: bool = False
    """Whether the profile knows the whole face, and not just the mouth."""
    pictures: bool = False
    """Whether any take has the pictures that that needs."""
    duress_takes: int = 0
    recorded: float | None = None
    """When takes were last given, in Unix seconds."""
    fault: str | None = None
    """Why the profile cannot be used, and could not be trained again."""


@dataclass(slots=True)
class User:
    id: str
    name: str
    consented: date | None = None
    training: Training | None = None
    """None until they enrol, and for someone who comes in by card."""
    rules: Rules = field(default_factory=Rules)
    """Their own. Those of their groups are joined to these in each door's roster."""
    card: int | None = None
    """The number that an OSDP panel is sent."""
    doors: frozenset[str] | None = None
    """The names of the only doors that they may use, or None for no such limit."""
    groups: frozenset[str] | None = None
    """Their groups' names, or None for no such limit. Whoever has left them all has no door."""
    credentials: Credentials = field(default_factory=Credentials)
    duress_card: int | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def last_active(self) -> float | None:
        """When they last gave takes or came in, as far as the site knows."""
        times = self.usage.last_grant, self.training.recorded if self.training else None
        return max(filter(None, times), default=None)

    @property
    def has_way_in(self) -> bool:
        if self.credentials.method is not EntryMethod.LIPS:
            return True
        return self.training is not None and self.training.fault is None


@dataclass(slots=True)
class Group:
    name: str
    window: Window = field(default_factory=Window)
    """Its hours and dates."""
    doors: frozenset[str] | None = None
    """None for every door."""

    def includes(self, door: str) -> bool:
        return self.doors is None or door in self.doors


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
    groups: dict[str, Group] = field(default_factory=dict)
    """By name."""
    calendar: Calendar = NO_HOLIDAYS
    retention: Retention = field(default_factory=Retention)
    history: History = field(default_factory=History)

    def blobs(self) -> Iterator[Blob]:
        for user in self.users.values():
            if user.training:
                yield user.training.profile
                yield user.training.material
        for door in self.doors.values():
            yield from door.blobs()
        for segment in self.segments:
            yield segment.blob
        for page in self.history.pages:
            yield page.blob


def _mark_profiles_as_first_version(index: dict[str, Any]) -> dict[str, Any]:
    for user in index["users"].values():
        user["training"]["version"] = 1
    return index


INDEX_DOCUMENT = Document(
    "site",
    Index,
    version=2,
    upgrades={1: _mark_profiles_as_first_version},
    first_release_bytes={"raw", "key", "handover"},
)
