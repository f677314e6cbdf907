"""Two kinds of time: seconds that only run forwards, and the date, which may not be known.

The date is the monotonic clock plus an offset. The paired laptop may set it to anything. Without
the laptop it comes from the hardware clock or, failing that, NTP, and never from before the latest
date that the door has seen. Once known, it runs on: NTP, which anyone on the network can forge,
may then correct it only by as much as a crystal could have drifted.
"""

import contextlib
import ctypes
import math
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from device.errors import LipgateError
from device.files import write_private
from device.formats.codec import Document
from device.formats.errors import FormatError, TooNewError

RTC = Path("/sys/class/rtc/rtc0/since_epoch")
EARLIEST = 1_767_225_600  # 2026. A hardware clock with a flat battery restarts in 1970 or 2000.
LATEST = 4_102_444_800  # 2100, which it cannot count to
REFRESH_SECONDS = 10.0
SAVE_SECONDS = 60.0
DRIFT = 100e-6  # twice a poor crystal's
SET_ERROR = 120.0  # seconds that a clock may be out on the day that it is set
MAX_ALLOWANCE = 3600.0
_STEP_SECONDS = 2.0  # the hardware clock tells whole seconds only
_TIME_ERROR = 5  # adjtimex(2): not synchronised
_LAPTOP, _HARDWARE, _NTP = "the laptop", "the hardware clock", "NTP"


class ClockError(LipgateError):
    pass


@dataclass(frozen=True, slots=True)
class ClockRecord:
    """What the clock keeps across a power cut. All are seconds."""

    seen: float = 0.0
    """The latest trusted date."""
    allowance: float = SET_ERROR
    """How far NTP may still move it. Time adds to this, and each correction spends it."""
    hardware_error: float = 0.0
    """The hardware clock less the date. The kernel copies NTP into that clock, true or false."""


RECORD = Document("clock's record", ClockRecord)


class _Date(NamedTuple):
    source: str
    offset: float
    floor: float
    """A correction backwards holds the date here until it has caught up."""


