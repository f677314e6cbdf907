"""Takes and decoys to a profile."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from device.errors import LipgateError
from device.matching.patches import patches_of
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.vision.utterance import Utterance
from enroll_tool.training import calibration, screening
from enroll_tool.training.filters import identity_filter, registered
from enroll_tool.training.password import train_password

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


def enrol(
    takes: Mapping[str, Utterance], decoys: Mapping[str, Utterance], words: int | None = None
) -> Enrolment:
    """Takes and decoys are given by the names that `rejected` should use for them."""
    if len(takes) > MAX_TAKES or len(decoys) > MAX_DECOYS:
        raise EnrolmentError(f"the limits are {MAX_TAKES} takes and {MAX_DECOYS} decoys")
    right, other = (
        {name: patches_of(each.mouths) for name, each in group.items()} for group in (takes, decoys)
    )
    rejected: dict[str, str] = {}

    def leave_out(group: dict[str, np.ndarray], which: Iterable[bool], why: str) -> None:
        for name in list(itertools.compress(group, which)):
            del group[name]
            rejected[name] = why

    def require_takes() -> None:
        if len(right) < MIN_TAKES:
            raise EnrolmentError(
                f"at least {MIN_TAKES} good takes are needed, and there are {len(right)}", rejected
            )

    require_takes()
    strange = screening.strangers(list(right.values()), list(other.values()))
    leave_out(other, strange[len(right) :], "a different person")
    leave_out(right, strange, "a different person")
    while True:
        require_takes()
        patches = registered([*right.values(), *other.values()])
        with threadpool_limits(1):  # on matrices this small, threads mostly wait for each other
            password = train_password(patches[: len(right)], patches[len(right) :], words)
        odd = screening.odd_takes(password)
        if not odd.any():
            break
        leave_out(right, odd, "unlike the others")

    seconds = np.median([takes[name].duration for name in right])
    if seconds < MIN_SECONDS or not calibration.gap(password) >= calibration.MIN_GAP:
        raise EnrolmentError(
            "the takes have too little motion in common to be told from other speech; "
            "mouth the same, longer phrase in each",
            rejected,
        )
    threshold = float(np.float32(calibration.threshold(password)))  # as it is stored
    filter_ = Quantized.of(identity_filter(patches))
    profile = Profile(
        filter_, password.ensemble, password.expected, threshold, calibration.leads(password)
    )
    kept_takes, kept_decoys = {n: takes[n] for n in right}, {n: decoys[n] for n in other}
    return Enrolment(profile, kept_takes, kept_decoys, rejected, calibration.strength(password))
