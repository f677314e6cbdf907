"""What the reader is asked for, and what it makes of a frame. It imports no heavy library."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from device.vision.phase import Phase, Problem

if TYPE_CHECKING:
    from device.matching.verdict import Verdict
    from device.vision.sighting import Sighting
    from device.vision.utterance import Utterance


class Mode(Enum):
    JUDGE = auto()
    WAIT = auto()
    """Follow faces, but start no attempt."""
    REST = auto()
    """The door is unlocked, so look at nobody. With onlookers already in view, it is as WAIT."""
    RECORD = auto()
    """Give takes for enrolment, and never a verdict."""


@dataclass(frozen=True, slots=True)
class Reading:
    phase: Phase
    problem: Problem | None = None
    verdict: "Verdict | None" = None
    take: "Utterance | None" = None
    lamp: float = 0.0
    """How bright the lamp should now be, from 0 to 1."""
    sighting: "Sighting | None" = None
    """Of the face that the door attends to."""
    aborted: Problem | None = None
    """Why an attempt has just ended with nothing scored. That is nobody's failure."""
    verdict_age: float = 0.0
    """Stream seconds since the verdict's utterance went to the matcher."""