class Clock:
    """Any thread may read it, and never waits. `refresh` and `set_from_laptop` use the disk."""

    def __init__(self, laptop_note: Path, record: Path, read_only: bool = False) -> None:
        """`laptop_note` must not outlive the boot. lipgate-clock.path sets the clocks from it."""
        self.fault: str | None = None
        self._laptop_note, self._record_path, self._read_only = laptop_note, record, read_only
        self._mutex = threading.Lock()
        self._date: _Date | None = None
        self._refreshed = self._saved = -math.inf
        self._record, self._unreadable = ClockRecord(), None
        try:
            self._record = RECORD.load_json(record.read_bytes())
        except FileNotFoundError:
            pass
        except (FormatError, OSError) as error:
            self._unreadable = str(error)
            self._read_only |= isinstance(error, TooNewError)

    @property
    def source(self) -> str | None:
        """Who vouched for the date, if anyone."""
        return self._date.source if self._date else None

    def monotonic(self) -> float:
        return time.monotonic()

    def unix(self) -> float:
        """Seconds since 1970. Without a `source`, only the system's guess."""
        date = self._date
        return max(self.monotonic() + date.offset, date.floor) if date else time.time()

    def set_from_laptop(self, unix: float) -> str:
        """Say what changed."""
        if not EARLIEST <= unix <= LATEST:
            raise ClockError("the laptop's own clock is wrong by years; set that first")
        with self._mutex:
            now = self.monotonic()
            self._record, self.fault = ClockRecord(seen=unix), None
            change = self._adopt(_LAPTOP, unix)
            self._refreshed = now  # so that the hardware clock is set before it is next read
            with contextlib.suppress(OSError):  # without the note, it still holds until a restart
                self._laptop_note.write_text(f"{unix:.3f} {now:.3f}\n")
            self._save()
        return change

    def refresh(self) -> str | None:
        """Ask the sources if it is time to, and say what changed."""
        with self._mutex:
            now = self.monotonic()
            if now - self._refreshed < REFRESH_SECONDS:
                return None
            self._refreshed = now
            hardware = _hardware_time()
            ntp = time.time() if ntp_synchronised() else None
            if self._date:
                self._advance()
                change = self._correct(ntp)
            else:
                change = self._find_date(hardware, ntp)
            if self._date:
                reset = self._compare(hardware, synchronised=ntp is not None)
                if change or reset or now - self._saved >= SAVE_SECONDS:
                    self._save()
            return change

    def close(self) -> None:
        if self._date and self._mutex.acquire(timeout=1):
            self._advance()
            self._save()
            self._mutex.release()

    def _find_date(self, hardware: float | None, ntp: float | None) -> str | None:
        offers = {
            _LAPTOP: self._laptop_time(),
            _HARDWARE: hardware and hardware - self._record.hardware_error,
            _NTP: None if self._unreadable else ntp,  # there is nothing to hold it to
        }
        self.fault = self._unreadable and f"{self._unreadable}; run `lipgate doors clock`"
        for source, date in offers.items():
            if date is None or not EARLIEST <= date <= LATEST:
                continue
            if source == _LAPTOP and date < self._record.seen - MAX_ALLOWANCE:
                self._record = ClockRecord(seen=date)  # it set the date back, with the card full
            behind = self._record.seen - date
            if source == _LAPTOP or behind <= self._record.allowance + _STEP_SECONDS:
                self.fault = None
                change = self._adopt(source, date)
                self._advance()
                return change
            self.fault = _disbelief(source, -behind)
        return None

    def _correct(self, ntp: float | None) -> str | None:
        assert self._date
        step = 0.0 if ntp is None else ntp - (self.monotonic() + self._date.offset)
        allowance = self._record.allowance
        self.fault = _disbelief(_NTP, step) if abs(step) > max(allowance, _STEP_SECONDS) else None
        if ntp is None or self.fault:
            return None
        if abs(step) <= _STEP_SECONDS:  # so it has not drifted, and need be allowed no more
            self._record = replace(self._record, allowance=min(allowance, SET_ERROR))
            return None
        self._record = replace(self._record, allowance=allowance - abs(step))
        self._adopt(_NTP, ntp)
        return f"set by {_NTP}, {step:+.0f} s"

    def _adopt(self, source: str, date: float) -> str:
        step = date - self.unix()
        self._date = _Date(source, date - self.monotonic(), self._record.seen)
        return f"set by {source}, {step:+.0f} s"

    def _advance(self) -> None:
        record, date = self._record, self.unix()
        drift = DRIFT * (date - record.seen) if record.seen else 0.0
        allowance = min(record.allowance + drift, MAX_ALLOWANCE)
        self._record = replace(record, seen=date, allowance=allowance)

    def _compare(self, hardware: float | None, synchronised: bool) -> bool:
        """Keep pace with the hardware clock, which is the better crystal. True if it was reset."""
        assert self._date
        error = hardware - self.monotonic() - self._date.offset if hardware else 0.0
        step = error - self._record.hardware_error
        if abs(step) <= _STEP_SECONDS:
            return False
        if hardware and not synchronised and abs(step) <= 2 * _STEP_SECONDS:
            self._adopt(self._date.source, hardware - self._record.hardware_error)
            return False
        self._record = replace(self._record, hardware_error=error)
        return True

    def _laptop_time(self) -> float | None:
        with contextlib.suppress(OSError, ValueError):
            then, monotonic_then = map(float, self._laptop_note.read_text().split())
            return then + self.monotonic() - monotonic_then
        return None

    def _save(self) -> None:
        self._saved = self.monotonic()
        if not self._read_only:
            with contextlib.suppress(OSError):  # the journal reports a card that takes no writes
                write_private(self._record_path, RECORD.dump_json(self._record))


def ntp_synchronised() -> bool:
    """The kernel's own flag, whichever NTP client runs. Setting the clock by hand clears it."""
    timex = ctypes.create_string_buffer(256)  # all zero: read, and change nothing
    return 0 <= ctypes.CDLL(None).adjtimex(timex) < _TIME_ERROR


def _hardware_time() -> float | None:
    with contextlib.suppress(OSError, ValueError):  # there is none, or its oscillator has stopped
        if EARLIEST <= (seconds := int(RTC.read_text())) <= LATEST:
            return seconds
    return None


def _disbelief(source: str, step: float) -> str:
    way = "ahead of" if step > 0 else "behind"
    return (
        f"{source} is {abs(step):,.0f} s {way} the door's date, and is ignored; "
        "if the door is wrong, run `lipgate doors clock`"
    )
