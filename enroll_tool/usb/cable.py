"""The laptop's end of the cable."""

import secrets
from contextlib import closing

from serial.tools.list_ports import comports

from device.link.channel import Pipe
from device.link.errors import Disconnected, LinkError
from device.link.keys import PublicKey
from device.link.line import Line, SerialPipe
from device.link.messages import Op
from enroll_tool.site.site import Site
from enroll_tool.usb import connection

GADGET = (0x0525, 0xA4A7)
"""The vendor and product IDs of Linux's serial gadget."""


def plugged_in() -> list[str]:
    return sorted(port.device for port in comports() if (port.vid, port.pid) == GADGET)


def find_port() -> str:
    ports = plugged_in()
    if not ports:
        raise Disconnected("no door is on the cable; check that the lead carries data")
    if len(ports) > 1:
        raise LinkError(f"several doors are plugged in; choose --port {' or '.join(ports)}")
    return ports[0]


class Cable(connection.Connection):
    where = "on the cable"

    def __init__(self, site: Site, port: str | None = None) -> None:
        super().__init__(site)
        self._port = port

    def pair(self) -> PublicKey:
        self._pinned = None
        self._pinned = self.ask(PublicKey, Op.PAIR, self._site.index.key.public.raw)
        return self._pinned

    def _dial(self) -> Pipe:
        line = self._open.enter_context(closing(Line(self._port or find_port(), at_door=False)))
        self._retry_seconds = connection.RECONNECT_SECONDS
        return SerialPipe(line, secrets.token_bytes(8))
