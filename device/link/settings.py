"""The `[usb]` and `[network]` sections of the configuration."""

from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from device.formats.settings import Range

DEFAULT_PORT = 7447


@dataclass(frozen=True, slots=True)
class LinkSettings:
    cable: Path | None = Path("/dev/ttyGS0")
    """The USB gadget's serial port."""
    stick_socket: Path | None = Path("/run/lipgate/stick.sock")
    """Where the daemon listens for the helper that reads a stick."""


@dataclass(frozen=True, slots=True)
class NetworkSettings:
    address: str = "0.0.0.0"
    """Which of the door's own addresses to listen at. The default is all, for IPv4."""
    port: Annotated[int, Range(1024, 65535)] = DEFAULT_PORT

    def __post_init__(self) -> None:
        try:
            ip_address(self.address)
        except ValueError:
            raise ValueError(
                f"address must be one of the door's own IP addresses, not {self.address!r}"
            ) from None
