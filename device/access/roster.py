"""Everyone whom one door admits."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from device.access.rules import Rules
from device.link.errors import LinkError

MAX_MEMBERS = 1_000
MAX_ROSTER_BYTES = 128 * 2**20


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    """Random, so that logs and removals say nothing about the person."""
    name: str
    profile: bytes = field(repr=False)
    rules: Rules = field(default_factory=Rules)
    card: int | None = None


@dataclass(frozen=True, slots=True)
class Roster:
    serial: int = 0
    """A door takes only a higher one than it holds."""
    time_zone: str = "UTC"
    members: tuple[Member, ...] = ()
    removed: frozenset[str] = frozenset()
    """IDs that the door must never admit again, whatever a later roster says."""

    def __post_init__(self) -> None:
        if len(self.members) > MAX_MEMBERS:
            raise LinkError(f"a door takes {MAX_MEMBERS:,} users, not {len(self.members):,}")
        if len({member.id for member in self.members}) < len(self.members):
            raise LinkError("the roster lists a user twice")
        zone_named(self.time_zone)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise LinkError(f"unknown time zone {name!r}; write it like Europe/Paris") from error
