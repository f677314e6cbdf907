"""What a door has learned of one user's face since they enrolled."""

from dataclasses import dataclass

from device.matching.template import MAX_LOOKS, FaceTemplate


@dataclass(frozen=True, slots=True, eq=False)
class Overlay:
    anchor: bytes
    """The digest of the enrolled template that these looks were checked against."""
    template: FaceTemplate
    """The oldest look first."""

    def joined(self, later: "Overlay") -> "Overlay":
        """With the later looks, in place of the oldest if there is no room."""
        looks = [*self.template.looks, *later.template.looks]
        return Overlay(self.anchor, FaceTemplate.of(looks[-MAX_LOOKS:]))
