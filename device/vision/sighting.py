"""One face in one frame, and the layout of its patches."""

from dataclasses import dataclass

import numpy as np

from device.vision.face_picture import FacePicture
from device.vision.phase import Problem
from device.vision.pose import Pose
from device.vision.tone import Tone

# The face patch runs from the brows to the chin. Its unit is the span of the outer eye corners,
# never the mouth's own size, which is the signal.
FACE_SHAPE = (80, 72)
EYE_SPAN = 48
NOSE_BASE = 35.5 + 40j
# The mouth patch is one eye span wide, at twice the face patch's resolution.
MOUTH_SHAPE = (64, 96)
MOUTH_IN_FACE = Pose(11.75 + 37.5j, 0.5)


@dataclass(frozen=True, slots=True)
class Sighting:
    time: float
    track: int
    """Changes whenever the face is lost or swapped."""
    mouth: np.ndarray
    """MOUTH_SHAPE, grey uint8."""
    face: np.ndarray
    """FACE_SHAPE, grey uint8."""
    pose: Pose
    """Of the face patch in the frame."""
    landmarks: np.ndarray | None
    """(468, 2) frame pixels, whenever the network answers, which may be a few frames late."""
    brightness: float
    """The face's mean grey level, 0 to 255."""
    problem: Problem | None
    picture: FacePicture | None = None
    """Of the whole face. It comes with the landmarks."""
    tone: Tone = Tone.UNKNOWN
    flicker: float = 0.0
    """The depth of the mains flicker that was taken out of the patches, as a share of the light."""

    @property
    def eye_span(self) -> float:
        """In frame pixels."""
        return abs(self.pose.step) * EYE_SPAN
