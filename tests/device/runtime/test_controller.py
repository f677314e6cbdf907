"""The controller on mock pins and stream time, with verdicts handed straight to it."""

from dataclasses import replace
from datetime import UTC, date, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.door import DoorSettings
from device.access.events import Kind
from device.access.lockout import Lockout
from device.access.roster import Member
from device.access.rules import Rules
from device.access.schedule import Schedule
from device.hardware.pins import Pins
from device.hardware.relay import TimedRelay
from device.hardware.settings import INPUTS, PinSettings
from device.integrations.panel_signals import PanelOutput as PanelSignal
from device.matching.verdict import Verdict
from device.runtime.controller import TICK, Controller
from device.sim.mock_pins import MockPins
from device.vision.phase import Phase
from enroll_tool.simulation import StreamClock

RULES = {
    "ann": Rules(),
    "slow": Rules(unlock_seconds=8),
    "office": Rules(Schedule.parse("mon-fri 08:00-18:00")),
    "expired": Rules(valid_until=date(2020, 1, 1)),
    "suspended": Rules(suspended=True),
}
SUNDAY_NOON = datetime(2026, 6, 7, 12, tzinfo=UTC)


def right(user):
    return Verdict("match", 1.0, user)


class Bench:
    def __init__(self, start=SUNDAY_NOON, lockout=None, panel=None):
        self.clock, self.events = StreamClock(start.timestamp()), []
        wiring = PinSettings()
        self.board = MockPins(wiring, self.clock.monotonic)
        pins, relay = Pins(wiring, self.board), TimedRelay(wiring.relay, self.board)
        self.controller = Controller(
            DoorSettings(), self.clock, pins, relay, lockout or Lockout(), self.events.append, panel
        )
        self.controller.members = {id: Member(id, id, b"", RULES[id], 7) for id in RULES}
        self.controller.tick()

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.clock.now = round(self.clock.now + TICK, 3)
            self.controller.tick()
        return self

    def answer(self, verdict, age=0.0):
        self.controller.see(Phase.SETTLING, verdict, age)
        return self

    @property
    def relay(self):
        return self.board.histories["relay"]


def test_a_grant_reaches_the_relay_without_waiting_for_a_tick():
    assert Bench().run(1).answer(right("slow")).run(20).relay == [(0, 0), (1, 1), (9, 0)]


def test_every_denial_looks_and_sounds_the_same_and_counts():
    verdicts = [Verdict("unknown face", -1), Verdict("wrong password", -1, face_of="ann")]
    verdicts += [Verdict("face lost"), *map(right, ["office", "expired", "suspended", "nobody"])]
    benches = [Bench(lockout=Lockout(4)).answer(verdict).run(8) for verdict in verdicts]
    assert all(bench.board.histories == benches[0].board.histories for bench in benches)
    assert benches[0].relay == [(0, 0)] and len(benches[0].board.histories["buzzer"]) > 5
    assert [bench.controller.door.lockout.failures for bench in benches] == [5] * len(verdicts)
    assert [bench.controller.door.lockout.wrong for bench in benches[:4]] == [
        {},
        {"ann": 1},
        {},
        {},
    ]


@pytest.mark.parametrize(("month", "admitted"), [(1, False), (6, True)])
def test_schedules_follow_the_sites_zone_and_its_summer_time(month, admitted):
    bench = Bench(datetime(2026, month, 5, 6, 30, tzinfo=UTC))
    bench.controller.zone = ZoneInfo("Europe/Paris")
    assert bench.answer(right("office")).board.level("relay") == admitted


def test_an_untrusted_clock_denies_only_those_with_time_limits():
    bench = Bench(datetime(2026, 6, 1, 12, tzinfo=UTC))
    bench.clock.source = None
    bench.answer(right("office")).run(2).answer(right("ann"))
    assert list(map(str, bench.events[:2])) == ["deny office time not trusted", "grant ann"]


def test_a_profile_suspended_by_the_door_is_denied_its_right_password():
    assert Bench(lockout=Lockout(0, {"ann": 50})).answer(right("ann")).run(1).relay == [(0, 0)]


def test_a_lamp_fault_has_its_own_signal_and_counts_no_failure():
    lamp = Bench().answer(Verdict("the lamp does not show", lamp_fault=True)).run(3)
    denial = Bench().answer(Verdict("unknown face")).run(3)
    assert (lamp.relay, lamp.controller.door.lockout) == ([(0, 0)], Lockout())
    for output in "light", "buzzer":
        assert lamp.board.histories[output] != denial.board.histories[output]


