"""The door's end of the cable."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

from device.formats import records
from device.link.channel import Channel
from device.link.door import IDLE_SECONDS, Glimpse
from device.link.errors import LinkError
from device.link.handover import MAX_HANDOVER_BYTES
from device.link.keys import PublicKey
from device.link.line import Line, Packet, PacketType
from device.link.messages import MAX_REQUEST_BYTES, Checkup, Cursor, Op, reply_to
from device.link.request_handler import RequestHandler

STRANGER_REQUESTS = 2
"""Enough to say hello and ask to pair."""
STRANGER_PAUSE_SECONDS = 1.0


def serve_cable(port: Path, clerk: RequestHandler, stop: Event) -> None:
    while not stop.is_set():
        # Unplugging hangs the port up, and it must be opened anew.
        with (
            suppress(OSError, LinkError),
            closing(Line(str(port), at_door=True, stop=stop)) as line,
        ):
            _serve_line(line, clerk, stop)
        stop.wait(0.5)


def _serve_line(line: Line, clerk: RequestHandler, stop: Event) -> None:
    ended = b""
    while True:
        packet = line.receive(60)
        if packet is None or packet.session == ended or packet.kind == PacketType.CLOSE:
            continue
        ended = packet.session
        if packet.number:  # of a session that began before a restart
            line.send(Packet(True, PacketType.CLOSE, packet.session, 0))
            continue
        line.waiting.appendleft(packet)
        with closing(Channel(line, packet.session, clerk.store.trust.key)) as channel:
            session = Session(clerk, channel.peer_is)
            with suppress(LinkError), closing(session):
                channel.shake_hands()
                _converse(channel, session)
        if not session.obeyed:
            stop.wait(STRANGER_PAUSE_SECONDS)


def _converse(channel: Channel, session: "Session") -> None:
    requests = 0
    while session.is_site() or (requests := requests + 1) <= STRANGER_REQUESTS:
        limit = MAX_REQUEST_BYTES if session.is_site() else 1 + MAX_HANDOVER_BYTES
        channel.send(reply_to(channel.receive(limit), session.handle))


class Session:
    """One laptop's conversation with the door."""

    def __init__(
        self,
        clerk: RequestHandler,
        peer_is: Callable[[PublicKey | None], bool],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._clerk = clerk
        self._peer_is = peer_is
        self._clock = clock
        self._last_take: float | None = None
        self.obeyed = False

    def is_site(self) -> bool:
        """Asked at every request, since a stick may change the site in mid-session."""
        is_site = self._peer_is(self._clerk.store.trust.site)
        self.obeyed |= is_site
        return is_site

    def handle(self, op: int, body: memoryview) -> object:
        clerk, door = self._clerk, self._clerk.door
        with clerk.turn:
            if op != Op.RECORD:
                self.close()
            match op:
                case Op.HELLO:
                    return clerk.greet(body)
                case Op.PAIR if self._peer_is(site := PublicKey(bytes(body))):
                    return clerk.pair(site)
                case _ if not self.is_site():
                    self.close()
                    raise clerk.turn_away("the door is not paired with this site")
                case Op.PUSH:
                    clerk.push(body)
                    return clerk.holding()
                case Op.STATUS:
                    return clerk.status()
                case Op.DOCTOR:
                    return Checkup(*door.doctor())
                case Op.LOG:
                    return clerk.log_page(records.load(Cursor, body))
                case Op.CLOCK:
                    door.set_clock(records.load(float, body))
                    return clerk.status()
                case Op.RECORD:
                    return self._record()
            raise LinkError(f"the door does not know request {op}; upgrade it")

    def close(self) -> None:
        """However the session ends, the door goes back to judging."""
        if self._last_take is not None:
            self._last_take = None
            with self._clerk.turn:
                self._clerk.door.set_recording(False)

    def _record(self) -> Glimpse:
        now = self._clock()
        if self._last_take is None:
            self._last_take = now
            self._clerk.door.set_recording(True)
        glimpse = self._clerk.door.glimpse()
        if glimpse.take:
            self._last_take = now
        elif now - self._last_take >= IDLE_SECONDS:
            self.close()
            raise LinkError(f"the door saw no take for {IDLE_SECONDS} s, and stopped recording")
        return glimpse
