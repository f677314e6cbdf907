"""Mains light under a rolling shutter lays moving bands on the picture. Measure and undo them.

The bands are a wave along the sensor's rows, and cross the whole picture. So the median change of
each row shows them whatever a visitor does, and the lamp, which has no such wave, is left alone.
"""

import itertools
import math
from functools import cache, lru_cache

import cv2
import numpy as np

from device.vision.frame import Frame
from device.vision.tone import Tone

_LINES = 64
_PLACES = np.arange(_LINES) / _LINES
_LINE_STARTS = _LINES * np.arange(2 * _LINES)
_CYCLES = np.arange(1.3, 10, 0.05)  # in one picture; 100 Hz over a read-out of 1/30 s gives 3.3
_HARMONICS = 1, 2, 3
_TREND = np.stack([_PLACES**power for power in range(3)])  # exposure, and the lamp's beam
_USABLE = range(12, 248)  # grey levels that still answer to light
_FAINTEST = 0.012  # the least change from one frame to the next that disturbs anything
_PURITY = 0.7  # the share of the change that one wave must explain
_SAME_WAVE = 0.5  # cycles
_SKIPPED = 2, 3  # frames between looks at steady light; no flicker is in step with both
# Seconds.
_LONGEST_GAP = 0.4  # over which a change is still measured
_HOLD = 1.0
_FADE = 3.0

_DEEPEST = 0.5  # beyond this the dark bands are noise, and the bright ones clipped
_ROUGHEST = 0.06  # of the change that the wave leaves unexplained
_LOG_STEP = 0.01


