"""Webcams start on black or dim frames, and editors fade in and out. Neither is the scene."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2

from device.vision.frame import Frame

_STEP = 1.01  # the least change of level from one frame of a fade to the next
_FADED = 0.85  # a run that ends nearer than this to its brightest is ordinary exposure
_LOST = 0.3  # of the full level: too little is left to restore
_BLACK = 8  # grey levels
_BLANK = 3  # the spread of grey levels in a frame of one colour
_MAX_HELD = 64  # frames


def without_fades(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Drop blank frames at either end, and bring fading ones to the level of the rest."""
    return _without_fade_out(_without_fade_in(_measured(frames)))


def _measured(frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
    """Each frame and its mean level, which is 0 if the frame is blank."""
    for frame in frames:
        sparse = cv2.resize(frame.image, (40, 30), interpolation=cv2.INTER_NEAREST)
        level, spread = cv2.meanStdDev(sparse)
        blank = level.max() < _BLACK or spread.max() < _BLANK
        yield frame, 0.0 if blank else float(level.mean())


def _without_fade_in(measured: Iterator[tuple[Frame, float]]) -> Iterator[tuple[Frame, float]]:
    rising: list[tuple[Frame, float]] = []
    for frame, level in measured:
        if rising and not rising[-1][1]:
            rising.clear()
        last = rising[-1][1] if rising else 0.0
        rising.append((frame, level))
        if level and (level < _STEP * last or len(rising) == _MAX_HELD):
            break
    yield from _restored(rising)
    yield from measured


def _without_fade_out(measured: Iterator[tuple[Frame, float]]) -> Iterator[Frame]:
    falling: list[tuple[Frame, float]] = []
    for frame, level in measured:
        if falling and level * _STEP > falling[-1][1]:
            yield from (each for each, _ in falling)
            falling.clear()
        elif len(falling) == _MAX_HELD:
            yield falling.pop(0)[0]
        falling.append((frame, level))
    yield from (frame for frame, _ in _restored(falling))


def _restored(run: list[tuple[Frame, float]]) -> list[tuple[Frame, float]]:
    levels = [level for _, level in run]
    if not run or min(levels) >= _FADED * (full := max(levels)):
        return run
    return [
        (replace(frame, image=cv2.convertScaleAbs(frame.image, alpha=full / level)), full)
        for frame, level in run
        if level >= _LOST * full
    ]
