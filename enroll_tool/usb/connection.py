"""The laptop's end of a live link to one door, by whatever carries it."""

import errno
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self, TypeVar

from device.access.orders import Order
from device.link import messages
from device.link.channel import WAIT_TIMEOUT, Channel, Pipe, tls_context
from device.link.door import Glimpse
from device.link.envelope import Purpose, seal
from device.link.errors import Disconnected, LinkError
from device.link.keys import PublicKey
from device.link.messages import CameraUse, Greeting, LogPage, Op, SignedOrder, Status
from device.link.updates import Cursor
from device.release import RELEASE
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site

T = TypeVar("T")
RECONNECT_SECONDS = 20
RETRY_PAUSE_SECONDS = 0.3
SLOW_TIMEOUT = 120
"""For the requests that keep a small board busy."""
_SLOW = Op.PAIR, Op.OFFER, Op.PROFILES, Op.PUSH, Op.DOCTOR


class VersionMismatch(LinkError):
    def __init__(self, greeting: Greeting) -> None:
        older = greeting.protocol < messages.PROTOCOL
        super().__init__(messages.mismatch(greeting.release, RELEASE, door_is_older=older))
        self.greeting = greeting


class Connection(ABC):
    """Every request is safe to repeat, so a broken conversation is simply begun again."""

    where: str
    """As in "the door on the cable"."""
    name: str
    """Known once `door` has been called."""
    handshake_timeout = WAIT_TIMEOUT

    def __init__(self, site: Site) -> None:
        self._site = site
        self._open = ExitStack()
        self._channel: Channel | None = None
        self._retry_seconds = 0.0
        self._pinned: PublicKey | None = None

    def __enter__(self) -> Self:
        self._persist(self._live)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel = None
        self._open.close()

    def door(self, name: str | None = None) -> PairedDoor:
        """Which of the site's doors this is. From now on, no other may answer in its place."""
        expected = self._site.door(name) if name else None
        if self.greeting.site != self._site.index.key.public:
            raise LinkError(f"the door {self.where} is not paired with this site's present key")
        door = self._site.door_with(self.greeting.door)
        if door is None:
            raise LinkError(
                f"the site does not know the door {self.greeting.door.id} {self.where}; "
                "if it is yours, add it with `lipgate doors pair NAME`"
            )
        if expected and door is not expected:
            raise LinkError(f"the door {self.where} is {door.name}, not {expected.name}")
        self._pinned, self.name = door.key, door.name
        return door

    def ask(self, kind: type[T], op: Op, argument: object = None) -> T:
        return self._persist(lambda: _exchange(self._live(), kind, op, argument))

    def glimpse(self, picture: bool = False, aiming: bool = False) -> Glimpse:
        """The door lends its camera from the first call until any other request."""
        return self.ask(Glimpse, Op.RECORD, CameraUse(picture, aiming))

    def log_after(self, cursor: Cursor) -> LogPage:
        return self.ask(LogPage, Op.LOG, cursor)

    def set_clock(self) -> Status:
        # The time is read anew for each try.
        return self._persist(lambda: _exchange(self._live(), Status, Op.CLOCK, time.time()))

    def order(self, order: Order) -> Status:
        id = secrets.token_bytes(16)

        def attempt() -> Status:
            channel = self._live()
            challenge = _exchange(channel, bytes, Op.CHALLENGE, None)
            content = messages.ORDER.dump(SignedOrder(order, challenge, id))
            envelope = seal(Purpose.ORDER, content, self._site.index.key, self.greeting.door)
            return _exchange(channel, Status, Op.ORDER, envelope)

        return self._persist(attempt)

    @abstractmethod
    def _dial(self) -> Pipe:
        """Whatever else must be closed goes on `_open`."""

    def _live(self) -> Channel:
        if self._channel is None:
            index = self._site.index
            channel = Channel(self._dial(), tls_context(index.key, index.handover))
            self._open.callback(channel.close)
            channel.shake_hands(self.handshake_timeout)
            if self._pinned is None or channel.peer_is(self._pinned):
                hello = messages.hello(index.handover)
                self.greeting = _exchange(channel, Greeting, Op.HELLO, hello)
            if not channel.peer_is(self._pinned or self.greeting.door):
                raise LinkError(f"the device {self.where} does not hold this door's key")
            if self.greeting.protocol != messages.PROTOCOL:
                raise VersionMismatch(self.greeting)
            self._channel, self._retry_seconds = channel, RECONNECT_SECONDS
        return self._channel

    def _persist(self, attempt: Callable[[], T]) -> T:
        first_failure = None
        while True:
            try:
                return attempt()
            except (OSError, Disconnected) as error:
                self.close()
                first_failure = first_failure or time.monotonic()
                if time.monotonic() - first_failure >= self._retry_seconds:
                    raise LinkError(f"cannot reach the door: {_explain(error)}") from error
            except BaseException:  # refused or interrupted, perhaps in mid-message
                self.close()
                raise
            time.sleep(RETRY_PAUSE_SECONDS)


def _exchange(channel: Channel, kind: type[T], op: Op, argument: object) -> T:
    channel.send(messages.request_for(op, argument))
    timeout = SLOW_TIMEOUT if op in _SLOW else WAIT_TIMEOUT
    return messages.read_reply(kind, channel.receive(messages.MAX_RECEIPT_BYTES, timeout))


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.EACCES:
        return f"{error.strerror}; on Linux, join the group dialout"
    return str(getattr(error, "strerror", None) or error)
