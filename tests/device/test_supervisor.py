import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from device import supervisor as module
from device.errors import LipgateError
from device.supervisor import RECOVERY_SECONDS, InlineExecutor, Supervisor
from tests.hil.rig import until


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def supervisor(clock, monkeypatch):
    monkeypatch.setattr(module, "FIRST_RETRY_SECONDS", 0.001)
    with closing(Supervisor(lambda: clock.now)) as supervisor:
        yield supervisor


@pytest.mark.parametrize(
    ("error", "fault", "tracebacks"),
    [
        (KeyError("kind"), "KeyError: 'kind'", 1),
        (SystemExit(3), "SystemExit: 3", 1),
        (LipgateError("the card is full"), "the card is full", 0),
    ],
)
def test_a_task_that_raises_is_reported_and_runs_again(
    supervisor, clock, caplog, error, fault, tracebacks
):
    runs = []

    def work(task):
        runs.append(task)
        if len(runs) < 4:
            raise error
        task.wait()

    supervisor.start("journal", work)
    until(lambda: len(runs) == 4)
    assert (supervisor.faults(), len(caplog.records)) == ({"journal": fault}, tracebacks)
    clock.now += RECOVERY_SECONDS
    assert (supervisor.faults(), supervisor.needs_restart) == ({"journal": None}, False)


@pytest.mark.parametrize("vital", [False, True])
def test_a_hang_is_reported_but_waiting_is_none(supervisor, clock, vital):
    hung, release = threading.Event(), threading.Event()
    supervisor.start("busy", lambda _: (hung.set(), release.wait()), timeout=5, vital=vital)
    idle = supervisor.start("idle", lambda task: task.wait(), timeout=5, vital=True)
    hung.wait()
    until(lambda: idle._last_beat is None)
    clock.now += 6
    assert supervisor.faults() == {"busy": "no progress for 5 s", "idle": None}
    assert supervisor.needs_restart is vital
    assert supervisor.close(0.5) == ["busy"]
    release.set()


def test_a_link_that_is_down_need_not_be_the_doors_fault(supervisor):
    task = supervisor.start("mqtt", lambda _: 1 / 0, reported=False)
    until(lambda: task.fault)
    assert supervisor.faults() == {}


def test_a_task_started_during_shutdown_ends_at_once(supervisor):
    supervisor.close()
    ended = threading.Event()
    supervisor.start("late", lambda task: task.wait() and ended.set())
    assert ended.wait(60)


def test_jobs_give_their_result_or_their_error_and_the_thread_goes_on(supervisor):
    for executor in supervisor.executor("jobs"), InlineExecutor():
        failed, done = executor.submit(divmod, 1, 0), executor.submit(divmod, 7, 2)
        assert (type(failed.exception(60)), done.result(60)) == (ZeroDivisionError, (3, 1))
    assert supervisor.faults() == {"jobs": None}
