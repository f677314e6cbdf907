"""The `[usb]` section of the configuration."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class LinkSettings:
    cable: Path | None = Path("/dev/ttyGS0")
    """The USB gadget's serial port."""
    stick_socket: Path | None = Path("/run/lipgate/stick.sock")
    """Where the daemon listens for the helper that reads a stick."""
