"""Everything that the door writes to disk, on a thread of its own, since an SD card can stall."""

import logging
import threading
from collections import deque
from pathlib import Path

from device.access.events import Event, Kind
from device.access.lockout import Lockout
from device.files import private_folder, write_private
from device.storage.audit import AuditError, AuditLog, Stamped

BACKLOG = 10_000  # events that wait in memory for a disk that takes none
RETRY_SECONDS = 2.0

_logger = logging.getLogger(__name__)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.log = AuditLog(folder / "audit.sqlite")
        self.fault: str | None = None
        self._lockout_path = folder / "lockout.json"
        self._lockout = self._saved_lockout = b""
        self._queue: deque[Stamped] = deque(maxlen=BACKLOG)
        self._unwritten: list[Stamped] = []
        self._dropped = self._dropped_noted = 0
        self._work, self._writing = threading.Event(), threading.Lock()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    def restore_lockout(self) -> Lockout:
        """The last run's counts. If they are damaged or cannot be saved, a wait is owed."""
        lockout = Lockout()
        try:
            private_folder(self._lockout_path.parent)
            if self._lockout_path.exists():
                lockout = Lockout.from_bytes(self._lockout_path.read_bytes())
            write_private(self._lockout_path, lockout.to_bytes())
            self._lockout = self._saved_lockout = lockout.to_bytes()
        except (OSError, ValueError) as error:
            _logger.error("%s: starting with a wait: %s", self._lockout_path, error)
            lockout.assume_the_worst()
            self.save_lockout(lockout)
        return lockout

    def save_lockout(self, lockout: Lockout) -> None:
        self._lockout = lockout.to_bytes()
        self._work.set()

    def record(self, time: float, trusted: bool, event: Event) -> None:
        self._dropped += len(self._queue) == BACKLOG
        self._queue.append((time, trusted, event))
        self._work.set()

    def flush(self) -> None:
        """Write what is waiting. Never call this from the door's own thread."""
        with self._writing:
            faults = self._write_lockout(), self._write_events()
            self.fault = faults[0] or faults[1]

    def close(self) -> None:
        self._closing = True
        self._work.set()
        self._thread.join(timeout=5)

    def _run(self) -> None:
        closing = False
        while not closing:
            self._work.wait(RETRY_SECONDS if self.fault else None)
            self._work.clear()
            closing = self._closing
            self.flush()
        self.log.close()

    def _write_lockout(self) -> str | None:
        if (content := self._lockout) != self._saved_lockout:
            try:
                write_private(self._lockout_path, content)
            except OSError as error:
                return f"{self._lockout_path}: {error.strerror}"
            self._saved_lockout = content
        return None

    def _write_events(self) -> str | None:
        while True:
            while self._queue and len(self._unwritten) < BACKLOG:
                self._hold(*self._queue.popleft())
            if not self._unwritten:
                return None
            try:
                self.log.append(self._unwritten)
            except AuditError as error:
                return str(error)
            self._unwritten.clear()

    def _hold(self, time: float, trusted: bool, event: Event) -> None:
        if lost := self._dropped - self._dropped_noted:
            self._dropped_noted += lost
            self._hold(time, trusted, Event(Kind.FAULT, reason=f"storage: {lost} events were lost"))
        self._unwritten.append((time, trusted, event))
        _logger.info("%s", event)
