"""Play a clip as a visit to the door: the person waits for the cue, speaks, and waits again."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from device.sim.fades import without_fades
from device.vision.frame import Frame

HOLD_INTERVAL = 0.04  # seconds between held frames
_SLOWEST_INTERVAL = 0.2
WAIT_TIMEOUT = 3.0  # seconds that the visitor waits for the cue
LINGER = 1.0  # seconds that they stay afterwards


def visit(
    frames: Iterable[Frame],
    ready: Callable[[], bool],
    start: float = 0.0,
    began: Callable[[float], None] = lambda offset: None,
) -> Iterator[Frame]:
    """The first frame until `ready`, then the clip, then its last frame; timed from `start`.

    `began` is told what is added to the clip's own times.
    """
    rest = without_fades(frames)
    first = next(rest, None)
    if first is None:
        return
    for held in range(round(WAIT_TIMEOUT / HOLD_INTERVAL)):
        last = replace(first, time=start + held * HOLD_INTERVAL)
        yield last
        if ready():
            break
    offset = last.time + HOLD_INTERVAL - first.time
    began(offset)
    for frame in itertools.chain([first], rest):
        gap, last = frame.time + offset - last.time, replace(frame, time=frame.time + offset)
        yield last
    interval = min(max(gap, HOLD_INTERVAL), _SLOWEST_INTERVAL)  # a slow camera stays slow
    for held in range(1, round(LINGER / interval) + 1):
        yield replace(last, time=last.time + held * interval)
