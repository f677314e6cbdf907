"""The audit log: SQLite, durable at each commit, and bounded. It holds no names and no pictures."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from device.access.events import Entry, Event, Kind
from device.errors import LipgateError
from device.files import erase
from device.formats import versions
from device.formats.errors import TooNewError
from device.storage.set_aside import unused_name

CAPACITY = 200_000
MAX_REASON = 160
DAY = 24 * 3600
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
# After a roll-back, release 0.1.0 would take a kind that it does not know for damage, and give up
# the whole log. So `events` holds the nearest that it knows, and `later_kinds` the true one.
_STAND_INS = {
    Kind.NO_ATTEMPT: Kind.DENY,
    Kind.DURESS: Kind.FAULT,
    Kind.HOLD: Kind.UNLOCK,
    Kind.HOLD_ENDED: Kind.LOCK,
    Kind.LOCKDOWN: Kind.LOCKOUT,
    Kind.LOCKDOWN_ENDED: Kind.ROSTER,
    Kind.ORDER: Kind.ROSTER,
    Kind.ERASE: Kind.ROSTER,
    Kind.UNKNOWN: Kind.FAULT,
}
_LATER_KINDS = """
    CREATE TABLE IF NOT EXISTS later_kinds (sequence INTEGER PRIMARY KEY, kind TEXT NOT NULL);
    CREATE TEMP TRIGGER forget_kind AFTER DELETE ON events
        BEGIN DELETE FROM later_kinds WHERE sequence = old.sequence; END;
"""
_PAGE = """
    SELECT sequence, time, trusted, coalesce(later_kinds.kind, events.kind), user, reason
    FROM events LEFT JOIN later_kinds USING (sequence) WHERE sequence > ? ORDER BY sequence LIMIT ?
"""
# An event of untrusted time is as old as the next whose time is trusted.
_EXPIRED = """
    sequence <= (SELECT max(sequence) FROM events WHERE trusted AND time < :cutoff)
    AND (time < :cutoff OR NOT trusted)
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
        self._mutex = threading.Lock()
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
            with database:
                for stamped in events:
                    _insert(database, *stamped)
                database.execute(
                    "DELETE FROM events WHERE sequence <= (SELECT max(sequence) FROM events) - ?",
                    (self._capacity,),
                )
            self._loss = None

    def read(self, after: int, limit: int) -> list[Entry]:
        """The entries that follow sequence number `after`, oldest first."""
        with self._database() as database:
            return list(map(_entry, database.execute(_PAGE, (after, limit))))

    def expire(self, now: float, days: int) -> None:
        """Erase what is older than this, damaged logs included. `now` must be trusted."""
        cutoff, note = now - days * DAY, Event(Kind.ERASE, reason=f"events over {days} days old")
        with self._database() as database:
            query = f"SELECT count(*) FROM events WHERE {_EXPIRED}"
            if database.execute(query, {"cutoff": cutoff}).fetchone()[0]:
                with database:
                    # One note a day will do. It also keeps the sequence from starting again.
                    noted = "SELECT 1 FROM events WHERE time > ? AND trusted AND reason = ?"
                    if not database.execute(noted, (now - DAY, note.reason)).fetchone():
                        _insert(database, now, True, note)
                    database.execute(f"DELETE FROM events WHERE {_EXPIRED}", {"cutoff": cutoff})
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            for kept in self._path.parent.glob(f"{self._path.stem}.damaged*"):
                if kept.stat().st_mtime < cutoff:
                    erase(kept)

    def close(self) -> None:
        with self._mutex:
            self._disconnect()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._mutex:
            try:
                yield self._connection or self._connect()
            except (sqlite3.Error, OSError, TooNewError) as error:
                self._disconnect()
                damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED
                cause = self._set_aside() if damaged else error
                raise AuditError(f"{self._path}: {cause}") from error

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.touch(mode=0o600)  # SQLite gives its side files the same mode
        self._connection = database = sqlite3.connect(self._path, check_same_thread=False)
        database.text_factory = lambda text: text.decode(errors="replace")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version not in (0, _VERSION):
            raise versions.too_new("log", f"it has version {version}, not {_VERSION}")
        for setting in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "secure_delete=ON",
            "temp_store=MEMORY",
        ):
            database.execute(f"PRAGMA {setting}")
        if version == 0:
            database.executescript(_SCHEMA.format(id=secrets.token_hex(8)))
        database.executescript(_LATER_KINDS)
        return database

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _set_aside(self) -> str:
        kept = unused_name(self._path.with_suffix(".damaged"))
        try:
            for side in ("-wal", "-shm", ""):
                if Path(f"{self._path}{side}").exists():
                    Path(f"{self._path}{side}").replace(f"{kept}{side}")
        except OSError as error:
            return f"damaged, and cannot be moved: {error.strerror}"
        self._loss = Event(Kind.FAULT, reason=f"log: damaged, and set aside as {kept.name}")
        return f"damaged; it is now {kept.name}, and a new log is begun"


def _insert(database: sqlite3.Connection, time: float, trusted: bool, event: Event) -> None:
    kind = _STAND_INS.get(event.kind, event.kind)
    row = time, trusted, kind, _storable(event.user), _storable(event.reason)
    sequence = database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
    if kind is not event.kind:
        database.execute("REPLACE INTO later_kinds VALUES (?, ?)", (sequence, event.kind))


def _entry(row: tuple[Any, ...]) -> Entry:
    """One bad row costs that row alone."""
    try:
        return Entry.from_json(row)
    except LipgateError as error:
        return Entry(row[0], 0.0, False, Event(Kind.UNKNOWN, reason=str(error)))


def _storable(text: str | None) -> str | None:
    """A reason may quote a file name, which need not be the UTF-8 that SQLite demands."""
    return text and text[:MAX_REASON].encode(errors="replace").decode()
