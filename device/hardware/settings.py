"""The `[camera]`, `[pins]` and `[speaker]` sections of the door's configuration."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Literal

from device.formats.settings import ConfigError, Range

Pin = Annotated[int, Range(4, 27)]  # 0 and 1 belong to HATs, 2 and 3 to the hardware clock
INPUTS = ("exit_button", "door_contact", "handle", "tamper", "jumper")
OUTPUTS = ("relay", "light", "buzzer", "lamp")
WIEGAND = ("wiegand_d0", "wiegand_d1")
_SERIAL_PORT = (14, 15)
_PULLED_DOWN_AT_POWER_UP = range(9, 28)


@dataclass(frozen=True, slots=True)
class CameraSettings:
    kind: Literal["picamera2", "webcam", "clips"] = "picamera2"
    device: Path | None = None
    width: Annotated[int, Range(320, 1920)] = 640
    fps: Annotated[float, Range(15, 60)] = 30
    rotation: Literal[0, 90, 180, 270] = 0
    metering: Literal["spot", "centre", "matrix"] = "matrix"
    exposure_stops: Annotated[float, Range(-4, 4)] = 0
    mains_hz: Literal[50, 60] | None = None
    focus_metres: Annotated[float, Range(0.1, 2)] = 0.5

    def __post_init__(self) -> None:
        if self.kind != "picamera2" and self.device is None:
            raise ValueError(f"kind = {self.kind!r} needs a device")


@dataclass(frozen=True, slots=True)
class PinSettings:
    factory: Literal["lgpio", "mock"] = "lgpio"
    mock_folder: Path | None = None
    relay: Pin = 17
    relay_active_high: bool = True
    exit_button: Pin | None = 27
    door_contact: Pin | None = 22
    handle: Pin | None = 16
    tamper: Pin | None = 23
    jumper: Pin | None = 26
    light: Pin | None = 24
    buzzer: Pin | None = 25
    lamp: Pin | None = 18
    wiegand_d0: Pin | None = None
    wiegand_d1: Pin | None = None

    def __post_init__(self) -> None:
        used: dict[int, str] = {}
        for name, number in self.wired.items():
            if number in used:
                raise ValueError(f"GPIO {number} is used twice, for {used[number]} and {name}")
            if number in _SERIAL_PORT:
                raise ValueError(f"{name} = {number} is the serial port, which is driven at boot")
            used[number] = name
        if bool(self.wiegand_d0) != bool(self.wiegand_d1):
            raise ValueError("a card reader needs both wiegand_d0 and wiegand_d1")
        if self.relay not in _PULLED_DOWN_AT_POWER_UP:
            raise ValueError(
                f"relay = {self.relay} is pulled high at power-up, which would unlock the door; "
                "use a GPIO from 9 up"
            )
        if not self.relay_active_high:
            raise ValueError(
                "relay_active_high = false is refused: an active-low board unlocks the door "
                "while the Pi boots; set its jumper to high, or drive it through a transistor"
            )

    @property
    def wired(self) -> dict[str, int]:
        names = OUTPUTS + INPUTS + WIEGAND
        return {name: number for name in names if (number := getattr(self, name))}


@dataclass(frozen=True, slots=True)
class Words:
    """What the speaker says. An empty prompt is left unsaid."""

    ready: str = "Now."
    granted: str = "Unlocked."
    denied: str = "Sorry, no entry."
    try_again: str = "Please try again."
    card: str = "Show your card."
    code: str = "Type your code, then hash."
    wait: str = "Please wait."
    close_door: str = "Please close the door."
    closer: str = "Come closer."
    face_camera: str = "Look at the camera."
    step_back: str = "Step back a little."
    uncover_mouth: str = "Uncover your mouth."
    too_dark: str = "Too dark."
    too_bright: str = "Too bright. Shade your face."
    trouble: str = "The camera cannot see well. Please use another way in."


@dataclass(frozen=True, slots=True)
class SpeakerSettings:
    device: str
    """As `aplay -L` lists it. No default, since the Pi's own jack shares the lamp's PWM."""
    voice: str = "en"
    recordings: Path | None = None
    words: Words = field(default_factory=Words)

    def recording(self, prompt: str) -> Path | None:
        """`closer.wav` for the prompt `closer`, in any case of letters."""
        files = sorted(self.recordings.iterdir()) if self.recordings else []
        named = [path for path in files if path.stem.lower() == prompt]
        usable = next(filter(_is_wav, named), None)
        if named and not usable:  # aplay would play it as noise
            raise ConfigError(f"{named[0]}: a recording must be a WAV file")
        return usable

    def check(self) -> None:
        for prompt in fields(Words):
            self.recording(prompt.name)


def _is_wav(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"WAVE"
