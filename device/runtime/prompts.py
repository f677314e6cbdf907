"""Which words the door speaks, and when. They say no more than its light and buzzer do."""

import math
from collections.abc import Callable
from contextlib import closing

from device.access.signals import Signal
from device.hardware.speaker import Speaker
from device.supervisor import Task
from device.vision.phase import Problem

SETTLE_SECONDS = 1.0  # before advice, so as not to call out to passers-by
REPEAT_SECONDS = 6.0
MAX_TIMES = 3  # for one piece of advice in one visit
_VISIT_GAP = 10.0
_POLL_SECONDS = 0.05

_ANSWERS = {
    Signal.READY: "ready",
    Signal.GRANTED: "granted",
    Signal.DENIED: "denied",
    Signal.LAMP_FAULT: "try_again",
    Signal.CODE: "code",
    Signal.WAIT: "wait",
}
_ADVICE = {Signal.CARD: "card", Signal.ALARM: "close_door"}
_ADVICE_ON_PICTURE: dict[Problem | None, str] = {
    Problem.TOO_SMALL: "closer",
    Problem.TURNED_AWAY: "face_camera",
    Problem.TOO_DARK: "too_dark",
    Problem.GLARE: "too_bright",
    Problem.MOUTH_OUTSIDE: "step_back",
    Problem.MOUTH_COVERED: "uncover_mouth",
    Problem.FLICKER: "trouble",
    Problem.SLOW_CAMERA: "trouble",
}

Cue = tuple[Signal, float, Problem | None]
"""The door's signal, when it began, and what is wrong with the picture."""


class Prompter:
    def __init__(self) -> None:
        self._answered: tuple[Signal, float] | None = None
        self._advice: str | None = None
        self._advice_since = self._visitor_seen = -math.inf
        self._given: dict[str, list[float]] = {}

    def prompt(self, now: float, cue: Cue) -> str | None:
        """What to begin saying now, if anything."""
        signal, since, problem = cue
        if now - self._visitor_seen > _VISIT_GAP:
            self._given.clear()
        if signal not in (Signal.IDLE, Signal.FAULT):
            self._visitor_seen = now
        advice = _ADVICE_ON_PICTURE.get(problem) if signal is Signal.CLOSER else _ADVICE.get(signal)
        if advice != self._advice:
            self._advice, self._advice_since = advice, now
        if signal in _ANSWERS and (signal, since) != self._answered:
            self._answered = signal, since
            return _ANSWERS[signal]
        if advice is None or now - self._advice_since < SETTLE_SECONDS:
            return None
        times = self._given.setdefault(advice, [])
        if len(times) >= MAX_TIMES or (times and now - times[-1] < REPEAT_SECONDS):
            return None
        times.append(now)
        return advice


def speak(speaker: Speaker, now: Callable[[], float], cue: Callable[[], Cue], task: Task) -> None:
    prompter = Prompter()
    with closing(speaker):
        while not task.wait(_POLL_SECONDS):
            speaker.speaking()
            if prompt := prompter.prompt(now(), cue()):
                speaker.say(prompt)
