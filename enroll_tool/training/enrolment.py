"""Takes and decoys to a profile."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from device.errors import LipgateError
from device.matching.patches import patches_of
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.vision.utterance import Utterance
from enroll_tool.training.filters import identity_filter
from enroll_tool.training.password import train_password

MIN_TAKES = 3
MAX_TAKES = 40
MAX_DECOYS = 20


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
    strength: str


def enrol(
    takes: Mapping[str, Utterance], decoys: Mapping[str, Utterance], words: int | None = None
) -> Enrolment:
    if len(takes) < MIN_TAKES:
        raise EnrolmentError(f"{len(takes)} good takes are too few; {MIN_TAKES} are needed")
    right = [patches_of(take.mouths) for take in takes.values()]
    other = [patches_of(decoy.mouths) for decoy in decoys.values()]
    password = train_password(right, other, words)
    threshold = float(np.float32(0.6 * password.takes.mean()))
    filter_ = Quantized.of(identity_filter(right + other))
    profile = Profile(filter_, password.ensemble, password.expected, threshold)
    return Enrolment(profile, dict(takes), dict(decoys), {}, "fair")
