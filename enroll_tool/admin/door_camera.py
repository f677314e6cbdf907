"""A door's camera, borrowed for only as long as someone keeps looking."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from device.link.door import Glimpse
from enroll_tool.admin.connect import connect
from enroll_tool.site.site import Site
from enroll_tool.usb.connection import Connection

UNWATCHED_SECONDS = 3.0
"""The door admits nobody while its camera is lent, so a closed tab must not keep it for long."""
RELEASE_TIMEOUT = 1.0  # seconds


class DoorCamera:
    """For any thread. It connects when it is first used, and again after each `release`."""

    def __init__(self, site: Site, door: str, port: str | None = None) -> None:
        self.door, self._site, self._port = door, site, port
        self._mutex = threading.Lock()
        self._open = ExitStack()
        self._link: Connection | None = None
        self._last_used = 0.0
        self._release_when_done = False

    @contextmanager
    def link(self) -> Iterator[Connection]:
        with self._mutex:
            try:
                if self._link is None:
                    connecting = connect(self._site, self.door, self._port)
                    self._link = self._open.enter_context(connecting)
                yield self._link
            except BaseException:
                self._release_when_done = True
                raise
            finally:
                self._last_used = time.monotonic()
                if self._release_when_done:
                    self._disconnect()

    def glimpse(self, aiming: bool) -> Glimpse:
        """With a picture. While `aiming`, the door hands over no takes."""
        with self.link() as link:
            return link.glimpse(picture=True, aiming=aiming)

    def release(self) -> None:
        """It does not wait for a door that has stopped answering: a lockdown may be next."""
        self._release_when_done = True
        if self._mutex.acquire(timeout=RELEASE_TIMEOUT):
            try:
                self._disconnect()
            finally:
                self._mutex.release()

    def release_if_unwatched(self) -> None:
        if not self._mutex.locked() and time.monotonic() - self._last_used > UNWATCHED_SECONDS:
            self.release()

    def _disconnect(self) -> None:
        self._link, self._release_when_done = None, False
        self._open.close()
