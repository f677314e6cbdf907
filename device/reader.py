"""The biometric reader: frames in; cues and one verdict an attempt out."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from device.liveness.settings import LampSettings
from device.matching.matcher import Matcher
from device.matching.verdict import Verdict
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.sighting import Sighting
from device.vision.spotter import Spotter
from device.vision.tracker import FaceTracker
from device.vision.utterance import Utterance


class Mode(Enum):
    JUDGE = auto()
    WAIT = auto()
    """Follow faces, but start no attempt."""
    RECORD = auto()
    """Give takes for enrolment, and never a verdict."""


@dataclass(frozen=True, slots=True)
class Reading:
    phase: Phase
    problem: Problem | None = None
    verdict: Verdict | None = None
    take: Utterance | None = None
    lamp: float = 0.0
    """How bright the lamp should now be, from 0 to 1."""
    sighting: Sighting | None = None


class Reader:
    def __init__(self, models: Path, matcher: Matcher, lamp: LampSettings | None = None) -> None:
        self.matcher = matcher
        self._tracker = FaceTracker(models)
        self._spotter = Spotter()
        self._mode = Mode.JUDGE
        self._offer: Utterance | None = None
        self._denial: Verdict | None = None

    def reset(self) -> None:
        """Forget the face, after a gap in the stream. An attempt under way ends as void."""
        self._tracker.reset()

    def step(self, frame: Frame, mode: Mode = Mode.JUDGE) -> Reading:
        if mode is not self._mode:  # a take must never become an attempt
            self._mode = mode
            self._forget_attempt()
        sighting = self._tracker.update(frame)
        spot = self._spotter.update(sighting, listening=mode is not Mode.WAIT)
        phase, verdict, take = spot.phase, None, None
        if spot.offer and mode is Mode.JUDGE:
            answer = self.matcher.judge(spot.offer)
            if answer.granted:
                phase, verdict = Phase.SETTLING, answer
            else:
                self._denial = answer
        elif spot.offer:
            self._offer = spot.offer
        elif spot.ended and mode is Mode.JUDGE:
            # Leaving in mid-word must not wipe out a wrong password that was already tried.
            verdict = self._denial or Verdict(str(spot.problem))
        elif spot.ended and not spot.problem:
            take = self._offer
        if verdict or spot.ended:
            self._forget_attempt()
        return Reading(phase, spot.problem, verdict, take, sighting=sighting)

    def _forget_attempt(self) -> None:
        self._offer = self._denial = None
        self._spotter.restart()
