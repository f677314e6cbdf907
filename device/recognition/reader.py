"""The biometric reader: frames in; cues and one verdict an attempt out."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from device.liveness.gate import Gate
from device.liveness.lamp import Lamp
from device.liveness.settings import LampSettings
from device.matching.verdict import Verdict
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.sighting import Sighting
from device.vision.spotter import Spotter
from device.vision.tracker import FaceTracker
from device.vision.utterance import Utterance


class Judge(Protocol):
    def judge(self, utterance: Utterance) -> Verdict: ...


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
    aborted: Problem | None = None
    """Why an attempt has just ended with nothing scored. That is nobody's failure."""
    verdict_age: float = 0.0
    """Stream seconds since the verdict's utterance went to the matcher."""


class Reader:
    def __init__(
        self,
        models: Path,
        matcher: Judge,
        lamp: LampSettings | None = None,
        seed: int | None = None,
    ) -> None:
        """With a `lamp`, nobody is granted who does not reflect it. `seed` is for simulations."""
        self.matcher = matcher
        self._tracker = FaceTracker(models)
        self._spotter = Spotter()
        self._lamp = Lamp(lamp, seed) if lamp else None
        self._gate = Gate()
        self._mode, self._phase = Mode.JUDGE, Phase.EMPTY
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
        listening, duty = mode is not Mode.WAIT, 0.0
        if self._lamp:
            fit = self._phase is Phase.SPEAKING or not (sighting and sighting.problem)
            duty = self._lamp.update(frame, sighting, challenge=fit and mode is Mode.JUDGE)
            # The cue waits for the pattern, so that even the shortest password has enough of it.
            listening = mode is Mode.RECORD or self._lamp.primed
        spot = self._spotter.update(sighting, listening)
        self._phase, verdict, take = spot.phase, None, None
        if spot.offer and mode is Mode.JUDGE:
            answer = self._judge(spot.offer)
            if answer.granted:
                self._phase, verdict = Phase.SETTLING, answer
            # Covering the lamp or the face afterwards must not take back a guess.
            elif not (self._denial and (answer.lamp_fault or self._denial.face_of)):
                self._denial = answer
        elif spot.offer:
            self._offer = spot.offer
        elif spot.ended and mode is Mode.JUDGE:
            # Leaving in mid-word must not wipe out a wrong password that was already tried.
            verdict = self._denial or Verdict(str(spot.problem or "the matcher failed"))
        elif spot.ended and not spot.problem:
            take = self._offer
        if verdict or spot.ended:
            self._forget_attempt()
        return Reading(self._phase, spot.problem, verdict, take, duty, sighting)

    def _judge(self, utterance: Utterance) -> Verdict:
        verdict = self.matcher.judge(utterance)
        if self._lamp is None:
            return verdict
        return self._gate.rule(verdict, self._lamp.response(utterance.start, utterance.end).outcome)

    def _forget_attempt(self) -> None:
        self._offer = self._denial = None
        self._spotter.restart()
