"""Find utterances in the sightings of one face: rest, motion, rest.

A pause between words looks like the end of a password until it has gone on for a while. So the
speech so far is offered at each clear pause, which lets a right password be answered soon, and
the attempt ends only after a long one. Every offer starts where the attempt started, so an
attempt tries one password of each length, and never one that follows another.
"""

import math
from collections import Counter, deque
from dataclasses import dataclass

from device.vision.face_picture import FacePicture
from device.vision.motion import LAG, Interval, MotionMeter
from device.vision.parting import lips_part
from device.vision.phase import Phase, Problem
from device.vision.sighting import Sighting
from device.vision.utterance import MAX_PICTURES, MAX_SECONDS, Utterance, pictures_of

# Seconds.
SETTLE = 0.38
OFFER_PAUSE = 0.42  # longer than the lips rest within a sentence, even at a comma
LONG_PAUSE = 1.2
MIN_SECONDS = 0.25  # anything shorter is a twitch, and no attempt
_WORD_GAP = 0.25  # after this much rest, it takes clear motion to go on
_KEPT = 1.0  # before an attempt: its margin, and a picture of the face
_MIN_SPACING = 1 / 70  # bounds memory whatever the camera's timestamps do

_STARTS = 0.15  # lip motion that starts an utterance
_CONTINUES = 0.10  # and that keeps one going
_SPOILT_SHARE = 0.3  # of an attempt's frames
# A face that was fit at the cue stays readable if it then leans back or turns a little.
_TOLERATED = {None, Problem.TOO_SMALL, Problem.TURNED_AWAY}


@dataclass(frozen=True, slots=True)
class Spot:
    phase: Phase
    problem: Problem | None = None
    """Why the face is unfit, or why the attempt that has just ended is void."""
    offer: Utterance | None = None
    """The attempt so far, at a pause."""
    ended: bool = False
    """An attempt ended on this frame."""
    take: Utterance | None = None
    """The whole of that attempt, which was also its last offer, unless it is void."""


class Spotter:
    def __init__(self) -> None:
        self.phase = Phase.EMPTY
        self.moving = False
        """Whether the lips moved in the last sighting, while no attempt was under way."""
        self._sightings: deque[Sighting] = deque()
        self._meter = MotionMeter()
        self._unmeasured: list[Interval] = []
        self._start = self._last_motion = self._last_stir = 0.0
        self._paused = False
        self._pictures: tuple[FacePicture, ...] = ()
        self._offer: Utterance | None = None

    @property
    def pictures(self) -> tuple[FacePicture, ...]:
        """Those that the attempt under way will have, so far."""
        return self._pictures if self.phase is Phase.SPEAKING else ()

    @property
    def pictured(self) -> bool:
        """Whether that attempt has all its pictures."""
        return len(self.pictures) == MAX_PICTURES

    def restart(self) -> None:
        """Drop any attempt under way. The face must pause again before the next."""
        if self._sightings:
            self.phase, self._last_motion = Phase.SETTLING, self._sightings[-1].time
        self._offer = None
        self._unmeasured.clear()

    def update(self, sighting: Sighting | None, listening: bool = True) -> Spot:
        """Take the next frame's sighting. While not `listening`, no attempt can begin or go on."""
        if sighting is None or (self._sightings and sighting.track != self._sightings[-1].track):
            return self._lose()
        now = sighting.time
        if not self._sightings:
            self._last_motion = now
        elif now - self._sightings[-1].time < _MIN_SPACING:
            return Spot(self.phase, sighting.problem if self.phase is Phase.UNFIT else None)
        self._sightings.append(sighting)
        interval = self._meter.add(sighting)
        if self.phase is Phase.SPEAKING and listening:
            if sighting.picture:
                self._pictures = pictures_of(self._sightings, self._start)
            return self._follow(interval)

        self._unmeasured.clear()
        self.moving = interval.motion() > _STARTS
        while now - self._sightings[0].time > _KEPT:
            self._sightings.popleft()
        if sighting.problem:
            self.phase, self._last_motion = Phase.UNFIT, now
        elif self.moving:
            cued = self.phase is Phase.READY and listening
            self.phase = Phase.SPEAKING if cued else Phase.SETTLING
            self._start, self._last_motion, self._last_stir = interval.start, now, now
            self._paused, self._offer = False, None
            self._pictures = pictures_of(self._sightings, self._start)
        else:
            settled = listening and now - self._last_motion >= SETTLE
            self.phase = Phase.READY if settled else Phase.SETTLING
        return Spot(self.phase, sighting.problem)

    def _follow(self, interval: Interval) -> Spot:
        now = interval.end
        self._unmeasured.append(interval)
        if now - self._last_motion < _WORD_GAP:
            return Spot(self.phase)
        self._catch_up()
        if self._last_motion - self._start > MAX_SECONDS:
            return self._void(self._spoiler(now) or Problem.TOO_LONG)
        if now - self._last_motion >= OFFER_PAUSE and not self._paused:
            self._paused = True
            if not self._twitch:
                return self._make_offer()
        if now - self._last_stir >= LONG_PAUSE:
            take, self._offer = self._offer, None
            self.phase = Phase.SETTLING if take else Phase.READY
            return Spot(self.phase, ended=take is not None, take=take)
        return Spot(self.phase)

    def _catch_up(self) -> None:
        """Within a word only the latest motion matters, so most frames are never measured."""
        while self._unmeasured:
            latest = self._unmeasured.pop()
            between_words = latest.previous - self._last_motion >= _WORD_GAP
            least = _STARTS if between_words and not self._twitch else _CONTINUES
            if (motion := latest.motion()) > least:
                self._last_motion, self._paused = latest.end, False
            if motion > _CONTINUES:  # a timid word, which at least keeps the attempt open
                self._last_stir = min(latest.end, self._last_motion + LONG_PAUSE)
                self._unmeasured.clear()

    def _make_offer(self) -> Spot:
        if problem := self._spoiler(self._last_motion):
            return self._void(problem)
        offer = Utterance.cut(list(self._sightings), self._start, self._last_motion - LAG / 2)
        if self._offer or lips_part(offer.mouths):
            self._offer = offer
        return Spot(self.phase, offer=self._offer)

    def _spoiler(self, end: float = math.inf) -> Problem | None:
        """The trouble that hid too much of the attempt, if any did."""
        seen = [each.problem for each in self._sightings if self._start <= each.time <= end]
        troubles = Counter(problem for problem in seen if problem not in _TOLERATED)
        spoilt = troubles.total() > _SPOILT_SHARE * len(seen)
        return troubles.most_common(1)[0][0] if spoilt else None

    @property
    def _twitch(self) -> bool:
        return self._last_motion - self._start < MIN_SECONDS + LAG

    def _void(self, problem: Problem) -> Spot:
        self.restart()
        return Spot(self.phase, problem, ended=True)

    def _lose(self) -> Spot:
        self._catch_up()
        spot = Spot(Phase.EMPTY)
        if self.phase is Phase.SPEAKING and self._paused:
            spot = Spot(Phase.EMPTY, ended=self._offer is not None, take=self._offer)
        elif self.phase is Phase.SPEAKING and not self._twitch:
            spot = Spot(Phase.EMPTY, self._spoiler() or Problem.FACE_LOST, ended=True)
        self.phase, self._offer = Phase.EMPTY, None
        self._sightings.clear()
        self._meter = MotionMeter()
        return spot
