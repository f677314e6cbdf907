"""How strong a password is, from its length and how little it is like its own reorderings."""

from enum import StrEnum

from device.matching.evidence import Reference

FAIR_STATES, STRONG_STATES = 22, 40
FAIR_LEAD, STRONG_LEAD = 0.08, 0.11


class Strength(StrEnum):
    WEAK = "weak"
    FAIR = "fair"
    STRONG = "strong"


def strength(reference: Reference) -> Strength:
    states, lead = len(reference.scores), reference.leads.mean()
    if states >= STRONG_STATES and lead >= STRONG_LEAD:
        return Strength.STRONG
    return Strength.FAIR if states >= FAIR_STATES and lead >= FAIR_LEAD else Strength.WEAK
