"""From frames to attempts, for the door and the laptop alike.

Every near face is listened to, so the one that speaks is heard whoever stands or hangs beside it.
A face that stays silent is ignored until it stirs.
"""

from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from device.vision.face_picture import FacePicture
from device.vision.frame import Frame
from device.vision.phase import Phase, Problem
from device.vision.sighting import NOSE_BASE, Sighting
from device.vision.spotter import Spot, Spotter

SILENCE_TIMEOUT = 15.0  # seconds
_HIDDEN_SECONDS = 60.0  # for which an ignored face is remembered out of sight
_NEWCOMER = 1.15  # of two faces of about one size, the later is more likely the visitor
# In eye spans.
_STIRRED = 0.4
_SAME_PLACE = 0.06
_FIXTURES = 6


class Tracker(Protocol):
    def faces(
        self, frame: Frame, ignored: Container[int] = (), pictured: Container[int] = ()
    ) -> list[Sighting]: ...


class Heard(NamedTuple):
    sighting: Sighting
    """The face's last, if it has just gone."""
    spot: Spot

    @property
    def present(self) -> bool:
        return self.spot.phase is not Phase.EMPTY


@dataclass(slots=True)
class _Face:
    sighting: Sighting
    spotter: Spotter = field(default_factory=Spotter)
    silence: float = 0.0
    """Seconds for which it could have spoken, and has not."""
    has_spoken: bool = False
    ignored_as: Sighting | None = None


class Attention:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._faces: dict[int, _Face] = {}
        # So that a poster is still a poster once someone has walked past it.
        self._fixtures: deque[Sighting] = deque(maxlen=_FIXTURES)

    def restart(self) -> None:
        """Drop every attempt under way."""
        for face in self._faces.values():
            face.spotter.restart()

    @property
    def onlookers(self) -> bool:
        """Whether any face in view has made no attempt, as a poster's never does."""
        return not all(face.has_spoken for face in self._faces.values())

    def pictures(self, track: int) -> tuple[FacePicture, ...]:
        return self._faces[track].spotter.pictures

    def update(
        self,
        frame: Frame,
        listening: Callable[[int], bool] = lambda track: True,
        patient: bool = False,
    ) -> list[Heard]:
        """What each face did. First comes the one that the door should signal to.

        `listening` says whether a track may have an attempt. While `patient`, nobody is given up.
        """
        ignored = {track for track, face in self._faces.items() if face.ignored_as}
        pictured = {track for track, face in self._faces.items() if face.spotter.pictured}
        sightings = {each.track: each for each in self._tracker.faces(frame, ignored, pictured)}
        heard = self._lose(gone) if (gone := self._faces.keys() - sightings.keys()) else []
        for track, sighting in sightings.items():
            face = self._faces.get(track) or self._meet(sighting)
            if spot := self._listen(face, sighting, listening(track), patient):
                heard.append(Heard(sighting, spot))
        if len(heard) > 1:
            newest = max(sightings, default=None)
            heard.sort(key=lambda each: _precedence(each, newest), reverse=True)
        return heard

    def finish(self) -> list[Heard]:
        """The stream has ended."""
        return self._lose(set(self._faces))

    def _lose(self, tracks: set[int]) -> list[Heard]:
        gone = [self._faces.pop(track) for track in sorted(tracks)]
        self._fixtures.extend(face.sighting for face in gone if face.ignored_as)
        attended = (face for face in gone if not face.ignored_as)
        return [Heard(face.sighting, face.spotter.update(None)) for face in attended]

    def _meet(self, sighting: Sighting) -> _Face:
        face = self._faces[sighting.track] = _Face(sighting)
        recent = (one for one in self._fixtures if abs(sighting.time - one.time) < _HIDDEN_SECONDS)
        if any(_apart(sighting, fixture) < _SAME_PLACE for fixture in recent):
            face.ignored_as = sighting
        return face

    def _listen(
        self, face: _Face, sighting: Sighting, listening: bool, patient: bool
    ) -> Spot | None:
        elapsed, face.sighting = sighting.time - face.sighting.time, sighting
        spot = face.spotter.update(sighting, listening and not face.ignored_as)
        if before := face.ignored_as:
            mended = before.problem and not sighting.problem
            if not (face.spotter.moving or mended or _apart(sighting, before) > _STIRRED):
                return None
            face.ignored_as, face.silence = None, 0.0
        if spot.offer or spot.ended:
            face.silence, face.has_spoken = 0.0, True
        elif not patient:
            face.silence += elapsed
        if face.silence > SILENCE_TIMEOUT and spot.phase is not Phase.SPEAKING:
            face.ignored_as = sighting
            return Spot(Phase.EMPTY, sighting.problem or Problem.NO_MOTION)
        return spot


def _precedence(heard: Heard, newest: int | None) -> tuple[bool, bool, bool, float]:
    sighting = heard.sighting
    size = sighting.eye_span * (_NEWCOMER if sighting.track == newest else 1)
    facing = sighting.problem is not Problem.TURNED_AWAY
    return heard.present, heard.spot.phase is Phase.SPEAKING, facing, size


def _apart(one: Sighting, other: Sighting) -> float:
    """How far two sightings differ in place and size, in eye spans."""
    moved = abs(one.pose.place(NOSE_BASE) - other.pose.place(NOSE_BASE))
    return (moved + abs(one.eye_span - other.eye_span)) / other.eye_span
