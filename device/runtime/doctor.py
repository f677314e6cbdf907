"""Check a door's hardware and surroundings, and say what to do about each fault."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from device.access.door import Inputs
from device.config import Config
from device.errors import LipgateError
from device.hardware.clock import Clock
from device.hardware.exposure import FaceExposure
from device.hardware.pins import Pins
from device.hardware.pwm import OVERLAY_FUNCTIONS
from device.hardware.settings import PinSettings, SpeakerSettings
from device.hardware.speaker import Speaker
from device.runtime.backends import open_camera, pin_factory
from device.runtime.controller import Controller
from device.runtime.doctor_camera import look, recent_troubles
from device.runtime.findings import Finding, report
from device.runtime.guarded_relay import GuardedRelay
from device.runtime.loop import FrameLoop
from device.runtime.stored_roster import some_of, survey_roster
from device.sim.mock_pins import MockPins
from device.storage import volatile
from device.vision.model_files import SHA256, check_face_network, read_model

__all__ = ["examine", "examine_running", "report"]

MIN_FREE_MB = 200
_LOAN_TIMEOUT = 25.0
_SPEECH_TIMEOUT = 10.0
_BLOCK_DEVICES = Path("/sys/block")
_REPORTED_APART = ("clock", "volatile storage", "profiles")

_OUT_OF_REST = {
    "exit_button": "the exit button is down; it must be open at rest",
    "door_contact": "the door reads as open; shut it, or check the contact's wire",
    "handle": "the handle reads as used; its switch must be open at rest",
    "tamper": "the case reads as open; shut it, or check the switch's wire",
    "jumper": "the pairing jumper is set; take it off once the door is paired",
}


def examine(config: Config, fire_relay: bool) -> list[Finding]:
    """With the daemon stopped."""
    clock = Clock(config.paths.laptop_time, config.paths.clock, read_only=True)
    clock.refresh()
    findings = _surroundings(config, clock)
    if config.speaker:
        findings.append(_speaker(config.speaker))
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
            findings += [_outputs(config, pins, relay, fire_relay), *_pwm(config, pins)]
        exposure = FaceExposure()
        with closing(open_camera(config.camera, exposure, lambda: True, pins)) as frames:
            return findings + _sight(lambda: look(frames, config, pins, exposure))


def examine_running(
    config: Config, controller: Controller, loop: FrameLoop, pins: Pins, clock: Clock
) -> list[Finding]:
    """Borrows the camera for a few seconds. The exit button works meanwhile."""
    faults, inputs = controller.faults, controller.inputs

    def borrow() -> list[Finding]:
        if "start-up" in faults:  # there is no frame loop
            return []
        if "camera" in faults:
            raise LipgateError(faults.pop("camera"))
        loan = loop.lend(lambda frames: look(frames, config, pins, loop.exposure))
        try:
            return loan.result(_LOAN_TIMEOUT)
        except TimeoutError:
            loan.cancel()
            raise LipgateError("the frame loop does not answer") from None

    findings = [*_surroundings(config, clock), *_switches(config, inputs), *_pwm(config, pins)]
    findings += [*_sight(borrow), *recent_troubles(loop.take_troubles())]
    remedy = "see Faults in docs/door.md"
    others = [part for part in faults if part not in _REPORTED_APART]
    return findings + [Finding(part, faults[part], remedy) for part in others]


def _surroundings(config: Config, clock: Clock) -> list[Finding]:
    paths = config.paths
    findings = [_models(paths.models), *_profiles(paths.link)]
    return [*findings, _clock(clock), _disk(paths.state), *_links(config)]


def _models(folder: Path) -> Finding:
    try:
        for name in SHA256:
            read_model(folder, name)
    except LipgateError as error:
        return Finding("models", str(error), "run the installer again")
    try:
        check_face_network(folder)
    except LipgateError:
        return Finding(
            "models",
            "the face network is missing, so everyone is known by the mouth alone (UMACE); "
            "to fetch it, run the installer again with a network",
        )
    return Finding("models", f"all are intact, in {folder}")


def _profiles(folder: Path) -> Iterator[Finding]:
    try:
        survey = survey_roster(folder)
    except LipgateError as error:
        yield Finding("profiles", str(error), "lipgate push")
        return
    if names := list(survey.unscorable):
        seen = f"cannot score {some_of(names)}: {survey.unscorable[names[0]]}"
        yield Finding("profiles", seen, "lipgate push")
    if survey.mouth_only:
        yield Finding(
            "profiles",
            f"known by the mouth alone (UMACE): {some_of(survey.mouth_only)}; that is safe, but "
            "often refuses them on other days; `lipgate enroll NAME --add` mends it",
        )


def _pwm(config: Config, pins: Pins) -> Iterator[Finding]:
    if config.pins.lamp and config.pins.factory != "mock" and not pins.has_hardware_pwm:
        remedy = "run the installer again, and reboot"
        if config.pins.lamp not in OVERLAY_FUNCTIONS:
            remedy = f"move the lamp to GPIO 18, 19, 12 or 13; then {remedy}"
        yield Finding("lamp PWM", "timed by software, whose jitter refuses people at night", remedy)


def _speaker(settings: SpeakerSettings) -> Finding:
    with closing(Speaker(settings)) as speaker:
        try:
            speaker.say("closer")
            deadline = time.monotonic() + _SPEECH_TIMEOUT
            while speaker.speaking() and time.monotonic() < deadline:
                time.sleep(0.1)
        except (LipgateError, OSError) as error:
            return Finding("speaker", str(error), "check [speaker]; `aplay -L` lists the devices")
    return Finding("speaker", "it has asked you to come closer")


def _clock(clock: Clock) -> Finding:
    now = f"{datetime.fromtimestamp(clock.unix(), UTC):%Y-%m-%d %H:%M} UTC"
    if clock.fault:
        return Finding("clock", f"{now}; {clock.fault}", "check the network's time server")
    if clock.source:
        return Finding("clock", f"{now}, from {clock.source}")
    return Finding(
        "clock",
        f"{now}, but not trusted, so users with time limits are denied",
        "fit a battery-backed clock, and set it with `lipgate doors clock`",
    )


def _disk(folder: Path) -> Finding:
    if volatility := volatile.volatility(folder):
        return Finding("disk", volatility.cause, volatile.REMEDY)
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
    except (LipgateError, OSError) as error:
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


def _sight(examination: Callable[[], list[Finding]]) -> list[Finding]:
    try:
        return examination()
    except LipgateError as error:
        remedy = "with the power off, reseat the camera's cable; then check [camera]"
        return [Finding("camera", str(error), remedy)]
