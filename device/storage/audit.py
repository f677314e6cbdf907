"""The audit log: SQLite, durable at each commit, and bounded. It holds no names and no pictures."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from device.access.events import Entry, Event, Kind
from device.errors import LipgateError

CAPACITY = 200_000
MAX_REASON = 160
_VERSION = 1
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE log (id TEXT NOT NULL);
    INSERT INTO log VALUES ('{{id}}');
    CREATE TABLE events (
        sequence INTEGER PRIMARY KEY, time REAL NOT NULL, trusted INTEGER NOT NULL,
        kind TEXT NOT NULL, user TEXT, reason TEXT
    );
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""

Stamped = tuple[float, bool, Event]
"""Unix time, whether it was trusted, and what happened."""


class AuditError(LipgateError):
    pass


class AuditLog:
    """Safe to share between threads. After an error, the next call opens the file afresh."""

    def __init__(self, path: Path, capacity: int = CAPACITY) -> None:
        self._path = path
        self._capacity = capacity
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._loss: Event | None = None

    @property
    def id(self) -> str:
        """Changes when a damaged log is set aside, and sequence numbers start again."""
        with self._database() as database:
            return database.execute("SELECT id FROM log").fetchone()[0]

    def append(self, events: Sequence[Stamped]) -> None:
        """Commit all of them, or none. The oldest give way beyond the capacity."""
        with self._database() as database:
            if self._loss:
                events = [(*events[0][:2], self._loss), *events]
            rows = (
                (time, trusted, event.kind, event.user, event.reason and _storable(event.reason))
                for time, trusted, event in events
            )
            with database:
                database.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", rows)
                database.execute(
                    "DELETE FROM events WHERE sequence <= (SELECT max(sequence) FROM events) - ?",
                    (self._capacity,),
                )
            self._loss = None

    def read(self, after: int, limit: int) -> list[Entry]:
        """The entries that follow sequence number `after`, oldest first."""
        query = "SELECT * FROM events WHERE sequence > ? ORDER BY sequence LIMIT ?"
        with self._database() as database:
            return [Entry.from_json(row) for row in database.execute(query, (after, limit))]

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection or self._connect()
            except (sqlite3.Error, OSError, LipgateError) as error:
                self._disconnect()
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                damaged = code in _DAMAGED or isinstance(error, LipgateError)
                cause = self._set_aside() if damaged else error
                raise AuditError(f"{self._path}: {cause}") from error

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.touch(mode=0o600)  # SQLite gives its side files the same mode
        self._connection = database = sqlite3.connect(self._path, check_same_thread=False)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version == 0:
            database.executescript(_SCHEMA.format(id=secrets.token_hex(8)))
        elif version != _VERSION:
            raise AuditError(f"unknown format {version}")
        return database

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _set_aside(self) -> str:
        """Keep the file for an investigator, and make way for a new one."""
        kept = self._path.with_suffix(".damaged")
        try:
            for side in ("-wal", "-shm", ""):
                if Path(f"{self._path}{side}").exists():
                    Path(f"{self._path}{side}").replace(f"{kept}{side}")
        except OSError as error:
            return f"damaged, and cannot be moved: {error.strerror}"
        self._loss = Event(Kind.FAULT, reason=f"log: damaged, and set aside as {kept.name}")
        return f"damaged; it is now {kept.name}, and a new log is begun"


def _storable(reason: str) -> str:
    """A reason may quote a file name, which need not be the UTF-8 that SQLite demands."""
    return reason[:MAX_REASON].encode(errors="replace").decode()