def test_a_late_verdict_or_one_after_the_stop_opens_nothing():
    bench = Bench().answer(right("ann"), age=4).run(3)
    bench.controller.stop()
    assert bench.answer(right("ann")).relay == [(0, 0)]


def test_an_attempt_under_way_is_not_dropped_when_someone_leaves():
    bench = Bench()
    bench.controller.see(Phase.SPEAKING)
    bench.board.active.add("exit_button")
    assert bench.run(1).controller.listening
    bench.controller.see(Phase.SETTLING)
    assert not bench.controller.listening


def test_a_spike_on_the_exit_wire_is_no_press():
    bench = Bench()
    for _ in range(20):
        bench.board.active ^= {"exit_button"}
        bench.run(TICK)
    assert bench.relay == [(0, 0)]


def test_a_fault_does_not_hide_the_ready_cue():
    bench = Bench()
    bench.controller.fault("storage", "full")
    assert len(bench.run(2).board.histories["light"]) == 7
    bench.controller.see(Phase.READY)
    assert bench.run(10).board.histories["light"][7:] == [(2.02, 1)]


def test_in_reader_mode_the_card_goes_to_the_panel_and_the_relay_stays_off():
    cards = []
    panel = SimpleNamespace(
        fault=None,
        present=lambda card, lost: cards.append(card),
        signal=lambda: PanelSignal(green=bool(cards), buzzer=bool(cards)),
    )
    bench = Bench(panel=panel)
    bench.board.active |= {"exit_button", "tamper"}
    bench.run(1).answer(right("ann")).answer(right("ann"), age=9).run(1)
    assert (cards, bench.relay, panel.tamper) == ([7], [(0, 0)], True)
    assert bench.board.histories["buzzer"] == [(0, 0), (1, 1)]


STEPS = st.one_of(
    st.tuples(st.just("run"), st.sampled_from([TICK, 0.1, 1])),
    st.tuples(st.just("leap"), st.sampled_from([4.5, 20, 400])),
    st.tuples(st.just("switch"), st.sampled_from(INPUTS)),
    st.tuples(st.just("phase"), st.sampled_from(Phase)),
    st.tuples(st.just("fault"), st.sampled_from(["broken", None])),
    st.tuples(st.just("right"), st.sampled_from([*RULES, "nobody"])),
    st.tuples(st.just("late"), st.just("ann")),
    st.tuples(st.just("lamp"), st.just("ann")),
    st.tuples(st.just("wrong"), st.sampled_from(["ann", None])),
)


@settings(max_examples=300)
@given(st.integers(0, 6), st.lists(STEPS, min_size=10, max_size=40))
def test_nothing_energises_the_relay_but_a_grant_or_an_exit_request(failures, steps):
    """Judged from outside: by what was done to the door, and not by what it says that it did."""
    bench = Bench(lockout=Lockout(failures))
    controller, board, clock = bench.controller, bench.board, bench.clock
    allowed_until, was_down, pressed = 0.0, False, False

    def tick():
        nonlocal allowed_until, was_down, pressed
        down = "exit_button" in board.active
        bench.run(TICK)
        if down and was_down and not pressed:
            allowed_until, pressed = max(allowed_until, clock.now + 5), True
            assert board.level("relay") == 1, "nothing may stop someone leaving"
        if not down and not was_down:
            pressed = False
        was_down = down

    for action, value in steps:
        match action:
            case "run":
                for _ in range(round(value / TICK)):
                    tick()
                    assert board.level("relay") == 0 or clock.now < allowed_until
            case "leap":
                clock.now += value
                tick()
            case "switch":
                board.active ^= {value}
            case "phase":
                controller.see(value)
            case "fault":
                controller.fault("camera", value)
            case "right":
                if value in ("ann", "slow") and not controller.door.waiting(clock.now):
                    allowed_until = max(allowed_until, clock.now + (8 if value == "slow" else 5))
                bench.answer(right(value))
            case "late":
                bench.answer(right(value), age=5)
            case "lamp":
                bench.answer(replace(right(value), lamp_fault=True))
            case "wrong":
                bench.answer(Verdict("no match", -1, face_of=value))
        assert board.level("relay") == 0 or clock.now < allowed_until
        kinds = [event.kind for event in bench.events]
        assert board.level("relay") == kinds.count(Kind.UNLOCK) - kinds.count(Kind.LOCK)
