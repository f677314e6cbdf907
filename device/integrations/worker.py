"""The thread behind a link. It does all of the link's waiting, so that the door does none."""

import logging
import threading
import time
from abc import ABC, abstractmethod

FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 8.0
CLOSE_SECONDS = 1.0

log = logging.getLogger(__name__)


class Worker(ABC):
    """Runs `_serve` until closed, and again after any failure."""

    def __init__(self, name: str) -> None:
        self.fault: str | None = f"{name}: not connected yet"
        """Why the link is down, in one line; None while it is up."""
        self._name = name
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A thread that is stuck in a name look-up or a driver is left behind."""
        self._closing.set()
        self._thread.join(CLOSE_SECONDS)

    @abstractmethod
    def _serve(self) -> None:
        """Connect, and work until `_closing` is set."""

    def _run(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                self._serve()
            except Exception as error:  # whatever a library raises, the link is to come back
                self._set_fault(str(error) or repr(error))
            if time.monotonic() - began > LAST_RETRY_SECONDS:
                delay = FIRST_RETRY_SECONDS
            self._closing.wait(delay)
            delay = min(2 * delay, LAST_RETRY_SECONDS)

    def _set_fault(self, cause: str | None) -> None:
        """Logs changes only, so that a long outage is one line."""
        fault = cause and f"{self._name}: {cause}"
        if fault != self.fault:
            self.fault = fault
            log.log(logging.WARNING if fault else logging.INFO, fault or f"{self._name}: connected")
