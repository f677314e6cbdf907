from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.allowance import Allowance
from device.access.lockout import FACES, UNKNOWN_FACES, Lockout
from device.access.saved_state import Counts, Restored
from device.access.signals import Signal
from device.vision.phase import Phase
from tests.device.access.bench import (
    LOCKED,
    MEMBERS,
    STRANGER,
    Bench,
    MemoryJournal,
    right,
    roster,
    wrong,
)

DAY = 24 * 3600
QUICKEST_ATTEMPT = 3.0  # seconds, with the signal that answers it


def guess(bench, user, times):
    """Wrong passwords, each as soon as it would count."""
    for _ in range(times):
        bench.leap(bench.status.waits.get(user, 0)).answer(wrong(user))
    return bench


def test_a_users_wait_starts_at_five_wrong_passwords_and_grows_to_five_minutes():
    bench = Bench()
    waits = [guess(bench, "ann", 1).status.waits.get("ann", 0) for _ in range(10)]
    assert waits == [0, 0, 0, 0, 30, 60, 120, 240, 300, 300]
    assert bench.leap(300).answer(right("ann")).unlocked
    assert not guess(bench, "ann", 4).status.waits


def test_that_wait_holds_up_nobody_else_and_is_not_ended_by_their_grant():
    bench = guess(Bench(), "ann", 9).run(2)
    assert bench.controller.listening
    assert bench.answer(right("slow")).unlocked
    assert not bench.run(10).answer(right("ann")).unlocked
    assert bench.story[-1] == "deny ann waiting after wrong passwords"


def test_in_a_wait_right_and_wrong_are_answered_alike_and_not_counted():
    first, second = (
        guess(Bench(), "ann", 5).run(3).answer(v("ann")).run(3) for v in (right, wrong)
    )
    assert (first.story, first.board.histories) == (second.story, second.board.histories)
    assert first.status.waits == second.status.waits == {"ann": 24}


@given(st.lists(st.sampled_from([0, 1, 31, 3599, 3600, 7 * 3600]), min_size=60, max_size=60))
def test_no_rhythm_of_guessing_beats_the_first_release(pauses):
    """Which allowed the nth guess no sooner than its waits added up to, and fifty in all."""
    lockout, now, earliest, count = Lockout(Counts(), lambda event: None, 0), 0, 0, 0
    for pause in pauses:
        if lockout.suspends("ann"):
            break
        now += max(pause, lockout.user_wait(now, "ann"))
        assert now >= earliest
        lockout.wrong_guess(now, "ann")
        count += 1
        earliest += min(30 * 2 ** (count - 5), 300) if count >= 5 else 0
    assert count == 50


def test_fifty_wrong_passwords_suspend_until_the_user_is_resumed():
    bench = guess(Bench(), "ann", 50).leap(30 * DAY).restart().order("clear")
    assert "suspend ann 50 wrong passwords in a row" in bench.story
    assert (bench.answer(right("ann")).relay, bench.status.suspended) == (LOCKED, {"ann"})
    resumed = replace(MEMBERS["ann"], rules=MEMBERS["ann"].rules.resumed())
    assert bench.push(roster(resumed)).answer(right("ann")).unlocked


def test_wrong_passwords_decay():
    bench = guess(Bench(), "ann", 9).leap(9 * 3600)
    assert not guess(bench, "ann", 4).status.waits
    assert not guess(Bench(), "ann", 9).leap(9 * 3600).restart().status.waits


def test_after_nine_strangers_a_day_apart_one_miss_costs_nothing():
    bench = Bench()
    for _ in range(9):
        bench.answer(STRANGER).leap(DAY)
    assert bench.answer(wrong("ann")).run(2).answer(STRANGER).run(2).answer(right("ann")).unlocked


def chatter(bench, seconds):
    """How many attempts a stranger gets who starts again as soon as they can."""
    end, attempts = bench.clock.now + seconds, 0
    while bench.leap(max(QUICKEST_ATTEMPT, bench.status.waits.get(FACES, 0))).clock.now < end:
        assert bench.controller.listening
        bench.answer(STRANGER)
        attempts += 1
    return attempts


def test_a_member_gets_in_at_once_after_ten_minutes_of_a_strangers_chatter():
    bench = Bench()
    assert chatter(bench, 600) == 199
    assert bench.controller.listening and bench.answer(right("ann")).unlocked


def test_unknown_faces_get_the_stated_number_of_tries_a_day():
    bench = Bench()
    assert (chatter(bench, DAY), chatter(bench, DAY)) == pytest.approx((488, 288), abs=1)


def spent():
    bench = Bench()
    for _ in range(UNKNOWN_FACES):
        bench.answer(STRANGER)
    return bench.run(3)


def test_when_those_are_spent_faces_wait_but_cards_and_the_exit_work():
    bench = spent().see(Phase.SETTLING).run(1)
    assert (bench.controller.listening, bench.controller.signal) == (False, Signal.WAIT)
    assert "lockout wait 300 s after unknown faces" in bench.story
    assert not bench.answer(right("ann")).unlocked
    assert bench.run(3).show("ann").controller.listening and bench.answer(right("ann")).unlocked
    assert bench.run(6).switch("exit_button").unlocked


def test_a_members_own_miss_is_not_held_against_the_door():
    bench = Bench()
    for _ in range(2 * UNKNOWN_FACES):
        bench.answer(STRANGER).answer(right("ann"))
    assert not bench.status.waits


def test_a_restart_begins_each_wait_again_and_the_administrator_can_clear_them():
    bench = guess(spent(), "ann", 5).run(20).restart()
    assert bench.status.waits == {"ann": 30, FACES: 300}
    assert not bench.order("clear").restart().status.waits
    assert bench.answer(right("ann")).unlocked


def test_a_door_that_cannot_save_gives_no_free_guesses_after_a_restart():
    journal = MemoryJournal()
    journal.restored = Restored(writable=False)
    bench = Bench(journal=journal)
    assert not bench.answer(right("ann")).show("carder").unlocked
    assert bench.run(30).answer(wrong("ann")).status.waits == {"ann": 60}


def test_faces_at_an_open_door_are_no_attempts_unless_its_contact_seems_broken():
    bench = Bench().switch("handle").switch("door_contact").switch("handle", False)
    assert not bench.see(Phase.SETTLING).run(590, step=10).controller.listening
    assert bench.see(Phase.EMPTY).story == ["handle", "open", "held"]
    assert bench.leap(10).controller.listening


@given(st.lists(st.tuples(st.floats(0, 25), st.booleans()), max_size=80))
def test_an_allowance_never_gives_more_than_its_capacity_and_its_rate(steps):
    allowance, now, given_ = Allowance(3, 10, 0), 0.0, []
    for pause, restart in steps:
        now += pause
        if restart:
            allowance = Allowance(3, 10, now, allowance.spent(now))
        assert 0 <= allowance.wait(now) <= 10 + 1e-9
        if not allowance.wait(now):
            allowance.spend(now)
            given_.append(now)
    for count, first in enumerate(reversed(given_), 1):
        assert count <= 3 + (given_[-1] - first) / 10 + 1e-9
