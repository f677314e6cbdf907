"""The laptop's end of the network link."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv6Address

from device.link.channel import WAIT_TIMEOUT, Pipe, TcpPipe
from device.link.errors import LinkError
from device.link.settings import DEFAULT_PORT
from enroll_tool.site.paired_door import PairedDoor
from enroll_tool.site.site import Site
from enroll_tool.usb.connection import Connection

CONNECT_TIMEOUT = 3.0
FIRST_RETRY_SECONDS = 1.0
"""Until a door has answered once, the other doors should not be kept waiting for it."""
_LABEL = r"[A-Za-z0-9_-]{1,63}"
_ADDRESS = re.compile(rf"(?:\[([^\]]+)\]|({_LABEL}(?:\.{_LABEL})*\.?))(?::([0-9]{{1,5}}))?")


def parse_address(text: str) -> tuple[str, int]:
    """`door.local`, `192.168.1.20:7447`, `fd00::20` or `[fd00::20]:7447`."""
    text = text.strip()
    bare_ipv6 = text.count(":") > 1 and not text.startswith("[")
    match = _ADDRESS.fullmatch(f"[{text}]" if bare_ipv6 else text) if len(text) < 260 else None
    with suppress(ValueError):
        if match and 0 < (port := int(match[3] or DEFAULT_PORT)) < 2**16:
            return match[2] or str(IPv6Address(match[1])), port
    raise LinkError(f"write {text[:80]!r} as a host name or an IP address, with :PORT if need be")


def tidy_address(text: str) -> str:
    host, port = parse_address(text)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Network(Connection):
    handshake_timeout = CONNECT_TIMEOUT

    def __init__(self, site: Site, door: PairedDoor) -> None:
        super().__init__(site)
        self._address = parse_address(door.address or "")
        self._pinned, self.name, self.where = door.key, door.name, f"at {door.address}"

    def _dial(self) -> Pipe:
        connection = socket.create_connection(self._address, CONNECT_TIMEOUT)
        self._open.enter_context(connection)
        connection.settimeout(WAIT_TIMEOUT)
        self._retry_seconds = max(self._retry_seconds, FIRST_RETRY_SECONDS)
        return TcpPipe(connection, at_door=False)
