"""Unlock, hold, lockdown and open hours."""

from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from device.access.calendar import Calendar, Holiday
from device.access.door import LEASE_SECONDS
from device.access.orders import Action, Order, OrderError
from device.access.roster import DoorMode, DoorRules, Roster
from device.integrations.panel_signals import PanelOutput
from device.vision.phase import Phase
from tests.device.access.bench import (
    CODE,
    LOCKED,
    MONDAY_NOON,
    OFFICE_HOURS,
    STRANGER,
    Bench,
    right,
    roster,
)

OPEN_BY_DAY = DoorRules(open_hours=OFFICE_HOURS)


def test_an_unlock_is_one_pulse():
    bench = Bench().run(1).order("unlock").run(10)
    assert bench.relay == [(0, 0), (1, 1), (6, 0)]
    assert bench.story == ["order unlock", "unlock", "lock time up"]


def test_a_hold_outlasts_the_relays_cap_and_people_passing_and_ends_by_itself():
    bench = Bench().run(1).order("hold", 120)
    assert (bench.status.held_open, bench.status.hold_until) == ("order", bench.clock.unix() + 120)
    bench.switch("door_contact").switch("door_contact", False).run(130, step=0.04)
    assert bench.relay == [(0, 0), (1, 1), (121, 0)]
    assert bench.story == [
        "order hold", "hold until 2026-06-07 12:02", "unlock", "open", "close",
        "hold-ended time up", "lock time up",
    ]  # fmt: skip


def test_the_relay_is_only_ever_promised_a_short_lease():
    bench = Bench().order("hold", 3600)
    for _ in range(100):
        assert 0 < bench.leap(0.1)._relay.until - bench.clock.now <= LEASE_SECONDS + 1e-9


def distrust_the_clock(bench):
    bench.clock.source = None
    bench.run(0.02).clock.source = "the laptop"


@pytest.mark.parametrize(
    "begin", [lambda bench: bench.order("hold", 3600), lambda bench: bench.answer(right("ann"))]
)
@pytest.mark.parametrize(
    "end",
    [
        distrust_the_clock,
        Bench.restart,
        lambda bench: bench.order("lock"),
        lambda bench: bench.order("lockdown").order("end-lockdown"),
        lambda bench: bench.controller.stop(),
        lambda bench: bench.push(Roster()),
    ],
)
def test_what_ends_a_hold_or_open_hours_does_so_at_once_and_for_good(begin, end):
    bench = begin(Bench(roster(door=OPEN_BY_DAY), MONDAY_NOON).run(1)).run(9)
    end(bench)
    (_, unlocked), (ended, locked) = bench.run(10).relay[1:]
    assert (unlocked, locked) == (1, 0) and 10 <= ended <= 10.02


def test_setting_the_clock_back_does_not_lengthen_a_hold():
    bench = Bench().order("hold", 10)
    bench.clock._start -= 3600
    assert bench.run(20).relay == [(0, 0), (0, 1), (10, 0)]


@pytest.mark.parametrize(("seconds", "complaint"), [(0, "has passed"), (86_401, "at most 24")])
def test_a_hold_of_doubtful_length_is_refused(seconds, complaint):
    bench = Bench()
    with pytest.raises(OrderError, match=complaint):
        bench.order("hold", seconds)
    assert (bench.run(1).relay, bench.story) == (LOCKED, [])


def test_a_hold_needs_an_end_and_a_trusted_clock():
    bench = Bench()
    with pytest.raises(OrderError, match="needs an end"):
        Order(Action.HOLD)
    with pytest.raises(OrderError):
        bench.order("hold", float("nan"))
    bench.clock.source = None
    with pytest.raises(OrderError, match="does not know the time"):
        bench.order("hold", 60)


def test_a_hold_silences_the_door_held_alarm_until_it_ends():
    bench = Bench().switch("handle").switch("door_contact").switch("handle", False).run(40, 1)
    assert bench.status.alarm == "held"
    assert bench.order("hold", 100).run(125, 1).status.alarm is None
    assert bench.run(10, 1).status.alarm == "held"


