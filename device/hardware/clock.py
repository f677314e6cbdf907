"""Two kinds of time: seconds that only run forwards, and the date, which may not be known.

The date is the monotonic clock plus an offset, taken from a source that vouches for it. So
nobody moves a timer or a schedule merely by setting the system's clock.
"""

import contextlib
import ctypes
import math
import time
from pathlib import Path

from device.errors import LipgateError

RTC = Path("/sys/class/rtc/rtc0/since_epoch")
EARLIEST = 1_767_225_600  # 2026. A hardware clock with a flat battery restarts in 1970 or 2000.
LATEST = 4_102_444_800  # 2100, which it cannot count to
REFRESH_SECONDS = 10.0
_STEP_SECONDS = 2.0  # the hardware clock tells whole seconds only
_TIME_ERROR = 5  # adjtimex(2): not synchronised


class ClockError(LipgateError):
    pass


class Clock:
    def __init__(self, laptop_note: Path) -> None:
        """`laptop_note` must not outlive the boot. lipgate-clock.path sets the clocks from it."""
        self.source: str | None = None
        """Who vouched for the date, if anyone."""
        self._laptop_note = laptop_note
        self._laptop_offset: float | None = None
        self._offset = 0.0
        self._refreshed = -math.inf
        with contextlib.suppress(OSError, ValueError):
            then, monotonic_then = map(float, laptop_note.read_text().split())
            self._laptop_offset = then - monotonic_then

    def monotonic(self) -> float:
        return time.monotonic()

    def unix(self) -> float:
        """Seconds since 1970. Without a `source`, only the system's guess."""
        return self.monotonic() + self._offset if self.source else time.time()

    def set_from_laptop(self, unix: float) -> str:
        """Say what changed. NTP, where there is any, outranks the laptop."""
        if not EARLIEST <= unix <= LATEST:
            raise ClockError("the laptop's own clock is wrong by years; set that first")
        now = self.monotonic()
        self._laptop_offset, self._refreshed = unix - now, -math.inf
        with contextlib.suppress(OSError):  # without the note, it still holds until a restart
            self._laptop_note.write_text(f"{unix:.3f} {now:.3f}\n")
        return self.refresh() or f"unchanged, from {self.source}"

    def refresh(self) -> str | None:
        """Ask the sources if it is time to, and say what changed. A date once known runs on."""
        now = self.monotonic()
        if now - self._refreshed < REFRESH_SECONDS:
            return None
        self._refreshed = now
        if ntp_synchronised():
            source, offset = "NTP", time.time() - now
        elif self._laptop_offset is not None:
            source, offset = "the laptop", self._laptop_offset
        elif EARLIEST <= (hardware := _hardware_time()) <= LATEST:
            source, offset = "the hardware clock", hardware - now
        else:
            return None
        step = now + offset - self.unix()
        if source == self.source and abs(step) < _STEP_SECONDS:
            return None
        self._offset, self.source = offset, source
        return f"set by {source}, {step:+.0f} s"


def ntp_synchronised() -> bool:
    """The kernel's own flag, whichever NTP client runs. Setting the clock by hand clears it."""
    timex = ctypes.create_string_buffer(256)  # all zero: read, and change nothing
    return 0 <= ctypes.CDLL(None).adjtimex(timex) < _TIME_ERROR


def _hardware_time() -> int:
    try:
        return int(RTC.read_text())
    except (OSError, ValueError):  # there is none, or its oscillator has stopped
        return 0
