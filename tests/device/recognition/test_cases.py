"""Real people on an awkward doorstep: the laptop and a door with a lamp give the right answer."""

import cv2
import pytest

from device.access.events import Kind
from device.access.roster import Member, Roster
from device.matching.matcher import Matcher
from device.sim.clips import read_clip
from device.vision.frame import Frame
from device.vision.phase import Problem
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.protocol import accounts_of
from enroll_tool.recording import judge, record, record_clip
from enroll_tool.simulation import Simulation
from enroll_tool.training.enrolment import enrol

OWNERS = "s1", "s2", "s4"


@pytest.fixture(scope="module")
def profiles(corpora, models):
    def takes(clips):
        return {clip.name: record_clip(clip.path, models).take for clip in clips}

    accounts = accounts_of(read_manifest(corpora / "grid-door"))
    return {
        account.person: enrol(takes(account.takes), takes(account.decoys)).profile
        for account in accounts
        if account.person in OWNERS
    }


@pytest.fixture
def clip(corpora):
    return lambda case, owner: list(read_clip(corpora.parent / "cases" / case / f"{owner}.mp4"))


def at_the_door(profiles, models, frames):
    """What the door says of the visit, and whom it granted or denied."""
    members = tuple(Member(name, name, profile.to_bytes()) for name, profile in profiles.items())
    door = Simulation(Roster(members=members), models, seed=0)
    cause, events = door.visit("visit", frames), (each.event for each in door.events)
    return cause, [
        (each.kind, each.user) for each in events if each.kind in (Kind.GRANT, Kind.DENY)
    ]


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize(
    "case", ["clean", "black-first-frame", "mirrored", "poster-beside", "flicker"]
)
def test_the_owner_is_granted(profiles, models, clip, case, owner):
    recording = record(clip(case, owner), models)
    assert recording.take
    assert judge(Matcher(profiles), recording).user == owner
    assert at_the_door(profiles, models, clip(case, owner))[1] == [(Kind.GRANT, owner)]


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ("flicker-silent", Problem.NO_MOTION),
        ("flexed-photo", Problem.NO_MOTION),
        ("mouth-cut-off", Problem.MOUTH_OUTSIDE),
        ("slow-camera", Problem.SLOW_CAMERA),
    ],
)
def test_there_is_no_attempt_and_the_cause_is_named(profiles, models, clip, case, problem, owner):
    recording = record(clip(case, owner), models)
    assert (recording.problem, recording.utterances) == (problem, ())
    assert at_the_door(profiles, models, clip(case, owner)) == (problem, [])


@pytest.mark.parametrize("owner", OWNERS)
def test_a_fade_at_each_end_changes_nothing(profiles, models, clip, owner):
    frames = clip("clean", owner)
    gains = (min(each.time / 0.4, (frames[-1].time - each.time) / 0.4, 1) for each in frames)
    faded = (
        Frame(each.time, cv2.convertScaleAbs(each.image, alpha=gain))
        for each, gain in zip(frames, gains, strict=True)
    )
    assert judge(Matcher(profiles), record(faded, models)).user == owner


@pytest.mark.parametrize("owner", OWNERS)
def test_slow_motion_is_granted_or_named(profiles, models, clip, owner):
    images = [frame.image for frame in clip("clean", owner)]
    slowed = (
        Frame(
            n / 25, cv2.addWeighted(images[n // 4], 1 - n % 4 / 4, images[n // 4 + 1], n % 4 / 4, 0)
        )
        for n in range(4 * len(images) - 4)
    )
    verdict = judge(Matcher(profiles), record(slowed, models))
    assert verdict.user == owner or verdict.reason == Problem.SLOW_MOTION


@pytest.mark.parametrize("owner", OWNERS)
@pytest.mark.parametrize(("gain", "problem"), [(0.12, Problem.TOO_DARK), (3.5, Problem.GLARE)])
def test_darkness_and_glare_are_named(models, clip, owner, gain, problem):
    frames = clip("clean", owner)[:20]
    lit = (Frame(each.time, cv2.convertScaleAbs(each.image, alpha=gain)) for each in frames)
    recording = record(lit, models)
    assert (recording.problem, recording.utterances) == (problem, ())
