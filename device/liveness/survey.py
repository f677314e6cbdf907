"""Measure how the lamp shows at this door, on an installer who stands before it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from device.liveness.lamp import Lamp
from device.liveness.response import Liveness, Response
from device.liveness.settings import LampSettings
from device.vision.frame import Frame
from device.vision.tracker import FaceTracker

SECONDS = 6.0  # several times an attempt, so that a lamp too faint to use is still measured
ENOUGH = 0.03  # of the light on the face
_PATIENCE = 15.0  # seconds


def survey_lamp(
    frames: Iterable[Frame],
    set_lamp: Callable[[float], None],
    models: Path,
    settings: LampSettings,
    seed: int | None = None,
) -> tuple[str, str | None]:
    """What was seen, and what to do about it, if anything."""
    try:
        response = _measure(frames, set_lamp, FaceTracker(models), settings, seed)
    finally:
        set_lamp(0.0)
    if response is None:
        return "not measured", f"face the camera for {SECONDS:.0f} s, and run this again"
    if response.outcome is Liveness.UNSEEN:
        return response.outcome, "if it did not flash, check its wiring; else shade the doorstep"
    if response.outcome is Liveness.SCREEN:
        return response.outcome, "keep its light off the lens and off any window before the camera"
    seen = f"adds {response.strength:.1%} to the light on the face, {response.delay:g} frames late"
    if response.strength < ENOUGH:
        return seen, f"{ENOUGH:.0%} is needed: shade the doorstep, or fit a brighter lamp"
    return seen, None


def _measure(
    frames: Iterable[Frame],
    set_lamp: Callable[[float], None],
    tracker: FaceTracker,
    settings: LampSettings,
    seed: int | None,
) -> Response | None:
    lamp = Lamp(settings, seed)
    deadline = began = None
    for frame in frames:
        sighting = tracker.update(frame)
        fit = [sighting] if sighting and not sighting.problem else []
        set_lamp(lamp.update(frame, sighting, fit))
        deadline = deadline or frame.time + _PATIENCE
        if began is None or not (fit and lamp.primed(fit[0].track)):
            began = frame.time
        elif frame.time - began >= SECONDS:
            return lamp.response(fit[0].track, began, frame.time)
        if frame.time > deadline:
            break
    return None
