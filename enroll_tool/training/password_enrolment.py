"""Takes and decoys to a password model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from device.matching.features import lip_features
from device.matching.password import PasswordModel
from enroll_tool.training.agreement import train_on_agreeing
from enroll_tool.training.augment import nuisance
from enroll_tool.training.calibration import Strength, strength
from enroll_tool.training.password import train_password


@dataclass(frozen=True)
class TrainedPassword:
    model: PasswordModel
    strength: Strength
    rejected: dict[str, str]
    """Why each take that was left out was."""


def enrol_password(
    takes: Mapping[str, np.ndarray],
    decoys: Mapping[str, np.ndarray],
    words: int | None = None,
    stored: Collection[str] = (),
) -> TrainedPassword:
    """From each utterance's (frames, *PATCH_SHAPE) patches, by name. Raises TakesError.

    `stored` names the takes that already define the password, which the others must agree with.
    """
    train = partial(
        train_password,
        decoys=[lip_features(decoy) for decoy in decoys.values()],
        nuisance=nuisance([*takes.values()], np.random.default_rng(0)),
        words=words,
    )
    features = {name: lip_features(take) for name, take in takes.items()}
    trained, rejected = train_on_agreeing(features, stored, train)
    return TrainedPassword(trained.model, strength(trained.model.reference), rejected)
