"""The profiles that a door can score, and what it has learned of each face since.

The matcher's libraries are imported on first use, since the exit button must not wait for them.
"""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from device.access.credentials import EntryMethod
from device.access.roster import Member, Roster
from device.errors import LipgateError
from device.matching.verdict import Verdict
from device.supervisor import describe

if TYPE_CHECKING:
    from device.matching.matcher import Matcher
    from device.matching.profile import Profile
    from device.storage.overlays import OverlayStore
    from device.vision.face_network import FaceNetwork
    from device.vision.face_picture import FacePicture
    from device.vision.utterance import Utterance

ReadProfile = Callable[[bytes], bytes]
"""From what a member's `profile` field holds to the profile itself."""

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Loaded:
    matcher: "Matcher"
    unscorable: dict[str, str]
    """Why, by user ID."""
    network_fault: str | None
    sources: dict[str, Hashable]
    """What tells each user's profile from their next."""


class Gallery:
    def __init__(self, models: Path | None = None, overlays: Path | None = None) -> None:
        """Without `models` there is no face network; without `overlays`, no lasting learning."""
        self._models, self._overlay_folder = models, overlays
        self.served: Loaded | None = None

    def load(self, roster: Roster, read_profile: ReadProfile | None = None) -> Loaded:
        """Changes nothing. Profiles that are being served already are not read again."""
        from device.matching.matcher import Matcher

        served = self.served
        profiles, problems, sources = {}, {}, {}
        for member in _by_lips(roster.members):
            source = member.profile if read_profile else hash(member.profile)
            if served and served.sources.get(member.id) == source:
                profile: Profile | str = served.matcher.profiles[member.id]
            else:
                profile = _parse(member, read_profile)
            if isinstance(profile, str):
                problems[member.id] = profile
            else:
                profiles[member.id], sources[member.id] = profile, source
        network, fault = self._network()
        return Loaded(Matcher(profiles, network, self._overlays), problems, fault, dict(sources))

    def forget_others(self, loaded: Loaded) -> str | None:
        """Erase what was learned of anyone but these profiles. Says why if that failed."""
        try:
            self._overlays.sync(loaded.matcher.profiles)
        except OSError as error:
            return f"{self._overlay_folder}: {error.strerror}"
        return None

    def learn(self, verdict: Verdict) -> None:
        try:
            self._overlays.learn(verdict)
        except OSError as error:
            _logger.warning("%s: %s", self._overlay_folder, error.strerror)

    @cached_property
    def _overlays(self) -> "OverlayStore":
        from device.storage.overlays import OverlayStore

        return OverlayStore(self._overlay_folder)

    def _network(self) -> tuple["FaceNetwork | None", str | None]:
        if self._models is None:
            return None, None
        try:
            from device.vision.face_network import load_face_network

            return load_face_network(self._models), None
        except Exception as error:  # the mouth's filters work without it, and so must a push
            return None, describe(error)


class DoorMatcher:
    """Whichever profiles are being served. It applies no rules, but heeds a card that was shown."""

    def __init__(self, gallery: Gallery, named: Callable[[], str | None]) -> None:
        self._gallery, self._named = gallery, named

    def prepare(self, pictures: Sequence["FacePicture"]) -> None:
        if served := self._gallery.served:
            served.matcher.prepare(pictures)

    def judge(self, utterance: "Utterance") -> Verdict:
        served = self._gallery.served
        return served.matcher.judge(utterance, self._named()) if served else Verdict("no roster")


def unscorable(roster: Roster, read_profile: ReadProfile | None = None) -> dict[str, str]:
    """Why, for each user whose profile this release cannot score."""
    parsed = ((each.id, _parse(each, read_profile)) for each in _by_lips(roster.members))
    return {user: profile for user, profile in parsed if isinstance(profile, str)}


def _by_lips(members: Iterable[Member]) -> Iterator[Member]:
    return (
        each for each in members if each.profile and each.credentials.method is EntryMethod.LIPS
    )


def _parse(member: Member, read_profile: ReadProfile | None) -> "Profile | str":
    """The profile, or what is wrong with it."""
    from device.matching.profile import Profile

    try:
        return Profile.from_bytes(read_profile(member.profile) if read_profile else member.profile)
    except LipgateError as error:
        return str(error)
