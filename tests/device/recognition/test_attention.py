from dataclasses import replace

import numpy as np

from device.recognition.attention import SILENCE_TIMEOUT, Attention
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.pose import Pose
from device.vision.sighting import Sighting
from tests.device.vision.test_spotter import FACE, MOUTHS


class Script:
    """A tracker. Each face is a function of time, which gives its sighting or None."""

    def __init__(self, *faces):
        self._faces = faces

    def faces(self, frame, ignored=(), pictured=()):
        return [seen for face in self._faces if (seen := face(frame.time))]


def face(track, there=(0, 99), talks=(0, 0), size=1.0, place=None, problem=None):
    def sight(time):
        opening = round(12 * np.sin(3 * np.pi * time) ** 2) * (talks[0] <= time < talks[1])
        pose = Pose(200 * track if place is None else place, size)
        if there[0] <= time < there[1]:
            return Sighting(time, track, MOUTHS[opening], FACE, pose, None, 128, problem)
        return None

    return sight


def watch(seconds, *faces, **options):
    attention = Attention(Script(*faces))
    times = (np.arange(25 * seconds) / 25).tolist()
    return {time: attention.update(Frame(time, FACE), **options) for time in times}


def speakers(heard):
    return [each.sighting.track for now in heard.values() for each in now if each.spot.take]


def test_the_face_that_speaks_is_heard_and_signalled_to_beside_a_larger_silent_one():
    heard = watch(6, face(1, size=1.4), face(2, there=(1, 99), talks=(2, 3)))
    assert speakers(heard) == [2]
    assert [heard[time][0].sighting.track for time in (1.8, 2.6, 5.6)] == [1, 2, 1]


def test_a_chatting_companion_does_not_drown_out_a_member():
    assert speakers(watch(6, face(1, talks=(1, 99)), face(2, talks=(2, 3)))) == [2]


def test_a_newcomer_gets_no_cue_from_the_poster_s_stillness():
    assert watch(2, face(1), face(2, there=(1, 99)))[1.2][0].spot.phase is Phase.SETTLING


def test_a_face_that_never_speaks_is_given_up_once_and_heard_again_when_it_stirs():
    heard = watch(26, face(1, talks=(20, 21)), face(2, there=(0, 0)))
    spots = [now[0].spot for now in heard.values() if now]
    assert [spot.problem for spot in spots if spot.phase is Phase.EMPTY] == [Problem.NO_MOTION]
    assert heard[SILENCE_TIMEOUT - 1][0].spot.phase is Phase.READY
    assert heard[SILENCE_TIMEOUT + 1] == []
    assert heard[22][0].spot.phase is Phase.READY
    assert speakers(heard) == []  # there was no cue


def test_nobody_is_given_up_while_the_door_keeps_them_waiting():
    assert watch(20, face(1), patient=True)[19]


def test_an_ignored_face_that_becomes_fit_is_attended_to_again():
    def lit_late(time):
        return replace(face(1)(time), problem=Problem.TOO_DARK if time < 18 else None)

    heard = watch(20, lit_late)
    assert (heard[17], heard[19][0].spot.phase) == ([], Phase.READY)


def test_a_poster_stays_ignored_after_someone_has_walked_past_it():
    poster, again = face(1, there=(0, 17), place=0), face(2, there=(18, 99), place=1)
    heard = watch(22, poster, again, face(3, there=(20, 99), place=30))
    assert heard[19] == []
    assert [each.sighting.track for each in heard[21]] == [3]
