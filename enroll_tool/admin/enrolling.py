"""Enrolling a person: anew, afresh, with more takes, or with a duress password.

draft = Draft(site, Request("Ada"))       refuses now what it can
while prompt := draft.next_prompt():      or draft.add_clips(...)
    draft.add(prompt, utterance, Source.WEBCAM)
draft.train()                             on failure, `next_prompt` may ask for some again
draft.keep()                              the only step that changes the site
"""

import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Literal

from device.access.credentials import EntryMethod
from device.errors import LipgateError
from device.matching.descriptor import Describer
from device.vision.utterance import Utterance
from enroll_tool.admin import admission, changes, people
from enroll_tool.admin.changes import Change
from enroll_tool.face_models import ensure_models, face_network
from enroll_tool.site import clip_folders, names, profiles, training
from enroll_tool.site.errors import SiteError
from enroll_tool.site.index import User
from enroll_tool.site.site import Site, by_name
from enroll_tool.site.takes import MATERIAL_DOCUMENT, Material, Source, Take
from enroll_tool.site.training import Takes, labelled, utterances
from enroll_tool.training import screening
from enroll_tool.training.enrolment import MAX_DECOYS, MAX_TAKES, Enrolment, EnrolmentError, enrol

LIVE_TAKES, LIVE_DECOYS, LIVE_ROUNDS = 5, 3, 3
_NOTHING_NEW = "none of the new takes can be used, so nothing is changed"


class AnotherPerson(SiteError):
    """The new takes may not show the person who is enrolled. `keep` can be told to go on."""


