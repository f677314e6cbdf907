"""The lamp's say in a verdict."""

from device.liveness.response import Liveness
from device.matching.verdict import Verdict

FREE_TRIES = 5


class Gate:
    """A lamp that does not show counts no failure, so the lockout does not limit such tries.

    Without more, a recording could be played until it fitted by luck. So after FREE_TRIES right
    passwords in a row without proof of life, it takes two proofs to open.
    """

    def __init__(self) -> None:
        self._unproven = 0

    def rule(self, verdict: Verdict, outcome: Liveness) -> Verdict:
        doubted = self._unproven >= FREE_TRIES
        if verdict.granted:
            self._unproven = 0 if outcome is Liveness.LIVE else self._unproven + 1
        # These two are the same whatever was said, so they tell a guesser nothing.
        if outcome is Liveness.UNSEEN:
            return Verdict(outcome.value, lamp_fault=True)
        if outcome is Liveness.SCREEN:
            return Verdict(outcome.value)
        if verdict.granted and doubted:
            return Verdict("the lamp shows again, and must do so once more", lamp_fault=True)
        return verdict
