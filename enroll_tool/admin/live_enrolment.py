"""An enrolment in front of a live camera, from framing the face to a real try.

    LOADING -> PAUSED <-> RECORDING -> TRAINING -> REVIEW -> SAVING -> TRIAL

Only `keep`, in REVIEW, changes the site. A practice goes from TRAINING to TRIAL, and has no site.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

from device.access.events import Kind
from device.errors import LipgateError
from device.link.door import Glimpse
from device.link.updates import Cursor
from device.vision.phase import Phase
from enroll_tool import advice
from enroll_tool.admin import push
from enroll_tool.admin.door_camera import DoorCamera
from enroll_tool.admin.enrolling import AnotherPerson, Draft, Request
from enroll_tool.admin.practice_door import WAITING, Answer, Picture, PracticeDoor
from enroll_tool.admin.takes_recorder import Remark, TakesRecorder
from enroll_tool.face_models import face_network
from enroll_tool.site import journal
from enroll_tool.site.index import User
from enroll_tool.site.site import Site
from enroll_tool.training.enrolment import EnrolmentError

# Those of `advice` name commands, and suppose that the person was enrolled long ago.
_REMEDIES = {
    "unknown face": "If it was you, face the camera as you did for the takes, in the same light.",
    "wrong password": "If you meant the password, mouth it alone, as you did for the takes.",
}

_logger = logging.getLogger(__name__)


class Stage(StrEnum):
    LOADING = "loading"
    PAUSED = "paused"
    """Before the takes, the decoys, or any that are asked for again."""
    RECORDING = "recording"
    TRAINING = "training"
    REVIEW = "review"
    SAVING = "saving"
    TRIAL = "trial"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class TrialResult:
    """One in the trial."""

    number: int
    sentence: str
    answer: Answer = field(compare=False)


class LiveEnrolment:
    """Hold `mutex` to read more than one attribute. The slow steps run on a thread of their own."""

    def __init__(
        self, draft: Draft, camera: DoorCamera | None = None, practice: bool = False
    ) -> None:
        """With no `camera`, the pictures are given to `show`."""
        self.draft, self.camera, self.practice = draft, camera, practice
        self.mutex = threading.RLock()
        self.stage = Stage.LOADING
        self.recorder = TakesRecorder(draft, camera.door if camera else None)
        self.door: PracticeDoor | None = None
        self.glimpse = Glimpse(Phase.EMPTY)
        self.notes: list[str] = []
        self.failure: str | None = None
        self.doubt: str | None = None
        """Why `keep` wants to be told again."""
        self.user: User | None = None
        """Once they are kept."""
        self.attempt: TrialResult | None = None
        self.no_trial: str | None = None
        self._closed = False
        self._cursor = Cursor("", 0)
        draft.site.notify = self._note
        self._in_background(Stage.LOADING, self._load)

    @classmethod
    def for_practice(cls) -> Self:
        nowhere = Site.new(Path(os.devnull), "")
        return cls(Draft(nowhere, Request("You")), practice=True)

    def show(self, stream: float, pictures: Sequence[Picture]) -> None:
        with self.mutex:
            if not (self.door and self.stage in (Stage.PAUSED, Stage.RECORDING, Stage.TRIAL)):
                return
            for now, glimpse in self.door.show(stream, pictures):
                self._see(now, glimpse)
            answer, self.door.answer = self.door.answer, None
            if answer:
                self._tried(answer)

    def watch(self) -> None:
        """Look through the door's camera, or during the trial at its log."""
        assert self.camera
        if self.stage in (Stage.PAUSED, Stage.RECORDING):
            glimpse = self.camera.glimpse(aiming=self.stage is Stage.PAUSED)
            with self.mutex:
                self._see(time.monotonic(), glimpse)
        elif self.stage is Stage.TRIAL and self.user and not self.no_trial:
            with self.camera.link() as link:
                page = link.log_after(self._cursor)
            if page.entries:
                self._cursor = Cursor(page.log, page.entries[-1].sequence)
            for event in (entry.event for entry in page.entries):
                theirs = event.user in (None, self.user.id)
                if theirs and event.kind in (Kind.GRANT, Kind.DENY):
                    self._tried(Answer(event.kind is Kind.GRANT, event.reason or ""))

    def start(self) -> None:
        with self.mutex:
            if self.stage is Stage.PAUSED:
                if self.camera:  # or the door would count the pause as time without a take
                    self.camera.release()
                self.recorder.restart()
                self.stage, self.recorder.remark = Stage.RECORDING, None

    def pause(self) -> None:
        with self.mutex:
            if self.stage is Stage.RECORDING:
                self.stage = Stage.PAUSED

    def undo(self) -> None:
        with self.mutex:
            if self.stage in (Stage.PAUSED, Stage.RECORDING):
                self.recorder.undo()

    def keep(self, another_person: bool = False) -> None:
        with self.mutex:
            if self.stage is Stage.REVIEW:
                self._in_background(Stage.SAVING, lambda: self._keep(another_person))

    def forgive(self) -> None:
        with self.mutex:
            if self.stage is Stage.TRIAL and self.door:
                self.door.forgive()

    def explain(self) -> bytes | None:
        """A PNG of why the latest attempt fared as it did."""
        attempt = self.attempt
        if not (self.door and attempt and attempt.answer.nearest):
            return None
        return self.door.explain(attempt.answer, attempt.sentence)

    def close(self) -> None:
        self._closed = True
        if self.camera:
            self.camera.release()

    def _see(self, now: float, glimpse: Glimpse) -> None:
        self.glimpse = glimpse
        if self.stage is not Stage.RECORDING or not (prompt := self.draft.next_prompt()):
            return
        self.recorder.see(now, glimpse, prompt)
        if (following := self.draft.next_prompt()) is None:
            self._in_background(Stage.TRAINING, self._train)
        elif following.kind != prompt.kind:
            self.stage = Stage.PAUSED

    def _load(self) -> Stage:
        face_network(self._note)  # so that any fetching comes before the takes
        self.door = None if self.camera else PracticeDoor()
        return Stage.PAUSED

    def _train(self) -> Stage:
        if self.camera:
            self.camera.release()
        try:
            self.draft.train()
        except EnrolmentError:
            if not self.draft.ask_again():
                raise
            self.recorder.remark = Remark(False, "Some recordings are needed again.")
            return Stage.PAUSED
        return self._open_practice_door() if self.practice else Stage.REVIEW

    def _keep(self, another_person: bool) -> Stage:
        self.failure = None
        try:
            self.user = self.draft.keep(another_person and self.doubt is not None)
        except AnotherPerson as doubt:
            self.doubt = str(doubt)
            return Stage.REVIEW
        except (LipgateError, OSError) as error:  # the takes are worth another try
            self.failure = str(error)
            return Stage.REVIEW
        if not self.camera:
            return self._open_practice_door()
        site, name = self.draft.site, self.camera.door
        try:
            with self.camera.link() as link:
                (news,) = push.push(site, [link])
            self.no_trial = news.trouble if news.failed else self.draft.obstacle_to_trial(name)
            self._cursor = journal.cursor(site, site.door(name))
        except LipgateError as error:
            self.no_trial = str(error)
        return Stage.TRIAL

    def _open_practice_door(self) -> Stage:
        assert self.door and self.draft.enrolment
        with self.mutex:
            self.door.admit(self.draft.request.name, self.draft.enrolment.profile)
        return Stage.TRIAL

    def _tried(self, answer: Answer) -> None:
        number = self.attempt.number + 1 if self.attempt else 1
        self.attempt = TrialResult(number, _sentence(answer), answer)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _in_background(self, stage: Stage, work: Callable[[], Stage]) -> None:
        def run() -> None:
            try:
                following = work()
            except Exception as error:
                if not isinstance(error, LipgateError | OSError):
                    _logger.exception("the enrolment failed while %s", stage)
                self.failure, following = str(error), Stage.FAILED
            with self.mutex:
                self.stage = following
            if self._closed:
                self.close()

        self.stage = stage
        threading.Thread(target=run, name=f"enrolment {stage}", daemon=True).start()


def _sentence(answer: Answer) -> str:
    if answer.admitted and answer.duress:
        return "That was the duress password. A real door would raise its silent alarm."
    if answer.admitted:
        return "It knew the face and the password."
    if answer.reason == WAITING:
        return "That was the right password, but it came during a wait."
    remedy = _REMEDIES.get(answer.reason) or advice.remedy(answer.reason)
    return f"It stayed locked because {advice.cause(answer.reason)}. {remedy}"
