"""Play a clip as a visit to the door: the person waits for the cue, speaks, and waits again."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from device.vision.frame import Frame

HOLD_INTERVAL = 0.04  # seconds between held frames
WAIT_TIMEOUT = 3.0  # seconds that the visitor waits for the cue
LINGER = 1.0  # seconds that they stay afterwards


def visit(
    frames: Iterable[Frame], ready: Callable[[], bool], start: float = 0.0
) -> Iterator[Frame]:
    """The first frame until `ready`, then the clip, then its last frame; timed from `start`."""
    rest = iter(frames)
    first = next(rest, None)
    if first is None:
        return
    for held in range(round(WAIT_TIMEOUT / HOLD_INTERVAL)):
        last = Frame(start + held * HOLD_INTERVAL, first.image)
        yield last
        if ready():
            break
    offset = last.time + HOLD_INTERVAL - first.time
    for frame in itertools.chain([first], rest):
        last = Frame(frame.time + offset, frame.image)
        yield last
    for held in range(1, round(LINGER / HOLD_INTERVAL) + 1):
        yield Frame(last.time + held * HOLD_INTERVAL, last.image)
