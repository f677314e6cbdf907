"""libosdp's own control panel, on the far end of a pty."""

import fcntl
import os
import termios
import tty
from contextlib import suppress

import osdp

from tests.integrations.support import eventually

ADDRESS = 5
KEY = bytes.fromhex("8f1c5a7e03d9b64420e7c1aa5b9d3f68")
GREEN = osdp.commands.LED(
    permanent=osdp.commands.PermanentLEDParams(on_color=osdp.LEDColor.Green, on_count=1)
)


class Bus(osdp.Channel):
    """`path` is the reader's adapter. The other end is the panel's channel."""

    def __init__(self, path):
        self.path = path
        self.deaf = False
        """The reader's replies are lost."""
        self.mute = False
        """The panel's commands are lost."""
        self.cut_after = lambda reply: False
        """Given each reply: should it be lost, and the cable be cut there?"""
        self.neighbours = b""
        """Other readers' traffic, which goes before each command."""
        self.overheard = b""
        self.commands = 0
        """How many the panel has sent, heard or not."""
        self.plug()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.path.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self):
        self.path.unlink()
        for end in self._ends:
            os.close(end)

    def read(self, max_bytes):
        try:
            reply = os.read(self._ends[0], max_bytes)
        except BlockingIOError:
            return b""
        self.overheard += reply
        if self.cut_after(reply):
            self.deaf = self.mute = True
        return b"" if self.deaf else reply

    def write(self, buf):
        self.commands += 1
        if not self.mute:
            with suppress(BlockingIOError):
                os.write(self._ends[0], self.neighbours + buf)
        return len(buf)

    def await_commands(self, count):
        """The panel sends each only when it is done with the last."""
        wanted = self.commands + count
        eventually(lambda: self.commands >= wanted)

    def await_silence(self):
        """Until the reader has taken all that was sent to it."""
        eventually(lambda: fcntl.ioctl(self._ends[1], termios.FIONREAD, bytes(4)) == bytes(4))

    def flush(self):
        while self.read(4096):
            pass


class Panel:
    """It waits five minutes before retrying a lost reader, so one that returns is made anew."""

    def __init__(self, bus, key=KEY):
        self.cards = []
        self.reports = []
        self.outcomes = []
        bus.flush()
        flags = [osdp.LibFlag.EnforceSecure] if key else []
        self.library = osdp.ControlPanel(
            [osdp.PDInfo(ADDRESS, bus, scbk=key, flags=flags)],
            event_handler=self._on_event,
            command_completion_handler=lambda _, command, status: self.outcomes.append(status),
        )

    def __enter__(self):
        self.library.start()
        return self

    def __exit__(self, *_):
        self.library.teardown()

    def secure(self):
        return self.library.is_sc_active(ADDRESS) and self.library.is_online(ADDRESS)

    def command(self, command):
        """Did the reader accept it?"""
        eventually(self.secure)
        self.outcomes.clear()
        assert self.library.submit_command(ADDRESS, command)
        return eventually(lambda: self.outcomes)[0] is osdp.CompletionStatus.Ok

    def _on_event(self, address, event):
        match event:
            case osdp.events.CardRead(data=data, bits=bits):
                self.cards.append(f"{int.from_bytes(data):0{8 * len(data)}b}"[:bits])
            case osdp.events.Status(type=osdp.StatusReportType.Local, report=report):
                self.reports.append(tuple(report))
        return 0

    def numbers(self):
        """(facility, number) of each 26-bit card."""
        return [(int(card[1:9], 2), int(card[9:25], 2)) for card in self.cards]
