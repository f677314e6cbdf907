"""The biometric reader: frames in; cues and one verdict an attempt out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from device.liveness.gate import Gate
from device.liveness.lamp import Lamp
from device.liveness.settings import LampSettings
from device.matching.verdict import Verdict
from device.recognition.attempt import Attempt
from device.recognition.attention import Attention, Heard
from device.recognition.reading import Mode, Reading
from device.supervisor import InlineExecutor
from device.vision.face_picture import FacePicture
from device.vision.frame import Frame
from device.vision.phase import Phase
from device.vision.quality import MIN_RATE
from device.vision.tracker import FaceTracker
from device.vision.utterance import Utterance

_DEAF = Mode.WAIT, Mode.REST


class Judge(Protocol):
    def judge(self, utterance: Utterance) -> Verdict: ...

    def prepare(self, pictures: Sequence[FacePicture]) -> None: ...


class Reader:
    def __init__(
        self,
        models: Path,
        matcher: Judge,
        lamp: LampSettings | None = None,
        seed: int | None = None,
        executor: Executor | None = None,
        jittery_lamp: bool = False,
        landmark_executor: Executor | None = None,
    ) -> None:
        """With a `lamp`, nobody is granted who does not reflect it. `seed` is for simulations.

        With an `executor`, the matcher works there and no frame waits for it. Likewise the
        landmark network, with a `landmark_executor`.
        """
        self.matcher = matcher
        self._executor = executor or InlineExecutor()
        self._tracker = FaceTracker(models, executor=landmark_executor)
        self._attention = Attention(self._tracker)
        self._lamp = Lamp(lamp, seed, jittery_lamp) if lamp else None
        self._gate = Gate()
        self._mode, self._resting = Mode.JUDGE, False
        self._attempts: list[Attempt] = []
        self._waiting = Reading(Phase.EMPTY)
        self._looked = self._time = 0.0
        self._prepared: tuple[FacePicture, ...] = ()

    def reset(self) -> None:
        """Forget the faces, after a gap in the stream. An attempt under way ends as void."""
        self._tracker.reset()
        self._waiting = Reading(Phase.EMPTY)
        for attempt in self._attempts:
            attempt.abandon()

    def step(self, frame: Frame, mode: Mode = Mode.JUDGE) -> Reading:
        if mode is not self._mode:  # a take must never become an attempt
            self._mode = mode
            self._attempts.clear()
            self._attention.restart()
            # A poster that was lost from sight would have to be sat out again after each unlock.
            self._resting = mode is Mode.REST and not self._attention.onlookers
            if self._resting:
                self._tracker.reset()
                self._attention.finish()
        elif mode in _DEAF and not self._resting and self._can_skip(frame.time):
            return self._waiting
        if self._resting:
            return Reading(Phase.EMPTY, lamp=self._light(frame, []))
        self._looked = self._time = frame.time
        heard = self._attention.update(frame, self._listening, patient=mode is not Mode.JUDGE)
        duty = self._light(frame, heard)
        if not heard:
            reading = Reading(Phase.EMPTY, lamp=duty)
        else:
            spot, sighting = heard[0].spot, heard[0].sighting if heard[0].present else None
            takes = (each.spot.take for each in heard if mode is Mode.RECORD)
            take = next(filter(None, takes), None)
            reading = Reading(spot.phase, spot.problem, None, take, duty, sighting)
        if mode is not Mode.JUDGE:
            self._waiting = reading
            return reading
        for each in heard:
            self._hear(each, frame.time)
        if reading.phase is Phase.SPEAKING and not isinstance(self._executor, InlineExecutor):
            self._prepare(self._attention.pictures(heard[0].sighting.track))
        return self._answer(reading, frame.time)

    def _can_skip(self, now: float) -> bool:
        """While nobody may speak, faces are followed at the slowest rate that will do."""
        following, self._time = 2 * now - self._time, now
        return 0 < following - self._looked < 1 / MIN_RATE

    def _listening(self, track: int) -> bool:
        if self._mode is Mode.JUDGE and self._lamp:
            # The cue waits for the pattern, so that even the shortest password has enough of it.
            return self._lamp.primed(track)
        return self._mode not in _DEAF

    def _light(self, frame: Frame, heard: list[Heard]) -> float:
        if self._lamp is None:
            return 0.0
        present = [each for each in heard if each.present]
        fit = [each.sighting for each in present if each.spot.phase is not Phase.UNFIT]
        nearest = present[0].sighting if present else None
        return self._lamp.update(frame, nearest, fit if self._mode is Mode.JUDGE else [])

    def _hear(self, heard: Heard, now: float) -> None:
        spot, track = heard.spot, heard.sighting.track
        attempt = next(
            (one for one in self._attempts if one.track == track and not one.ended), None
        )
        if attempt is None:
            if not (spot.offer or spot.ended):
                return
            self._attempts.append(attempt := Attempt(track))
        # However it stopped, and not only when the spotter ended it: a guess must be counted.
        if spot.phase is not Phase.SPEAKING:
            attempt.end(spot.problem)
        elif spot.offer and not attempt.answered:
            match = self._executor.submit(self.matcher.judge, spot.offer)
            attempt.offer(match, self._vetting(track, spot.offer), now)

    def _vetting(self, track: int, offer: Utterance) -> Callable[[Verdict], Verdict]:
        if self._lamp is None:
            return partial(replace, lesson=None)  # a film must not teach the door
        response = self._lamp.response(track, offer.start, offer.end)
        return partial(self._gate.rule, outcome=response.outcome)

    def _prepare(self, pictures: tuple[FacePicture, ...]) -> None:
        """Start on the face while the lips still move, so that the verdict need not wait."""
        if pictures != self._prepared:
            self._prepared = pictures
            self._executor.submit(self.matcher.prepare, pictures)

    def _answer(self, reading: Reading, now: float) -> Reading:
        """A granted attempt runs on to its end like any other.

        If the door's rules then refuse it, its timing does not show that the password was right.
        """
        if not self._attempts:
            return reading
        self._attempts = [one for one in self._attempts if not (one.answered and one.ended)]
        attempt = next((one for one in self._attempts if not one.answered and one.settled()), None)
        if attempt is None:
            return reading
        attempt.answered = True
        if (verdict := attempt.verdict) is None:
            return replace(reading, aborted=attempt.problem)
        age = now - attempt.offered_at if verdict.granted else 0.0
        return replace(reading, verdict=verdict, verdict_age=age)
