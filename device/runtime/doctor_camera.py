"""The doctor's look through the camera, at someone who stands at the door."""

import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from device.config import Config
from device.hardware.exposure import FaceExposure
from device.hardware.pins import Pins
from device.liveness.survey import survey_lamp
from device.runtime.findings import Finding
from device.vision.frame import Frame
from device.vision.model_files import ModelError
from device.vision.phase import Phase, Problem
from device.vision.quality import MIN_BRIGHTNESS, MIN_EYE_SPAN, scene_problem
from device.vision.sighting import Sighting
from device.vision.tracker import FaceTracker

WATCH_SECONDS = 3.0
MIN_FPS = 14.5  # a camera set to 15 passes
NOTABLE_SECONDS = 10.0  # of a trouble between checks; less is the exposure settling
_BRIGHTEST = 225  # mean grey level, past which a face begins to lose its detail

_REMEDIES: dict[Problem | None, str] = {
    Problem.TOO_SMALL: "come closer, move the camera, or raise camera.width",
    Problem.TURNED_AWAY: "aim the camera straight at the face",
    Problem.MOUTH_OUTSIDE: "lower the camera or tilt it down; see hardware.md",
    Problem.MOUTH_COVERED: "take off any mask or scarf, and clean the window",
    Problem.TOO_DARK: "add light, shade the camera from the sky, or raise camera.exposure_stops",
    Problem.GLARE: "shade the doorstep, or lower camera.exposure_stops",
    Problem.FLICKER: "change the doorstep's light for one that does not flicker",
    Problem.SLOW_CAMERA: "add light, lower camera.width, and check the Pi's supply and temperature",
}
_OF_THE_SITE = (
    Problem.MOUTH_OUTSIDE,
    Problem.TOO_DARK,
    Problem.GLARE,
    Problem.FLICKER,
    Problem.SLOW_CAMERA,
)


def look(
    frames: Iterator[Frame], config: Config, pins: Pins, exposure: FaceExposure
) -> list[Finding]:
    height, width = next(frames).image.shape[:2]
    findings = [Finding("camera", f"{config.camera.kind}, {width}×{height}")]
    try:
        tracker = FaceTracker(config.paths.models)
    except ModelError:  # they have a finding of their own
        return findings
    seen: list[Sighting | None] = []
    pins.set_lamp(config.lamp.idle)
    start = frame = next(frames)
    while frame.time - start.time < WATCH_SECONDS:
        frame = next(frames)
        seen.append(face := tracker.update(frame))
        exposure.update(frame.time, Phase.SETTLING, face)
    fps = len(seen) / (frame.time - start.time)
    remedy = _REMEDIES[Problem.SLOW_CAMERA] if fps < MIN_FPS else None
    findings.append(Finding("frame rate", f"{fps:.0f} a second", remedy))
    faces = [sighting for sighting in seen if sighting]
    if not faces:
        return [*findings, _no_face(scene_problem(frame.image))]
    findings += _face(faces)
    if not config.fitted_lamp:
        findings.append(Finding("lamp", "none is fitted, so a film of a password opens this door"))
    elif pins.lamp is not None:
        survey = survey_lamp(frames, pins.set_lamp, config.paths.models, config.lamp)
        findings.append(Finding("lamp", *survey))
    return findings


def recent_troubles(seconds: Mapping[Problem, float]) -> Iterator[Finding]:
    """What visitors have met at other hours, which a look now would not show."""
    for problem in _OF_THE_SITE:
        if (lost := seconds.get(problem, 0.0)) >= NOTABLE_SECONDS:
            seen = f"{problem}, for {lost:.0f} s of visits since the last check"
            yield Finding("doorstep", seen, _REMEDIES[problem])


def _no_face(problem: Problem) -> Finding:
    if problem in _REMEDIES:
        return Finding("face", f"none seen: the picture is {problem}", _REMEDIES[problem])
    remedy = "stand at the door and run this again; check camera.rotation"
    return Finding("face", "none seen, so light and lamp are unchecked", remedy)


def _face(faces: Sequence[Sighting]) -> Iterator[Finding]:
    problem = Counter(face.problem for face in faces).most_common(1)[0][0]
    span = statistics.median(face.eye_span for face in faces)
    level = statistics.median(face.brightness for face in faces)
    flicker = statistics.median(face.flicker for face in faces)
    of_light = problem in (Problem.TOO_DARK, Problem.GLARE, Problem.FLICKER)
    placing = None if of_light or problem is Problem.SLOW_CAMERA else problem
    seen = f"{span:.0f} px across the eyes; at least {MIN_EYE_SPAN} is needed"
    yield Finding("face", f"{placing}: {seen}" if placing else seen, _REMEDIES.get(placing))
    lighting = problem if of_light else Problem.GLARE if level > _BRIGHTEST else None
    seen = f"the face is at {level:.0f}; {MIN_BRIGHTNESS} to {_BRIGHTEST} will do"
    seen += f"; it flickers by {flicker:.0%}" if flicker else ""
    yield Finding("light", f"{lighting}: {seen}" if lighting else seen, _REMEDIES.get(lighting))
