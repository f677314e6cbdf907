import threading
from dataclasses import replace
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from device.access.events import Kind
from device.access.roster import Retention
from device.access.saved_state import Counts
from device.access.signals import Signal
from device.integrations.panel_signals import PanelOutput
from device.matching.verdict import Verdict
from device.runtime.controller import TICK
from device.runtime.gallery import Gallery
from device.vision.phase import Phase
from tests.device.access.bench import (
    LOCKED,
    MEMBERS,
    MONDAY_NOON,
    STRANGER,
    Bench,
    right,
    roster,
    wrong,
)

DAY = 24 * 3600


def test_a_grant_reaches_the_relay_without_waiting_for_a_tick():
    assert Bench().run(1).answer(right("slow")).run(20).relay == [(0, 0), (1, 1), (9, 0)]


def test_every_denial_looks_and_sounds_the_same():
    verdicts = [STRANGER, wrong("ann"), *map(right, ["office", "expired", "suspended", "nobody"])]
    benches = [Bench().answer(verdict).run(8) for verdict in verdicts]
    assert all(bench.board.histories == benches[0].board.histories for bench in benches)
    assert benches[0].relay == LOCKED and len(benches[0].board.histories["buzzer"]) == 5


def test_a_match_that_is_refused_is_answered_only_when_the_attempt_ends():
    refused = Bench().see(Phase.SPEAKING).run(1).see(Phase.SPEAKING, verdict=right("office"))
    assert refused.run(1).controller.listening
    mistaken = Bench().see(Phase.SPEAKING).run(2).answer(wrong("office")).run(3)
    assert refused.see(Phase.SETTLING).run(3).board.histories == mistaken.board.histories


def test_a_right_password_outside_its_hours_is_never_logged_or_counted_as_a_wrong_one():
    bench = Bench()
    for _ in range(60):
        bench.answer(right("office")).leap(600)
    assert set(bench.story) == {"deny office outside schedule"}
    assert bench.journal.restored.state.counts == Counts()


@pytest.mark.parametrize(("month", "admitted"), [(1, False), (6, True)])
def test_schedules_follow_the_sites_zone_and_its_summer_time(month, admitted):
    bench = Bench(roster(time_zone="Europe/Paris"), datetime(2026, month, 5, 6, 30, tzinfo=UTC))
    assert bench.answer(right("office")).unlocked == admitted


def test_an_untrusted_clock_denies_only_those_with_time_limits():
    bench = Bench(start=MONDAY_NOON)
    bench.clock.source = None
    bench.answer(right("office")).run(2).answer(right("ann"))
    assert bench.story[:2] == ["deny office time not trusted", "grant ann"]


def test_a_lamp_fault_has_its_own_signal_and_counts_no_failure():
    lamp = Bench().answer(Verdict("the lamp does not show", lamp_fault=True)).run(3)
    denial = Bench().answer(STRANGER).run(3)
    assert (lamp.relay, lamp.journal.restored.state.counts) == (LOCKED, Counts())
    for output in "light", "buzzer":
        assert lamp.board.histories[output] != denial.board.histories[output]


def test_a_late_verdict_or_anything_after_the_stop_opens_nothing():
    bench = Bench().answer(right("ann"), age=4).run(3)
    bench.controller.stop()
    assert bench.answer(right("ann")).show("carder").relay == LOCKED


def test_an_attempt_under_way_is_dropped_by_its_own_grant_but_not_when_someone_leaves():
    bench = Bench().see(Phase.SPEAKING)
    assert bench.switch("exit_button").controller.listening
    assert not bench.see(Phase.SETTLING).controller.listening
    assert not Bench().see(Phase.SPEAKING, verdict=right("ann")).controller.listening


def test_a_spike_on_the_exit_wire_is_no_press():
    bench = Bench()
    for _ in range(20):
        bench.board.active ^= {"exit_button"}
        bench.run(TICK)
    assert bench.relay == LOCKED


def test_a_fault_does_not_hide_the_ready_cue():
    bench = Bench()
    bench.controller.fault("storage", "full")
    assert len(bench.run(2).board.histories["light"]) == 7
    assert bench.see(Phase.READY).run(10).board.histories["light"][7:] == [(2, 1)]


