"""What the cable and the stick need from the running door."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from device.access.events import Entry, Event
from device.access.roster import Roster
from device.vision.phase import Phase, Problem

IDLE_SECONDS = 60
"""Recording ends after this long without a take."""


@dataclass(frozen=True, slots=True)
class Glimpse:
    """What the camera makes of someone who is being enrolled."""

    phase: Phase
    problem: Problem | None = None
    take: bytes | None = None
    """A finished utterance, as `Utterance.to_bytes` gives it. Each is handed over once."""


class DoorServices(Protocol):
    """Called on the link's own threads, one call at a time, and never on the frame loop."""

    def prepare(self, roster: Roster) -> Callable[[], None]:
        """Get ready to serve `roster`, or raise a LipgateError that says why it cannot be served.

        Nothing changes until the returned function is called, which cannot fail.
        """

    def jumper_set(self) -> bool:
        """Right from the first call: a false "off" at boot would re-arm a forgotten jumper."""

    def note(self, event: Event) -> None:
        """Add to the audit log."""

    def status(self) -> Mapping[str, str]:
        """Labelled lines for the administrator."""

    def suspended(self) -> Sequence[str]:
        """The IDs of users whom this door has suspended for wrong passwords."""

    def doctor(self) -> tuple[bool, str]:
        """Whether all is well, and the report. It never fires the relay."""

    def log_id(self) -> str:
        """Changes whenever the log's sequence numbers start again."""

    def log_after(self, sequence: int, limit: int) -> Sequence[Entry]:
        """Later entries, oldest first."""

    def clock_trusted(self) -> bool: ...

    def set_clock(self, now: float) -> None:
        """Trust that it is `now` in Unix seconds, and log it."""

    def set_recording(self, recording: bool) -> None:
        """While recording, utterances become takes and are never judged."""

    def glimpse(self) -> Glimpse: ...

    def signal_stick(self, succeeded: bool) -> None:
        """Tell whoever holds the stick how it went, by light and buzzer."""
