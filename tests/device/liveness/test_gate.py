import pytest

from device.liveness.gate import FREE_TRIES, Gate
from device.liveness.response import Liveness
from device.matching.verdict import Verdict

RIGHT = Verdict("match", 1.0, user="owner")
WRONG = Verdict("wrong password", -1.0, face_of="owner")


@pytest.mark.parametrize("verdict", [RIGHT, WRONG])
def test_a_live_face_gets_the_verdict_of_the_matcher(verdict):
    assert Gate().rule(verdict, Liveness.LIVE) is verdict


@pytest.mark.parametrize("outcome", [Liveness.SCREEN, Liveness.UNSEEN])
def test_otherwise_right_and_wrong_passwords_get_one_answer(outcome):
    answer = Gate().rule(RIGHT, outcome)
    assert answer == Gate().rule(WRONG, outcome)
    assert (answer.user, answer.face_of) == (None, None)
    assert answer.lamp_fault == (outcome is Liveness.UNSEEN)


@pytest.mark.parametrize("tries", [FREE_TRIES - 1, FREE_TRIES])
def test_after_many_free_tries_one_lucky_fit_is_not_enough(tries):
    gate = Gate()
    for _ in range(tries):
        gate.rule(RIGHT, Liveness.UNSEEN)
    gate.rule(WRONG, Liveness.LIVE)  # the attacker's own face must not lift the doubt
    lucky = gate.rule(RIGHT, Liveness.LIVE)
    assert lucky.granted == (tries < FREE_TRIES) != lucky.lamp_fault
    assert gate.rule(RIGHT, Liveness.LIVE).granted
