"""Find utterances in a live stream of sightings: rest, motion, rest.

A pause between words looks like the end of a password until it has gone on for a while. So the
speech so far is offered at each short pause, which lets a right password be answered at once,
and the attempt ends only after a long one. Every offer starts where the attempt started.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from device.vision.motion import glance, lip_motion
from device.vision.phase import Phase, Problem
from device.vision.sighting import Sighting
from device.vision.utterance import MARGIN, MAX_SECONDS, Utterance

# Seconds.
SETTLE = 0.4
SHORT_PAUSE = 0.25
LONG_PAUSE = 1.2
MIN_SECONDS = 0.25  # anything shorter is a twitch, and no attempt
_LAG = 0.11  # over which motion is measured
_MIN_SPACING = 1 / 70  # bounds memory whatever the camera's timestamps do

_STARTS = 0.15  # lip motion that starts an utterance
_CONTINUES = 0.10  # and that keeps one going


@dataclass(frozen=True, slots=True)
class Spot:
    phase: Phase
    problem: Problem | None = None
    """Why the face is unfit, or why the attempt that has just ended is void."""
    offer: Utterance | None = None
    """The attempt so far, at a pause."""
    ended: bool = False
    """An attempt ended on this frame. Unless it is void, its last offer was the whole of it."""


class Spotter:
    def __init__(self) -> None:
        self._sightings: deque[Sighting] = deque()
        self._glances: deque[tuple[float, np.ndarray]] = deque()
        self._phase = Phase.EMPTY
        self._start = self._last_motion = 0.0
        self._offered = False

    def restart(self) -> None:
        """Drop any attempt under way. The face must pause again before the next."""
        if self._sightings:
            self._phase, self._last_motion = Phase.SETTLING, self._sightings[-1].time

    def update(self, sighting: Sighting | None, listening: bool = True) -> Spot:
        """Take the next frame's sighting. While not `listening`, no attempt can begin or go on."""
        if sighting is None or (self._sightings and sighting.track != self._sightings[-1].track):
            return self._lose()
        if not self._sightings:
            self._last_motion = sighting.time
        elif sighting.time - self._sightings[-1].time < _MIN_SPACING:
            return Spot(self._phase, sighting.problem if self._phase is Phase.UNFIT else None)
        self._sightings.append(sighting)
        since, motion = self._measure(sighting)
        if self._phase is Phase.SPEAKING and listening:
            return self._follow(sighting.time, motion)

        while sighting.time - self._sightings[0].time > 2 * (MARGIN + _LAG):
            self._sightings.popleft()
        if sighting.problem or not listening:
            self._phase = Phase.UNFIT if sighting.problem else Phase.SETTLING
            self._last_motion = sighting.time
        elif motion > _STARTS:
            self._phase = Phase.SPEAKING if self._phase is Phase.READY else Phase.SETTLING
            self._start, self._last_motion, self._offered = since, sighting.time, False
        else:
            settled = sighting.time - self._last_motion >= SETTLE
            self._phase = Phase.READY if settled else Phase.SETTLING
        return Spot(self._phase, sighting.problem)

    def _measure(self, sighting: Sighting) -> tuple[float, float]:
        """The time of an earlier frame, and how much the lips have moved since."""
        glances, now = self._glances, sighting.time
        glances.append((now, glance(sighting.mouth)))
        while len(glances) > 2 and now - glances[1][0] >= _LAG:
            glances.popleft()
        return glances[0][0], lip_motion(glances[0][1], glances[-1][1])

    def _follow(self, now: float, motion: float) -> Spot:
        if motion > (_STARTS if self._offered else _CONTINUES):
            self._last_motion, self._offered = now, False
        if self._last_motion - self._start > MAX_SECONDS:
            self.restart()
            return Spot(self._phase, Problem.TOO_LONG, ended=True)
        rest = now - self._last_motion
        if rest >= SHORT_PAUSE and not self._offered and not self._twitch:
            self._offered = True
            end = self._last_motion - _LAG / 2
            return Spot(self._phase, offer=Utterance.cut(list(self._sightings), self._start, end))
        if rest >= LONG_PAUSE:
            self._phase = Phase.READY if self._twitch else Phase.SETTLING
            return Spot(self._phase, ended=not self._twitch)
        return Spot(self._phase)

    @property
    def _twitch(self) -> bool:
        return self._last_motion - self._start < MIN_SECONDS + _LAG

    def _lose(self) -> Spot:
        ended = self._phase is Phase.SPEAKING and not self._twitch
        self._phase = Phase.EMPTY
        self._sightings.clear()
        self._glances.clear()
        void = ended and not self._offered
        return Spot(self._phase, Problem.FACE_LOST if void else None, ended=ended)
