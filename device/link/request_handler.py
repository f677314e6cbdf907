"""The door's side of every request, whether it came by cable, stick or network."""

import hmac
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from device.access.events import Event, Kind
from device.errors import LipgateError
from device.formats.codec import Buffer
from device.link import handover, messages
from device.link.door import DoorServices
from device.link.envelope import Purpose, seal
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import Greeting, LogPage, Receipt, Status, StickResult
from device.link.updates import Cursor
from device.release import RELEASE
from device.storage.trust import Store

QUIET_SECONDS = 600


class RequestHandler:
    """Hold `turn` while calling it, or its store."""

    def __init__(self, store: Store, door: DoorServices) -> None:
        self.store = store
        self.door = door
        self.turn = RLock()
        self.camera_user: object | None = None
        """The session that the camera is lent to."""
        self._quiet_until: dict[str, float] = {}
        self._obeyed: deque[bytes] = deque(maxlen=64)

    def resume(self) -> None:
        """Serve the stored roster. If it cannot be, the door admits nobody until a push."""
        self.store.resume(self.door.prepare)
        self.door.roster_fault(self.store.fault)

    def greet(self, body: Buffer) -> Greeting:
        """Anyone may say hello, since a handover proves itself."""
        chain, protocol, release = messages.read_hello(body[: messages.MAX_HELLO_BYTES])
        trust = self.store.trust
        if trust.site and (site := handover.follow(chain, trust.site)) != trust.site:
            self.store.follow(site)
            self.door.note(Event(Kind.PAIR, reason=f"the site's key is now {site.id}"))
        if protocol != str(messages.PROTOCOL):
            newer = protocol.isdecimal() and int(protocol) > messages.PROTOCOL
            raise LinkError(messages.mismatch(RELEASE, release, door_is_older=newer))
        self.store.check_readable()
        return Greeting(trust.key.public, self.store.trust.site)

    def pair(self, site: PublicKey) -> PublicKey:
        trust = self.store.trust
        if self.door.jumper_set() and not trust.jumper_spent:
            self.store.pair(site)
            self.resume()
            if trust.site:
                self.door.note(Event(Kind.RESET, reason="by jumper; the roster is erased"))
            self.door.note(Event(Kind.PAIR, reason=f"with site {site.id}"))
        elif site != trust.site:
            why = (
                "the jumper has been used; take it off and set it again while the door runs"
                if self.door.jumper_set()
                else "the pairing jumper is not set"
            )
            raise self.turn_away(why)
        return self.store.trust.key.public

    def watch_jumper(self) -> None:
        """One pairing each time it is set, so that a forgotten jumper gives the door to nobody."""
        if self.store.trust.jumper_spent and not self.door.jumper_set():
            self.store.rearm_jumper()

    def retry_saving(self) -> None:
        if self.store.unsaved:
            self.store.save()
            self.door.roster_fault(self.store.fault)

    def erase_lapsed(self) -> None:
        for user in self.store.erase_profiles(self.door.lapsed(), self.door.prepare):
            self.door.note(Event(Kind.ERASE, user, "profile unused"))
            self.door.roster_fault(self.store.fault)

    def offer(self, envelope: Buffer) -> tuple[bytes, ...]:
        with self._logging_refusals():
            return self.store.offer(envelope)

    def stage(self, envelope: Buffer) -> int:
        with self._logging_refusals():
            return self.store.stage(envelope)

    def push(self, envelope: Buffer, *, live: bool) -> Cursor:
        with self._logging_refusals():
            update = self.store.accept(envelope, self.door.prepare, live=live)
        summary = f"number {update.roster.serial}, users: {len(update.roster.members)}"
        self.door.note(Event(Kind.ROSTER, reason=summary))
        self.door.roster_fault(self.store.fault)
        return update.cursor

    def obey(self, envelope: Buffer, challenge: bytes | None) -> None:
        """An order counts only if the site signed it over the challenge that was just issued."""
        with self._logging_refusals():
            signed = messages.ORDER.load(self.store.unseal(Purpose.ORDER, envelope))
            if challenge is None or not hmac.compare_digest(signed.challenge, challenge):
                raise LinkError("the order is not fresh")
            if signed.id not in self._obeyed:
                self.door.obey(signed.order)
                self._obeyed.append(signed.id)

    def refuse(self, why: str) -> LinkError:
        self.door.note(Event(Kind.REFUSE, reason=why))
        return LinkError(why)

    def turn_away(self, why: str) -> LinkError:
        """Refuse a stranger, who is not allowed to push older events out of the log by asking."""
        now = time.monotonic()
        if now < self._quiet_until.get(why, now):
            return LinkError(why)
        self._quiet_until[why] = now + QUIET_SECONDS
        return self.refuse(why)

    def status(self) -> Status:
        return Status(self.store.status(), self.door.report())

    def log_page(self, cursor: Cursor) -> LogPage:
        log = self.door.log_id()
        after = cursor.sequence if cursor.log == log else 0
        return LogPage.of(log, self.door.log_after(after, messages.LOG_PAGE))

    def receipt(self, refusal: str | None, cursor: Cursor) -> StickResult:
        trust = self.store.trust
        if trust.site is None:
            raise LinkError("the door is not paired")
        held = self.store.described() if refusal else None
        try:
            pages = tuple(self._pages(cursor))
        except LipgateError as error:
            pages, refusal = (), refusal or f"the log cannot be read: {error}"
        refusal = refusal or self.store.fault
        content = messages.RECEIPT.dump(Receipt(self.status(), refusal, pages, held))
        return StickResult(refusal, seal(Purpose.RECEIPT, content, trust.key, trust.site))

    def _pages(self, cursor: Cursor) -> Iterator[bytes]:
        while (page := self.log_page(cursor)).rows:
            yield messages.PAGE.dump(page)
            cursor = Cursor(page.log, page.rows[-1][0])

    @contextmanager
    def _logging_refusals(self) -> Iterator[None]:
        try:
            yield
        except LipgateError as error:
            raise self.refuse(str(error)) from error
