"""The door's end of the network link.

One thread conducts every handshake and never waits for a peer, so slow ones cost only a slot. It
rests in proportion to its work, so many cannot take the processor from the door. Only the paired
site gets past it, to one of a few session threads.
"""

import selectors
import socket
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from queue import Empty, Full, Queue

from device.link.channel import WAIT_TIMEOUT, Channel, TcpPipe, tls_context
from device.link.errors import LinkError
from device.link.request_handler import RequestHandler
from device.link.session import Session
from device.link.settings import NetworkSettings
from device.supervisor import Task

SESSIONS = 4
MAX_HANDSHAKES = 64
HANDSHAKE_TIMEOUT = 5.0
HANDSHAKE_SHARE = 0.1
"""Of one core, at most."""
_ACCEPTS_A_ROUND = 8
_POLL_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class _Caller:
    pipe: TcpPipe
    channel: Channel
    address: str
    deadline: float


class NetworkServer:
    def __init__(self, settings: NetworkSettings, handler: RequestHandler) -> None:
        self._settings = settings
        self._handler = handler
        self._admitted: Queue[_Caller] = Queue(SESSIONS)
        self._serving: set[_Caller] = set()
        self._context = lru_cache(1)(tls_context)

    def listen(self, task: Task) -> None:
        with self._bind() as listener, selectors.DefaultSelector() as selector:
            task.recovered()
            selector.register(listener, selectors.EVENT_READ)
            try:
                while not task.stopping.is_set():
                    began = time.thread_time()
                    self._serve_round(listener, selector)
                    task.stopping.wait((time.thread_time() - began) * (1 / HANDSHAKE_SHARE - 1))
            finally:
                for caller in _callers(selector):
                    caller.pipe.close()
                for caller in tuple(self._serving):
                    with suppress(OSError):  # wakes the thread that reads from it
                        caller.pipe.socket.shutdown(socket.SHUT_RDWR)

    def converse(self, task: Task) -> None:
        while not task.stopping.is_set():
            with suppress(Empty, LinkError, OSError):
                self._converse(self._admitted.get(timeout=_POLL_SECONDS))

    def _bind(self) -> socket.socket:
        address, port = self._settings.address, self._settings.port
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            listener = socket.create_server((address, port), family=family, backlog=MAX_HANDSHAKES)
        except OSError as error:
            raise LinkError(f"cannot listen at {address} port {port}: {error.strerror}") from error
        listener.setblocking(False)
        return listener

    def _serve_round(self, listener: socket.socket, selector: selectors.BaseSelector) -> None:
        ready = [key.data for key, _ in selector.select(_POLL_SECONDS)]
        for caller in filter(None, ready):
            self._advance(caller, selector)
        if None in ready:
            with suppress(BlockingIOError, ConnectionError):
                for _ in range(_ACCEPTS_A_ROUND):
                    self._accept(listener, selector)
        now = time.monotonic()
        for caller in _callers(selector):
            if now > caller.deadline:
                _drop(caller, selector)

    def _accept(self, listener: socket.socket, selector: selectors.BaseSelector) -> None:
        connection, (address, *_) = listener.accept()
        trust = self._handler.store.trust
        if trust.site is None:
            connection.close()
            return
        callers = _callers(selector)
        if len(callers) >= MAX_HANDSHAKES:  # the busiest address gives up its oldest
            counts = Counter(caller.address for caller in callers)
            _drop(max(callers, key=lambda each: (counts[each.address], -each.deadline)), selector)
        connection.setblocking(False)
        pipe = TcpPipe(connection, at_door=True)
        channel = Channel(pipe, self._context(trust.key, b"", trust.site))
        caller = _Caller(pipe, channel, address, time.monotonic() + HANDSHAKE_TIMEOUT)
        selector.register(connection, selectors.EVENT_READ, caller)

    def _advance(self, caller: _Caller, selector: selectors.BaseSelector) -> None:
        try:
            caller.channel.shake_hands(timeout=0)
        except BlockingIOError:
            return
        except (LinkError, OSError):
            _drop(caller, selector)
            return
        selector.unregister(caller.pipe.socket)
        try:
            self._admitted.put_nowait(caller)
        except Full:
            caller.pipe.close()

    def _converse(self, caller: _Caller) -> None:
        self._serving.add(caller)
        try:
            with closing(caller.channel) as channel:
                caller.pipe.socket.settimeout(WAIT_TIMEOUT)
                Session(self._handler, channel.peer_is).serve(channel)
        finally:
            self._serving.discard(caller)


def _callers(selector: selectors.BaseSelector) -> list[_Caller]:
    return [key.data for key in selector.get_map().values() if key.data]


def _drop(caller: _Caller, selector: selectors.BaseSelector) -> None:
    selector.unregister(caller.pipe.socket)
    caller.pipe.close()
