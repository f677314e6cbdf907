import itertools
from concurrent.futures import Future

import pytest

from device.matching.verdict import Verdict
from device.recognition.attempt import Attempt, weightiest
from device.vision.phase import Problem

RIGHT = Verdict("match", 1.0, user="owner")
WRONG = Verdict("wrong password", -3.0, face_of="owner")
NEARLY = Verdict("wrong password", -1.0, face_of="owner")
UNKNOWN = Verdict("unknown face", -0.5)
NO_LAMP = Verdict("unseen", lamp_fault=True)


def answered(verdict):
    future = Future()
    future.set_result(verdict)
    return future


@pytest.mark.parametrize("strongest", range(5))
def test_the_weightiest_verdict_does_not_depend_on_their_order(strongest):
    ranked = [RIGHT, NEARLY, WRONG, UNKNOWN, NO_LAMP][strongest:]
    assert {weightiest(order) for order in itertools.permutations(ranked)} == {ranked[0]}


@pytest.mark.parametrize(("last", "outcome"), [(RIGHT, NO_LAMP), (NEARLY, WRONG)])
def test_a_paused_right_password_that_the_lamp_missed_is_no_guess(last, outcome):
    attempt = Attempt(1)
    attempt.offer(answered(WRONG), lambda verdict: verdict, 1)
    attempt.offer(answered(last), lambda verdict: NO_LAMP, 2)
    assert not attempt.settled()
    attempt.end(None)
    assert attempt.settled()
    assert attempt.verdict == outcome


def test_an_attempt_that_has_ended_waits_for_the_matcher():
    attempt, match = Attempt(1), Future()
    attempt.offer(match, lambda verdict: verdict, 1)
    attempt.end(None)
    assert not attempt.settled()
    match.set_result(RIGHT)
    assert attempt.settled()
    assert (attempt.verdict, attempt.offered_at) == (RIGHT, 1)


def test_an_abandoned_attempt_grants_nothing():
    attempt = Attempt(1)
    attempt.offer(answered(RIGHT), lambda verdict: verdict, 1)
    attempt.abandon()
    assert attempt.settled()
    assert (attempt.verdict, attempt.problem) == (None, Problem.FACE_LOST)
