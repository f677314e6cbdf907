"""What all cameras share. A camera is a generator of frames: it opens on the first, raises
CameraError rather than wait for ever, and lets go of the device when closed."""

import math
from collections.abc import Callable, Generator, Iterator

from device.errors import LipgateError
from device.vision.frame import Frame

Frames = Generator[Frame, None, None]
TIMEOUT = 2.0  # seconds without a picture
MAX_BACKLOG = 0.1  # seconds that a picture may have queued, beyond the camera's own delay


class CameraError(LipgateError):
    pass


def current(frames: Iterator[Frame], now: Callable[[], float]) -> Iterator[Frame]:
    """Skip what has queued up, so that a slow board sees fewer frames and never older ones."""
    least_lag, last_time, last_given = math.inf, -math.inf, now()
    for frame in frames:
        lag = now() - frame.time
        least_lag = min(least_lag, lag)
        if frame.time > last_time and lag - least_lag <= MAX_BACKLOG:
            yield frame
            last_time, last_given = frame.time, now()
        elif now() - last_given > TIMEOUT:
            raise CameraError("its timestamps have stopped, or fallen behind")
