"""What the camera sees, in the words that the rest of the door uses."""

from enum import StrEnum


class Phase(StrEnum):
    EMPTY = "empty"
    UNFIT = "unfit"
    """A face that cannot be judged; a `Problem` says why."""
    SETTLING = "settling"
    """A fit face that has not yet paused, or the door is not listening."""
    READY = "ready"
    SPEAKING = "speaking"
    """An attempt is under way."""


class Problem(StrEnum):
    """Why there is no utterance."""

    NO_FACE = "no face"
    TOO_DARK = "too dark"
    TOO_SMALL = "too small"
    TURNED_AWAY = "turned away"
    NO_MOTION = "no motion"
    FACE_LOST = "face lost"
    TOO_LONG = "too long"
    GLARE = "too bright"
    FLICKER = "flickering light"
    SLOW_CAMERA = "camera too slow"
    MOUTH_OUTSIDE = "mouth out of the picture"
    MOUTH_COVERED = "mouth covered"
    SLOW_MOTION = "slow motion"
    """Only of a clip."""
