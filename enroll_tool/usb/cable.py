"""The laptop's end of the cable."""

import errno
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Self, TypeVar

from serial.tools.list_ports import comports

from device.link.channel import WAIT_TIMEOUT, Channel
from device.link.errors import Disconnected, LinkError
from device.link.keys import PublicKey
from device.link.line import Line
from device.link.messages import MAX_RECEIPT_BYTES, Greeting, Op, Status, read_reply, request_for
from enroll_tool.site.index import PairedDoor
from enroll_tool.site.site import Site

T = TypeVar("T")
GADGET = (0x0525, 0xA4A7)
"""The vendor and product IDs of Linux's serial gadget."""
RECONNECT_SECONDS = 20
SLOW_SECONDS = 120
"""For the requests that keep a small board busy."""


def find_port() -> str:
    ports = sorted(port.device for port in comports() if (port.vid, port.pid) == GADGET)
    if not ports:
        raise Disconnected("no door is on the cable; check that the lead carries data")
    if len(ports) > 1:
        raise LinkError(f"several doors are plugged in; choose --port {' or '.join(ports)}")
    return ports[0]


class Cable:
    """Every request is safe to repeat, so a broken conversation is simply begun again."""

    def __init__(self, site: Site, port: str | None = None) -> None:
        self._site = site
        self._port = port
        self._open = ExitStack()
        self._channel: Channel | None = None
        self._plugged_in = False
        self._pinned: PublicKey | None = None

    def __enter__(self) -> Self:
        self._persist(self._connect)
        return self

    def __exit__(self, *_: object) -> None:
        self._channel = None
        self._open.close()

    def door(self, name: str | None = None) -> PairedDoor:
        """Which of the site's doors this is. From now on, no other may answer in its place."""
        expected = self._site.door(name) if name else None
        if self.greeting.site != self._site.index.key.public:
            raise LinkError("the door on the cable is not paired with this site's present key")
        door = self._site.door_with(self.greeting.door)
        if door is None:
            raise LinkError(
                f"the site does not know the door {self.greeting.door.id} on the cable; "
                "if it is yours, add it with `lipgate doors pair NAME`"
            )
        if expected and door is not expected:
            raise LinkError(f"the door on the cable is {door.name}, not {expected.name}")
        self._pinned = door.key
        return door

    def pair(self) -> PublicKey:
        self._pinned = None
        self._pinned = self.ask(PublicKey, Op.PAIR, self._site.index.key.public.raw)
        return self._pinned

    def ask(self, kind: type[T], op: Op, argument: object = None) -> T:
        return self._persist(lambda: _exchange(self._live(), kind, op, argument))

    def set_clock(self) -> None:
        # The time is read anew for each try.
        self._persist(lambda: _exchange(self._live(), Status, Op.CLOCK, time.time()))

    def _live(self) -> Channel:
        return self._channel or self._connect()

    def _connect(self) -> Channel:
        line = self._open.enter_context(closing(Line(self._port or find_port(), at_door=False)))
        self._plugged_in = True
        index = self._site.index
        channel = Channel(line, secrets.token_bytes(8), index.key)
        self._open.callback(channel.close)
        channel.shake_hands()
        self.greeting = _exchange(channel, Greeting, Op.HELLO, index.handover)
        if not channel.peer_is(self._pinned or self.greeting.door):
            raise LinkError("the device on the cable does not hold this door's key")
        self._channel = channel
        return channel

    def _persist(self, attempt: Callable[[], T]) -> T:
        deadline = None
        while True:
            try:
                return attempt()
            except (OSError, Disconnected) as error:
                self.__exit__()
                deadline = deadline or time.monotonic() + RECONNECT_SECONDS
                if not self._plugged_in or time.monotonic() > deadline:
                    raise LinkError(f"cannot reach the door: {_explain(error)}") from error
            except BaseException:  # refused or interrupted, perhaps in mid-message
                self.__exit__()
                raise
            time.sleep(0.3)


def _exchange(channel: Channel, kind: type[T], op: Op, argument: object) -> T:
    channel.send(request_for(op, argument))
    patience = SLOW_SECONDS if op in (Op.PUSH, Op.DOCTOR) else WAIT_TIMEOUT
    return read_reply(kind, channel.receive(MAX_RECEIPT_BYTES, patience))


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.EACCES:
        return f"{error.strerror}; on Linux, join the group dialout"
    return str(getattr(error, "strerror", None) or error)
