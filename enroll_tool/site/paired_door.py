"""What a site knows of each of its doors."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from device.access.roster import DoorRules
from device.link.keys import PublicKey
from enroll_tool.site.vault import Blob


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
    rules: DoorRules = field(default_factory=DoorRules)

    def blobs(self) -> Iterator[Blob]:
        """The site erases every blob that nothing names."""
        yield from ()


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of one door's log entries."""

    door: str
    blob: Blob
    count: int
    earliest: float
    latest: float
