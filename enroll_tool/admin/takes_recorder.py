"""From a camera's glimpses to a draft's takes: a countdown, a cue, and an answer to each."""

import math
from dataclasses import dataclass

from device.link.door import Glimpse
from device.vision.phase import Phase, Problem
from device.vision.utterance import Utterance
from enroll_tool import advice
from enroll_tool.admin import coaching
from enroll_tool.admin.enrolling import Draft, Prompt
from enroll_tool.site.takes import Source

COUNTDOWN_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class Remark:
    good: bool
    text: str


class TakesRecorder:
    """It is handed the time, on the camera's clock."""

    def __init__(self, draft: Draft, door: str | None = None) -> None:
        self._draft, self._door = draft, door
        self._seconds: dict[str, float] = {}
        self._cue_at: float | None = None
        self._cued = self._speaking = False
        self.countdown = 0
        """Whole seconds until a take may start."""
        self.remark: Remark | None = None

    @property
    def early(self) -> bool:
        """Whether the lips have been moving since before the cue."""
        return not (self._cued or self.countdown)

    def restart(self) -> None:
        self._cue_at, self._cued, self._speaking = None, False, False
        self.countdown = math.ceil(COUNTDOWN_SECONDS)

    def see(self, now: float, glimpse: Glimpse, prompt: Prompt) -> None:
        if self._cue_at is None:
            self._cue_at = now + COUNTDOWN_SECONDS
        self.countdown = max(0, math.ceil(self._cue_at - now))
        speaking, was_speaking = glimpse.phase is Phase.SPEAKING, self._speaking
        self._speaking = self._cued and speaking
        if glimpse.take and self._cued:
            self._consider(Utterance.from_bytes(glimpse.take), prompt)
        elif glimpse.take and not self.countdown:
            self._refuse("That began before the cue. Wait for “Go”.")
        elif was_speaking and glimpse.phase not in (Phase.SPEAKING, Phase.READY):
            problem = glimpse.problem or Problem.FACE_LOST
            self._refuse(f"{advice.cause(problem).capitalize()}. {advice.remedy(problem)}")
        elif not (self.countdown or speaking):
            self._cued = True

    def undo(self) -> None:
        """Drop the latest take or decoy."""
        kept = self._draft.takes | self._draft.decoys
        if label := next((each for each in reversed(self._seconds) if each in kept), None):
            self._draft.takes.pop(label, None)
            self._draft.decoys.pop(label, None)
            self.remark = Remark(True, f"{label.capitalize()} is dropped.")
        self.restart()

    def _consider(self, take: Utterance, prompt: Prompt) -> None:
        earlier = [self._seconds[label] for label in self._draft.takes if prompt.kind == "take"]
        if objection := coaching.objection(take.duration, earlier):
            self._refuse(objection)
            return
        self._draft.add(prompt, take, Source.DOOR if self._door else Source.BROWSER, self._door)
        self._seconds.pop(prompt.label, None)
        self._seconds[prompt.label] = take.duration
        self.remark = Remark(True, f"{prompt.label.capitalize()} is accepted.")
        self.restart()

    def _refuse(self, why: str) -> None:
        self.remark = Remark(False, why)
        self.restart()
