import itertools
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from device.liveness.response import Liveness
from device.liveness.settings import LampSettings
from device.matching.verdict import Verdict
from device.recognition.reader import Reader
from device.recognition.reading import Mode, Reading
from device.sim.light_model import LightModel
from device.sim.visit import visit
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from enroll_tool.drawn_faces import PEOPLE, perform

RIGHT = Verdict("match", 1.0, user="owner")
WRONG = Verdict("wrong password", -1.0, face_of="owner")


class Answers:
    """Gives these verdicts in turn, and then keeps to the last."""

    def __init__(self, *verdicts):
        self._verdicts = itertools.chain(verdicts, itertools.repeat(verdicts[-1]))
        self.heard = []

    def judge(self, utterance):
        self.heard.append(utterance)
        return next(self._verdicts)


@cache
def clip(phrase):
    return list(perform(PEOPLE[0], phrase))


def play(
    models,
    matcher,
    phrase="open up",
    light=None,
    mode=lambda time: Mode.JUDGE,
    lamp_dies=99,
    jump=99,
):
    """The reading at each time of a visit, to a door that has a lamp if there is a `light`."""
    reader = Reader(models, matcher, light and LampSettings(), seed=0)
    readings, reading = {}, Reading(Phase.EMPTY)
    frames = visit(clip(phrase), lambda: reading.phase is Phase.READY)
    for frame in frames:
        seen = light.expose(frame, reading.lamp * (frame.time < lamp_dies)) if light else frame
        seen = replace(seen, exposure=1 + (frame.time > jump))
        readings[frame.time] = reading = reader.step(seen, mode(frame.time))
    readings[frame.time + 1] = reader.step(Frame(frame.time + 1, np.zeros_like(frame.image)))
    return readings


def verdicts(readings):
    return [reading.verdict for reading in readings.values() if reading.verdict]


def answered(readings):
    return next(time for time, reading in readings.items() if reading.verdict)


@pytest.mark.parametrize("phrase", ["wow", "open up"])
@pytest.mark.parametrize("strength", [None, 0.03, 0.3, 5])
def test_a_live_face_is_granted_in_about_half_a_second(models, strength, phrase):
    matcher = Answers(RIGHT)
    readings = play(models, matcher, phrase, strength and LightModel(1, strength=strength))
    assert verdicts(readings) == [RIGHT]
    assert answered(readings) - matcher.heard[0].end <= 0.55


def test_a_film_of_an_earlier_visit_is_denied(models):
    [verdict] = verdicts(play(models, Answers(RIGHT), light=LightModel(2, True, replay=True)))
    assert verdict.reason in (Liveness.SCREEN, Liveness.UNSEEN)


def test_a_screen_is_a_failure_and_is_answered_like_a_wrong_password(models):
    light = LightModel(2, screen=True, strength=0.1, replay=False, camera="Pi 4")
    screen = play(models, Answers(RIGHT), light=light)
    wrong = play(models, Answers(WRONG), light=LightModel(2))
    assert verdicts(screen) == [Verdict(Liveness.SCREEN)]
    assert verdicts(wrong) == [WRONG]
    assert answered(screen) == pytest.approx(answered(wrong), abs=0.15)


@pytest.mark.parametrize("verdict", [RIGHT, WRONG])
def test_a_dead_lamp_is_nobody_s_failure(models, verdict):
    readings = play(models, Answers(verdict), light=LightModel(3, strength=0))
    assert verdicts(readings) == [Verdict(Liveness.UNSEEN, lamp_fault=True)]


def test_covering_the_lamp_does_not_take_back_a_guess(models):
    matcher = Answers(WRONG)
    phrase = "wow        open open open open"
    readings = play(models, matcher, phrase, LightModel(1, strength=0.1), lamp_dies=2)
    assert len(matcher.heard) == 2
    assert verdicts(readings) == [WRONG]


def test_an_attempt_that_the_lamp_cuts_off_still_counts_its_guess(models):
    readings = play(
        models, Answers(WRONG), "wow             open", LightModel(1, strength=0.1), jump=2.2
    )
    assert verdicts(readings)[0] == WRONG
    assert answered(readings) == pytest.approx(2.3, abs=0.1)


def test_covering_the_face_does_not_take_back_a_guess(models):
    matcher = Answers(WRONG, Verdict("unknown face", -2.0))
    readings = play(models, matcher, "wow        open open")
    assert len(matcher.heard) == 2
    assert verdicts(readings) == [WRONG]


