"""A password's strength and threshold, from its own held-out scores and shipped constants.

Scores from a few takes of one sitting are too few to trust, so they only move a fixed prior.
"""

import math
from enum import StrEnum

import numpy as np

from enroll_tool.training.password import Password

# Chosen on the even-numbered accounts of the corpora: see docs/method.md.
PRIOR = -0.06
TAKES_WEIGHT = 0.8
BACKGROUND_ALLOWANCE = 0.03  # without decoys every score runs higher, wrong ones too
WEAK_SURCHARGE = 0.02
LEAD_SLACK = 0.5  # of the takes' own lead
LEAST_SLACK = np.array([0.035, 0.035, 0.035, 0.035, 0.06], np.float32)  # the last is broken off

MIN_GAP = 0.1  # below which a password cannot be told from other speech
FAIR_STATES, STRONG_STATES = 24, 44
FAIR_GAP, STRONG_GAP = 0.13, 0.18


class Strength(StrEnum):
    WEAK = "weak"
    FAIR = "fair"
    STRONG = "strong"


def gap(password: Password) -> float:
    """How far the takes score above their own scrambles."""
    return float(password.takes.mean() - password.scrambles.mean())


def strength(password: Password) -> Strength:
    states = len(password.expected)
    if states >= STRONG_STATES and gap(password) >= STRONG_GAP:
        return Strength.STRONG
    return Strength.FAIR if states >= FAIR_STATES and gap(password) >= FAIR_GAP else Strength.WEAK


def threshold(password: Password) -> float:
    typical = float(password.expected.mean())
    background = len(password.ensemble.background.codes) / len(password.expected)
    level = PRIOR + TAKES_WEIGHT * typical - BACKGROUND_ALLOWANCE * math.log(background)
    return level + WEAK_SURCHARGE * (strength(password) is Strength.WEAK)


def leads(password: Password) -> np.ndarray:
    """Less is asked of a password that repeats itself, and so sounds alike in any order."""
    return password.leads - np.maximum(LEAD_SLACK * abs(password.leads), LEAST_SLACK)
