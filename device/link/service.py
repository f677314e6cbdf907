"""The tasks that serve the cable, the stick and the network while the door goes on working."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from device.link.door import DoorServices
from device.link.errors import LinkError
from device.link.mailbox import listen, serve_mailbox
from device.link.request_handler import RequestHandler
from device.link.settings import LinkSettings, NetworkSettings
from device.storage.trust import Store
from device.supervisor import Supervisor, Task

SAVE_RETRY_SECONDS = 5
RETENTION_SECONDS = 600


class Link:
    """On entry it has the door serve the stored roster."""

    def __init__(
        self,
        settings: LinkSettings,
        store: Store,
        door: DoorServices,
        network: NetworkSettings | None = None,
        supervisor: Supervisor | None = None,
    ) -> None:
        self._settings, self._network = settings, network
        self._handler = RequestHandler(store, door)
        self._supervisor = supervisor or Supervisor()
        self._tasks: list[Task] = []

    def __enter__(self) -> Self:
        self._handler.resume()
        self._start("link", self._keep_house)
        if port := self._settings.cable:
            self._start("cable", partial(self._serve_cable, port))
        if path := self._settings.stick_socket:
            self._start_stick(path)
        if self._network:
            from device.link.network import SESSIONS, NetworkServer

            server = NetworkServer(self._network, self._handler)
            for work in server.listen, *[server.converse] * SESSIONS:
                self._start("network", work)
        return self

    def __exit__(self, *_: object) -> None:
        # A task that is caught in a write is abandoned, which the store is built for.
        for timeout in 0, 1:
            for task in self._tasks:
                task.stop(timeout)

    def _start(self, name: str, work: Callable[[Task], None]) -> None:
        self._tasks.append(self._supervisor.start(name, work))

    def _start_stick(self, path: Path) -> None:
        """The socket is there on return if it can be, since a courier may call at once."""
        listeners = []
        with suppress(OSError):
            listeners.append(listen(path))

        def serve(task: Task) -> None:
            try:
                listener = listeners.pop() if listeners else listen(path)
            except OSError as error:
                raise LinkError(f"cannot listen at {path}: {error.strerror or error}") from error
            with listener:
                serve_mailbox(listener, self._handler, task.stopping)

        self._start("stick", serve)

    def _serve_cable(self, port: Path, task: Task) -> None:
        while not port.exists():
            if task.wait(0.5):
                return
        # TLS costs time and memory, which a door without the gadget port never pays.
        from device.link.cable import serve_cable

        serve_cable(port, self._handler, task.stopping)

    def _keep_house(self, task: Task) -> None:
        handler = self._handler
        with handler.turn:
            handler.store.tidy()
        chores = {
            handler.retry_saving: SAVE_RETRY_SECONDS,
            handler.erase_lapsed: RETENTION_SECONDS,
        }
        due = dict.fromkeys(chores, 0.0)
        while not task.wait(0.2):
            with handler.turn, suppress(LinkError):  # the door itself reports a failed disk
                for chore, period in chores.items():
                    if (now := time.monotonic()) >= due[chore]:
                        due[chore] = now + period
                        chore()
                handler.watch_jumper()
