"""Talks a person through their takes, in front of a door's camera or a webcam."""

import time
from collections.abc import Callable, Iterator

from device.access.events import Event, Kind
from device.link.door import Glimpse
from device.link.errors import LinkError
from device.link.updates import Cursor
from device.vision.phase import Phase, Problem
from device.vision.utterance import Utterance
from enroll_tool.advice import cause, remedy
from enroll_tool.usb.connection import Connection

POLL_SECONDS = 0.1
TRIAL_SECONDS = 60
STEADY_GLIMPSES = 3
"""Advice waits until it has held this long, so that it does not flicker."""
_CUES = {
    Phase.EMPTY: "Stand in front of the camera.",
    Phase.SETTLING: "Hold still for a moment.",
    Phase.READY: "Ready: go ahead.",
}
_PASSING = Problem.FACE_LOST, Problem.TOO_LONG, Problem.NO_MOTION
"""These show in one glimpse only."""


def advice_for(glimpse: Glimpse) -> str | None:
    if problem := glimpse.problem:
        return f"{cause(problem).capitalize()}. {remedy(problem)}"
    return _CUES.get(glimpse.phase)


def through_door(link: Connection) -> Iterator[Glimpse]:
    while True:
        yield link.glimpse()
        time.sleep(POLL_SECONDS)


def next_take(glimpses: Iterator[Glimpse], say: Callable[[str], None]) -> Utterance:
    said, seen, steady = None, None, 0
    for glimpse in glimpses:
        if glimpse.take:
            return Utterance.from_bytes(glimpse.take)
        advice = advice_for(glimpse)
        seen, steady = advice, steady + 1 if advice == seen else 1
        at_once = glimpse.problem in _PASSING
        if advice and advice != said and (at_once or steady >= STEADY_GLIMPSES):
            say(f"  {advice}")
            said = advice
    raise LinkError("the camera stopped before the take")


def next_verdict(link: Connection, cursor: Cursor) -> Event | None:
    """The door's own answer to a real attempt, with its lamp, rules and lockout in force."""
    deadline = time.monotonic() + TRIAL_SECONDS
    while time.monotonic() < deadline:
        page = link.log_after(cursor)
        for entry in page.entries:
            if entry.event.kind in (Kind.GRANT, Kind.DENY):
                return entry.event
            cursor = Cursor(page.log, entry.sequence)
        time.sleep(POLL_SECONDS)
    return None
