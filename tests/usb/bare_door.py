"""A door with the real link and nothing else, for tests that need no camera or relay."""

import time
from collections import deque
from dataclasses import replace

from device.access.events import Entry
from device.access.orders import Action
from device.access.roster import Roster
from device.errors import LipgateError
from device.link.door import DoorReport, Glimpse
from device.vision.phase import Phase

UNSCORABLE = b"a profile from the future"


class BareDoor:
    def __init__(self):
        self.roster = Roster()
        self.jumper = self.recording = self.lockdown = False
        self.entries, self.signals, self.locked_out, self.orders = [], [], [], []
        self.log, self.clock, self.fault, self.alarm = "first", None, None, None
        self.unscorable, self.waits, self.unused = {}, {}, set()
        self.glimpses, self.cards = deque(), deque()

    @property
    def names(self):
        """Of those whom it can recognise."""
        return [member.name for member in self.roster.members if member.id not in self.unscorable]

    def logged(self, kind):
        return [entry.event.reason for entry in self.entries if entry.event.kind == kind]

    def prepare(self, roster, read_profile):
        members, unscorable = [], {}
        for member in roster.members:
            try:
                member = replace(member, profile=member.profile and read_profile(member.profile))
                if member.profile == UNSCORABLE:
                    raise LipgateError("cannot score this profile")
            except LipgateError as error:
                unscorable[member.id] = str(error)
            members.append(member)

        def serve():
            self.roster, self.unscorable = replace(roster, members=tuple(members)), unscorable

        return serve

    def roster_fault(self, cause):
        self.fault = cause

    def lapsed(self):
        return self.unused

    def jumper_set(self):
        return self.jumper

    def note(self, event, when=None, trusted=True):
        self.entries.append(Entry(len(self.entries) + 1, when or time.time(), trusted, event))

    def report(self):
        return DoorReport(
            time=self.clock and time.time(),
            lines={"camera": "fine \x1b[2J"},
            alarm=self.alarm,
            lockdown=self.lockdown,
            waits=self.waits,
            suspended=frozenset(self.locked_out),
            unscorable=self.unscorable,
        )

    def obey(self, order):
        self.orders.append(order)
        if order.action in (Action.LOCKDOWN, Action.END_LOCKDOWN):
            self.lockdown = order.action is Action.LOCKDOWN

    def doctor(self):
        return False, "camera: fine\nlamp: dead"

    def log_id(self):
        return self.log

    def log_after(self, sequence, limit):
        return [entry for entry in self.entries[sequence : sequence + limit] if entry]

    def set_clock(self, now):
        self.clock = now

    def set_recording(self, recording):
        self.recording = recording

    def glimpse(self, picture):
        glimpse = self.glimpses.popleft() if self.glimpses else Glimpse(Phase.EMPTY)
        return replace(glimpse, picture=b"jpeg") if picture else glimpse

    def capture_card(self):
        return self.cards.popleft() if self.cards else None

    def signal_stick(self, succeeded):
        self.signals.append(succeeded)
