"""The controller on mock pins and stream time, with verdicts handed straight to it."""

from datetime import UTC, datetime

from device.access.calendar import Moment
from device.access.credentials import Card, CodeHash, EntryMethod
from device.access.door import DoorSettings
from device.access.orders import Action, Order
from device.access.roster import Credentials, Member, Roster
from device.access.rules import Rules
from device.access.saved_state import Restored
from device.access.schedule import Schedule
from device.hardware.pins import Pins
from device.hardware.relay import TimedRelay
from device.hardware.settings import PinSettings
from device.matching.verdict import Verdict
from device.recognition.reading import Reading
from device.runtime.controller import TICK, Controller
from device.runtime.virtual_door import StreamClock
from device.sim.mock_pins import MockPins
from device.vision.phase import Phase

SUNDAY_NOON = datetime(2026, 6, 7, 12, tzinfo=UTC)
MONDAY_NOON = datetime(2026, 6, 8, 12, tzinfo=UTC)
OFFICE_HOURS = Schedule.parse("mon-fri 08:00-18:00")
CODE = "482107"
STRANGER = Verdict("unknown face", -1.0)
LOCKED = [(0, 0)]

_RULES = {
    "ann": Rules(),
    "slow": Rules(unlock_seconds=8),
    "office": Rules(OFFICE_HOURS),
    "expired": Rules(valid_until=Moment.parse("2020-01-01")),
    "suspended": Rules(suspended=True),
    "coder": Rules(),
    "carder": Rules(),
    "cleaner": Rules(OFFICE_HOURS),
}
_METHODS = {
    "coder": EntryMethod.CARD_AND_CODE,
    "carder": EntryMethod.CARD,
    "cleaner": EntryMethod.CARD,
}
CARDS = {id: Card(42, 100 + number) for number, id in enumerate(_RULES)}
LOST_CARD = Card(42, 99)


def _member(id):
    method = _METHODS.get(id, EntryMethod.LIPS)
    code = CodeHash.of(CODE) if method is EntryMethod.CARD_AND_CODE else None
    credentials = Credentials(method, (CARDS[id],), code, (LOST_CARD,) if id == "carder" else ())
    return Member(id, id.title(), b"", _RULES[id], 7, credentials, duress_card=8)


MEMBERS = {id: _member(id) for id in _RULES}


def roster(*changed, **fields):
    members = MEMBERS | {member.id: member for member in changed}
    return Roster(1, members=tuple(members.values()), **fields)


def right(user, **fields):
    return Verdict("face and password match", 1.0, user, **fields)


def wrong(user):
    return Verdict("wrong password", -1.0, face_of=user)


class MemoryJournal:
    counts_fault = state_fault = None

    def __init__(self):
        self.restored = Restored()

    def restore(self):
        return self.restored

    def save(self, state):
        self.restored = Restored(state)

    def flush(self):
        pass

    def acknowledge_damage(self):
        pass

    def keep_for(self, days, now):
        pass

    def defer(self, job):
        job()


class Bench:
    def __init__(self, served=None, start=SUNDAY_NOON, journal=None, **parts):
        self.clock, self.events = StreamClock(start.timestamp()), []
        self.roster, self.journal, self._parts = (
            served or roster(),
            journal or MemoryJournal(),
            parts,
        )
        wiring = PinSettings()
        self.board = MockPins(wiring, self.clock.monotonic)
        self.pins, self._relay = Pins(wiring, self.board), TimedRelay(wiring.relay, self.board)
        self.restart()

    def restart(self):
        """As after a crash: nothing is told to stop."""
        self.controller = Controller(
            DoorSettings(),
            self.clock,
            self.pins,
            self._relay,
            self._hear,
            self.journal,
            **self._parts,
        )
        self.controller.tick()
        return self.push(self.roster)

    def _hear(self, event):
        self.events.append(event)

    def push(self, served):
        self.roster = served
        self.controller.prepare(served)()
        return self

    def run(self, seconds, step=TICK):
        for _ in range(round(seconds / step)):
            self.leap(step)
        return self

    def leap(self, seconds):
        self.clock.now = round(self.clock.now + seconds, 3)
        self.controller.tick()
        return self

    def see(self, phase, **fields):
        self.controller.see(Reading(phase, **fields))
        return self

    def answer(self, verdict, age=0.0):
        self.controller.see(Reading(Phase.SETTLING, verdict=verdict), age)
        return self

    def show(self, card):
        self.controller.card(CARDS.get(card, card))
        return self

    def type(self, keys):
        for key in keys:
            self.controller.key(key)
        return self

    def order(self, action, seconds=None):
        until = None if seconds is None else self.clock.unix() + seconds
        self.controller.obey(Order(Action(action), until))
        return self

    def switch(self, name, active=True):
        (self.board.active.add if active else self.board.active.discard)(name)
        return self.run(2 * TICK)

    @property
    def status(self):
        return self.controller.status()

    @property
    def story(self):
        return list(map(str, self.events))

    @property
    def unlocked(self):
        return bool(self.board.level("relay"))

    @property
    def relay(self):
        return self.board.histories["relay"]
