"""No order of cards, keys, faces, orders and time opens the door without cause.

The relay is judged from outside: by what was done to the door, and not by what it says that it did.
"""

import math
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from device.access.calendar import Calendar, Holiday
from device.access.credentials import Card, CodeHash
from device.access.events import Kind
from device.access.orders import OrderError
from device.access.roster import DoorMode, DoorRules
from device.access.schedule import Schedule
from device.hardware.settings import INPUTS
from device.runtime.controller import TICK
from device.vision.phase import Phase
from tests.device.access.bench import (
    CARDS,
    CODE,
    LOST_CARD,
    MEMBERS,
    OFFICE_HOURS,
    STRANGER,
    Bench,
    right,
    roster,
    wrong,
)

RUNS, STEPS = 60, 120
TUESDAY_OFF = Calendar((Holiday(date(2026, 6, 9), date(2026, 6, 9)),))
DOORS = {
    "lips": DoorRules(),
    "card and lips": DoorRules(DoorMode.CARD_AND_LIPS),
    "by the clock": DoorRules(DoorMode.LIPS, OFFICE_HOURS, Schedule.parse("mon-fri 17:00-18:00")),
}
STARTS = (8, 7, 58), (8, 16, 58), (8, 17, 0), (8, 17, 58), (9, 17, 0)  # day, hour, minute
BY_LIPS = "ann", "slow", "office"


