"""The threads that serve the cable and the stick while the door goes on working."""

import ctypes
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self

from device.link.door import DoorServices
from device.link.errors import LinkError
from device.link.mailbox import listen, serve_mailbox
from device.link.request_handler import RequestHandler
from device.link.settings import LinkSettings
from device.storage.trust import Store

log = logging.getLogger(__name__)


class Link:
    def __init__(self, settings: LinkSettings, store: Store, door: DoorServices) -> None:
        self._settings = settings
        self._clerk = RequestHandler(store, door)
        self._stop = Event()
        self._threads: list[Thread] = []
        self._sockets = ExitStack()

    def __enter__(self) -> Self:
        self._start("housekeeping", self._keep_house)
        if port := self._settings.cable:
            self._start("cable", lambda: self._serve_cable(port))
        if path := self._settings.stick_socket:
            try:
                listener = self._sockets.enter_context(listen(path))
            except OSError as error:
                log.error("sticks will not work: cannot listen at %s: %s", path, error)
            else:
                self._start("stick", lambda: serve_mailbox(listener, self._clerk, self._stop))
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(1)  # one caught in a write is abandoned, which the store is built for
        self._sockets.close()

    def _start(self, name: str, work: Callable[[], None]) -> None:
        def persist() -> None:
            while not self._stop.is_set():
                try:
                    work()
                except Exception:
                    log.exception("the %s service failed, and starts again", name)
                    self._stop.wait(1)

        self._threads.append(Thread(target=persist, name=name, daemon=True))
        self._threads[-1].start()

    def _serve_cable(self, port: Path) -> None:
        while not port.exists():
            if self._stop.wait(0.5):
                return
        # TLS costs time and memory, which a door without the gadget port never pays.
        from device.link.cable import serve_cable

        serve_cable(port, self._clerk, self._stop)

    def _keep_house(self) -> None:
        with self._clerk.turn:
            self._clerk.store.sweep()
        trimmed_for: str | None = None
        while not self._stop.wait(0.2):
            with self._clerk.turn, suppress(LinkError):  # the door itself reports a failed disk
                if (roster := self._clerk.store.trust.roster_hash) != trimmed_for:
                    trimmed_for = roster
                    _return_freed_memory()
                self._clerk.watch_jumper()


def _return_freed_memory() -> None:
    """Loading a roster leaves twice its size free in glibc's heaps, which would keep it."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)
