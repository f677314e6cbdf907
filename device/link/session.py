"""One laptop's conversation with the door, by cable or network."""

import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from device.access.events import Event, Kind
from device.link.door import IDLE_SECONDS, Glimpse
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import MAX_HELLO_BYTES, CameraUse, Checkup, Op, load, reply_to
from device.link.request_handler import RequestHandler
from device.link.updates import MAX_PART_BYTES, Cursor

if TYPE_CHECKING:
    from device.link.channel import Channel

STRANGER_REQUESTS = 2
"""Enough to say hello and ask to pair."""
CHALLENGE_TIMEOUT = 5.0
AIMING_TIMEOUT = 300


class Session:
    def __init__(
        self,
        handler: RequestHandler,
        peer_is: Callable[[PublicKey | None], bool],
        clock: Callable[[], float] = time.monotonic,
        *,
        may_pair: bool = False,
    ) -> None:
        self._handler = handler
        self._peer_is = peer_is
        self._clock = clock
        self._may_pair = may_pair
        self._challenge: tuple[bytes, float] | None = None
        self._camera_since = 0.0
        self._sending_pictures = False
        self.obeyed = False

    def serve(self, channel: "Channel") -> None:
        """Until the channel fails, or a stranger has had their say."""
        requests = 0
        try:
            while self.is_site() or (requests := requests + 1) <= STRANGER_REQUESTS:
                limit = MAX_PART_BYTES if self.is_site() else MAX_HELLO_BYTES
                channel.send(reply_to(channel.receive(1 + limit), self.handle))
        finally:
            self._return_camera()

    def is_site(self) -> bool:
        """Asked at every request, since a stick may change the site in mid-session."""
        is_site = self._peer_is(self._handler.store.trust.site)
        self.obeyed |= is_site
        return is_site

    def handle(self, op: int, body: memoryview) -> object:
        handler, door = self._handler, self._handler.door
        if op != Op.RECORD:
            self._return_camera()
        if op == Op.DOCTOR and self.is_site():  # too slow to keep a lockdown waiting for
            return Checkup(*door.doctor())
        with handler.turn:
            match op:
                case Op.HELLO:
                    return handler.greet(body)
                case Op.PAIR if not self._may_pair:
                    raise handler.turn_away("a door pairs by cable or stick, not by network")
                case Op.PAIR if self._peer_is(site := PublicKey(bytes(body))):
                    return handler.pair(site)
                case _ if not self.is_site():
                    self._return_camera()
                    raise handler.turn_away("the door is not paired with this site")
                case Op.OFFER:
                    return handler.offer(body)
                case Op.PROFILES:
                    return handler.stage(body)
                case Op.PUSH:
                    handler.push(body, live=True)
                    return handler.status()
                case Op.STATUS:
                    return handler.status()
                case Op.ROSTER:
                    return handler.store.described()
                case Op.LOG:
                    return handler.log_page(load(Cursor, body))
                case Op.CLOCK:
                    door.set_clock(load(float, body))
                    return handler.status()
                case Op.CHALLENGE:
                    self._challenge = secrets.token_bytes(16), self._clock()
                    return self._challenge[0]
                case Op.ORDER:
                    handler.obey(body, self._spend_challenge())
                    return handler.status()
                case Op.RECORD:
                    return self._glimpse(load(CameraUse, body))
                case Op.CARD:
                    return door.capture_card()
            raise LinkError(f"the door does not know request {op}; upgrade it")

    def _spend_challenge(self) -> bytes | None:
        issued, self._challenge = self._challenge, None
        return issued[0] if issued and self._clock() - issued[1] <= CHALLENGE_TIMEOUT else None

    def _glimpse(self, use: CameraUse) -> Glimpse:
        handler, now = self._handler, self._clock()
        if handler.camera_user is None:
            handler.camera_user, self._camera_since, self._sending_pictures = self, now, False
            handler.door.set_recording(True)
        elif handler.camera_user is not self:
            raise LinkError("another laptop or window is using the door's camera")
        if use.picture and not self._sending_pictures:
            self._sending_pictures = True
            handler.door.note(Event(Kind.RECORD, reason="a live picture goes to the laptop"))
        glimpse = handler.door.glimpse(use.picture)
        if glimpse.take and not use.aiming:
            self._camera_since = now
        elif now - self._camera_since >= (AIMING_TIMEOUT if use.aiming else IDLE_SECONDS):
            self._return_camera()
            if use.aiming:
                raise LinkError(f"the door ends a live view after {AIMING_TIMEOUT // 60} minutes")
            raise LinkError(f"the door saw no take for {IDLE_SECONDS} s, and stopped recording")
        return replace(glimpse, take=None) if use.aiming else glimpse

    def _return_camera(self) -> None:
        """However the session ends, the door goes back to judging."""
        if self._handler.camera_user is self:
            with self._handler.turn:
                self._handler.camera_user = None
                self._handler.door.set_recording(False)
