"""The door's side of every request, whether it came by cable or by stick."""

import time
from collections.abc import Iterator
from dataclasses import replace
from threading import RLock

from device.access.events import Event, Kind
from device.access.roster import Roster
from device.errors import LipgateError
from device.formats import records
from device.link import handover
from device.link.door import DoorServices
from device.link.envelope import Purpose, seal
from device.link.errors import LinkError
from device.link.keys import PublicKey
from device.link.messages import (
    LOG_PAGE,
    Cursor,
    Greeting,
    LogPage,
    Receipt,
    RosterStatus,
    Status,
    StickResult,
)
from device.storage.trust import Store

QUIET_SECONDS = 600


class RequestHandler:
    """Hold `turn` while calling it, or its door."""

    def __init__(self, store: Store, door: DoorServices) -> None:
        self.store = store
        self.door = door
        self.turn = RLock()
        self._quiet_until: dict[str, float] = {}

    def greet(self, chain: records.Buffer) -> Greeting:
        """Anyone may say hello, since a handover proves itself."""
        trust = self.store.trust
        if trust.site and len(chain) <= handover.MAX_HANDOVER_BYTES:
            site = handover.follow(bytes(chain), trust.site)
            if site != trust.site:
                # Serials start again, or whoever stole the old key could have used them all up.
                holding = replace(trust.holding, serial=0)
                self.store.commit(replace(trust, site=site, holding=holding))
                self.door.note(Event(Kind.PAIR, reason=f"the site's key is now {site.id}"))
        return Greeting(trust.key.public, self.store.trust.site)

    def pair(self, site: PublicKey) -> PublicKey:
        trust = self.store.trust
        if self.door.jumper_set() and not trust.jumper_spent:
            serve_nobody = self.door.prepare(Roster())
            self.store.pair(site)
            serve_nobody()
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
            self.store.commit(replace(self.store.trust, jumper_spent=False))

    def push(self, envelope: records.Buffer) -> Cursor:
        try:
            update, serve = self.store.accept(envelope, self.door.prepare)
        except LipgateError as error:
            raise self.refuse(str(error)) from error
        serve()
        summary = f"number {update.roster.serial}, users: {len(update.roster.members)}"
        self.door.note(Event(Kind.ROSTER, reason=summary))
        return update.cursor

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

    def holding(self) -> RosterStatus:
        holding = replace(self.store.trust.holding, suspended=frozenset(self.door.suspended()))
        return replace(holding, edition="") if self.store.damage else holding

    def status(self) -> Status:
        return Status(self.holding(), self.door.clock_trusted(), dict(self.door.status()))

    def log_page(self, cursor: Cursor) -> LogPage:
        log = self.door.log_id()
        after = cursor.sequence if cursor.log == log else 0
        return LogPage(log, tuple(self.door.log_after(after, LOG_PAGE)))

    def receipt(self, refusal: str | None, cursor: Cursor) -> StickResult:
        trust = self.store.trust
        if trust.site is None:
            raise LinkError("the door is not paired")
        try:
            pages = tuple(self._pages(cursor))
        except LipgateError as error:
            pages, refusal = (), refusal or f"the log cannot be read: {error}"
        receipt = Receipt(self.holding(), refusal, pages)
        return StickResult(
            refusal, seal(Purpose.RECEIPT, records.dump(receipt), trust.key, trust.site)
        )

    def _pages(self, cursor: Cursor) -> Iterator[bytes]:
        while (page := self.log_page(cursor)).entries:
            yield records.dump(page)
            cursor = Cursor(page.log, page.entries[-1].sequence)
