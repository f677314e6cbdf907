"""Webcams start on black or dim frames, and editors fade in and out. Neither is the scene."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2

from device.vision.frame import Frame

_HELD = 32  # frames at each end, in which a fade is looked for
# Of the brightest level among those.
_FADED = 0.8  # an end that is brighter than this is ordinary exposure
_FULL = 0.97
_LOST = 0.3  # too little is left to restore
# Grey levels.
_BLACK = 8
_BLANK = 3  # the spread in a frame of one colour


class _Measured(NamedTuple):
    frame: Frame
    level: float
    """The mean grey level, or 0 if the frame is blank."""


def without_fades(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Drop blank frames at either end, and bring fading ones to the level of the rest."""
    measured = _trimmed(map(_measure, frames))
    held = deque(itertools.islice(measured, _HELD))
    held = deque(_restored(list(held), max((each.level for each in held), default=0)))
    levels = deque((each.level for each in held), maxlen=_HELD)
    for each in measured:
        held.append(each)
        levels.append(each.level)
        # No fade reaches back past a frame at full brightness.
        while len(held) > (1 if each.level >= _FULL * max(levels) else _HELD):
            yield held.popleft().frame
    ending = _restored(list(reversed(held)), max(levels, default=0))
    yield from (each.frame for each in reversed(ending))


def _measure(frame: Frame) -> _Measured:
    sparse = cv2.resize(frame.image, (40, 30), interpolation=cv2.INTER_NEAREST)
    level, spread = cv2.meanStdDev(sparse)
    blank = level.max() < _BLACK or spread.max() < _BLANK
    return _Measured(frame, 0.0 if blank else float(level.mean()))


def _trimmed(measured: Iterable[_Measured]) -> Iterator[_Measured]:
    """One frame stands for each blank run in the middle, and for a clip that is all blank."""
    blank, begun = None, False
    for each in measured:
        if not each.level:
            blank = blank or each
            continue
        if blank and begun:
            yield blank
        blank, begun = None, True
        yield each
    if blank and not begun:
        yield blank


def _restored(run: list[_Measured], full: float) -> list[_Measured]:
    """The run without a fade at its start, where `full` is the level of the scene."""
    if not run or run[0].level >= _FADED * full:
        return run
    fade = list(itertools.takewhile(lambda each: each.level < _FULL * full, run))
    return [
        _Measured(replace(frame, image=cv2.convertScaleAbs(frame.image, alpha=full / level)), full)
        for frame, level in fade
        if level >= _LOST * full
    ] + run[len(fade) :]