@pytest.mark.parametrize("strength", [0.3, 5])
def test_flicker_is_not_speech(models, strength):
    readings = play(models, Answers(RIGHT), "", LightModel(4, strength=strength)).values()
    phases = {reading.phase for reading in readings}
    assert phases == {Phase.SETTLING, Phase.READY, Phase.EMPTY}
    assert len({reading.lamp for reading in readings}) > 2


@pytest.mark.parametrize(("mode", "takes"), [(Mode.WAIT, 0), (Mode.REST, 0), (Mode.RECORD, 1)])
def test_only_judging_flashes_or_gives_verdicts(models, mode, takes):
    readings = play(models, Answers(RIGHT), light=LightModel(5), mode=lambda time: mode)
    del readings[max(readings)]  # the empty scene is dark, and gets the glow
    assert not verdicts(readings)
    assert {reading.lamp for reading in readings.values()} == {0}
    assert sum(reading.take is not None for reading in readings.values()) == takes


def test_a_rest_sees_nobody_and_the_next_attempt_is_heard(models):
    readings = play(models, Answers(RIGHT), mode=lambda time: Mode.REST if time < 1 else Mode.JUDGE)
    resting = [reading for time, reading in readings.items() if time < 1]
    assert set(resting) == {Reading(Phase.EMPTY)}
    assert len(verdicts(readings)) == 1


def test_a_silent_face_is_kept_in_sight_through_a_rest(models):
    readings = play(
        models, Answers(RIGHT), "", mode=lambda time: Mode.REST if time > 0.5 else Mode.JUDGE
    )
    del readings[max(readings)]
    assert {reading.sighting.track for reading in readings.values()} == {1}
    assert {reading.phase for time, reading in readings.items() if time > 0.5} == {Phase.SETTLING}


def test_a_take_does_not_become_an_attempt(models):
    matcher = Answers(RIGHT)
    play(models, matcher, mode=lambda time: Mode.RECORD if time < 1.4 else Mode.JUDGE)
    assert not matcher.heard


def test_a_gap_in_the_stream_voids_the_attempt(models):
    reader, ended = Reader(models, Answers(RIGHT)), []
    for frame in perform(PEOPLE[0], "open up", rest=0.8):
        if frame.time == 1.6:
            reader.reset()
        reading = reader.step(frame)
        ended.append(reading.verdict or reading.aborted)
    assert list(filter(None, ended)) == [Problem.FACE_LOST]


class Deferred(Executor):
    """Holds its jobs until it is told to do them."""

    def __init__(self):
        self.jobs = []

    def submit(self, job, *arguments):
        self.jobs.append((job, arguments, future := Future()))
        return future

    def catch_up(self):
        while self.jobs:
            job, arguments, future = self.jobs.pop(0)
            future.set_result(job(*arguments))


def test_no_frame_waits_for_the_matcher_and_a_late_grant_shows_its_age(models):
    matcher, executor, pictures = Answers(RIGHT), Deferred(), []
    matcher.prepare = pictures.append
    reader = Reader(models, matcher, executor=executor)
    frames = list(perform(PEOPLE[0], "open up", rest=0.8))
    assert not any(reader.step(frame).verdict for frame in frames)
    executor.catch_up()
    reading = reader.step(Frame(frames[-1].time + 0.4, frames[-1].image))
    assert reading.verdict == RIGHT
    assert 0.4 < reading.verdict_age < 1
    assert pictures[-1] == matcher.heard[0].pictures


def test_a_granted_attempt_ends_when_a_denied_one_would_and_is_judged_once(models):
    def speaking(matcher):
        readings = play(models, matcher, "wow          open").items()
        return [time for time, reading in readings if reading.phase is Phase.SPEAKING]

    right, wrong = Answers(RIGHT), Answers(WRONG)
    assert speaking(right) == speaking(wrong)
    assert (len(right.heard), len(wrong.heard)) == (1, 2)


def test_a_pause_in_a_right_password_leaves_no_denial(models):
    assert verdicts(play(models, Answers(WRONG, RIGHT), "wow          open")) == [RIGHT]


def test_only_a_face_that_the_lamp_proved_live_teaches_the_door(models):
    taught = replace(RIGHT, lesson="a lesson")
    lessons = (
        verdicts(play(models, Answers(taught), light=each))[0].lesson
        for each in (None, LightModel(1))
    )
    assert list(lessons) == [None, "a lesson"]


def test_landmarks_are_rarer_once_an_attempt_has_its_pictures(models):
    readings = play(models, Answers(RIGHT), "open up for me and see you soon my wifi is off")
    speaking = (each.sighting for each in readings.values() if each.phase is Phase.SPEAKING)
    gaps = np.diff([sighting.time for sighting in speaking if sighting.picture])
    assert gaps[0] < 0.9 and min(gaps[1:]) > 1.5
