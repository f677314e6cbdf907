"""A slow board skips frames, but the camera's delay is in the frames that it took."""

from collections import deque

_LONGEST_RUN = 4
_TOLERANCE = 0.15  # frames; a gap that is no whole number of them is a change of rate


class DropCounter:
    def __init__(self) -> None:
        self._time: float | None = None
        self._gaps: deque[float] = deque(maxlen=8)

    def dropped_before(self, time: float) -> int:
        """How many frames are missing between the last one and this."""
        last, self._time = self._time, time
        if last is None or time <= last:
            return 0
        self._gaps.append(time - last)
        frames = self._gaps[-1] / min(self._gaps)
        whole = round(frames)
        return whole - 1 if abs(frames - whole) < _TOLERANCE and whole <= _LONGEST_RUN + 1 else 0
