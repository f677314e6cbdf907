"""One person's templates and password, and their stored form: sections, each with a version."""

from dataclasses import dataclass

import numpy as np

from device.formats.arrays import ArrayDocument
from device.formats.errors import DamagedError
from device.matching.password import PasswordModel
from device.matching.patches import PATCH_SHAPE
from device.matching.quantize import Quantized
from device.matching.template import FaceTemplate, checked_matrices, pack_matrices

VERSION = 2
MAX_BYTES = 400_000

# A section is tied to how it is scored: raise its version with any change to its features. None
# has upgrades, since a profile is trained again from its takes.
_PROFILE = ArrayDocument("profile", VERSION)
_MOUTH = ArrayDocument("profile's mouth filter")


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    filter: Quantized
    """The mouth's UMACE filter: PATCH_SHAPE, of unit length."""
    password: PasswordModel
    face: FaceTemplate | None = None
    """None if it was trained without face pictures or the network, and so uses UMACE alone."""
    duress: PasswordModel | None = None

    def to_bytes(self) -> bytes:
        optional = {"face": self.face, "duress": self.duress}
        sections = {
            "mouth": pack_matrices(_MOUTH, {"filter": self.filter}),
            "password": self.password.to_bytes(),
            **{name: section.to_bytes() for name, section in optional.items() if section},
        }
        return _PROFILE.dump(
            {name: np.frombuffer(each, np.uint8) for name, each in sections.items()}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Profile":
        """Raises TooOldError if it must be trained again, TooNewError or DamagedError."""
        if len(data) > MAX_BYTES:
            raise DamagedError(f"the profile is larger than {MAX_BYTES:,} bytes")
        sections = {name: array.tobytes() for name, array in _PROFILE.load(data).items()}
        if sections.keys() - {"face", "duress"} != {"mouth", "password"}:
            raise _PROFILE.damaged()
        mouth = checked_matrices(_MOUTH, _MOUTH.load(sections["mouth"]), {"filter": PATCH_SHAPE})
        return cls(
            mouth["filter"],
            PasswordModel.from_bytes(sections["password"]),
            FaceTemplate.from_bytes(sections["face"]) if "face" in sections else None,
            PasswordModel.from_bytes(sections["duress"]) if "duress" in sections else None,
        )
