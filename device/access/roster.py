"""Everyone whom one door admits, and the door's own rules."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from device.access.calendar import NO_HOLIDAYS, Calendar
from device.access.credentials import Card, CodeHash, EntryMethod
from device.access.rules import Rules
from device.access.schedule import Schedule
from device.errors import LipgateError

MAX_MEMBERS = 1_000
MAX_CARDS_EACH = 8
MAX_ROSTER_BYTES = 128 * 2**20
MAX_RETENTION_DAYS = 36_500


class RosterError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Credentials:
    """How one person comes in. A method whose card or code is missing admits nobody."""

    method: EntryMethod = EntryMethod.LIPS
    cards: tuple[Card, ...] = ()
    """Those that they show to the door's own reader."""
    code: CodeHash | None = None
    revoked: tuple[Card, ...] = ()
    """Lost cards. They open nothing, and the log says whose they were."""

    def __post_init__(self) -> None:
        if len(self.cards) > MAX_CARDS_EACH:
            raise RosterError(f"a person has at most {MAX_CARDS_EACH} cards")
        if self.method is EntryMethod.CARD and any(card.facility is None for card in self.cards):
            raise RosterError(
                "a card that opens the door alone needs its facility code, or a stranger's card "
                "with the same number would too; write it like 123:45678, or show it at a door"
            )


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    """Random, so that logs and removals say nothing about the person."""
    name: str
    profile: bytes = field(repr=False)
    """Empty for someone who does not come in by their lips."""
    rules: Rules = field(default_factory=Rules)
    card: int | None = None
    """The number that an OSDP panel is sent for them."""
    credentials: Credentials = Credentials()
    duress_card: int | None = None
    """The number that the panel is sent instead, after their duress password."""
    keep_until: date | None = None
    """The last day on which the door keeps the profile, unless it has since seen it used."""


class DoorMode(StrEnum):
    LIPS = "lips"
    CARD_AND_LIPS = "card-and-lips"


@dataclass(frozen=True, slots=True)
class DoorRules:
    mode: DoorMode = DoorMode.LIPS
    mode_hours: Schedule | None = None
    """When `mode` holds. The other mode holds for the rest of the week."""
    open_hours: Schedule | None = None
    """When the door stays unlocked, once a member has come in."""

    def mode_at(self, local: datetime | None, calendar: Calendar = NO_HOLIDAYS) -> DoorMode:
        """Untrusted time asks for the card. So does a holiday, but for `hol` hours of LIPS."""
        hours = self.mode_hours
        if hours is None:
            return self.mode
        if local is None:
            lips_alone = False
        elif self.mode is DoorMode.LIPS:
            lips_alone = hours.admits(local, calendar)
        else:
            within = hours.admits(local) or hours.admits(local, calendar)
            lips_alone = not (within or calendar.holiday_on(local.date()))
        return DoorMode.LIPS if lips_alone else DoorMode.CARD_AND_LIPS


@dataclass(frozen=True, slots=True)
class Retention:
    """How long things are kept, in days. None is for as long as there is room."""

    event_days: int | None = None
    profile_days: int | None = None
    """Since the profile was last used."""

    def __post_init__(self) -> None:
        for days in self.event_days, self.profile_days:
            if days is not None and not 1 <= days <= MAX_RETENTION_DAYS:
                raise RosterError(f"things are kept for 1 to {MAX_RETENTION_DAYS:,} days")


@dataclass(frozen=True, slots=True)
class Roster:
    serial: int = 0
    """A door takes only a higher one than it holds."""
    time_zone: str = "UTC"
    members: tuple[Member, ...] = ()
    removed: frozenset[str] = frozenset()
    """IDs that the door must never admit again, whatever a later roster says."""
    calendar: Calendar = NO_HOLIDAYS
    door: DoorRules = DoorRules()
    retention: Retention = Retention()

    def __post_init__(self) -> None:
        if len(self.members) > MAX_MEMBERS:
            raise RosterError(f"a door takes {MAX_MEMBERS:,} users, not {len(self.members):,}")
        if len({member.id for member in self.members}) < len(self.members):
            raise RosterError("the roster lists a user twice")
        zone_named(self.time_zone)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise RosterError(f"unknown time zone {name!r}; write it like Europe/Paris") from error
