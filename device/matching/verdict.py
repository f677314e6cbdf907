"""The answer to one attempt."""

from dataclasses import dataclass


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

    @property
    def granted(self) -> bool:
        return self.user is not None
