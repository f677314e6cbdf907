"""Who is enrolled from which clips, and what kind of trial each test clip makes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from enroll_tool.evaluation.manifest import Clip


class Case(StrEnum):
    GENUINE = "genuine"
    A = "A"
    NEAR = "near"
    B = "B"
    C = "C"


IMPOSTORS = {
    Case.A: "owner, wrong phrase",
    Case.NEAR: "owner, one word wrong",
    Case.B: "stranger, right phrase",
    Case.C: "stranger, wrong phrase",
}
NOT_ENROLLED = "not enrolled"


@dataclass(frozen=True, slots=True)
class Account:
    person: str
    phrase: str
    takes: tuple[Clip, ...] = field(default=(), compare=False, repr=False)
    decoys: tuple[Clip, ...] = field(default=(), compare=False, repr=False)
    added: tuple[Clip, ...] = field(default=(), compare=False, repr=False)
    """Takes that are given later, as to `enroll --add`."""

    @property
    def words(self) -> int:
        return len(self.phrase.split())

    def case_of(self, clip: Clip) -> Case:
        if clip.person != self.person:
            return Case.B if clip.phrase == self.phrase else Case.C
        if clip.phrase == self.phrase:
            return Case.GENUINE
        said, password = clip.phrase.casefold().split(), self.phrase.casefold().split()
        alike = len(said) == len(password) > 1
        return Case.NEAR if alike and sum(map(str.__ne__, said, password)) == 1 else Case.A


def accounts_of(clips: Iterable[Clip]) -> list[Account]:
    takes, added, decoys = defaultdict(list), defaultdict(list), defaultdict(list)
    for clip in clips:
        if clip.role == "enrol":
            takes[clip.person, clip.phrase].append(clip)
        elif clip.role == "add":
            added[clip.person, clip.phrase].append(clip)
        elif clip.role == "decoy":
            decoys[clip.person].append(clip)
    return [
        Account(person, phrase, tuple(own), tuple(decoys[person]), tuple(added[person, phrase]))
        for (person, phrase), own in takes.items()
    ]


@dataclass(frozen=True, slots=True)
class Presentation:
    """What is shown to the camera: a clip, perhaps under a condition or made into an attack."""

    clip: Clip
    alteration: str = ""
    extras: tuple[Clip, ...] = ()
    """The other clips that an attack is cut from."""


@dataclass(frozen=True, slots=True)
class Outcome:
    reason: str
    score: float = float("-inf")
    """Higher is more like the owner. What could not be scored is denied with the lowest score."""
    granted: bool = False
    acquired: bool = True
    """False if the clip held no utterance."""
    detail: Mapping[str, Any] | None = None
    """For the method's own findings."""
    face_score: float | None = None
    """The face gate's score alone, which passes at 0. Only the product has one."""


@dataclass(frozen=True, slots=True)
class Trial:
    account: Account
    probe: Presentation
    outcome: Outcome

    @property
    def case(self) -> Case:
        return self.account.case_of(self.probe.clip)

    @property
    def wrong(self) -> bool:
        return self.outcome.granted != (self.case is Case.GENUINE)
