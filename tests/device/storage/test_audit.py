import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from device.access.events import Entry, Event, Kind
from device.storage import journal as journal_module
from device.storage.audit import CAPACITY, DAY, AuditError, AuditLog
from device.storage.journal import Journal
from tests.hil.rig import CHECKOUT, until
from tests.released.archive import unpack

GRANT = (1.8e9, True, Event(Kind.GRANT, "0123456789abcdef"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "audit.sqlite"


def everything(path):
    with closing(AuditLog(path)) as log:
        return [entry.event for entry in log.read(0, CAPACITY)]


def test_entries_come_back_in_pages_and_text_stays_text(path):
    odd = Event(Kind.DENY, "'); DROP TABLE events; --", "\x1b[2J\nünï")
    with closing(AuditLog(path)) as log:
        log.append([GRANT, (5.0, False, odd), GRANT])
        assert log.read(after=1, limit=1) == [Entry(2, 5.0, False, odd)]
        assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}
    assert str(odd).isprintable()


def test_it_holds_its_capacity_in_space_that_stops_growing(path):
    sizes = []
    for _ in range(2):
        with closing(AuditLog(path)) as log:
            for _ in range(CAPACITY // 10_000 + 1):
                log.append([GRANT] * 10_000)
            oldest, newest = log.read(0, 1)[0], log.read(2 * CAPACITY, CAPACITY)[-1:]
        sizes.append(path.stat().st_size)
    assert newest[0].sequence - oldest.sequence + 1 == CAPACITY >= 150_000
    assert sizes[1] <= 1.01 * sizes[0] < 20e6


def test_every_committed_event_survives_a_kill(path):
    program = f"""
import pathlib
from device.storage.audit import AuditLog
from device.access.events import Event, Kind
log = AuditLog(pathlib.Path({str(path)!r}))
for number in range(10**6):
    log.append([(0, True, Event(Kind.EXIT, reason=str(number)))])
    print(number, flush=True)
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE) as writer:
        committed = [writer.stdout.readline() for _ in range(30)]
        writer.send_signal(signal.SIGKILL)
        committed += writer.stdout.readlines()
    numbers = [int(event.reason) for event in everything(path)]
    assert numbers == list(range(len(numbers))) and len(numbers) >= len(committed)


@pytest.mark.parametrize("offset", [0, 8192])
def test_a_damaged_log_is_kept_aside_and_the_new_one_says_so(path, offset):
    with closing(AuditLog(path)) as log:
        log.append([GRANT] * 1000)
        old_id = log.id
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)
    damaged = path.read_bytes()
    with closing(AuditLog(path)) as log:
        with pytest.raises(AuditError, match="damaged"):
            log.read(0, 1000)
        log.append([GRANT])
        assert log.id != old_id
    assert [event.kind for event in everything(path)] == [Kind.FAULT, Kind.GRANT]
    assert path.with_suffix(".damaged").read_bytes() == damaged


def test_a_second_incident_does_not_overwrite_the_first(path):
    for content in b"first" * 99, b"second" * 99:
        path.write_bytes(content)
        with pytest.raises(AuditError, match="damaged"):
            everything(path)
    kept = sorted(path.parent.iterdir())
    assert [each.read_bytes()[:5] for each in kept] == [b"first", b"secon"]


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_an_unknown_kind_or_a_bad_row_costs_nothing_else(path):
    with closing(AuditLog(path)) as log:
        log.append([GRANT] * 4)
    execute(path, "UPDATE events SET kind = 'drone', reason = 'seen' WHERE sequence = 2")
    execute(path, "UPDATE events SET time = 'noon', user = CAST(x'ff' AS TEXT) WHERE sequence = 3")
    assert list(map(str, everything(path))) == [
        "grant 0123456789abcdef",
        "unknown 0123456789abcdef drone: seen",
        "unknown a log entry is damaged",
        "grant 0123456789abcdef",
    ]
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def test_a_newer_releases_log_is_neither_called_damaged_nor_touched(path):
    execute(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    with closing(AuditLog(path)) as log, pytest.raises(AuditError, match="newer version"):
        log.append([GRANT])
    assert [each.read_bytes() for each in path.parent.iterdir()] == [before]


def test_a_released_log_opens_whole_and_can_still_be_rolled_back_to(tmp_path):
    path = unpack(tmp_path).door / "audit.sqlite"
    released, [(id,)] = execute(path, "SELECT * FROM events"), execute(path, "SELECT * FROM log")
    with closing(AuditLog(path)) as log:
        log.append([(1.8e9, True, Event(kind)) for kind in Kind])
        entries = log.read(0, CAPACITY)
        assert log.id == id
    assert [tuple(entry.to_json()) for entry in entries[: len(released)]] == released != []
    assert [entry.event.kind for entry in entries[len(released) :]] == list(Kind)
    first_release_kinds = list(Kind)[: list(Kind).index(Kind.RECORD) + 1]
    assert {kind for (kind,) in execute(path, "SELECT kind FROM events")} == {*first_release_kinds}


def test_old_events_are_really_erased_and_the_sequence_goes_on(path):
    now, secret = 1.8e9, Event(Kind.DURESS, "feedfacefeedface")
    old_damage, new_damage = path.with_suffix(".damaged"), path.with_suffix(".damaged.2")
    for kept, age in (old_damage, 31), (new_damage, 29):
        kept.touch()
        os.utime(kept, (now - age * DAY,) * 2)
    with closing(AuditLog(path)) as log:
        log.append([(4e9, False, secret), (now - 31 * DAY, True, secret)])
        log.append([(5.0, False, Event(Kind.START)), (now - 29 * DAY, True, Event(Kind.EXIT))])
        log.expire(now, 30)
        assert [entry.event.kind for entry in log.read(0, 9)] == ["start", "exit", "erase"]
        assert not any(b"feedface" in each.read_bytes() for each in path.parent.iterdir())
        assert (old_damage.exists(), new_damage.exists()) == (False, True)
        log.expire(now + 999 * DAY, 30)
        assert [entry.sequence for entry in log.read(0, 9)] == [6]
    assert execute(path, "SELECT * FROM later_kinds") == [(6, "erase")]


def test_the_journal_obeys_retention_only_by_a_trusted_clock(path):
    with closing(Journal(path.parent)) as journal:
        journal.record(*GRANT)
        for now, kind in (None, Kind.GRANT), (GRANT[0] + 2 * DAY, Kind.ERASE):
            journal.keep_for(1, now)
            journal.flush()
            assert [entry.event.kind for entry in journal.log.read(0, 9)] == [kind]


def test_an_unexpected_error_is_a_fault_and_loses_no_event(path, monkeypatch):
    def surprise(*_):
        raise ZeroDivisionError("a surprise")

    with closing(Journal(path.parent)) as journal:
        monkeypatch.setattr(journal.log, "append", surprise)
        journal.record(*GRANT)
        assert until(lambda: journal.fault) == "ZeroDivisionError: a surprise"
        monkeypatch.undo()
        until(lambda: not journal.fault)
    assert everything(path) == [GRANT[2]]


def test_events_wait_in_bounded_memory_for_the_disk_to_mend(path, monkeypatch):
    monkeypatch.setattr(journal_module, "BACKLOG", 10)
    Path.mkdir(path)
    with closing(Journal(path.parent)) as journal:
        for number in range(100):
            journal.record(0, True, Event(Kind.EXIT, reason=str(number)))
        until(lambda: journal.fault)
        path.rmdir()
    events = everything(path)
    kept = [event.reason for event in events if event.kind is Kind.EXIT]
    lost = sum(int(event.reason.split()[1]) for event in events if event.kind is Kind.FAULT)
    assert journal.fault is None
    assert len(kept) <= 20 and kept[-1] == "99" and len(kept) + lost == 100


def test_a_file_name_that_is_not_utf8_does_not_end_the_journal(path):
    with closing(Journal(path.parent)) as journal:
        journal.record(0, True, Event(Kind.FAULT, reason="camera: caf\udce9.mp4"))
        journal.record(*GRANT)
    assert everything(path) == [Event(Kind.FAULT, reason="camera: caf?.mp4"), GRANT[2]]
