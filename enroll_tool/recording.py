"""What the door would have made of a clip: the one way from video to utterances on the laptop."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from device.hardware.clips import read_clip
from device.hardware.visit import HOLD_INTERVAL, visit
from device.matching.matcher import Matcher
from device.matching.verdict import Verdict
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.spotter import Spot, Spotter
from device.vision.tracker import FaceTracker
from device.vision.utterance import Utterance
from enroll_tool.mouth_view import MouthTracker


@dataclass(frozen=True)
class Recording:
    utterances: tuple[Utterance, ...]
    """Each one that the door would score, in order."""
    problem: Problem | None
    """Why there is no take."""
    take: Utterance | None
    """The longest attempt that came to its end."""
    offset: float
    """The stream time of the clip's first frame."""


def record(frames: Iterable[Frame], models: Path, view: str = "face") -> Recording:
    tracker = MouthTracker() if view == "mouth" else FaceTracker(models)
    spotter, spot = Spotter(), Spot(Phase.EMPTY)
    cue_times: list[float] = []
    now = 0.0

    def ready() -> bool:
        cue_times.append(now)
        return spot.phase is Phase.READY

    def spots() -> Iterator[Spot]:
        nonlocal now
        for frame in visit(frames, ready):
            now = frame.time
            yield spotter.update(tracker.update(frame))
        yield spotter.update(None)

    offers: list[Utterance] = []
    whole: list[Utterance] = []
    void: Problem | None = None
    states: Counter[Problem] = Counter()
    for spot in spots():
        if spot.offer:
            offers.append(spot.offer)
        if spot.ended and spot.problem:
            void = spot.problem
        elif spot.ended:
            whole.append(offers[-1])
        elif spot.phase is not Phase.EMPTY:
            states[spot.problem or Problem.NO_MOTION] += 1

    take = max(whole, key=lambda utterance: utterance.duration, default=None)
    problem = void or max(states, key=states.__getitem__, default=Problem.NO_FACE)
    offset = cue_times[-1] + HOLD_INTERVAL if cue_times else 0.0
    return Recording(tuple(offers), None if take else problem, take, offset)


def record_clip(path: Path, models: Path, view: str = "face") -> Recording:
    return record(read_clip(path), models, view)


def judge(matcher: Matcher, recording: Recording) -> Verdict:
    """The clip's best verdict, which grants if the door would have granted at any pause."""
    verdicts = [matcher.judge(utterance) for utterance in recording.utterances]
    if not verdicts:
        return Verdict(str(recording.problem))
    return max(verdicts, key=lambda verdict: verdict.score or 0.0)