@pytest.mark.parametrize("phase", Phase)
def test_the_light_shows_that_the_door_is_recording_whatever_it_sees(phase):
    plain, recording = Bench().see(phase), Bench()
    recording.controller.recording = True
    lights = [bench.see(phase).run(8).board.histories["light"] for bench in (plain, recording)]
    assert lights[0] != lights[1] and len(lights[1]) > 12


def test_in_reader_mode_the_card_goes_to_the_panel_and_the_relay_stays_off():
    cards = []
    panel = SimpleNamespace(
        fault=None,
        present=lambda card, lost: cards.append(card),
        signal=lambda: PanelOutput(green=bool(cards), buzzer=bool(cards)),
    )
    bench = Bench(panel=panel)
    bench.board.active |= {"exit_button", "tamper"}
    bench.run(1).answer(right("ann")).run(1).answer(right("ann"), age=9).run(0.2)
    assert (cards, bench.relay, panel.tamper) == ([7], LOCKED, True)
    assert bench.board.histories["buzzer"] == [(0, 0), (1.02, 1)]


def test_no_pin_or_listener_is_reached_under_the_mutex():
    bench, reached = Bench(), set()

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments):
            assert not bench.controller._mutex.locked()
            reached.add(name)
            return original(*arguments)

        setattr(owner, name, watched)

    for call in (bench.pins, "inputs"), (bench.pins, "show"), (bench._relay, "hold"):
        watch(*call)
    watch(bench.controller, "_listener")
    watch(bench.journal, "flush")
    bench.answer(right("ann")).run(1).show("carder").order("lockdown").push(roster())
    assert len(reached) == 5


def test_threads_that_call_at_once_leave_the_events_in_order():
    bench = Bench()

    def toggle(part):
        for _ in range(300):
            bench.order("unlock").order("lock").controller.fault(part, "broken")
            bench.controller.fault(part, None)

    threads = [threading.Thread(target=toggle, args=[part]) for part in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    locks = [event.kind for event in bench.events if event.kind in (Kind.UNLOCK, Kind.LOCK)]
    assert locks == [Kind.UNLOCK, Kind.LOCK] * (len(locks) // 2) and not bench.unlocked
    assert bench.story.count("fault-cleared b") == 300


def test_the_door_learns_only_from_an_ordinary_grant():
    lessons, gallery = [], Gallery()
    gallery.learn = lambda verdict: lessons.append(verdict.lesson)
    bench = Bench(gallery=gallery)
    bench.answer(right("expired", lesson="refused")).answer(right("ann", lesson="late"), age=9)
    bench.answer(right("ann", lesson="strained", duress=True)).answer(right("ann"))
    bench.answer(right("ann", lesson="unvouched", marginal=True))
    bench.answer(right("ann", lesson="sure"))
    bench.show("ann").answer(right("ann", lesson="vouched", marginal=True))
    assert lessons == ["sure", "vouched"]


def test_an_unused_profile_lapses_but_use_at_this_door_keeps_it():
    members = [
        replace(MEMBERS[id], keep_until=date(2026, 6, 30)) for id in ("ann", "slow", "carder")
    ]
    bench = Bench(roster(*members, retention=Retention(profile_days=30)))
    assert not bench.leap(23 * DAY).answer(right("ann")).controller.lapsed()
    assert bench.leap(30 * DAY).restart().controller.lapsed() == {"slow"}
    assert bench.answer(right("slow")).story[-1] == "deny slow profile unused for too long"
    assert bench.leap(DAY).controller.lapsed() == {"ann", "slow"}
    bench.clock.source = None
    assert not bench.controller.lapsed()


def test_without_retention_no_day_of_use_is_kept():
    assert Bench().answer(right("ann")).journal.restored.state.last_used == {}


def test_a_wait_is_signalled_whoever_is_refused_so_that_it_names_no_face():
    def signal_for(verdict):
        bench = Bench()
        for _ in range(5):
            bench.answer(wrong("ann"))
        return bench.run(3).answer(verdict).controller.signal

    assert {signal_for(each) for each in (STRANGER, wrong("slow"), right("ann"))} == {Signal.WAIT}
