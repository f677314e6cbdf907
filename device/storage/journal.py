"""What the door writes as it runs, on a thread of its own, since an SD card can stall."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from device.access.events import Event, Kind
from device.access.saved_state import Restored, SavedState
from device.storage.audit import AuditError, AuditLog, Stamped
from device.storage.state_file import StateFile
from device.supervisor import Supervisor, Task

BACKLOG = 10_000  # events that wait in memory for a disk that takes none
MAX_JOBS = 100
RETRY_SECONDS = 2.0
WRITE_TIMEOUT = 60.0
EXPIRY_SECONDS = 3600.0  # between searches for events that are too old to keep

_logger = logging.getLogger(__name__)


class Journal:
    """Only `restore`, `flush` and `close` wait for the disk."""

    def __init__(self, folder: Path, supervisor: Supervisor | None = None) -> None:
        self.log = AuditLog(folder / "audit.sqlite")
        self._state_file = StateFile(folder)
        self._state: SavedState | None = None
        self._saved_state: SavedState | None = None
        self._state_error: str | None = None
        self._log_error: str | None = None
        self._queue: deque[Stamped] = deque(maxlen=BACKLOG)
        self._unwritten: list[Stamped] = []
        self._dropped = self._dropped_noted = 0
        self._jobs: deque[Callable[[], None]] = deque(maxlen=MAX_JOBS)
        self._retention: tuple[float, int] | None = None
        self._expired: tuple[float, int] | None = None
        self._writing = threading.Lock()
        self._task = (supervisor or Supervisor()).start("storage", self._run, timeout=WRITE_TIMEOUT)

    @property
    def fault(self) -> str | None:
        return self._task.fault or self._state_error or self._log_error

    @property
    def counts_fault(self) -> str | None:
        """What was wrong with the stored state at start-up, until that is acknowledged."""
        return self._state_file.damage

    @property
    def state_fault(self) -> str | None:
        """Why the latest state is not on the disk."""
        return self._state_error or (None if self._state else self.counts_fault)

    def restore(self) -> Restored:
        with self._writing:
            restored = self._state_file.restore()
            self._state = restored.state
            self._saved_state = restored.state if restored.writable else None
        self._task.wake()
        return restored

    def acknowledge_damage(self) -> None:
        self._state_file.damage = None

    def save(self, state: SavedState | None) -> None:
        """None leaves the file alone."""
        self._state = state
        self._task.wake()

    def record(self, time: float, trusted: bool, event: Event) -> None:
        self._dropped += len(self._queue) == BACKLOG
        self._queue.append((time, trusted, event))
        self._task.wake()

    def defer(self, job: Callable[[], None]) -> None:
        """Do some writing that the door could live without."""
        self._jobs.append(job)
        self._task.wake()

    def keep_for(self, days: int | None, now: float | None) -> None:
        """Say how long events are kept, and the Unix time if it is trusted. Call it often."""
        last = self._retention
        if days is None or now is None:
            self._retention = None
        elif last is None or days != last[1] or abs(now - last[0]) >= EXPIRY_SECONDS:
            self._retention = now, days
            self._task.wake()

    def flush(self) -> None:
        """Write what is waiting. Never call this from the door's own thread."""
        with self._writing:
            self._state_error = self._write_state()
            self._log_error = self._write_events()

    def close(self) -> None:
        if self._task.stop():  # one that is stuck in the disk still has the log
            self.log.close()

    def _run(self, task: Task) -> None:
        while True:
            stopping = task.stopping.is_set()  # read first, so that the last flush misses nothing
            self.flush()
            while self._jobs:
                self._jobs.popleft()()
            task.recovered()
            if stopping:
                return
            task.wait(RETRY_SECONDS if self._state_error or self._log_error else None)

    def _write_state(self) -> str | None:
        if (state := self._state) and state != self._saved_state:
            try:
                self._state_file.save(state)
            except OSError as error:
                return f"{self._state_file.path}: {error.strerror}"
            self._saved_state = state
        return None

    def _write_events(self) -> str | None:
        try:
            while self._queue or self._unwritten:
                while self._queue and len(self._unwritten) < BACKLOG:
                    self._take(*self._queue.popleft())
                self.log.append(self._unwritten)
                self._unwritten.clear()
            if (retention := self._retention) and retention != self._expired:
                self.log.expire(*retention)
                self._expired = retention
        except AuditError as error:
            return str(error)
        return None

    def _take(self, time: float, trusted: bool, event: Event) -> None:
        if lost := self._dropped - self._dropped_noted:
            self._dropped_noted += lost
            self._take(time, trusted, Event(Kind.FAULT, reason=f"storage: {lost} events were lost"))
        self._unwritten.append((time, trusted, event))
        _logger.info("%s", event)
