"""What the door would have made of a clip: the one way from video to utterances on the laptop."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.verdict import Verdict
from device.sim.clips import read_clip
from device.sim.visit import HOLD_INTERVAL, visit
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.spotter import Spot, Spotter
from device.vision.tracker import MIN_BRIGHTNESS, FaceTracker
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
    spots: list[Spot] = []
    held = 0

    def ready() -> bool:
        nonlocal held
        held += 1
        return spot.phase is Phase.READY

    unseen = Problem.NO_FACE
    for frame in visit(frames, ready):
        spot = spotter.update(tracker.update(frame))
        spots.append(spot)
        if len(spots) == 1 and np.percentile(frame.image[::8, ::8], 90) < MIN_BRIGHTNESS:
            unseen = Problem.TOO_DARK  # even to find a face in
    spots.append(spotter.update(None))

    offers: list[Utterance] = []
    whole: list[Utterance] = []
    void: Problem | None = None
    hindrances: Counter[Problem] = Counter()
    for spot in spots:
        if spot.offer:
            offers.append(spot.offer)
        if spot.ended and spot.problem:
            void = spot.problem
        elif spot.ended:
            whole.append(offers[-1])
        elif spot.phase is not Phase.EMPTY:
            hindrances[spot.problem or Problem.NO_MOTION] += 1

    take = max(whole, key=lambda utterance: utterance.duration, default=None)
    problem = void or max(hindrances, key=hindrances.__getitem__, default=unseen)
    return Recording(tuple(offers), None if take else problem, take, held * HOLD_INTERVAL)


def record_clip(path: Path, models: Path, view: str = "face") -> Recording:
    return record(read_clip(path), models, view)


def judge(matcher: Matcher, recording: Recording) -> Verdict:
    """The clip's best verdict, which grants if the door would have granted at any pause."""
    return judge_by_each([matcher], recording)[0]


def judge_by_each(matchers: Sequence[Matcher], recording: Recording) -> list[Verdict]:
    studies = [Probe(utterance) for utterance in recording.utterances]
    silence = Verdict(str(recording.problem))
    return [
        max(map(matcher.decide, studies), key=lambda verdict: verdict.score or 0, default=silence)
        for matcher in matchers
    ]
