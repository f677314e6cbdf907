"""How a roster travels: what has changed, and apart from it the profiles that the door lacks.

In every Roster here, `Member.profile` is only the name of a profile. A name is random, and is
never used for other content.
"""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

from device.access.roster import Roster
from device.formats.codec import Document

BATCH_BYTES = 2**20
"""Profiles travel in batches of about this size, so that a small board never holds them all."""
MAX_PART_BYTES = 32 * 2**20
"""A sealed update, or one batch."""

Profiles = dict[bytes, bytes]
"""By name."""


@dataclass(frozen=True, slots=True)
class Cursor:
    """How much of a door's log the site already has."""

    log: str = ""
    sequence: int = 0


@dataclass(frozen=True, slots=True)
class Update:
    roster: Roster
    edition: str = ""
    """The hash of the whole roster's content, which the door only echoes."""
    cursor: Cursor = field(default_factory=Cursor)
    follows: dict[int, str] | None = None
    """The editions that this may replace, by serial. Release 0.1.0 did not say."""
    dropped: frozenset[str] | None = None
    """If given, `roster` lists only new and changed members. All others stay, but for these."""
    profiles: Profiles = field(default_factory=dict, repr=False)
    """Release 0.1.0 sent them all along with the roster."""

    def applied_to(self, held: Roster) -> Roster:
        if self.dropped is None:
            return self.roster
        members = {member.id: member for member in held.members if member.id not in self.dropped}
        members |= {member.id: member for member in self.roster.members}
        return replace(self.roster, members=tuple(members.values()))


def is_among(serial: int, edition: str, known: dict[int, str]) -> bool:
    """Release 0.1.0 did not keep every edition that it sent, so a blank one goes by its serial."""
    return known.get(serial) == "" or (edition != "" and edition in known.values())


def with_named_profiles(roster: Roster) -> tuple[Roster, Profiles]:
    """Take apart a roster whose members hold their profiles themselves."""
    members = [replace(member, profile=_name_of(member.profile)) for member in roster.members]
    pairs = zip(members, roster.members, strict=True)
    profiles = {named.profile: whole.profile for named, whole in pairs if named.profile}
    return replace(roster, members=tuple(members)), profiles


def _name_of(profile: bytes) -> bytes:
    return profile and hashlib.sha256(profile).hexdigest()[:32].encode()


def _name_the_profiles(update: dict[str, Any]) -> dict[str, Any]:
    profiles = {}
    for member in update["roster"]["members"]:
        content = member["profile"]
        member["profile"] = _name_of(content)
        profiles[member["profile"]] = content
    return update | {"profiles": profiles}


UPDATE = Document("roster", Update, 2, {1: _name_the_profiles}, first_release_bytes={"profile"})
PROFILES = Document("batch of profiles", Profiles)
