"""Tell systemd that the door is ready, and that it is still alive. See sd_notify(3)."""

import contextlib
import math
import os
import socket


class Watchdog:
    """Does nothing when systemd is not listening."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = float(os.environ.get("WATCHDOG_USEC", "inf")) / 1e6 / 4
        self._fed = -math.inf
        self._status: str | None = None

    def ready(self, status: str) -> None:
        """`status` is what `systemctl status` shows, and what the installer waits for."""
        if status != self._status:
            self._send(f"STATUS={status}")
            if self._status is None:
                self._send("READY=1")
            self._status = status

    def feed(self, now: float) -> None:
        if now - self._fed >= self._interval:
            self._fed = now
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            with channel, contextlib.suppress(OSError):  # a lost message ends in a restart
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
