"""The answer to one attempt."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the door's policy runs without numpy
    from device.matching.overlay import Overlay


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: str
    """For the administrator and the log. The person at the door is never told."""
    score: float | None = None
    """Both gates in one number, 0 or more exactly when granted; None if nothing was scored."""
    user: str | None = None
    """The ID of the user who is granted."""
    face_of: str | None = None
    """The ID of the user whose face was seen with a wrong password."""
    lamp_fault: bool = False
    """The lamp did not show, so the denial is no fault of the person's."""
    duress: bool = False
    """The user is granted on their duress password."""
    marginal: bool = False
    """The face only just failed, and the user is granted because a card named them."""
    face_score: float | None = None
    password_score: float | None = None
    """Each gate's own margin, for the user who came nearest."""
    lesson: "Overlay | None" = field(default=None, compare=False, repr=False)
    """What the door may learn from this grant, once the face is known to be live."""

    @property
    def granted(self) -> bool:
        return self.user is not None
