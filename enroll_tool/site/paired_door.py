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
    address: str | None = None
    """HOST:PORT, if it is on the network."""
    rules: DoorRules = field(default_factory=DoorRules)

    sent: int = 0
    """The serial of the last roster that was sealed for it."""
    unconfirmed: dict[int, str] = field(default_factory=dict)
    """The editions, by serial, of rosters that may yet reach it, or may have."""
    admits: frozenset[str] = frozenset()
    """Whom it admits, or will if one of those reaches it."""
    leaving: frozenset[str] = frozenset()
    """Those of them whom the last roster leaves out."""
    sent_parts: bytes = b""
    """A short hash of each member and removal in the last roster, end to end."""
    common_parts: bytes = b""
    """The same, for those in every roster that it may hold, which need not be sent again."""

    held: int = 0
    edition: str = ""
    """The serial and edition that it last said it holds."""
    foreign: bool = False
    """This copy of the site never made that roster, and nobody has agreed to replace it."""
    foreign_roster: Blob | None = None
    bars: frozenset[str] = frozenset()
    """Users whom it remembers as removed, though this site, being restored, still has them."""
    suspended: frozenset[str] = frozenset()
    unscorable: dict[str, str] = field(default_factory=dict)
    """Users whose profile it cannot use, and why."""
    trouble: str | None = None
    """Why else it is not obeying the roster that it holds."""
    faults: dict[str, str] = field(default_factory=dict)
    alarm: str | None = None
    lockdown: bool = False
    release: str | None = None
    heard: float | None = None

    log: str = ""
    """The ID of the log that it is writing."""
    log_as_of: float | None = None
    """The site has all that it had logged by this time, in Unix seconds."""

    def blobs(self) -> Iterator[Blob]:
        """The site erases every blob that nothing names."""
        if self.foreign_roster:
            yield self.foreign_roster


@dataclass(frozen=True, slots=True)
class Segment:
    """A run of one door's log entries."""

    door: str
    blob: Blob
    count: int
    earliest: float
    latest: float
    fetched: float | None = None
    """Set if the door did not trust its clock for these, which then age from this time."""
