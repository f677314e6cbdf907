"""The door's one configuration file. default.toml, beside this module, explains every key."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from device.access.door import DoorSettings
from device.formats.settings import ConfigError, parse
from device.hardware.settings import CameraSettings, PinSettings, SpeakerSettings
from device.integrations.settings import MqttSettings, OsdpSettings
from device.link.settings import LinkSettings, NetworkSettings
from device.liveness.settings import LampSettings

MAX_BYTES = 64 * 1024


@dataclass(frozen=True, slots=True)
class PathSettings:
    state: Path = Path("/var/lib/lipgate")
    runtime: Path = Path("/run/lipgate")
    models: Path = Path("/opt/lipgate/models")

    @property
    def link(self) -> Path:
        return self.state / "link"

    @property
    def clock(self) -> Path:
        return self.state / "clock.json"

    @property
    def roster_delivered(self) -> Path:
        """Exists once a roster has arrived since the boot."""
        return self.runtime / "roster-delivered"

    @property
    def laptop_time(self) -> Path:
        return self.runtime / "laptop-time"


@dataclass(frozen=True, slots=True)
class StickSettings:
    port: str | None = None

    def __post_init__(self) -> None:
        if self.port is not None and not re.fullmatch(r"[0-9]+-[0-9]+(\.[0-9]+)*", self.port):
            raise ValueError(f'port must be a USB port such as "1-1.3", not {self.port!r}')

    def takes(self, device_path: str) -> bool:
        """Whether the block device at this sysfs path is in the port, with no hub between."""
        return self.port is not None and f"/{self.port}/{self.port}:" in device_path


@dataclass(frozen=True, slots=True)
class ClockSettings:
    rechargeable: bool = False
    """Charging a cell that is not made for it can burst it, so the owner must say."""


@dataclass(frozen=True, slots=True)
class Config:
    door: DoorSettings = field(default_factory=DoorSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    pins: PinSettings = field(default_factory=PinSettings)
    lamp: LampSettings = field(default_factory=LampSettings)
    usb: LinkSettings = field(default_factory=LinkSettings)
    stick: StickSettings = field(default_factory=StickSettings)
    clock: ClockSettings = field(default_factory=ClockSettings)
    paths: PathSettings = field(default_factory=PathSettings)
    speaker: SpeakerSettings | None = None
    network: NetworkSettings | None = None
    mqtt: MqttSettings | None = None
    osdp: OsdpSettings | None = None

    def __post_init__(self) -> None:
        if self.camera.kind == "clips" and self.pins.factory != "mock":
            raise ValueError(
                'camera.kind = "clips" would let a file open a real door; '
                'it needs pins.factory = "mock"'
            )
        if self.osdp and self.pins.exit_button:
            raise ValueError(
                "with [osdp] the relay stays off, so pins.exit_button would let nobody out; "
                "wire the button to the panel, and write exit_button = false"
            )

    @property
    def fitted_lamp(self) -> LampSettings | None:
        return self.lamp if self.pins.lamp else None

    def check_links(self) -> None:
        """Their libraries and secrets. The daemon skips this: a door must start without them."""
        for link in self.mqtt, self.osdp, self.speaker:
            if link:
                link.check()


def load_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"over {MAX_BYTES // 1024} kB, so not a configuration")
        return parse(Config, tomllib.loads(content.decode("utf-8-sig")), path.absolute().parent)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: the file must be saved as UTF-8") from error
    except (ConfigError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}") from error
