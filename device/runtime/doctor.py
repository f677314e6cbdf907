"""Check a door's hardware and surroundings, and say what to do about each fault."""

import os
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from device.access.door import Inputs
from device.config import Config
from device.errors import LipgateError
from device.hardware.clock import Clock
from device.hardware.exposure import FaceExposure
from device.hardware.pins import Pins
from device.hardware.settings import PinSettings
from device.liveness.survey import survey_lamp
from device.runtime.backends import open_camera, pin_factory
from device.runtime.controller import Controller
from device.runtime.guarded_relay import GuardedRelay
from device.runtime.loop import FrameLoop
from device.sim.mock_pins import MockPins
from device.vision.frame import Frame
from device.vision.model_files import SHA256, read_model
from device.vision.phase import Phase, Problem
from device.vision.sighting import Sighting
from device.vision.tracker import MIN_BRIGHTNESS, MIN_EYE_SPAN, FaceTracker

WATCH_SECONDS = 3.0
MIN_FPS = 14.5  # a camera set to 15 passes
MIN_FREE_MB = 200
_GLARE = 225  # mean grey level of a face that has lost its detail
_LOAN_TIMEOUT = 25.0
_BLOCK_DEVICES = Path("/sys/block")

_OUT_OF_REST = {
    "exit_button": "the exit button is down; it must be open at rest",
    "door_contact": "the door reads as open; shut it, or check the contact's wire",
    "handle": "the handle reads as used; its switch must be open at rest",
    "tamper": "the case reads as open; shut it, or check the switch's wire",
    "jumper": "the pairing jumper is set; take it off once the door is paired",
}
_PLACING: dict[Problem | None, str] = {
    Problem.TOO_SMALL: "come closer, move the camera, or raise camera.width",
    Problem.TURNED_AWAY: "it is turned away; aim the camera straight at it",
}


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    seen: str
    remedy: str | None = None
    """None if all is well."""


def report(findings: Sequence[Finding]) -> tuple[bool, str]:
    lines = []
    for finding in findings:
        lines.append(f"{'FIX' if finding.remedy else 'ok':<4}{finding.subject:<12}{finding.seen}")
        if finding.remedy:
            lines.append(f"{'':<16}-> {finding.remedy}")
    return not any(finding.remedy for finding in findings), "\n".join(lines)


def examine(config: Config, fire_relay: bool) -> list[Finding]:
    """With the daemon stopped."""
    clock = Clock(config.paths.laptop_time, config.paths.clock, read_only=True)
    clock.refresh()
    findings = _surroundings(config, clock)
    with ExitStack() as parts:
        try:
            factory = parts.enter_context(pin_factory(config.pins))
            relay = parts.enter_context(closing(GuardedRelay(config.pins, factory)))
            pins = parts.enter_context(closing(Pins(config.pins, factory)))
        except LipgateError as error:
            remedy = "if they are busy, `sudo systemctl stop lipgated`; else check [pins]"
            findings.append(Finding("pins", str(error), remedy))
            unwired = PinSettings(lamp=None)  # so that the camera is still checked
            pins = Pins(unwired, MockPins(unwired, clock.monotonic))
        else:
            findings += _switches(config, pins.inputs(clock.monotonic()))
            findings.append(_outputs(config, pins, relay, fire_relay))
        exposure = FaceExposure()
        with closing(open_camera(config.camera, exposure, lambda: True, pins)) as frames:
            return findings + _sight(lambda: _look(frames, config, pins, exposure))


def examine_running(
    config: Config, controller: Controller, loop: FrameLoop, pins: Pins, clock: Clock
) -> list[Finding]:
    """Borrows the camera for a few seconds. The exit button works meanwhile."""
    faults, inputs = controller.faults, controller.inputs

    def look() -> list[Finding]:
        if "camera" in faults:
            raise LipgateError(faults.pop("camera"))
        loan = loop.lend(lambda frames: _look(frames, config, pins, loop.exposure))
        try:
            return loan.result(_LOAN_TIMEOUT)
        except TimeoutError:
            loan.cancel()
            raise LipgateError("the frame loop does not answer") from None

    findings = _surroundings(config, clock) + _switches(config, inputs) + _sight(look)
    remedy = "see Faults in docs/door.md"
    return findings + [Finding(part, cause, remedy) for part, cause in faults.items()]


def _surroundings(config: Config, clock: Clock) -> list[Finding]:
    return [_models(config.paths.models), _clock(clock), _disk(config.paths.state), *_links(config)]


def _models(folder: Path) -> Finding:
    try:
        for name in SHA256:
            read_model(folder, name)
    except LipgateError as error:
        return Finding("models", str(error), "run the installer again")
    return Finding("models", f"both are intact, in {folder}")


