"""Takes and decoys to a profile."""

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from device.errors import LipgateError
from device.matching.patches import patches_of
from device.matching.probe import Describer
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.vision.utterance import Utterance
from enroll_tool.training import calibration, screening
from enroll_tool.training.filters import identity_filter, registered
from enroll_tool.training.password_enrolment import TakesError, enrol_password

MIN_TAKES = 3
MAX_TAKES = 40
MAX_DECOYS = 20
MIN_SECONDS = 0.35  # of motion, which a password of half a second exceeds


class EnrolmentError(LipgateError):
    def __init__(self, message: str, rejected: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.rejected = dict(rejected or {})


@dataclass(frozen=True)
class Enrolment:
    profile: Profile
    takes: dict[str, Utterance]
    decoys: dict[str, Utterance]
    rejected: dict[str, str]
    """Why each of the others was left out."""
    strength: calibration.Strength
    duress: dict[str, Utterance] = field(default_factory=dict)


def enrol(
    takes: Mapping[str, Utterance],
    decoys: Mapping[str, Utterance],
    words: int | None = None,
    *,
    network: Describer | None = None,
    stored: Collection[str] = (),
    duress: Mapping[str, Utterance] | None = None,
) -> Enrolment:
    """Takes and decoys are given by the names that `rejected` should use for them."""
    if len(takes) > MAX_TAKES or len(decoys) > MAX_DECOYS:
        raise EnrolmentError(f"the limits are {MAX_TAKES} takes and {MAX_DECOYS} decoys")
    right, other = (
        {name: patches_of(each.mouths) for name, each in group.items()} for group in (takes, decoys)
    )
    rejected: dict[str, str] = {}
    if len(right) >= MIN_TAKES:
        strange = screening.strangers(list(right.values()), list(other.values()))
        for group, which in (other, strange[len(right) :]), (right, strange):
            for name in list(itertools.compress(group, which)):
                del group[name]
                rejected[name] = "a different person"
    if len(right) < MIN_TAKES:
        raise EnrolmentError(
            f"at least {MIN_TAKES} good takes are needed, and there are {len(right)}", rejected
        )
    if np.median([takes[name].duration for name in right]) < MIN_SECONDS:
        raise EnrolmentError("the takes have too little motion", rejected)
    patches = registered([*right.values(), *other.values()])
    right, other = dict(zip(right, patches)), dict(zip(other, patches[len(right) :]))  # noqa: B905
    try:
        password = enrol_password(right, other, words, stored)
    except TakesError as error:
        raise EnrolmentError(str(error), rejected | error.rejected) from error
    rejected |= password.rejected
    profile = Profile(Quantized.of(identity_filter(patches)), password.model)
    kept = (
        {n: each for n, each in group.items() if n not in rejected} for group in (takes, decoys)
    )
    return Enrolment(profile, next(kept), next(kept), rejected, password.strength)
