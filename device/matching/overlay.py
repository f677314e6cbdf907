"""What a door has learned of one user's face since they enrolled."""

from dataclasses import dataclass

import numpy as np

MAX_LOOKS = 8
_NEW_LOOK = 0.2  # descriptor distance within which a look takes an old one's place


@dataclass(frozen=True, slots=True, eq=False)
class Overlay:
    anchor: bytes
    """The digest of the enrolled face that these looks were checked against."""
    descriptors: np.ndarray
    """(looks, 128) float32, the oldest first."""

    def joined(self, later: "Overlay") -> "Overlay":
        """With the later looks, and without those that they repeat or crowd out."""
        if later.anchor != self.anchor:
            return later
        distances = np.linalg.norm(self.descriptors[:, None] - later.descriptors, axis=2)
        distinct = self.descriptors[distances.min(axis=1) > _NEW_LOOK]
        return Overlay(self.anchor, np.concatenate([distinct, later.descriptors])[-MAX_LOOKS:])
