"""What has narrowed access stays in force through restarts, damage and the clocks going back."""

from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime

from device.access.calendar import Moment
from device.access.orders import OrderError
from device.access.roster import DoorRules
from device.access.rules import Rules
from device.access.schedule import Schedule
from device.storage import state_file
from device.storage.journal import Journal
from tests.device.access.bench import MEMBERS, Bench, right, roster


def test_open_hours_that_an_order_ended_do_not_begin_again_after_a_restart(tmp_path):
    hours = roster(door=DoorRules(open_hours=Schedule("mon-sun 08:00-22:00")))
    with closing(Journal(tmp_path)) as journal:
        bench = Bench(hours, journal=journal)
        assert bench.answer(right("ann")).run(60, 0.5).unlocked
        bench.order("lock").run(1)
    with closing(Journal(tmp_path)) as bench.journal:
        assert bench.restart().run(1).answer(right("ann")).unlocked
        assert not bench.run(60, 0.5).unlocked


def test_a_lockdown_outlasts_the_loss_of_the_counts(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        bench = Bench(journal=journal)
        bench.order("lockdown")
    for path in tmp_path.glob("lockout*"):
        path.write_text("{")
    with closing(Journal(tmp_path)) as bench.journal:
        assert bench.restart().status.lockdown
        assert not bench.order("clear").answer(right("ann")).unlocked


def test_a_lockdown_outlasts_a_full_card(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    with closing(Journal(tmp_path)) as journal:
        bench = Bench(journal=journal)
        journal.flush()
        monkeypatch.setattr(state_file, "write_private", full)
        with suppress(OrderError):
            bench.order("lockdown")
    with closing(Journal(tmp_path)) as bench.journal:
        assert bench.restart().status.lockdown


def test_an_expired_guest_stays_out_when_the_clocks_go_back():
    guest = replace(MEMBERS["ann"], rules=Rules(valid_until=Moment.parse("2026-10-25 01:15")))
    start = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
    bench = Bench(roster(guest, time_zone="Europe/London"), start=start)
    assert not bench.answer(right("ann")).unlocked
    assert not bench.leap(35 * 60).answer(right("ann")).unlocked
