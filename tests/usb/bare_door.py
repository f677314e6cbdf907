"""A door with the real link and nothing else, for tests that need no camera or relay."""

import time
from collections import deque

from device.access.events import Entry
from device.access.roster import Roster
from device.errors import LipgateError
from device.link.door import Glimpse
from device.vision.phase import Phase

UNSCORABLE = b"a profile from the future"


class BareDoor:
    def __init__(self):
        self.roster = Roster()
        self.jumper = self.recording = False
        self.entries, self.signals, self.locked_out = [], [], []
        self.log, self.clock = "first", None
        self.glimpses = deque()

    @property
    def names(self):
        return [member.name for member in self.roster.members]

    def logged(self, kind):
        return [entry.event.reason for entry in self.entries if entry.event.kind == kind]

    def prepare(self, roster):
        if any(member.profile == UNSCORABLE for member in roster.members):
            raise LipgateError("cannot score this profile")
        return lambda: setattr(self, "roster", roster)

    def jumper_set(self):
        return self.jumper

    def note(self, event, when=None):
        self.entries.append(Entry(len(self.entries) + 1, when or time.time(), True, event))

    def status(self):
        return {"camera": "fine \x1b[2J"}

    def suspended(self):
        return self.locked_out

    def doctor(self):
        return False, "camera: fine\nlamp: dead"

    def log_id(self):
        return self.log

    def log_after(self, sequence, limit):
        return [entry for entry in self.entries[sequence : sequence + limit] if entry]

    def clock_trusted(self):
        return self.clock is not None

    def set_clock(self, now):
        self.clock = now

    def set_recording(self, recording):
        self.recording = recording

    def glimpse(self):
        return self.glimpses.popleft() if self.glimpses else Glimpse(Phase.EMPTY)

    def signal_stick(self, succeeded):
        self.signals.append(succeeded)