def _clock(clock: Clock) -> Finding:
    now = f"{datetime.fromtimestamp(clock.unix(), UTC):%Y-%m-%d %H:%M} UTC"
    if clock.source:
        return Finding("clock", f"{now}, from {clock.source}")
    return Finding(
        "clock",
        f"{now}, but not trusted, so users with time limits are denied",
        "fit a battery-backed clock, and set it with `lipgate doors clock`",
    )


def _disk(folder: Path) -> Finding:
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(bytes(4096))
            os.fsync(probe.fileno())
    except OSError as error:
        remedy = "free some space; if it has turned read-only, replace the SD card"
        return Finding("disk", f"cannot write in {folder}: {error.strerror}", remedy)
    free = shutil.disk_usage(folder).free // 10**6
    remedy_if_low = f"free at least {MIN_FREE_MB} MB" if free < MIN_FREE_MB else None
    return Finding("disk", f"{free:,} MB free in {folder}", remedy_if_low)


def _links(config: Config) -> Iterator[Finding]:
    for disk in sorted(_BLOCK_DEVICES.glob("sd*")):
        path = disk.resolve()
        for interface in (part for part in path.parts if "-" in part and ":1." in part):
            port = interface.partition(":")[0]
            use = "" if config.stick.takes(str(path)) else f'; stick.port = "{port}" would use it'
            yield Finding("stick", f"there is one in USB port {port}{use}")
    try:
        config.check_links()
    except LipgateError as error:
        yield Finding("links", str(error), "see docs/home-assistant.md or docs/osdp.md")


def _switches(config: Config, inputs: Inputs) -> list[Finding]:
    findings = []
    for name, active in inputs._asdict().items():
        if active:
            remedy = f"{_OUT_OF_REST[name]}; if there is none, write pins.{name} = false"
            findings.append(Finding("pins", f"GPIO {config.pins.wired[name]} is active", remedy))
    return findings or [Finding("pins", "every switch is at rest")]


def _outputs(config: Config, pins: Pins, relay: GuardedRelay, fire_relay: bool) -> Finding:
    fires = fire_relay and config.osdp is None
    now = time.monotonic()
    relay.hold(now, now + 1 if fires else None)
    pins.show(True, True)
    time.sleep(1)
    pins.show(False, False)
    if fires:
        return Finding("outputs", "the light, the buzzer and the relay were on for a second")
    why = "the panel drives the lock" if config.osdp else "--fire-relay tries the relay"
    return Finding("outputs", f"the light and the buzzer were on for a second; {why}")


def _sight(look: Callable[[], list[Finding]]) -> list[Finding]:
    try:
        return look()
    except LipgateError as error:
        remedy = "with the power off, reseat the camera's cable; then check [camera]"
        return [Finding("camera", str(error), remedy)]


def _look(
    frames: Iterator[Frame], config: Config, pins: Pins, exposure: FaceExposure
) -> list[Finding]:
    first = next(frames)
    height, width = first.image.shape[:2]
    findings = [Finding("camera", f"{config.camera.kind}, {width}×{height}")]
    if _models(config.paths.models).remedy:
        return findings
    tracker = FaceTracker(config.paths.models)
    seen: list[Sighting | None] = []
    pins.set_lamp(config.lamp.idle)
    start = frame = next(frames)
    while frame.time - start.time < WATCH_SECONDS:
        frame = next(frames)
        seen.append(face := tracker.update(frame))
        exposure.update(frame.time, Phase.SETTLING, face.brightness if face else None)
    fps = len(seen) / (frame.time - start.time)
    remedy = "lower camera.width, and check the Pi's supply and temperature"
    findings.append(Finding("frame rate", f"{fps:.0f} a second", remedy if fps < MIN_FPS else None))
    faces = [sighting for sighting in seen if sighting]
    if not faces:
        remedy = "stand at the door and run this again; check camera.rotation"
        return [*findings, Finding("face", "none seen, so light and lamp are unchecked", remedy)]
    findings += _face(faces)
    if not config.fitted_lamp:
        findings.append(Finding("lamp", "none is fitted, so a film of a password opens this door"))
    elif pins.lamp is not None:
        survey = survey_lamp(frames, pins.set_lamp, config.paths.models, config.lamp)
        findings.append(Finding("lamp", *survey))
    return findings


def _face(faces: Sequence[Sighting]) -> Iterator[Finding]:
    problem = Counter(face.problem for face in faces).most_common(1)[0][0]
    span = statistics.median(face.eye_span for face in faces)
    level = statistics.median(face.brightness for face in faces)
    seen = f"{span:.0f} px across the eyes; at least {MIN_EYE_SPAN} is needed"
    yield Finding("face", seen, _PLACING.get(problem))
    remedy = None
    if level < MIN_BRIGHTNESS:
        remedy = "add light, shade the camera from the sky, or raise camera.exposure_stops"
    elif level > _GLARE:
        remedy = "shade the doorstep, or lower camera.exposure_stops"
    yield Finding(
        "light", f"the face is at {level:.0f}; {MIN_BRIGHTNESS} to {_GLARE} will do", remedy
    )
