"""What the door would have made of a clip: the one way from video to utterances on the laptop."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.verdict import Verdict
from device.recognition.attempt import weightiest
from device.recognition.attention import Attention, Heard
from device.sim.clips import read_clip
from device.sim.slow_motion import in_slow_motion, sped_up
from device.sim.visit import visit
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.quality import scene_problem
from device.vision.sighting import Sighting
from device.vision.tracker import FaceTracker
from device.vision.utterance import Utterance
from enroll_tool.mouth_view import MouthTracker

_HINDERED = 0.2  # the share of sightings that a problem must spoil to be named as the cause


@dataclass(frozen=True)
class Recording:
    utterances: tuple[Utterance, ...]
    """Each one that the door would score, in order."""
    problem: Problem | None
    """Why there is no take."""
    take: Utterance | None
    """The longest attempt that came to its end."""
    offset: float
    """The stream time at which the clip's own time is 0."""


def record(frames: Iterable[Frame], models: Path, view: str = "face") -> Recording:
    attention = Attention(MouthTracker() if view == "mouth" else FaceTracker(models))
    heard: list[Heard] = []
    latest: list[Heard] = []
    offsets, unseen = [0.0], Problem.NO_FACE

    def ready() -> bool:
        return bool(latest) and latest[0].spot.phase is Phase.READY

    for frame in visit(frames, ready, began=offsets.append):
        latest = attention.update(frame, patient=True)
        heard += latest
        if not heard:
            unseen = scene_problem(frame.image)
    heard += attention.finish()

    offers = tuple(each.spot.offer for each in heard if each.spot.offer)
    if any(map(in_slow_motion, _by_track(heard))):
        return Recording(offers, Problem.SLOW_MOTION, None, offsets[-1])
    takes = (each.spot.take for each in heard if each.spot.take)
    take = max(takes, key=lambda utterance: utterance.duration, default=None)
    return Recording(offers, None if take else _cause(heard) or unseen, take, offsets[-1])


def _by_track(heard: list[Heard]) -> Iterable[list[Sighting]]:
    tracks = defaultdict(list)
    for each in heard:
        if each.present:
            tracks[each.sighting.track].append(each.sighting)
    return tracks.values()


def _cause(heard: list[Heard]) -> Problem | None:
    """Why faces that were seen gave no take."""
    for each in reversed(heard):
        if each.spot.ended:
            return each.spot.problem
    problems = Counter(each.sighting.problem for each in heard if each.sighting.problem)
    if problems.total() > _HINDERED * len(heard):
        return problems.most_common(1)[0][0]
    return Problem.NO_MOTION if heard else None


def record_clip(path: Path, models: Path, view: str = "face") -> Recording:
    return record(read_clip(path), models, view)


def judge(matcher: Matcher, recording: Recording) -> Verdict:
    """The clip's verdict, which grants if the door would have granted at any pause."""
    [verdict] = judge_by_each([matcher], recording)
    quicker = sped_up(recording.take) if verdict.face_of and recording.take else ()
    if any(matcher.judge(each).granted for each in quicker):
        return replace(verdict, reason=str(Problem.SLOW_MOTION))
    return verdict


def judge_by_each(matchers: Sequence[Matcher], recording: Recording) -> list[Verdict]:
    if not recording.utterances:
        return [Verdict(str(recording.problem))] * len(matchers)
    probes = [Probe(utterance) for utterance in recording.utterances]
    verdicts = [weightiest(map(matcher.decide, probes)) for matcher in matchers]
    if recording.problem is not Problem.SLOW_MOTION:
        return verdicts
    reason = str(Problem.SLOW_MOTION)
    return [each if each.granted else replace(each, reason=reason) for each in verdicts]
