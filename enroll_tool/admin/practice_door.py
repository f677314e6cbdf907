"""A door with no hardware: the real loop and policy, on pictures from a browser's camera."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from device.access.events import Event, Kind
from device.access.orders import Action, Order
from device.access.roster import Member, Roster
from device.config import Config
from device.errors import LipgateError
from device.link.door import FaceView, Glimpse
from device.matching.matcher import Comparison, Matcher
from device.matching.profile import Profile
from device.matching.verdict import Verdict
from device.recognition.reader import Judge
from device.runtime.virtual_door import VirtualDoor
from device.vision.face_network import load_face_network
from device.vision.face_picture import FacePicture
from device.vision.frame import Frame
from device.vision.phase import Phase
from device.vision.utterance import Utterance
from enroll_tool.admin.verification import nearest, reason_for
from enroll_tool.face_models import ensure_models

MAX_PIXELS = 1280  # on a picture's longer side
GAP_SECONDS = 1.0  # between two pictures, past which the faces in them are not followed
WAITING = "waiting"
"""The reason for refusing the right password, after too many wrong ones."""
_LONGEST_GAP = 60.0  # that is played out; it outlasts any unlock
_USER = "practice"
_JPEG_SIZE = re.compile(rb"\xff[\xc0-\xc2]\x00\x11\x08(..)(..)", re.DOTALL)


class PictureError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class Picture:
    time: float
    """Seconds at exposure, on the camera's own clock. When it arrives does not matter."""
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Answer:
    admitted: bool
    reason: str
    """As `advice` knows it."""
    duress: bool = False
    nearest: tuple[Utterance, Comparison] | None = None
    """For a refusal in which something was scored."""


class PracticeDoor:
    """It records takes until it is given a profile, and then judges. It writes no file."""

    def __init__(self) -> None:
        self._models = ensure_models()
        self._events: list[Event] = []
        config = Config()
        config = replace(config, pins=replace(config.pins, lamp=None))
        self._door = VirtualDoor(Roster(), self._models, self._events.append, config)
        self._door.controller.recording = True
        assert self._door.loop.reader
        self._reader = self._door.loop.reader
        self._reader.matcher = self._scored = _Remembering(self._reader.matcher)
        self._member: Member | None = None
        self._explainer = Matcher({})
        self._stream, self._offset, self._last_shown = -math.inf, 0.0, time.monotonic()
        self.answer: Answer | None = None
        """To the latest attempt."""
        self.dozing = False
        """Whether it has given up on a face that stayed silent, as it would on a poster."""

    def admit(self, name: str, profile: Profile) -> None:
        self._member = Member(_USER, name, profile.to_bytes())
        network = load_face_network(self._models) if profile.face else None
        self._explainer = Matcher({_USER: profile}, network)
        self._door.controller.recording = False
        self.forgive()

    def forgive(self) -> None:
        """End the wait or the suspension that wrong passwords have brought on."""
        assert self._member
        self._member = replace(self._member, rules=self._member.rules.resumed())
        self._door.controller.prepare(Roster(members=(self._member,)))()
        self._door.controller.obey(Order(Action.CLEAR))

    def show(self, stream: float, pictures: Sequence[Picture]) -> Iterator[tuple[float, Glimpse]]:
        """The door's time and what it saw, for each picture.

        `stream` names the camera's clock, and rises each time that a camera is started.
        """
        if pictures and stream < self._stream:
            raise PictureError("another tab has taken over the camera")
        clock = self._door.clock
        for picture in pictures:
            if not 0 <= picture.time < 2**40:
                raise PictureError("a picture has an impossible time")
            image, gap = _decode(picture.jpeg), picture.time + self._offset - clock.now
            if stream > self._stream:
                gap = max(time.monotonic() - self._last_shown, GAP_SECONDS)
            elif gap <= 0:
                continue
            if gap >= GAP_SECONDS:
                self._reader.reset()
                self._offset = clock.now + min(gap, _LONGEST_GAP) - picture.time
            self._stream, self._last_shown = stream, time.monotonic()
            glimpse = self._step(Frame(picture.time + self._offset, image))
            yield clock.now, glimpse

    @property
    def unlocked(self) -> bool:
        return bool(self._door.board.level("relay"))

    @property
    def wait(self) -> float:
        """Seconds for which it will admit nobody. Infinite, for a suspension."""
        status = self._door.controller.status()
        return math.inf if status.suspended else max(status.waits.values(), default=0.0)

    def take_signals(self) -> list[tuple[float, str, bool]]:
        """Each change of the light and the buzzer since this was last called, with its time."""
        histories = self._door.board.histories
        changes = ((pin, each) for pin in ("light", "buzzer") for each in histories.pop(pin, ()))
        return sorted((when, pin, bool(level)) for pin, (when, level) in changes)

    def explain(self, answer: Answer, sentence: str) -> bytes:
        """A PNG of why. It is slow, and may be called while pictures are being shown."""
        from enroll_tool.explanation import draw  # matplotlib is slow to load

        assert self._member and answer.nearest
        start = answer.nearest[0].start
        return draw(sentence, answer.admitted, answer.nearest, start, {_USER: self._member.name})

    def _step(self, frame: Frame) -> Glimpse:
        self._door.show(frame)
        loop = self._door.loop
        reading, take, loop.take = loop.reading, loop.take, None
        if reading.verdict:
            self.answer = self._answer_to(reading.verdict)
        elif reading.aborted:
            self.answer = Answer(False, reading.aborted)
        if reading.phase is not Phase.EMPTY or reading.problem:
            self.dozing = reading.phase is Phase.EMPTY and not (reading.verdict or reading.aborted)
        if reading.phase is not Phase.SPEAKING:
            self._scored.utterances.clear()
        self._events.clear()
        face = FaceView.of(reading.sighting, frame.image.shape) if reading.sighting else None
        return Glimpse(reading.phase, reading.problem, take.to_bytes() if take else None, face=face)

    def _answer_to(self, verdict: Verdict) -> Answer:
        if any(event.kind is Kind.GRANT for event in self._events):
            return Answer(True, verdict.reason, verdict.duress)
        if verdict.granted:
            return Answer(False, WAITING)
        found = nearest(self._explainer, self._scored.utterances)
        return Answer(False, reason_for(verdict, found[1] if found else None), nearest=found)


class _Remembering:
    """A matcher that keeps what it was asked, since a verdict cannot be drawn without it."""

    def __init__(self, matcher: Judge) -> None:
        self._matcher = matcher
        self.utterances: list[Utterance] = []

    def prepare(self, pictures: Sequence[FacePicture]) -> None:
        self._matcher.prepare(pictures)

    def judge(self, utterance: Utterance) -> Verdict:
        self.utterances.append(utterance)
        return self._matcher.judge(utterance)


def _decode(jpeg: bytes) -> np.ndarray:
    """The size is read first, since a small file can claim gigabytes."""
    sides = [int.from_bytes(side) for size in _JPEG_SIZE.findall(jpeg) for side in size]
    if jpeg.startswith(b"\xff\xd8") and sides and min(sides) >= 64 and max(sides) <= MAX_PIXELS:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        if image is not None:
            return image
    raise PictureError(f"a picture must be a colour JPEG of 64 to {MAX_PIXELS:,} pixels a side")
