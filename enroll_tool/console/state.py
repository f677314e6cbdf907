"""What a running console holds between requests. It is all in memory, and all goes at a lock."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from werkzeug.datastructures import MultiDict

from device.errors import LipgateError
from enroll_tool.admin import doors, retention
from enroll_tool.admin.door_camera import DoorCamera
from enroll_tool.admin.doors import DoorView
from enroll_tool.admin.importing import Plan
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site

if TYPE_CHECKING:  # it brings the whole of vision and training, which most visits never need
    from enroll_tool.admin.live_enrolment import LiveEnrolment

IDLE_MINUTES = 10
ABANDONED_SECONDS = 150
"""Without a word from its page, an enrolment is dropped. A hidden tab speaks once a minute."""
RETENTION_SECONDS = 3600
MAX_NOTICES = 60

Tone = Literal["good", "note", "bad"]


@dataclass(frozen=True, slots=True)
class Notice:
    tone: Tone
    text: str


@dataclass(slots=True)
class Sitting:
    """An enrolment or a practice. There is one at a time, as there is one camera."""

    id: str
    live: "LiveEnrolment"
    heard: float


class Console:
    def __init__(
        self,
        folder: Path,
        serial_port: str | None = None,
        idle_seconds: float = IDLE_MINUTES * 60,
        clock: Callable[[], float] = time.time,  # which, unlike monotonic, runs in a shut laptop
    ) -> None:
        self.folder, self.serial_port = folder, serial_port
        self.idle_seconds, self.clock = idle_seconds, clock
        self.unlocking = threading.Lock()
        """Passphrases are tried one at a time."""
        self.why_locked: str | None = None
        self.sitting: Sitting | None = None
        self.aiming: DoorCamera | None = None
        self.plan: tuple[str, Plan] | None = None
        """The import that is being previewed, with the ID that its page has."""
        self.refused_form: tuple[str, MultiDict[str, str]] | None = None
        """The address of a page, and what was typed into it, to be shown again."""
        self.working: set[object] = set()
        self.progress: str | None = None
        self._site: Site | None = None
        self._notices: deque[Notice] = deque(maxlen=MAX_NOTICES)
        self._overview: tuple[bytes, list[DoorView]] | None = None
        self._active = self._retention_at = clock()

    @property
    def locked(self) -> bool:
        return self._site is None

    def unlock(self, site: Site) -> None:
        site.notify = self._hear
        self._active = self._retention_at = self.clock()
        self._site, self.why_locked = site, None

    def lock(self, why: str | None = None) -> None:
        """Forget the passphrase, and all that was read with it."""
        self._site, self.why_locked = None, why
        self.plan = self.refused_form = self._overview = self.progress = None
        self._notices.clear()
        aiming, self.aiming = self.aiming, None
        if aiming:
            aiming.release()
        if self.sitting and not self.sitting.live.practice:
            self.end_sitting()

    def touch(self) -> None:
        """Someone is at the keyboard. It is too late if the console should have locked by now."""
        self.lock_if_idle()
        self._active = self.clock()

    def lock_if_idle(self) -> None:
        if self._site and self.clock() - self._active > self.idle_seconds:
            self.lock("It locked itself, since nobody was using it.")

    def snapshot(self) -> Site | None:
        """The site as it is now, whatever a command has done to it. None while locked."""
        self.lock_if_idle()
        try:
            return (site := self._site) and site.fresh()
        except LipgateError as error:
            self.lock(f"The site could not be read any more: {error}.")
            return None

    def overview(self, site: Site) -> list[DoorView]:
        """Kept until the site changes, since it hashes every door's roster."""
        known = self._overview
        if known is None or known[0] != site.sealed_index:
            known = self._overview = site.sealed_index, doors.overview(site)
        return known[1]

    def tell(self, text: str, tone: Tone = "good") -> None:
        """On the next page."""
        self._notices.append(Notice(tone, text))

    def take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, deque(maxlen=MAX_NOTICES)
        return list(notices)

    def begin_sitting(self, live: "LiveEnrolment") -> str:
        self.end_sitting()
        self.release_doors()
        self.sitting = Sitting(id := secrets.token_hex(8), live, self.clock())
        return id

    def end_sitting(self) -> None:
        sitting, self.sitting = self.sitting, None
        if sitting:
            sitting.live.close()

    def serial_port_for(self, *doors: PairedDoor) -> str | None:
        """One port serves the whole console, so it must not hold up doors on the network."""
        return None if all(door.address for door in doors) else self.serial_port

    def release_doors(self) -> None:
        """The cable carries one conversation at a time."""
        for camera in self._cameras():
            camera.release()

    def tidy(self) -> None:
        """To be called every second or so, since a closed tab sends no more requests."""
        self.lock_if_idle()
        for camera in self._cameras():
            camera.release_if_unwatched()
        if (sitting := self.sitting) and self.clock() - sitting.heard > ABANDONED_SECONDS:
            self.end_sitting()
            if not (sitting.live.practice or sitting.live.user or self.locked):
                name = sitting.live.draft.request.name
                self.tell(f"The enrolment of {name} was not finished. Nothing was saved.", "note")
        if self.clock() >= self._retention_at and (site := self.snapshot()):
            self._retention_at = self.clock() + RETENTION_SECONDS
            self.erase_what_is_due(site)

    def erase_what_is_due(self, site: Site) -> None:
        try:
            for user in retention.enforce(site).profiles:
                self.tell(f"Erased {user.name}'s profile and takes, unused for too long.", "note")
        except (LipgateError, OSError) as error:
            self.tell(f"What is past the site's retention cannot be erased now: {error}.", "bad")

    def _cameras(self) -> list[DoorCamera]:
        sitting = self.sitting
        return [each for each in (self.aiming, sitting and sitting.live.camera) if each]

    def _hear(self, news: str) -> None:
        self.progress = news
        self.tell(news, "note")
