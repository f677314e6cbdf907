from itertools import chain, islice

import numpy as np
import pytest

from device.matching.matcher import Matcher
from device.vision.frame import Frame
from device.vision.phase import Problem
from enroll_tool.drawn_faces import PEOPLE, perform, photo
from enroll_tool.recording import judge, record


def speech(person=0):
    return perform(PEOPLE[person], "open up now")


def each(frames, change):
    return (Frame(frame.time, change(frame.image)) for frame in frames)


@pytest.mark.parametrize(
    ("frames", "problem"),
    [
        (lambda: [], Problem.NO_FACE),
        (lambda: each(speech(), lambda image: np.full_like(image, 120)), Problem.NO_FACE),
        (lambda: each(speech(), lambda image: image // 8), Problem.TOO_DARK),
        (lambda: each(speech(), lambda image: image // 100), Problem.TOO_DARK),
        (lambda: each(speech(), lambda image: image[::3, ::3].copy()), Problem.TOO_SMALL),
        (lambda: each(speech(), lambda image: image | 252), Problem.GLARE),
        (lambda: perform(PEOPLE[0], ""), Problem.NO_MOTION),
        (lambda: photo(PEOPLE[0]), Problem.NO_MOTION),
        (lambda: chain(islice(speech(), 28), islice(speech(2), 28, None)), Problem.FACE_LOST),
    ],
)
def test_a_clip_without_a_take_says_why(models, frames, problem):
    recording = record(frames(), models)
    assert (recording.problem, recording.take, recording.utterances) == (problem, None, ())


def test_a_clip_may_start_and_end_in_motion(models):
    frames = list(speech())[14:-14]
    recording = record(frames, models)
    assert recording.take.start - recording.offset == pytest.approx(frames[0].time, abs=0.15)
    assert recording.take.duration == pytest.approx(frames[-1].time - frames[0].time, abs=0.25)


def test_slow_motion_is_named_and_gives_no_take(models):
    slowed = [
        Frame(8 * each.time, each.image) for each in perform(PEOPLE[0], "open", fps=200, rest=0.2)
    ]
    recording = record(slowed, models)
    assert (recording.problem, recording.take) == (Problem.SLOW_MOTION, None)
    assert judge(Matcher({}), recording).reason == "slow motion"


def test_a_high_frame_rate_in_real_time_is_no_slow_motion(models):
    assert record(perform(PEOPLE[0], "open up now for me", fps=100, rest=0.2), models).take
