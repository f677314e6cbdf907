"""What this release makes of the roster that a door holds, for the installer and the doctor."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from device.access.credentials import EntryMethod
from device.access.roster import Roster
from device.errors import LipgateError
from device.link.door import ReadProfile
from device.matching.profile import Profile
from device.storage.trust import Store


@dataclass(slots=True)
class RosterSurvey:
    users: int = 0
    unscorable: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    mouth_only: list[str] = field(default_factory=list)
    """The names of those whose profile has no descriptors of the whole face."""

    def add(self, roster: Roster, read_profile: ReadProfile) -> None:
        """One profile at a time, since a running door may have no room for a second set."""
        self.users += len(roster.members)
        for member in roster.members:
            if member.profile and member.credentials.method is EntryMethod.LIPS:
                try:
                    if Profile.from_bytes(read_profile(member.profile)).face is None:
                        self.mouth_only.append(member.name)
                except LipgateError as error:
                    self.unscorable[member.name] = str(error)


def survey_roster(folder: Path) -> RosterSurvey:
    """It writes nothing. Raises LipgateError if the pairing or the roster cannot be read at all."""
    survey, store = RosterSurvey(), Store(folder)
    store.resume(lambda roster, read_profile: partial(survey.add, roster, read_profile))
    if store.damage:
        raise LipgateError(store.damage)
    return survey


def some_of(names: list[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
