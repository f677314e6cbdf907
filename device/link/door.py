"""What the link needs from the running door."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from device.access.credentials import Card
from device.access.events import Entry, Event
from device.access.orders import Order
from device.access.roster import Roster
from device.vision.phase import Phase, Problem

if TYPE_CHECKING:
    from device.vision.sighting import Sighting

IDLE_SECONDS = 60
"""Recording ends after this long without a take."""
ReadProfile = Callable[[bytes], bytes]
"""From a profile's name to its content. Raises a LipgateError if it is lost."""


@dataclass(frozen=True, slots=True)
class FaceView:
    """Where a face is in the picture, and how well it shows."""

    x: float
    y: float
    """The base of the nose, as shares of the frame's width and height."""
    size: float
    """The eye span, as a share of the width."""
    eye_span: float
    """In the frame's pixels."""
    brightness: float

    @classmethod
    def of(cls, sighting: "Sighting", shape: Sequence[int]) -> "FaceView":
        """`shape` is the frame's: height, then width."""
        from device.vision.sighting import NOSE_BASE  # needs numpy, which the link does without

        nose, span = complex(sighting.pose.place(NOSE_BASE)), float(sighting.eye_span)
        height, width = shape[:2]
        return cls(
            nose.real / width, nose.imag / height, span / width, span, float(sighting.brightness)
        )


@dataclass(frozen=True, slots=True)
class Glimpse:
    """What the camera sees while it is lent to the laptop."""

    phase: Phase
    problem: Problem | None = None
    take: bytes | None = None
    """A finished utterance, as `Utterance.to_bytes` gives it. Each is handed over once."""
    picture: bytes | None = None
    """The latest frame as JPEG, if it was asked for."""
    face: FaceView | None = None


@dataclass(frozen=True, slots=True)
class DoorReport:
    """How a door is at one moment. It names users by their IDs."""

    time: float | None = None
    """Unix seconds, if it trusts its clock."""
    lines: dict[str, str] = field(default_factory=dict)
    """Labelled, and worded for the administrator."""
    faults: dict[str, str] = field(default_factory=dict)
    has_roster: bool = True
    """False while it admits nobody, whatever it has stored."""
    alarm: str | None = None
    lockdown: bool = False
    held_open: str | None = None
    """What keeps it unlocked."""
    waits: dict[str, float] = field(default_factory=dict)
    """Seconds left, for a user or for a kind of stranger."""
    suspended: frozenset[str] = frozenset()
    """By the door itself, for wrong guesses."""
    unscorable: dict[str, str] = field(default_factory=dict)
    """Users whose profile it cannot use, and why."""


class DoorServices(Protocol):
    """Called on the link's own threads, and never on the frame loop."""

    def prepare(self, roster: Roster, read_profile: ReadProfile) -> Callable[[], None]:
        """Get ready to serve `roster`, or raise a LipgateError that says why it cannot be served.

        Nothing changes until the returned function is called, which cannot fail.
        """

    def roster_fault(self, cause: str | None) -> None:
        """Report that the roster cannot be read or stored, or that it can again."""

    def lapsed(self) -> Collection[str]:
        """Users whose profiles have gone unused for longer than the site keeps them."""

    def jumper_set(self) -> bool:
        """Right from the first call: a false "off" at boot would re-arm a forgotten jumper."""

    def note(self, event: Event) -> None:
        """Add to the audit log."""

    def report(self) -> DoorReport: ...

    def obey(self, order: Order) -> None:
        """Carry out and log an order that the link has checked, or raise a LipgateError."""

    def doctor(self) -> tuple[bool, str]:
        """Whether all is well, and the report. It never fires the relay."""

    def log_id(self) -> str:
        """Changes whenever the log's sequence numbers start again."""

    def log_after(self, sequence: int, limit: int) -> Sequence[Entry]:
        """Later entries, oldest first."""

    def set_clock(self, now: float) -> None:
        """Trust that it is `now` in Unix seconds, and log it."""

    def set_recording(self, recording: bool) -> None:
        """While recording, the door signals it, and utterances become takes and are not judged."""

    def glimpse(self, picture: bool) -> Glimpse: ...

    def capture_card(self) -> Card | None:
        """For a short while after each call, a card is handed back here and is not judged."""

    def signal_stick(self, succeeded: bool) -> None:
        """Tell whoever holds the stick how it went, by light and buzzer."""
