import re

import pytest

from device.access.roster import DoorMode, DoorRules
from device.access.visits import BURST, PERIOD_SECONDS
from device.vision.phase import Phase, Problem
from tests.device.access.bench import STRANGER, Bench, right, roster


def stand(bench, seconds, phase=Phase.SETTLING, problem=None):
    for _ in range(round(seconds * 2)):
        bench.see(phase, problem=problem).leap(0.5)
    return bench


def leave(bench):
    return bench.see(Phase.EMPTY).story


def test_a_visit_with_no_attempt_is_logged_with_its_main_cause():
    bench = stand(Bench(), 1, Phase.UNFIT, Problem.TOO_SMALL)
    assert leave(stand(bench, 3, Phase.UNFIT, Problem.TOO_DARK)) == ["no-attempt too dark"]
    assert leave(stand(Bench(), 3, Phase.READY)) == ["no-attempt no motion"]


def test_so_is_one_that_lacks_a_card_or_comes_in_a_wait():
    bench = Bench(roster(door=DoorRules(DoorMode.CARD_AND_LIPS)))
    assert leave(stand(bench, 3)) == ["no-attempt no card"]
    bench = Bench()
    while not bench.answer(STRANGER).status.waits:
        pass
    assert leave(stand(bench.see(Phase.EMPTY), 3))[-1] == "no-attempt waiting after unknown faces"


def test_a_face_that_never_leaves_is_logged_once():
    assert stand(Bench(), 120, Phase.UNFIT, Problem.FLICKER).story == [
        f"no-attempt {Problem.FLICKER}"
    ]


def test_passers_by_those_who_were_answered_and_those_enrolling_are_not():
    assert leave(stand(Bench(), 1.5, Phase.UNFIT, Problem.TOO_SMALL)) == []
    assert leave(stand(stand(Bench(), 3).answer(STRANGER), 20)) == ["deny unknown face"]
    bench = Bench()
    bench.controller.recording = True
    assert leave(stand(bench, 20)) == []


@pytest.mark.parametrize("trouble", [Problem.GLARE, Problem.SLOW_CAMERA, Problem.FACE_LOST])
def test_the_doors_own_trouble_counts_nothing_and_cannot_flood_the_log(trouble):
    bench = Bench()
    for _ in range(1000):
        bench.see(Phase.SETTLING, aborted=trouble).leap(3)
    assert not bench.status.waits
    story = bench.leap(PERIOD_SECONDS).story
    assert story[0] == f"deny {trouble}" and len(story) <= BURST + 3600 / PERIOD_SECONDS
    assert len(story) + sum(map(int, re.findall(r"and (\d+) earlier", " ".join(story)))) == 1000
    assert bench.answer(right("ann")).unlocked
