"""The daemon's end of the stick: a private socket at which the courier calls."""

import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event

from device.formats import records
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import MAX_REQUEST_BYTES, Cursor, Op, reply_to
from device.link.request_handler import RequestHandler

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


def serve_mailbox(listener: socket.socket, clerk: RequestHandler, stop: Event) -> None:
    while not stop.is_set():
        with suppress(TimeoutError, ConnectionError), listener.accept()[0] as courier:
            courier.settimeout(WAIT_TIMEOUT)
            with courier.makefile("rb") as stream:
                courier.sendall(reply_to(stream.read(MAX_REQUEST_BYTES), partial(_handle, clerk)))


def _handle(clerk: RequestHandler, op: int, body: memoryview) -> object:
    """The courier has no authority: it can ask only for what proves itself or is sealed."""
    with clerk.turn:
        match op:
            case Op.HELLO:
                return clerk.greet(body)
            case Op.PAIR:
                return clerk.pair(PublicKey(bytes(body)))
            case Op.PUSH:
                try:
                    cursor = clerk.push(body)
                except LinkError as error:
                    return clerk.receipt(str(error), Cursor())
                return clerk.receipt(None, cursor)
            case Op.RECEIPT:
                if refusal := records.load(str | None, body):  # type: ignore[arg-type]
                    clerk.refuse(refusal)
                return clerk.receipt(refusal, Cursor())
            case Op.SIGNAL:
                clerk.door.signal_stick(succeeded := records.load(bool, body))
                return succeeded
        raise LinkError(f"request {op} cannot come by stick")
