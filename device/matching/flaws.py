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
    "fit": (12.933, 2.615, 0.0, 0.0),
    "weakest": (0.883, 2.472, 0.51, 2.692),
    "weakest_quarter": (5.541, 6.547, 4.691, 1.635),
    "evenness": (23.333, 26.262, 0.0, 9.341),
    "similarity_evenness": (2.312, 8.084, 5.348, 19.489),
    "order": (16.59, 0.0, 0.871, 5.738),
    "least_order": (5.965, 1.957, 2.356, 3.853),
    "steps": (0.0, 0.0, 5.246, 0.643),
    "rhythm": (8.102, 3.556, 4.883, 9.0),
    "covered": (0.401, 1.114, 4.091, 0.0),
    "quiet_ends": (0.504, 0.0, 1.882, 0.0),
    "length": (0.0, 0.0, 0.0, 9.977),
    "few_takes": (5.878, 5.403, 3.633, 2.56),
    "log_states": (1.392, 0.209, 0.566, 1.3),
    "bias": (-3.042, 1.192, -0.506, -1.282),
}
_SLOPES = np.array([WEIGHTS[name] for name in Evidence._fields])
_CLEARLY_ANOTHER = -5.0

# A guess is less likely to come near a long password, and its owner has more places to slip. So
# the test for a wrong word asks less of it, by degrees from 1.8 s of motion to 2.2 s.
LONG_STATES = 44, 56
LONG_ALLOWANCE = np.array([0, 0.6, 0, 0])
# With no other speech to be set against, wrong words score higher. This evens that out.
NO_DECOYS_SURCHARGE = np.array([1.2, 0.7, 0, 0])


def log_odds(
    evidence: np.ndarray, slopes: np.ndarray, biases: np.ndarray, has_decoys: np.ndarray | bool
) -> np.ndarray:
    """(..., flaws) margins for (..., measures) rows of Evidence, and (...,) `has_decoys`."""
    length = np.interp(np.exp(evidence[..., -1:]), LONG_STATES, (0, 1))
    surcharge = np.multiply.outer(np.logical_not(has_decoys), NO_DECOYS_SURCHARGE)
    return evidence @ slopes + biases + length * LONG_ALLOWANCE - surcharge


def margins(evidence: Evidence, has_decoys: bool = True) -> dict[Flaw, float]:
    """The log odds against each flaw, less the least that is accepted. All must reach 0."""
    if not np.isfinite(evidence).all():
        return dict.fromkeys(Flaw, -np.inf)
    odds = log_odds(np.array(evidence), _SLOPES, np.array(WEIGHTS["bias"]), has_decoys)
    return dict(zip(Flaw, odds.tolist(), strict=True))


def likeliest(margins: dict[Flaw, float]) -> Flaw | None:
    """What to tell a person who was refused. Another phrase fails every test, so it comes first."""
    worst = min(margins, key=margins.__getitem__)
    if margins[worst] >= 0:
        return None
    return Flaw.OTHER_PHRASE if margins[Flaw.OTHER_PHRASE] < _CLEARLY_ANOTHER else worst
