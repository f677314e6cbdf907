"""The daemon's end of the stick: a private socket at which the courier calls."""

import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event

from device.access.roster import MAX_ROSTER_BYTES
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import Op, load, reply_to
from device.link.request_handler import RequestHandler
from device.link.updates import Cursor

WAIT_TIMEOUT = 30


def listen(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen()
    except OSError:
        listener.close()
        raise
    listener.settimeout(0.2)
    return listener


def serve_mailbox(listener: socket.socket, handler: RequestHandler, stop: Event) -> None:
    while not stop.is_set():
        with suppress(TimeoutError, ConnectionError), listener.accept()[0] as courier:
            courier.settimeout(WAIT_TIMEOUT)
            with courier.makefile("rb") as stream:
                request = stream.read(1 + MAX_ROSTER_BYTES)
            courier.sendall(reply_to(request, partial(_handle, handler)))


def _handle(handler: RequestHandler, op: int, body: memoryview) -> object:
    """The courier has no authority: it can ask only for what proves itself or is sealed.

    It is given no challenge, so no order can come by stick.
    """
    with handler.turn:
        match op:
            case Op.HELLO:
                return handler.greet(body)
            case Op.PAIR:
                return handler.pair(PublicKey(bytes(body)))
            case Op.OFFER:
                return len(handler.store.offer(body))
            case Op.PROFILES:
                return handler.store.stage(body)
            case Op.PUSH:
                try:
                    cursor = handler.push(body, live=False)
                except LinkError as error:
                    return handler.receipt(str(error), Cursor())
                return handler.receipt(None, cursor)
            case Op.RECEIPT:
                if refusal := load(str | None, body):  # type: ignore[arg-type]
                    handler.refuse(refusal)
                return handler.receipt(refusal, Cursor())
            case Op.SIGNAL:
                handler.door.signal_stick(succeeded := load(bool, body))
                return succeeded
        raise LinkError(f"request {op} cannot come by stick")
