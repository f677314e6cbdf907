"""The site's profiles, ready to send or to score.

One that is out of date or damaged is trained again from its takes when it is first needed. If that
fails, its owner alone is left out. numpy is slow to import, so it waits until it is needed.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from device.errors import LipgateError
from device.formats.errors import TooNewError
from device.formats.versions import check
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import PROFILE_VERSION, Training, User
from enroll_tool.site.site import Site
from enroll_tool.site.takes import MATERIAL_DOCUMENT, Material
from enroll_tool.site.vault import Blob

if TYPE_CHECKING:
    from device.matching.matcher import Matcher
    from enroll_tool.training.enrolment import Enrolment

T = TypeVar("T")
SAVE_SECONDS = 5
"""A long retraining is saved this often, so that little is lost if it is interrupted."""


@dataclass(frozen=True, slots=True)
class Retrained:
    user: User
    """As they were before."""
    enrolment: "Enrolment | None"
    failure: LipgateError | None = None


def stored(site: Site, users: Iterable[User]) -> dict[str, bytes]:
    """By ID, for those of the users who have a profile."""
    return _usable(site, users, bytes)


def bring_up_to_date(site: Site) -> None:
    """Do now any retraining that is known to be due, so that no edit has to wait for it."""
    due = (
        user
        for user in site.users_at()
        if user.training and (user.training.version < PROFILE_VERSION or user.training.fault)
    )
    stored(site, due)


def matcher(site: Site, users: Iterable[User] | None = None) -> "Matcher":
    """Of everyone who can be had, or else of exactly these users."""
    if users is None:
        return matcher_of_any(site, site.users_at())
    users = list(users)
    found = matcher_of_any(site, users)
    for user in users:
        if user.id not in found.profiles:
            raise SiteError(f"{user.name} has no profile that can be used")
    return found


def matcher_of_any(site: Site, users: Iterable[User]) -> "Matcher":
    from device.matching.matcher import Matcher
    from device.matching.profile import Profile
    from enroll_tool.face_models import face_network

    found = _usable(site, users, Profile.from_bytes)
    needs_network = any(profile.face for profile in found.values())
    return Matcher(found, face_network(site.notify) if needs_network else None)


def material_of(site: Site, training: Training) -> Material:
    return MATERIAL_DOCUMENT.load(site.vault.get(training.material))


def retrain(site: Site, user: User) -> Retrained:
    """From all of the stored takes. Nothing is saved."""
    from enroll_tool.site import training

    assert user.training
    try:
        check("profile", user.training.version, PROFILE_VERSION)
        material = material_of(site, user.training)
        return Retrained(user, training.retrain(site, material, user.training.words))
    except LipgateError as error:
        return Retrained(user, None, error)


def save(site: Site, results: Sequence[Retrained]) -> None:
    """A result is dropped if its user has meanwhile been removed, enrolled again or retrained."""
    with site.edit():
        for result in results:
            user, before = site.users.get(result.user.id), result.user.training
            if not (user and user.training and before and user.training.profile == before.profile):
                continue
            if result.enrolment:
                kept = before.material, before.words, user.training.recorded
                user.training = trained(site, result.enrolment, *kept)
            else:
                user.training = replace(user.training, fault=str(result.failure))


def trained(
    site: Site, enrolment: "Enrolment", material: Blob, words: int | None, recorded: float | None
) -> Training:
    """Inside an edit: store the profile, and give the record that names it."""
    return Training(
        site.vault.put(enrolment.profile.to_bytes()),
        material,
        len(enrolment.takes),
        words,
        enrolment.strength,
        whole_face=enrolment.profile.face is not None,
        pictures=any(take.pictures for take in enrolment.takes.values()),
        duress_takes=len(enrolment.duress),
        recorded=recorded,
    )


def _usable(site: Site, users: Iterable[User], parse: Callable[[bytes], T]) -> dict[str, T]:
    users = list(users)
    found: dict[str, T] = {}
    unusable = []
    for user in users:
        try:
            if user.training:
                found[user.id] = parse(_current(site, user.training))
        except TooNewError as error:
            site.notify(f"{user.name} is left out: {error}.")
        except LipgateError:
            unusable.append(user)
    if unusable and not site.editing and site.is_stale():  # another command erased the blobs
        site.reload()
        return _usable(site, (site.users[u.id] for u in users if u.id in site.users), parse)
    return found | {id: parse(profile) for id, profile in _mend(site, unusable).items()}


def _current(site: Site, training: Training) -> bytes:
    if unsaved := site.memory.unsaved.get(training.material.name):
        return unsaved
    if training.version < PROFILE_VERSION or training.fault:
        raise SiteError("it must be trained again")
    return site.vault.get(training.profile)


def _mend(site: Site, users: Sequence[User]) -> dict[str, bytes]:
    mended: dict[str, bytes] = {}
    pending: list[Retrained] = []
    writable, saved = True, time.monotonic()
    for done, user in enumerate(users, 1):
        assert user.training
        if not user.training.fault:
            site.notify(f"[{done}/{len(users)}] Retraining {user.name} from the stored takes...")
        result = retrain(site, user)
        if result.enrolment:
            mended[user.id] = result.enrolment.profile.to_bytes()
        elif isinstance(result.failure, TooNewError):
            site.notify(f"{user.name} is left out: {result.failure}.")
        else:
            site.notify(
                f"{user.name} is left out, and needs `lipgate enroll --replace`: {result.failure}."
            )
        if result.enrolment or str(result.failure) != user.training.fault:
            pending.append(result)
        if pending and (done == len(users) or time.monotonic() - saved > SAVE_SECONDS):
            writable = writable and _try_to_save(site, pending)
            if not writable:
                _remember(site, pending)
            pending, saved = [], time.monotonic()
    return mended


def _try_to_save(site: Site, results: Sequence[Retrained]) -> bool:
    try:
        save(site, results)
    except (SiteError, OSError) as error:
        if site.editing:
            raise
        site.notify(f"The new profiles will last only until this command ends: {error}.")
        return False
    return True


def _remember(site: Site, results: Sequence[Retrained]) -> None:
    for result in results:
        if result.enrolment and result.user.training:
            name = result.user.training.material.name
            site.memory.unsaved[name] = result.enrolment.profile.to_bytes()
