"""What a door learns of its own camera, from the faces that have proved live."""

import math
import statistics
from collections import deque

from device.liveness.settings import LONGEST_DELAY

_LONGEST_SECONDS = 0.33  # any longer, and one flash could be taken for the next
_REMEMBERED = 5
_FLATTENED = 0.8  # the shading's share of a bright face's response; a power law leaves about 1


class Delay:
    """How many frames the camera takes to show a change of the lamp."""

    def __init__(self, searched: int) -> None:
        """Delays of up to `searched` frames are always tried, however slow the camera."""
        self._searched = searched
        self._seen: deque[float] = deque(maxlen=_REMEMBERED)

    def learn(self, frames: float) -> None:
        self._seen.append(frames)

    def possible(self, interval: float) -> range:
        """In frames, which are `interval` seconds apart."""
        longest = min(math.ceil(_LONGEST_SECONDS / interval), LONGEST_DELAY)
        return range(1, max(longest, self._searched) + 1)

    @property
    def usual(self) -> range | None:
        """Within a frame of the last few visits' delay. None until there has been one."""
        if not self._seen:
            return None
        middle = statistics.median(self._seen)
        return range(max(math.ceil(middle - 1), 1), math.floor(middle + 1) + 1)


class Highlights:
    """Whether a webcam flattens bright tones as a Pi does, which makes skin look like glare.

    Allowing for that on a webcam that does not would let some bright screens pass.
    """

    def __init__(self) -> None:
        self._flattened: deque[bool] = deque(maxlen=_REMEMBERED)

    def learn(self, shading_share: float) -> None:
        self._flattened.append(shading_share < _FLATTENED)

    @property
    def flattened(self) -> bool:
        return sum(self._flattened) > _REMEMBERED // 2
