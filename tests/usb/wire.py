"""A USB lead made of two ptys, which can be listened to, made noisy and pulled out."""

import os
import select
import tty
from contextlib import suppress
from threading import Event, Thread


class Wire:
    def __init__(self, folder):
        self.door, self.laptop = folder / "ttyGS0", folder / "ttyACM0"
        self.heard = {"to door": bytearray(), "to laptop": bytearray()}
        self.meddle = lambda direction, data: data
        self.plug()

    def plug(self):
        self._ends = os.openpty(), os.openpty()
        for path, (master, slave) in zip((self.door, self.laptop), self._ends, strict=True):
            os.set_blocking(master, False)
            tty.setraw(slave)
            path.symlink_to(os.ttyname(slave))
        self._pulled = Event()
        (door, _), (laptop, _) = self._ends
        routes = (laptop, door, "to door"), (door, laptop, "to laptop")
        self._threads = [Thread(target=self._carry, args=route, daemon=True) for route in routes]
        for thread in self._threads:
            thread.start()

    def close(self):
        """Pull it out."""
        if self._pulled.is_set():
            return
        self.door.unlink()
        self.laptop.unlink()
        self._pulled.set()
        for thread in self._threads:
            thread.join()
        for descriptor in (*self._ends[0], *self._ends[1]):
            os.close(descriptor)

    def _carry(self, source, sink, direction):
        while not self._pulled.is_set():
            if not select.select([source], [], [], 0.02)[0]:
                continue
            data = os.read(source, 2**16)
            self.heard[direction] += data
            data = self.meddle(direction, data)
            while data and not self._pulled.is_set():
                select.select([], [sink], [], 0.02)
                with suppress(BlockingIOError):
                    data = data[os.write(sink, data) :]
