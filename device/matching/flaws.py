"""One calibrated test for each way in which an utterance can differ from its password."""

from enum import StrEnum

import numpy as np

from device.matching.evidence import Evidence


class Flaw(StrEnum):
    OTHER_PHRASE = "the lips said another phrase, or its words in another order"
    WRONG_WORD = "one part did not look as it does in the takes"
    ADDED_WORD = "the lips said more than the password"
    MISSING_WORD = "part of the password was missing"


# Logistic regressions, a column for each Flaw. benchmarks/password_gate.py fits and prints them.
WEIGHTS = {
    "fit": (12.877, 2.946, 0.0, 0.01),
    "weakest": (0.68, 1.996, 0.0, 2.708),
    "weakest_quarter": (5.412, 6.299, 1.646, 1.615),
    "evenness": (24.481, 28.045, 23.735, 9.61),
    "similarity_evenness": (1.54, 7.088, 3.084, 19.119),
    "order": (16.669, 0.0, 1.765, 5.252),
    "least_order": (5.933, 1.789, 0.829, 3.881),
    "steps": (0.213, 0.0, 11.62, 1.779),
    "rhythm": (7.921, 3.838, 3.099, 8.325),
    "covered": (0.78, 1.633, 5.272, 0.0),
    "quiet_ends": (0.338, 0.0, 1.895, 0.0),
    "length": (0.0, 0.0, 0.0, 9.959),
    "few_takes": (6.256, 5.657, 9.284, 2.637),
    "log_states": (1.449, 0.217, 1.363, 1.25),
    "bias": (-3.802, 1.326, -0.919, -1.058),
}
_SLOPES = np.array([WEIGHTS[name] for name in Evidence._fields])
_CLEARLY_ANOTHER = -5.0


def margins(evidence: Evidence) -> dict[Flaw, float]:
    """The log odds against each flaw, less the least that is accepted. All must reach 0."""
    if not np.isfinite(evidence).all():
        return dict.fromkeys(Flaw, -np.inf)
    return dict(zip(Flaw, (evidence @ _SLOPES + WEIGHTS["bias"]).tolist(), strict=True))


def likeliest(margins: dict[Flaw, float]) -> Flaw | None:
    """What to tell a person who was refused. Another phrase fails every test, so it comes first."""
    worst = min(margins, key=margins.__getitem__)
    if margins[worst] >= 0:
        return None
    return Flaw.OTHER_PHRASE if margins[Flaw.OTHER_PHRASE] < _CLEARLY_ANOTHER else worst
