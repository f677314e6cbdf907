"""The task behind a link. It does all of the link's waiting, so that the door does none."""

import logging
from abc import ABC, abstractmethod

from device.errors import LipgateError
from device.supervisor import Supervisor, Task

CLOSE_SECONDS = 1.0

log = logging.getLogger(__name__)


class Worker(ABC):
    """The supervisor runs `_serve` until closed, and again after any failure."""

    def __init__(self, name: str, supervisor: Supervisor | None) -> None:
        self.fault: str | None = f"{name}: not connected yet"
        """Why the link is down, in one line; None while it is up."""
        self._name = name
        self._task = (supervisor or Supervisor()).start(name, self._run, reported=False)

    def close(self) -> None:
        """A thread that is stuck in a name look-up or a driver is left behind."""
        self._task.stop(CLOSE_SECONDS)

    @abstractmethod
    def _serve(self, task: Task) -> None:
        """Connect, and work until the task is stopping."""

    def _run(self, task: Task) -> None:
        try:
            self._serve(task)
        except Exception as error:  # an outage, whatever a library calls it, needs no traceback
            self._set_fault(str(error) or repr(error))
            raise LipgateError(self.fault) from error

    def _set_fault(self, cause: str | None) -> None:
        """Logs changes only, so that a long outage is one line."""
        fault = cause and f"{self._name}: {cause}"
        if fault != self.fault:
            self.fault = fault
            log.log(logging.WARNING if fault else logging.INFO, fault or f"{self._name}: connected")
