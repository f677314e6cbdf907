import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from device.access.events import Entry, Event, Kind
from device.access.lockout import Lockout
from device.storage import journal as journal_module
from device.storage.audit import CAPACITY, AuditError, AuditLog
from device.storage.journal import Journal
from tests.hil.rig import CHECKOUT, until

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


def test_the_lockout_outlives_the_process(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        assert journal.restore_lockout() == Lockout()
        journal.save_lockout(Lockout(7, {"ann": 3}, {"ann": 1}))
    with closing(Journal(tmp_path)) as journal:
        assert journal.restore_lockout() == Lockout(7, {"ann": 3}, {"ann": 1})


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff", b"[]", Lockout(-9).to_bytes(), Lockout(0, {"ann": "3"}).to_bytes()],
)
def test_damaged_counts_mean_a_wait(tmp_path, content):
    (tmp_path / "lockout.json").write_bytes(content)
    with closing(Journal(tmp_path)) as journal:
        assert journal.restore_lockout().wait == 30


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
