"""One attempt gets one verdict, however many of its pauses were scored."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import NamedTuple

from device.matching.verdict import Verdict
from device.vision.phase import Problem


def weightiest(verdicts: Iterable[Verdict]) -> Verdict:
    """A grant if there is one; else the denial that says most, and then the nearest miss.

    A wrong password outweighs all other denials, so that covering the lamp or the face afterwards
    does not take back a guess.
    """

    def weight(verdict: Verdict) -> tuple[bool, bool, bool, float]:
        score = -math.inf if verdict.score is None else verdict.score
        return verdict.granted, verdict.face_of is not None, not verdict.lamp_fault, score

    return max(verdicts, key=weight)


class _Offer(NamedTuple):
    match: "Future[Verdict]"
    vet: Callable[[Verdict], Verdict]
    time: float


class Attempt:
    """At the door, where the matcher's answers come later than the offers."""

    def __init__(self, track: int) -> None:
        self.track = track
        self.ended = False
        self.problem: Problem | None = None
        """Why it was void, if it was."""
        self.answered = False
        self.offered_at = 0.0
        """The stream time of the last offer that has been answered."""
        self._offers: deque[_Offer] = deque()
        self._verdicts: list[Verdict] = []

    def offer(
        self, match: "Future[Verdict]", vet: Callable[[Verdict], Verdict], time: float
    ) -> None:
        """`vet` gives the lamp its say in the matcher's answer."""
        self._offers.append(_Offer(match, vet, time))

    def end(self, problem: Problem | None) -> None:
        self.ended, self.problem = True, problem

    def abandon(self) -> None:
        """End it without the answers that are still to come."""
        self._offers.clear()
        if not self.ended:
            self.end(Problem.FACE_LOST)

    def settled(self) -> bool:
        """Take in the answers that are ready. True once `verdict` is final."""
        while self._offers and self._offers[0].match.done():
            future, vet, self.offered_at = self._offers.popleft()
            match = future.result()
            if match.granted:  # so the earlier offers were its beginnings, and no guesses
                self._verdicts.clear()
            self._verdicts.append(vet(match))
            if self._verdicts[-1].granted:
                return True
        return self.ended and not self._offers

    @property
    def verdict(self) -> Verdict | None:
        """None if nothing was scored."""
        return weightiest(self._verdicts) if self._verdicts else None
