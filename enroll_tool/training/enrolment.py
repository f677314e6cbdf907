"""Takes and decoys to a profile."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from device.errors import LipgateError
from device.matching.descriptor import Describer
from device.matching.identity import design_filter
from device.matching.password import PasswordModel, Speech
from device.matching.profile import Profile
from device.matching.quantize import Quantized
from device.vision.utterance import Utterance
from enroll_tool.training import calibration, screening
from enroll_tool.training.agreement import MIN_TAKES, TakesError
from enroll_tool.training.filters import registered
from enroll_tool.training.looks import face_template
from enroll_tool.training.password_enrolment import TrainedPassword, enrol_password

MAX_TAKES = 40
MAX_DECOYS = 20
MIN_SECONDS = 0.35  # of motion, which a password of half a second exceeds
DURESS_GAP = 3.0  # points by which each password's takes must typically fail the other
BEGINNING_GAP = 1.0  # the same for their beginnings, which the door scores at a pause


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


@contextmanager
def _one_thread() -> Iterator[None]:
    """More would mostly wait for each other, and make the profile depend on the number of cores."""
    with threadpool_limits(1):
        yield


@_one_thread()
def enrol(
    takes: Mapping[str, Utterance],
    decoys: Mapping[str, Utterance],
    words: int | None = None,
    *,
    network: Describer | None = None,
    stored: Collection[str] = (),
    vouched: bool = False,
    duress: Mapping[str, Utterance] | None = None,
) -> Enrolment:
    """Clips are given by the names that `rejected` should use for them, no two alike.

    `stored` names those that the profile already has, which say whose face and which password
    this is. If the administrator has `vouched` for the others, they need only agree among
    themselves. `duress` are takes of a second password. Without a `network` or pictures of the
    face, the profile knows the mouth alone.
    """
    duress = duress or {}
    if max(len(takes), len(duress)) > MAX_TAKES or len(decoys) > MAX_DECOYS:
        raise EnrolmentError(f"the limits are {MAX_TAKES} takes and {MAX_DECOYS} decoys")
    clips = {**takes, **decoys, **duress}
    if len(clips) < len(takes) + len(decoys) + len(duress):
        raise EnrolmentError("the same clip is given for two purposes")
    _require_takes(takes, "takes", {})
    known = [name for name in clips if name in stored]
    voters = [name for name in (*takes, *duress) if name not in stored] if vouched else []
    samples = screening.screen(clips, network, known, voters if known else takes)
    rejected = {name: "a different person" for name in clips if name not in samples}
    mouths = registered([sample.view.mouth_patches for sample in samples.values()])
    patches = dict(zip(samples, mouths, strict=True))

    def kept(group: Mapping[str, Utterance]) -> dict[str, Utterance]:
        return {name: clip for name, clip in group.items() if name not in rejected}

    def patches_in(group: Mapping[str, Utterance]) -> dict[str, np.ndarray]:
        return {name: patches[name] for name in kept(group)}

    def train(group: Mapping[str, Utterance], kind: str, words: int | None) -> TrainedPassword:
        _require_takes(kept(group), kind, rejected)
        try:
            trained = enrol_password(patches_in(group), patches_in(decoys), words, stored)
        except TakesError as error:
            message = str(error) if group is takes else f"the duress password: {error}"
            raise EnrolmentError(message, rejected | error.rejected) from error
        rejected.update(trained.rejected)
        return trained

    password, second = train(takes, "takes", words), None
    if duress:
        second = train(duress, "duress takes", None).model
        usual, other = patches_in(takes), patches_in(duress)
        nearest = max(_fit(password.model, other), _fit(second, usual))
        if not nearest < -DURESS_GAP:
            raise EnrolmentError(
                "the duress password is too like the usual one; choose one with other words",
                rejected,
            )
        if _begin_with(password.model, usual, other) or _begin_with(second, other, usual):
            raise EnrolmentError(
                "one password begins with the other, so the door would answer before its end; "
                "choose a duress password that starts differently",
                rejected,
            )

    names = list(kept(clips))
    face = None
    if seen := [name for name in names if samples[name].descriptor is not None]:
        face = face_template([samples[name] for name in seen], [patches[name] for name in seen])
    filter_ = Quantized.of(design_filter([patches[name] for name in names]))
    profile = Profile(filter_, password.model, face, second)
    return Enrolment(profile, kept(takes), kept(decoys), rejected, password.strength, kept(duress))


def _require_takes(takes: Mapping[str, Utterance], kind: str, rejected: Mapping[str, str]) -> None:
    if len(takes) < MIN_TAKES:
        raise EnrolmentError(
            f"at least {MIN_TAKES} good {kind} are needed, and there are {len(takes)}", rejected
        )
    if np.median([take.duration for take in takes.values()]) < MIN_SECONDS:
        raise EnrolmentError(
            f"the {kind} have too little motion to be told from other speech; "
            "mouth the same, longer phrase in each",
            rejected,
        )


def _begin_with(
    model: PasswordModel, own: Mapping[str, np.ndarray], takes: Mapping[str, np.ndarray]
) -> bool:
    """Whether `takes` typically start with the password that was trained on `own`."""
    frames = np.median([len(patches) for patches in own.values()])

    def best(patches: np.ndarray) -> float:
        ends = range(round(0.8 * frames), min(round(1.3 * frames), len(patches)), 3)
        return max((model.compare(Speech(patches[:end])).margin for end in ends), default=-np.inf)

    return bool(np.median([best(patches) for patches in takes.values()]) >= -BEGINNING_GAP)


def _fit(model: PasswordModel, takes: Mapping[str, np.ndarray]) -> float:
    """The median margin of takes, given as patches."""
    return float(np.median([model.compare(Speech(patches)).margin for patches in takes.values()]))
