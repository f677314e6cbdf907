"""Starts, watches, restarts and reports every thread of the daemon.

Python cannot kill a thread. So one that raises is started again, and one that hangs is reported;
if it is vital, the watchdog then goes unfed and systemd starts a new process.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from device.errors import LipgateError

FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 8.0
RECOVERY_SECONDS = 10.0  # that a restarted task must last, before its fault clears by itself
STOP_TIMEOUT = 3.0

_logger = logging.getLogger(__name__)


def describe(error: BaseException) -> str:
    """One line for a fault. Our own errors are already worded for people."""
    return str(error) if isinstance(error, LipgateError) else f"{type(error).__name__}: {error}"


class Task:
    """One thread's work, which is handed this object and run again whenever it raises."""

    def __init__(
        self,
        name: str,
        work: Callable[["Task"], None],
        timeout: float | None,
        now: Callable[[], float],
    ) -> None:
        self.name = name
        self.stopping = threading.Event()
        self._work, self._timeout, self._now = work, timeout, now
        self._woken = threading.Event()
        self._failure: str | None = None
        self._running_since: float | None = None
        self._last_beat: float | None = None  # None while it waits, or has ended
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @property
    def stalled(self) -> bool:
        beat = self._last_beat
        return beat is not None and self._timeout is not None and self._now() - beat > self._timeout

    @property
    def fault(self) -> str | None:
        """Why the work is not being done, in one line."""
        if self.stalled:
            return f"no progress for {self._timeout:g} s"
        since = self._running_since
        recovered = since is not None and self._now() - since >= RECOVERY_SECONDS
        return None if recovered else self._failure

    def beat(self, extra: float = 0.0) -> None:
        """For the work to call: it has not hung, and its next step may take `extra` seconds."""
        self._last_beat = self._now() + extra

    def recovered(self) -> None:
        """For the work to call: the last failure is over."""
        self._failure = None

    def wait(self, seconds: float | None = None) -> bool:
        """For the work to call: idle until woken, stopped or the time is up. True if stopping."""
        self._last_beat = None
        if not self.stopping.is_set() and self._woken.wait(seconds):
            self._woken.clear()
        self.beat()
        return self.stopping.is_set()

    def wake(self) -> None:
        """End the present `wait`, or the next."""
        self._woken.set()

    def stop(self, timeout: float = STOP_TIMEOUT) -> bool:
        """Whether the thread has ended. One that is stuck in a driver is left behind."""
        self.stopping.set()
        self.wake()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while True:
            self._running_since = began = self._now()
            self.beat()
            try:
                self._work(self)
            except BaseException as error:  # a library may even raise SystemExit
                self._fail(error)
            else:
                self._failure = self._last_beat = None
                return
            if self._now() - began >= RECOVERY_SECONDS:
                delay = FIRST_RETRY_SECONDS
            if self.stopping.wait(delay):
                return
            delay = min(2 * delay, LAST_RETRY_SECONDS)

    def _fail(self, error: BaseException) -> None:
        cause = describe(error)
        # Changes only, so that a long outage is one traceback.
        if cause != self.fault and not isinstance(error, LipgateError):
            _logger.error("%s failed, and starts again", self.name, exc_info=error)
        self._failure, self._running_since, self._last_beat = cause, None, None


class Supervisor:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._tasks: list[Task] = []
        self._reported: list[Task] = []
        self._vital: list[Task] = []
        self._closed = False

    def start(
        self,
        name: str,
        work: Callable[[Task], None],
        *,
        timeout: float | None = None,
        vital: bool = False,
        reported: bool = True,
    ) -> Task:
        """Run `work` on a thread until it returns. It must return once the task is `stopping`.

        With a `timeout`, it has stalled if that many seconds pass with no `beat` or `wait`. Unless
        `reported` is false, its faults are the door's, under `name`, which tasks may share.
        """
        task = Task(name, work, timeout, self._now)
        self._tasks.append(task)
        if reported:
            self._reported.append(task)
        if vital:
            self._vital.append(task)
        if self._closed:  # started by a task that is itself being stopped
            task.stopping.set()
        task._thread.start()
        return task

    def executor(self, name: str, timeout: float | None = None) -> Executor:
        """A thread for short jobs, each of which has stalled after `timeout` seconds."""
        return _SupervisedExecutor(self, name, timeout)

    def faults(self) -> dict[str, str | None]:
        """For each name, what is wrong, or None."""
        faults: dict[str, str | None] = {}
        for task in tuple(self._reported):
            faults[task.name] = faults.get(task.name) or task.fault
        return faults

    @property
    def needs_restart(self) -> bool:
        """Whether only a new process can put things right."""
        return any(task.stalled for task in self._vital)

    def close(self, timeout: float = STOP_TIMEOUT) -> list[str]:
        """Stop every task, and name those that have not ended within `timeout` seconds."""
        self._closed = True
        deadline = time.monotonic() + timeout
        for task in tuple(self._tasks):
            task.stop(0)
        return [
            task.name for task in self._tasks if not task.stop(max(deadline - time.monotonic(), 0))
        ]


class InlineExecutor(Executor):
    """Does each job at once, on the caller's thread, so that a simulation is repeatable."""

    def submit(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        run_job(partial(job, *args, **kwargs), future)
        return future


class _SupervisedExecutor(Executor):
    def __init__(self, supervisor: Supervisor, name: str, timeout: float | None) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future]] = SimpleQueue()
        self._task = supervisor.start(name, self._serve, timeout=timeout, vital=True)

    def submit(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        self._jobs.put((partial(job, *args, **kwargs), future))
        self._task.wake()
        return future

    def _serve(self, task: Task) -> None:
        while not task.stopping.is_set():
            try:
                run_job(*self._jobs.get_nowait())
                task.beat()
            except Empty:
                task.wait()


def run_job(job: Callable[[], Any], future: Future) -> None:
    """Unless it was cancelled. Whoever holds the future gets the result, or the error."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
