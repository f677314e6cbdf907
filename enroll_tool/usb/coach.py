"""Talks a person through their takes, in front of a door's camera or a webcam."""

import time
from collections.abc import Callable, Iterator

from device.access.events import Event, Kind
from device.link.door import Glimpse
from device.link.errors import LinkError
from device.link.messages import Cursor, LogPage, Op
from device.vision.phase import Phase, Problem
from device.vision.utterance import Utterance
from enroll_tool.usb.cable import Cable

POLL_SECONDS = 0.1
TRIAL_SECONDS = 60
STEADY_GLIMPSES = 3
"""Advice waits until it has held this long, so that it does not flicker."""
ADVICE = {
    Phase.EMPTY: "Stand in front of the camera.",
    Phase.SETTLING: "Hold still for a moment.",
    Phase.READY: "Ready: go ahead.",
    Problem.TOO_SMALL: "Come closer.",
    Problem.TOO_DARK: "Too dark: put more light on your face.",
    Problem.TURNED_AWAY: "Face the camera.",
    Problem.FACE_LOST: "The camera lost you; once more.",
    Problem.TOO_LONG: "That was too long; stop when you have said it.",
}


def through_door(cable: Cable) -> Iterator[Glimpse]:
    while True:
        yield cable.ask(Glimpse, Op.RECORD)
        time.sleep(POLL_SECONDS)


def next_take(glimpses: Iterator[Glimpse], say: Callable[[str], None]) -> Utterance:
    said, seen, steady = None, None, 0
    for glimpse in glimpses:
        if glimpse.take:
            return Utterance.from_bytes(glimpse.take)
        advice = ADVICE.get(glimpse.problem or glimpse.phase)
        seen, steady = advice, steady + 1 if advice == seen else 1
        at_once = glimpse.problem in (Problem.FACE_LOST, Problem.TOO_LONG)
        if advice and advice != said and (at_once or steady >= STEADY_GLIMPSES):
            say(f"  {advice}")
            said = advice
    raise LinkError("the camera stopped before the take")


def next_verdict(cable: Cable, cursor: Cursor) -> Event | None:
    """The door's own answer to a real attempt, with its lamp, rules and lockout in force."""
    deadline = time.monotonic() + TRIAL_SECONDS
    while time.monotonic() < deadline:
        page = cable.ask(LogPage, Op.LOG, cursor)
        for entry in page.entries:
            if entry.event.kind in (Kind.GRANT, Kind.DENY):
                return entry.event
            cursor = Cursor(page.log, entry.sequence)
        time.sleep(POLL_SECONDS)
    return None