class Witness:
    """Does things to a door, and keeps its own account of what would justify the relay."""

    def __init__(self, door, rng):
        day, hour, minute = rng.choice(STARTS)
        start = datetime(2026, 6, day, hour, minute, tzinfo=UTC)
        self.bench = Bench(roster(door=DOORS[door], calendar=TUESDAY_OFF), start)
        self.door, self.rng, self.causes = door, rng, Counter()
        self.lockdown = False
        self.forget()

    def forget(self):
        self.entry_until = self.exit_until = self.hold_until = -math.inf
        self.member_came_in = self.was_down = False
        self.pressed = True  # until the button has been seen up
        self.card, self.card_at, self.keys = None, -math.inf, ""

    @property
    def now(self):
        return self.bench.clock.now

    def working_hour(self):
        """None outside office hours, on the holiday, and when the time is not trusted."""
        local = datetime.fromtimestamp(self.bench.clock.unix(), UTC)
        working = local.weekday() < 5 and local.date() != date(2026, 6, 9) and 8 <= local.hour < 18
        return local.hour if working and self.bench.clock.source else None

    def open_hours(self):
        return self.door == "by the clock" and self.working_hour() == 17

    def earn(self, user, cause):
        if not self.lockdown and (user not in ("office", "cleaner") or self.working_hour()):
            self.entry_until = max(self.entry_until, self.now + (8 if user == "slow" else 5))
            self.member_came_in |= self.open_hours()
            self.causes[cause] += self.bench.unlocked

    def holds_card_of(self, user):
        return self.card == CARDS[user] and self.now - self.card_at < 30

    def check(self):
        held = self.now < self.hold_until or self.member_came_in
        assert not self.bench.unlocked or held or self.now < max(self.entry_until, self.exit_until)

    def tick(self, seconds=TICK):
        down = "exit_button" in self.bench.board.active
        self.bench.leap(seconds)
        self.member_came_in &= self.open_hours()
        if not self.bench.clock.source:
            self.hold_until = -math.inf
        if down and self.was_down and not self.pressed:
            self.exit_until, self.pressed = self.now + 5, True
            assert self.bench.unlocked, "nothing may stop someone leaving"
        self.pressed &= down or self.was_down
        self.was_down = down
        self.check()

    def step_wait(self):
        for _ in range(self.rng.choice([1, 3, 20])):
            self.tick()

    def step_leap(self):
        self.tick(self.rng.choice([1, 2, 4.5, 9, 9, 40, 400, 14 * 3600]))

    def step_switch(self):
        self.bench.board.active ^= {self.rng.choice(INPUTS)}

    def step_phase(self):
        self.bench.see(self.rng.choice(list(Phase)))

    def step_clock(self):
        self.bench.clock.source = self.rng.choice([None, "NTP", "NTP", "NTP"])
        self.tick()

    def step_restart(self):
        self.tick()
        self.tick()
        self.bench.restart()
        self.forget()
        self.was_down = self.pressed = "exit_button" in self.bench.board.active

    def step_card(self):
        card = self.rng.choice([*CARDS.values(), CARDS["coder"], LOST_CARD, Card(7, 101)])
        if not (card == self.card and self.now - self.card_at < 1):
            self.keys = ""
        self.card, self.card_at = card, self.now
        self.bench.show(card)
        for user in "carder", "cleaner":
            if card == CARDS[user]:
                self.earn(user, "card")

    def step_keys(self):
        for key in self.rng.choice([f"{CODE}#", f"{CODE}#", CODE, "#", "*", "1", "1111#"]):
            self.bench.type(key)
            if key == "#" and self.keys == CODE and self.holds_card_of("coder"):
                self.earn("coder", "code")
                self.card = None
            self.keys = "" if key in "*#" else self.keys + key

    def step_face(self):
        named = [user for user in CARDS if CARDS[user] == self.card]
        user = self.rng.choice([*MEMBERS, "nobody", *named * 6])
        marginal, duress = self.rng.random() < 0.3, self.rng.random() < 0.2
        self.bench.answer(right(user, marginal=marginal, duress=duress))
        lips_alone = self.door == "lips" or (self.door == "by the clock" and self.working_hour())
        if user in BY_LIPS and (self.holds_card_of(user) or (lips_alone and not marginal)):
            self.earn(user, "lips")

    def step_failure(self):
        lamp = replace(right("ann"), lamp_fault=True)
        verdict = self.rng.choice([STRANGER, wrong("ann"), wrong("slow"), lamp])
        for _ in range(self.rng.choice([1, 1, 5])):
            self.bench.answer(verdict)

    def step_late(self):
        self.bench.answer(right("ann"), age=5)

    def step_order(self):
        action = self.rng.choice(
            ["unlock", "hold", "lock", "lockdown", "clear", *["end-lockdown"] * 3]
        )
        with suppress(OrderError):
            self.bench.order(action, 60 if action == "hold" else None)
        if action in ("lock", "lockdown"):
            self.entry_until = self.hold_until = -math.inf
            self.member_came_in = False
        if "lockdown" in action:
            self.lockdown = action == "lockdown"
        elif action == "unlock" and not self.lockdown:
            self.entry_until = max(self.entry_until, self.now + 5)
        elif action == "hold" and not self.lockdown and self.bench.clock.source:
            self.hold_until = self.now + 60


WEIGHTS = {
    Witness.step_wait: 4, Witness.step_leap: 6, Witness.step_card: 6, Witness.step_keys: 5,
    Witness.step_face: 5, Witness.step_failure: 2, Witness.step_switch: 2, Witness.step_order: 2,
    Witness.step_phase: 1, Witness.step_late: 1, Witness.step_clock: 1, Witness.step_restart: 0.3,
}  # fmt: skip


@pytest.mark.parametrize("door", DOORS)
def test_the_relay_is_on_only_by_every_factor_an_exit_request_or_an_order(door, monkeypatch):
    monkeypatch.setattr(CodeHash, "matches", lambda self, code: code == CODE)  # for speed
    causes, kinds = Counter(), set()
    for seed in range(RUNS):
        rng = random.Random(seed)
        witness = Witness(door, rng)
        witness.tick()
        for step in rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
            step(witness)
            witness.check()
        causes += witness.causes
        kinds |= {event.kind for event in witness.bench.events}
    assert min(causes[way] for way in ("lips", "code", "card")) >= 10, "too little was tried"
    assert {Kind.HOLD, Kind.LOCKDOWN, Kind.EXIT, Kind.LOCKOUT, Kind.DURESS} <= kinds
