"""Putting a trained person on the site: anew, afresh, or with more takes."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from device.access.roster import MAX_MEMBERS
from device.formats import records
from device.vision.utterance import Utterance
from enroll_tool.site import names, profiles
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import Training, User
from enroll_tool.site.site import Site
from enroll_tool.training.enrolment import MAX_DECOYS, MAX_TAKES, Enrolment, enrol

Takes = Mapping[str, Utterance]
"""By the label that the administrator knows them by."""


@dataclass(frozen=True, slots=True)
class Material:
    takes: tuple[bytes, ...]
    decoys: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class Request:
    name: str
    how: Literal["new", "add", "replace"] = "new"
    words: int | None = None
    consented: date | None = None
    """Today for new takes of a new or replaced enrolment; unchanged when takes are added."""

    def check(self, site: Site) -> User | None:
        """Refuse what can be refused before anyone speaks. Gives the user, if they exist."""
        user = site.find_user(names.tidy(self.name))
        if self.consented and self.consented > date.today():
            raise SiteError(f"consent cannot have been given on {self.consented}")
        if user is None and self.how == "add":
            site.user(self.name)
        if user is None and len(site.users) >= MAX_MEMBERS:
            raise SiteError(f"a site takes {MAX_MEMBERS:,} users")
        if user and user.id in site.barred():
            raise SiteError(f"a door remembers {user.name}'s removal; remove them here too, first")
        if user and self.how == "new":
            raise SiteError(f"{user.name} is already enrolled; give --add or --replace")
        return user


def train(site: Site, request: Request, takes: Takes, decoys: Takes) -> Enrolment:
    user = request.check(site)
    if user is None or request.how != "add":
        return enrol(takes, decoys, request.words)
    old_takes, old_decoys = _stored(site, user)
    all_takes, surplus_takes = _topped_up(old_takes, takes, MAX_TAKES)
    all_decoys, surplus_decoys = _topped_up(old_decoys, decoys, MAX_DECOYS)
    enrolment = enrol(all_takes, all_decoys, request.words or user.training.words)
    # Enough new takes would outvote the old ones, and so change the password or the person.
    standing = old_takes.keys() & all_takes.keys()
    if 2 * len(standing & enrolment.takes.keys()) <= len(standing):
        raise SiteError(f"the new takes do not fit {user.name}'s; --replace starts afresh")
    return replace(enrolment, rejected=enrolment.rejected | surplus_takes | surplus_decoys)


def keep(site: Site, request: Request, enrolment: Enrolment) -> User:
    with site.edit() as index:
        user = request.check(site)
        others = [other for other in site.users.values() if other is not user]
        if others and (id := profiles.matcher(site, others).recognise([*enrolment.takes.values()])):
            raise SiteError(f"this person is already enrolled, as {site.users[id].name}")
        adding = user is not None and request.how == "add"
        words = request.words or (user.training.words if user and adding else None)
        training = _store(site, enrolment, words)
        if user is None:
            user = User(secrets.token_hex(8), names.tidy(request.name), date.today(), training)
            index.users[user.id] = user
        elif not adding:
            # Wrong guesses at the old password are forgotten. The administrator's word stands.
            user.rules = replace(user.rules.resumed(), suspended=user.rules.suspended)
            user.consented = date.today()
        user.training, user.consented = training, request.consented or user.consented
    return user


def retrain(site: Site, name: str) -> Enrolment:
    """All of the stored takes stay, even those that this version's training leaves out."""
    with site.edit():
        user = site.user(name)
        enrolment = enrol(*_stored(site, user), user.training.words)
        profile = site.vault.put(enrolment.profile.to_bytes())
        user.training = replace(user.training, profile=profile, strength=enrolment.strength)
    return enrolment


def _store(site: Site, enrolment: Enrolment, words: int | None) -> Training:
    material = Material(
        tuple(take.to_bytes() for take in enrolment.takes.values()),
        tuple(decoy.to_bytes() for decoy in enrolment.decoys.values()),
    )
    blobs = site.vault.put(enrolment.profile.to_bytes()), site.vault.put(records.dump(material))
    return Training(*blobs, len(material.takes), words, enrolment.strength)


def _stored(site: Site, user: User) -> tuple[Takes, Takes]:
    def labelled(noun: str, tracks: tuple[bytes, ...]) -> Takes:
        return {f"stored {noun} {n}": Utterance.from_bytes(t) for n, t in enumerate(tracks, 1)}

    material = records.load(Material, site.vault.get(user.training.material))
    return labelled("take", material.takes), labelled("decoy", material.decoys)


def _topped_up(old: Takes, new: Takes, limit: int) -> tuple[Takes, dict[str, str]]:
    """Old and new together within the limit, and why the others were left out."""
    stored = {take.mouths.tobytes() for take in old.values()}
    left_out = {label: "already stored" for label in new if new[label].mouths.tobytes() in stored}
    fresh = [label for label in new if label not in left_out]
    if old and len(fresh) > limit - min(len(old), limit // 2):
        raise SiteError(f"add at most {limit - min(len(old), limit // 2)} of a kind at a time")
    for label in list(old)[: max(0, len(old) + len(fresh) - limit)]:
        left_out[label] = f"the oldest makes room, as a profile holds {limit}"
    both = {**old, **new}
    return {label: take for label, take in both.items() if label not in left_out}, left_out