class Flicker:
    def __init__(self) -> None:
        self.depth = 0.0
        """Of the bands, roughly, as a share of the light. 0 if there are none."""
        self.severe = False
        """Whether they are too deep or too ragged to undo."""
        self._time = self._seen = -math.inf
        self._level = np.zeros((_LINES, _LINES), np.float32)
        self._suspect: tuple[int, int, np.ndarray] | None = None
        self._axis = 0
        self._power = np.zeros(len(_CYCLES))
        self._bands = np.zeros(_LINES)
        self._roughness = 0.0
        self._frame: Frame | None = None
        self._looks = itertools.cycle([skip == 0 for run in _SKIPPED for skip in range(run + 1)])

    def update(self, frame: Frame, closely: bool) -> None:
        """Steady light is looked at in only some frames, unless it is to be watched `closely`."""
        if not (closely or self.depth or self._suspect or next(self._looks)):
            return
        sparse = cv2.resize(frame.image, (_LINES, _LINES), interpolation=cv2.INTER_NEAREST)
        level = cv2.LUT(cv2.extractChannel(sparse, 1), _log_light(frame.tone))
        change, self._level = level - self._level, level
        elapsed, self._time, self._frame = frame.time - self._time, frame.time, frame
        if not 0 < elapsed <= _LONGEST_GAP:
            self._suspect = None
            self._forget()
        elif self.depth:
            self._follow(_medians(cv2.transpose(change) if self._axis else change), elapsed)
        else:
            self._look_for_bands(change, elapsed)

    def remove(self, grey: np.ndarray, left: int, top: int, shrink: int = 1) -> np.ndarray:
        """A grey part of the last frame, evenly lit. Its corner lies at `left` and `top`."""
        if not self.depth or self._frame is None:
            return grey
        axis = self._axis
        lines = (top, left)[axis] + shrink * np.arange(grey.shape[axis])
        bands = np.interp(lines / self._frame.image.shape[axis], _PLACES, self._bands)
        table = _dimmed(self._frame.tone)
        rows = np.rint(bands / _LOG_STEP + len(table) // 2).clip(0, len(table) - 1).astype(np.intp)
        return table.take(np.expand_dims(256 * rows, 1 - axis) + grey)

    def _look_for_bands(self, change: np.ndarray, elapsed: float) -> None:
        """Two frames in a row must show the same wave, since one jolt of the camera can."""
        suspect, self._suspect = self._suspect, None
        both_ways = cv2.vconcat([change, cv2.transpose(change)])  # a camera may lie on its side
        for axis, medians in enumerate(_medians(both_ways).reshape(2, _LINES)):
            if (wave := _pure_wave(medians)) is None:
                continue
            self._suspect = axis, wave, medians
            if suspect and suspect[0] == axis and _alike(suspect[1], wave):
                self._axis, self._suspect = axis, None
                self._follow(suspect[2] + medians, elapsed)
                self._seen = self._time
            return

    def _follow(self, medians: np.ndarray, elapsed: float) -> None:
        """The bands are the sum of their changes, and fade so that errors do not add up."""
        kept = math.exp(-elapsed / _FADE)
        if _pure_wave(medians) is not None:
            self._seen = self._time
            self._power = kept * self._power + _wave_power(medians)
        wave, rest = _split(int(self._power.argmax())) @ medians
        self._roughness += 0.2 * (_spread(rest) - self._roughness)
        rolling = self._time - self._seen < _HOLD
        self._bands = kept * self._bands + wave * rolling
        self.depth = max(kept * self.depth, _spread(self._bands))
        step = math.sqrt(2) * _spread(wave)
        # Under shallow bands, what is unexplained is noise or the visitor.
        ragged = self._roughness > _ROUGHEST and self.depth > _DEEPEST / 2
        self.severe = rolling and (step > 2 * _DEEPEST or ragged)
        if not rolling and self.depth < _FAINTEST:
            self._forget()

    def _forget(self) -> None:
        self.depth, self.severe, self._roughness = 0.0, False, 0.0
        self._power[:] = self._bands[:] = 0


def _alike(one: int, other: int) -> bool:
    return bool(abs(_CYCLES[one] - _CYCLES[other]) < _SAME_WAVE)


def _spread(values: np.ndarray) -> float:
    return float(cv2.meanStdDev(values)[1].item())


def _medians(lines: np.ndarray) -> np.ndarray:
    """Of the numbers in each of (n, _LINES) lines, or 0. The lines are left sorted."""
    lines.sort()  # which puts last whatever is not a number
    unusable = np.isnan(lines).view(np.uint8)
    counts = _LINES - cv2.reduce(unusable, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    middles = _LINE_STARTS[: len(lines)] + counts // 2
    return cv2.patchNaNs(lines.take(middles), 0).ravel()


def _pure_wave(medians: np.ndarray) -> int | None:
    """The index in _CYCLES of a wave that is strong, and is most of what the lines show."""
    detail = _detrender() @ medians
    energy = float(detail @ detail)
    if energy < _LINES * _FAINTEST**2 / 2:
        return None
    power = _wave_power(medians)
    return int(power.argmax()) if power.max() > _PURITY * energy else None


def _wave_power(medians: np.ndarray) -> np.ndarray:
    parts = (_waves() @ medians) ** 2
    return parts[::2] + parts[1::2]


def _sinusoids(cycles: float) -> np.ndarray:
    angles = 2 * np.pi * cycles * _PLACES
    return np.stack([np.cos(angles), np.sin(angles)])


@cache
def _detrender() -> np.ndarray:
    return (np.eye(_LINES) - np.linalg.pinv(_TREND) @ _TREND).astype(np.float32)


@cache
def _waves() -> np.ndarray:
    """(2 × cycles, _LINES): for each wave, an orthonormal pair with the trend taken out."""
    pairs = np.stack([_detrender() @ _sinusoids(cycles).T for cycles in _CYCLES])
    return np.linalg.qr(pairs)[0].transpose(0, 2, 1).reshape(-1, _LINES).astype(np.float32)


@lru_cache(maxsize=8)
def _split(wave: int) -> np.ndarray:
    """(2, _LINES, _LINES): from the lines' change to this wave's part, and to the unexplained."""
    basis = np.vstack([*(_sinusoids(each * _CYCLES[wave]) for each in _HARMONICS), _TREND])
    solver, count = np.linalg.pinv(basis.T), 2 * len(_HARMONICS)
    return np.stack([basis[:count].T @ solver[:count], np.eye(_LINES) - basis.T @ solver])


@cache
def _log_light(tone: Tone) -> np.ndarray:
    return np.where(np.isin(np.arange(256), _USABLE), np.log(tone.light), np.float32(np.nan))


@cache
def _dimmed(tone: Tone) -> np.ndarray:
    """(steps, 256) uint8: each grey level with a band taken out, from the darkest band up."""
    bands = _LOG_STEP * np.arange(-150, 151)
    greys = np.interp(tone.light * np.exp(-bands[:, None]), tone.light, np.arange(256))
    return np.rint(greys).astype(np.uint8)
