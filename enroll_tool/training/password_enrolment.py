"""Takes that agree to a password model. Those that do not are named and left out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from device.errors import LipgateError
from device.matching.password import PasswordModel
from enroll_tool.training import calibration
from enroll_tool.training.password import train_password

MIN_TAKES = 3


class TakesError(LipgateError):
    def __init__(self, message: str, rejected: Mapping[str, str]) -> None:
        super().__init__(message)
        self.rejected = dict(rejected)


@dataclass(frozen=True)
class TrainedPassword:
    model: PasswordModel
    strength: calibration.Strength
    rejected: dict[str, str]
    """Why each take or decoy that was left out was."""


def enrol_password(
    takes: Mapping[str, np.ndarray],
    decoys: Mapping[str, np.ndarray],
    words: int | None = None,
    stored: Collection[str] = (),
) -> TrainedPassword:
    """From each utterance's (frames, *PATCH_SHAPE) patches, by name.

    `stored` names the takes that already define the password, which the others must agree with.
    """
    kept, rejected = dict(takes), dict[str, str]()
    while len(kept) >= MIN_TAKES:
        with threadpool_limits(1):  # on matrices this small, threads mostly wait for each other
            password = train_password(list(kept.values()), list(decoys.values()), words)
        odd = password.takes < np.median(password.takes) - 0.14
        if not odd.any():
            break
        rejected |= {name: "unlike the others" for name, out in zip(kept, odd, strict=True) if out}
        kept = {name: patches for name, patches in kept.items() if name not in rejected}
    else:
        raise TakesError(
            f"at least {MIN_TAKES} good takes are needed, and there are {len(kept)}", rejected
        )
    if not calibration.gap(password) >= calibration.MIN_GAP:
        raise TakesError(
            "the takes have too little motion in common to be told from other speech; "
            "mouth the same, longer phrase in each",
            rejected,
        )
    threshold = float(np.float32(calibration.threshold(password)))
    model = PasswordModel(
        password.ensemble, password.expected, threshold, calibration.leads(password)
    )
    return TrainedPassword(model, calibration.strength(password), rejected)
