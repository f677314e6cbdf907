"""What a Pi would make of frames that were timed here. These are estimates."""

from collections.abc import Sequence

FPS = 30
# How many times slower than this class of machine, by published timings of the face detector.
FACTORS = {"Pi 5": 4, "Pi 4": 11, "Zero 2 W": 40}


def frame_rate(costs: Sequence[float], factor: float) -> float:
    """Frames a second, from the seconds that each of a run of frames took the frame loop here.

    picamera2 keeps only the newest frame, so one long step loses frames however light the rest are.
    """
    now, frame = 0.0, -1
    for cost in costs:
        frame = max(frame + 1, int(now * FPS))
        now = max(now, frame / FPS) + cost * factor
    return FPS * len(costs) / (frame + 1)