@dataclass(frozen=True, slots=True)
class Request:
    name: str
    how: Literal["new", "add", "replace", "duress"] = "new"
    words: int | None = None
    consented: date | None = None
    """Today for a new or replaced enrolment; unchanged when takes are added."""
    change: Change = field(default_factory=Change)
    """Made in the same step, so that nobody is ever on a roster without their limits."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """What to ask for next, in a live enrolment."""

    kind: Literal["take", "decoy"]
    number: int
    of: int

    @property
    def label(self) -> str:
        return f"{self.kind} {self.number}"


@dataclass(frozen=True, slots=True)
class ClipNews:
    path: Path
    done: int
    of: int
    seconds: float | None
    problem: str | None


class Draft:
    """An enrolment under way. It holds no lock, so others may change the site meanwhile."""

    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.request = site, request
        self.takes: Takes = {}
        self.decoys: Takes = {}
        self.rejected: dict[str, str] = {}
        """Why the last training left out each take or decoy that it did."""
        self.enrolment: Enrolment | None = None
        self._rounds = 0
        self._doubt: str | None = None
        self._material = Material((), ())
        self._user = site.find_user(names.tidy(request.name))
        self._check_request()
        self._id = self._changed_user().id
        self._former = self._stored_material()
        self._stored = self._former if request.how in ("add", "duress") else Material((), ())
        """What the new takes are joined to."""

    def next_prompt(self) -> Prompt | None:
        """None when there are enough to train on."""
        prompts = [Prompt("take", n + 1, LIVE_TAKES) for n in range(LIVE_TAKES)]
        if self.request.how != "duress" or not self._stored.decoys:
            prompts += [Prompt("decoy", n + 1, LIVE_DECOYS) for n in range(LIVE_DECOYS)]
        return next((each for each in prompts if each.label not in self.takes | self.decoys), None)

    def add(
        self, prompt: Prompt, utterance: Utterance, source: Source, door: str | None = None
    ) -> None:
        kept = self.takes if prompt.kind == "take" else self.decoys
        kept[prompt.label] = Take(utterance.to_bytes(), time.time(), source, door)
        self.enrolment = None

    def add_clips(self, takes: Sequence[Path], decoys: Sequence[Path] = ()) -> Iterator[ClipNews]:
        clips = [*takes, *decoys]
        found = clip_folders.track(clips, ensure_models())
        for done, (clip, take) in enumerate(zip(clips, found, strict=True), 1):
            if isinstance(take, str):
                yield ClipNews(clip, done, len(clips), None, take)
                continue
            kept = self.takes if done <= len(takes) else self.decoys
            kept[str(clip)] = Take(take.to_bytes(), clip.stat().st_mtime, Source.CLIP)
            self.enrolment = None
            yield ClipNews(clip, done, len(clips), take.duration, None)

    def train(self) -> Enrolment:
        """`rejected` says what was left out, whether this succeeds or not."""
        self._rounds += 1
        self.rejected, self.enrolment = {}, None
        try:
            self.enrolment = self._train()
        except EnrolmentError as error:
            self.rejected |= error.rejected
            raise
        return self.enrolment

    def ask_again(self) -> bool:
        """After a live training failed: drop what spoilt it. False if that would not help."""
        spoilt = self.rejected.keys() & (self.takes | self.decoys)
        if self._rounds >= LIVE_ROUNDS or not spoilt:
            return False
        for label in spoilt:
            self.takes.pop(label, None)
            self.decoys.pop(label, None)
        return True

    def keep(self, another_person: bool = False) -> User:
        """Raises AnotherPerson, unless an administrator has seen that doubt and overrules it."""
        site = self.site
        if site.is_stale():
            site.reload()
        self._changed_user()
        enrolment = self.enrolment or self.train()
        # The slow search comes before the lock, and then only newcomers are left to try.
        self._check_not_enrolled(enrolment, site.users.values())
        if self._doubt and not another_person:
            raise AnotherPerson(self._doubt)
        searched = set(map(_basis, site.users.values()))
        with site.edit():
            user = self._changed_user()
            newcomers = [each for each in site.users.values() if _basis(each) not in searched]
            self._check_not_enrolled(enrolment, newcomers)
            self._enrol(user, enrolment)
            changes.put(site, [user])
            detail = ", ".join(filter(None, (_HOW[self.request.how], str(self.request.change))))
            site.record("enroll", user.id, detail=detail)
        self._id = user.id
        return user

    def side_effects(self) -> Iterator[str]:
        """A sentence for each thing that keeping this enrolment takes away."""
        if (user := self._user) is None:
            return
        if user.credentials.method is not EntryMethod.LIPS:
            yield f"{user.name} now comes in by password, and no longer by card without it."
        # A new password might be too like it.
        if user.training and user.training.duress_takes and self.request.how == "replace":
            yield f"{user.name}'s duress password goes with the old one, and can be enrolled again."

    def obstacle_to_trial(self, door: str) -> str | None:
        """After `keep`: why a real attempt at the door should not be asked for now."""
        if self.request.how == "duress":
            return "it would raise the alarm"
        site, now = self.site, admission.local_now(self.site)
        user = site.users.get(self._id)
        refusal = admission.why(site, user, site.door(door), now).refusal if user else "removed"
        return refusal and f"the rules keep them out of {door} just now ({refusal})"

    def _check_request(self) -> None:
        request, user = self.request, self._user
        if request.consented and request.consented > date.today():
            raise SiteError(f"consent cannot have been given on {request.consented}")
        if request.how in ("add", "duress") and not self.site.user(request.name).training:
            raise SiteError(f"{self.site.user(request.name).name} has no password yet to add to")
        if user and user.training and request.how == "new":
            raise SiteError(f"{user.name} is already enrolled; give --add or --replace")
        if request.change.given("method", "code"):
            raise SiteError("someone who enrols comes in by their lips")

    def _changed_user(self) -> User:
        """The user as the request leaves them, unless another command has got there first."""
        site, before = self.site, self._user
        if before is None:
            people.check_room(site)
            user = people.new_user(self.request.name)
        elif (now := site.users.get(before.id)) is None:
            raise SiteError(f"{before.name} was removed meanwhile, so nothing is changed")
        elif _basis(now) != _basis(before):
            raise SiteError(f"{now.name}'s enrolment was changed meanwhile, so this one is dropped")
        elif now.id in site.barred():
            raise SiteError(f"a door remembers {now.name}'s removal; remove them here too, first")
        else:
            user = now
        user = changes.changed(site, user, replace(self.request.change, method=EntryMethod.LIPS))
        changes.check_unique(site, [user])
        return user

    def _stored_material(self) -> Material:
        if not (self._user and self._user.training):
            return Material((), ())
        try:
            material = profiles.material_of(self.site, self._user.training)
            utterances(labelled("take", material.takes))  # better to fail before anyone speaks
            return material
        except LipgateError as error:
            if self.request.how == "replace":  # the only remedy, with nothing left to compare
                return Material((), ())
            raise SiteError(f"{error}; --replace starts afresh") from error

    def _train(self) -> Enrolment:
        old_takes, old_duress = labelled("take", self._stored.takes), self._stored.duress
        if self.request.how == "duress":
            takes, duress = old_takes, self.takes
        else:
            takes = self._topped_up(old_takes, self.takes, MAX_TAKES)
            duress = labelled("duress take", old_duress)
        decoys = self._topped_up(labelled("decoy", self._stored.decoys), self.decoys, MAX_DECOYS)
        stored = (takes | decoys | duress).keys() - (self.takes | self.decoys).keys()
        if old_takes and not self.takes.keys() & (takes | duress):
            raise EnrolmentError(_NOTHING_NEW)
        network = face_network(self.site.notify)
        same = self._same_person(self._stored, utterances(self.takes), network)
        enrolment = enrol(
            utterances(takes),
            utterances(decoys),
            self._words(),
            network=network,
            stored=stored,
            duress=utterances(duress),
            vouched=same is None,  # for now: `keep` asks
        )
        self.rejected |= enrolment.rejected
        # Enough new takes would outvote the old ones, and so change the password or the person.
        standing = stored & takes.keys()
        if self._user and standing and 2 * len(standing & enrolment.takes.keys()) <= len(standing):
            raise SiteError(
                f"the new takes do not fit {self._user.name}'s; --replace starts afresh"
            )
        if not self.takes.keys() & (enrolment.takes | enrolment.duress):
            raise EnrolmentError(_NOTHING_NEW)
        live = any(take.source is not Source.CLIP for take in self.takes.values())
        if live and not enrolment.decoys:
            raise EnrolmentError("a live enrolment needs a decoy, and none can be used")

        def kept(group: Takes) -> tuple[Take, ...]:
            refused = enrolment.rejected.keys() & (self.takes | self.decoys)
            return tuple(take for label, take in group.items() if label not in refused)

        if self.request.how == "replace":
            same = self._same_person(self._former, enrolment.takes, network)
        self._doubt = self._doubt_about(same)
        self._material = Material(kept(takes), kept(decoys), kept(duress))
        return enrolment

    def _topped_up(self, old: Takes, new: Takes, limit: int) -> Takes:
        """Old and new together, within the limit."""
        stored = {each.mouths.tobytes() for each in utterances(old).values()}
        copies = [n for n, each in utterances(new).items() if each.mouths.tobytes() in stored]
        left_out = dict.fromkeys(copies, "already stored")
        fresh, room = len(new) - len(copies), limit - min(len(old), limit // 2)
        if old and fresh > room:
            raise SiteError(f"add at most {room} of a kind at a time")
        for label in list(old)[: max(0, len(old) + fresh - limit)]:
            left_out[label] = f"the oldest makes room, as a profile holds {limit}"
        self.rejected |= left_out
        return {label: take for label, take in (old | new).items() if label not in left_out}

    def _words(self) -> int | None:
        old = self._user.training if self._user and self._stored.takes else None
        if old and self.request.how == "duress":
            return old.words
        return self.request.words or (old.words if old else None)

    @staticmethod
    def _same_person(
        former: Material, new: dict[str, Utterance], network: Describer | None
    ) -> bool | None:
        """None where only mouths can be compared, and they differ, as they may from day to day."""
        if not (former.takes and new):
            return True
        old = [Utterance.from_bytes(take.utterance) for take in former.takes]
        return screening.same_person(old, [*new.values()], network)

    def _doubt_about(self, same: bool | None) -> str | None:
        if same or not self._user:
            return None
        name = self._user.name
        if same is None:
            return f"only mouths can be compared, and they do not show that this is {name}"
        return f"these takes do not look like the {name} who is enrolled"

    def _check_not_enrolled(self, enrolment: Enrolment, users: Iterable[User]) -> None:
        others = {user.id: user for user in users if user.training and user.id != self._id}
        new = [take for label, take in enrolment.takes.items() if label in self.takes]
        if others and new:
            matcher = profiles.matcher_of_any(self.site, others.values())
            if id := matcher.recognise(new):
                raise SiteError(f"this person is already enrolled, as {others[id].name}")

    def _enrol(self, user: User, enrolment: Enrolment) -> None:
        if self.request.how in ("new", "replace"):
            user.consented = date.today()
            if self._user:
                # Wrong guesses at the old password are forgotten. The administrator's word stands.
                user.rules = replace(user.rules.resumed(), suspended=user.rules.suspended)
        user.consented = self.request.consented or user.consented
        user.usage = replace(user.usage, recent="")
        material = self.site.vault.put(MATERIAL_DOCUMENT.dump(self._material))
        user.training = profiles.trained(self.site, enrolment, material, self._words(), time.time())


_HOW = {"new": "", "add": "more takes", "replace": "afresh", "duress": "second password"}


def _basis(user: User) -> Hashable:
    """What an enrolment builds on or overwrites. Retraining and rules leave it alone."""
    return user.training and user.training.material, user.credentials.method


def retrain(site: Site, who: Iterable[str] = ()) -> Iterator[profiles.Retrained]:
    """Those named, or everyone, from their stored takes. A failure changes nothing."""
    users = people.named(site, who)
    if missing := [user.name for user in users if not user.training]:
        raise SiteError(f"{missing[0]} has no takes to be trained from")
    for id in [user.id for user in users or by_name(site.users.values())]:
        if (user := site.users.get(id)) and user.training:
            result = profiles.retrain(site, user)
            if result.enrolment:
                profiles.save(site, [result])
            yield result


def forget_duress(site: Site, name: str) -> User:
    before = site.user(name)
    if not (before.training and before.training.duress_takes):
        raise SiteError(f"{before.name} has no duress password")
    material = replace(profiles.material_of(site, before.training), duress=())
    enrolment = training.retrain(site, material, before.training.words)
    with site.edit():
        user = site.users.get(before.id)
        if not user or _basis(user) != _basis(before):
            raise SiteError(f"{before.name} was changed meanwhile, so nothing is changed")
        blob = site.vault.put(MATERIAL_DOCUMENT.dump(material))
        old = before.training
        user.training = profiles.trained(site, enrolment, blob, old.words, old.recorded)
        site.record("change", user.id, detail="second password erased")
    return user
