"""The `[mqtt]` and `[osdp]` sections of the door's configuration, and the files they name."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from device.formats.settings import ConfigError, Range
from device.integrations import wiegand

if TYPE_CHECKING:
    from ssl import SSLContext

MAX_SECRET_BYTES = 1024
_PUBLIC_KEYS = (bytes(16), bytes(range(0x30, 0x40)))  # the second is OSDP's installation key


@dataclass(frozen=True, slots=True)
class MqttSettings:
    host: str
    door: str
    """Names this door in topics and in Home Assistant. No two doors on a broker share one."""
    port: Annotated[int, Range(1, 65535)] = 8883
    tls: bool = True
    ca_file: Path | None = None
    """Who signed the broker's certificate; without it, the system's authorities."""
    credentials_file: Path | None = None
    discovery_prefix: str = "homeassistant"
    keepalive_seconds: Annotated[int, Range(1, 600)] = 15

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*", self.host):
            raise ValueError(f"host must be a name or an address alone, not {self.host!r}")
        for key, level in ("door", self.door), ("discovery_prefix", self.discovery_prefix):
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", level):
                raise ValueError(f"{key} must be 1 to 40 of a-z, A-Z, 0-9, _ and -, not {level!r}")
        if self.ca_file and not self.tls:
            raise ValueError("ca_file would be ignored, since tls is false")

    def check(self) -> None:
        _require("paho", extra="mqtt")
        self.credentials()
        self.tls_context()

    def credentials(self) -> tuple[str, str] | None:
        if self.credentials_file is None:
            return None
        line = re.fullmatch(r"([^:\n]+):(.+)", _read_secret(self.credentials_file))
        if not line:
            raise ConfigError(f"{self.credentials_file} must hold one line, USER:PASSWORD")
        return line[1], line[2]

    def tls_context(self) -> "SSLContext | None":
        """Verifies the broker's certificate and name; there is no setting that skips either."""
        if not self.tls:
            return None
        import ssl

        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except ssl.SSLError as error:
            raise ConfigError(f"{self.ca_file} holds no certificate in PEM form") from error
        except OSError as error:
            raise ConfigError(f"cannot read {self.ca_file}: {error.strerror}") from error


@dataclass(frozen=True, slots=True)
class OsdpSettings:
    port: Path
    key_file: Path
    facility: Annotated[int, Range(0, 65535)]
    address: Annotated[int, Range(0, 126)] = 0
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    card_bits: Literal[26, 34, 37] = 26

    def __post_init__(self) -> None:
        most = wiegand.FORMATS[self.card_bits].max_facility
        if self.facility > most:
            raise ValueError(f"facility must be at most {most} with card_bits = {self.card_bits}")

    def check(self) -> None:
        _require("osdp", extra="osdp")
        self.key()

    def key(self) -> bytes:
        """The Secure Channel base key."""
        digits = "".join(_read_secret(self.key_file).split())
        if not re.fullmatch(r"[0-9a-fA-F]{32}", digits):
            raise ConfigError(f"{self.key_file} must hold 32 hexadecimal digits and nothing else")
        key = bytes.fromhex(digits)
        if key in _PUBLIC_KEYS:
            raise ConfigError(f"{self.key_file} holds a key that everyone knows; make a random one")
        return key


def _require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise ConfigError(
            f"[{extra}] needs a library: run the installer again, or off a door, "
            f"pip install '.[{extra}]' in the checkout"
        )


def _read_secret(path: Path) -> str:
    """Errors never quote the content."""
    try:
        status = path.stat()
        if not path.is_file() or status.st_size > MAX_SECRET_BYTES:
            raise ConfigError(f"{path} must be a file of at most {MAX_SECRET_BYTES} bytes")
        if status.st_mode & 0o006:
            raise ConfigError(f"{path} is open to every user of this machine: chmod o-rw it")
        return path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise ConfigError(f"{path} must be saved as UTF-8") from None