def test_lockdown_refuses_every_way_in_and_survives_a_restart():
    bench = Bench().order("lockdown").restart()
    bench.answer(right("ann")).run(2).show("carder").run(2).show("coder").type(f"{CODE}#")
    for order in ("unlock",), ("hold", 60):
        with pytest.raises(OrderError, match="lockdown"):
            bench.order(*order)
    assert (bench.run(1).relay, bench.status.lockdown) == (LOCKED, True)
    assert bench.story[-3:] == [f"deny {id} lockdown" for id in ("ann", "carder", "coder")]
    assert bench.order("end-lockdown").restart().answer(right("ann")).unlocked


def test_lockdown_cuts_an_entry_short_but_never_an_exit():
    assert Bench().answer(right("ann")).run(1).order("lockdown").run(9).relay[-1] == (1, 0)
    leaving = Bench().switch("exit_button").run(1).order("lockdown").run(9)
    assert leaving.relay == [(0, 0), (0.04, 1), (5.04, 0)]
    assert leaving.switch("exit_button", False).switch("exit_button").unlocked


def test_a_lockdown_that_cannot_be_stored_holds_and_says_so():
    bench = Bench()
    bench.journal.state_fault = "No space left on device"
    with pytest.raises(OrderError, match="in force, but only until the door restarts: No space"):
        bench.order("lockdown")
    assert bench.answer(right("ann")).relay == LOCKED


def test_open_hours_begin_only_when_a_member_has_come_in_within_them():
    bench = Bench(roster(door=OPEN_BY_DAY), datetime(2026, 6, 8, 7, 59, tzinfo=UTC))
    bench.answer(right("ann")).run(120, 1).answer(STRANGER).answer(right("expired"))
    assert not bench.switch("exit_button").order("unlock").run(10, 1).unlocked
    assert bench.show("carder").run(120, 1).status.held_open == "open hours"


def test_open_hours_end_on_time_and_wait_for_a_member_again_the_next_day():
    bench = Bench(roster(door=OPEN_BY_DAY), datetime(2026, 6, 8, 17, 58, tzinfo=UTC))
    bench.answer(right("ann")).run(180, 1).leap(15 * 3600).run(10, 1)
    assert bench.relay == [(0, 0), (0, 1), (120, 0)]
    assert bench.story[2:] == [
        "hold ann open hours", "hold-ended open hours over", "lock open hours over",
    ]  # fmt: skip


def test_a_clock_that_steps_into_another_day_does_not_carry_open_hours_with_it():
    bench = Bench(roster(door=OPEN_BY_DAY), MONDAY_NOON).answer(right("ann")).run(10)
    bench.clock._start += 24 * 3600
    assert not bench.run(0.02).unlocked


def test_there_are_no_open_hours_on_a_holiday():
    calendar = Calendar((Holiday(date(2026, 6, 8), date(2026, 6, 8)),))
    bench = Bench(roster(door=OPEN_BY_DAY, calendar=calendar), MONDAY_NOON)
    assert bench.answer(right("ann")).run(10).relay[-1] == (5, 0)
    assert bench.answer(right("office")).story[-1] == "deny office holiday"


def test_closing_early_lasts_for_the_day():
    bench = Bench(roster(door=OPEN_BY_DAY), MONDAY_NOON).answer(right("ann")).order("lock")
    assert not bench.answer(right("ann")).run(6).unlocked
    assert bench.leap(24 * 3600).answer(right("ann")).run(6).unlocked


def test_a_panels_reader_takes_a_lockdown_but_opens_nothing():
    cards = []
    panel = SimpleNamespace(fault=None, present=lambda n, lost: cards.append(n), signal=PanelOutput)
    bench = Bench(roster(door=OPEN_BY_DAY), MONDAY_NOON, panel=panel).answer(right("ann"))
    with pytest.raises(OrderError, match="access panel"):
        bench.order("unlock")
    bench.order("lockdown").answer(right("ann")).run(1)
    assert (cards, bench.relay, bench.status.held_open) == ([7], LOCKED, None)


def test_a_push_that_changes_the_time_zone_counts_at_once():
    bench = Bench(roster(), MONDAY_NOON).see(Phase.SETTLING)
    by_day = DoorRules(DoorMode.LIPS, OFFICE_HOURS)
    bench.controller.prepare(roster(door=by_day, time_zone="Pacific/Auckland"))()
    assert bench.controller.status().mode is DoorMode.CARD_AND_LIPS
