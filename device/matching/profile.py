"""One person's templates and password, and their stored form: sections, each with a version."""

import functools
import hashlib
from dataclasses import dataclass

import numpy as np

from device.formats.arrays import ArrayDocument, Arrays
from device.formats.errors import DamagedError, FormatError
from device.matching.password import PasswordModel
from device.matching.patches import PATCH_SHAPE
from device.matching.quantize import Quantized

VERSION = 2
MAX_BYTES = 400_000
DESCRIPTOR_SIZE = 128
MAX_DESCRIPTORS = 16
ProfileError = FormatError

# A section is tied to how it is scored: raise its version with any change to its features. None
# has upgrades, since a profile is trained again from its takes.
_PROFILE = ArrayDocument("profile", VERSION)
_MOUTH = ArrayDocument("profile's mouth filter")
_FACE = ArrayDocument("profile's face template")


@dataclass(frozen=True, eq=False)
class FaceTemplate:
    descriptors: Quantized
    """(looks, DESCRIPTOR_SIZE)."""

    @functools.cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.to_bytes()).digest()

    def to_bytes(self) -> bytes:
        return _FACE.dump(_stored(self.descriptors))

    @classmethod
    def from_bytes(cls, data: bytes) -> "FaceTemplate":
        descriptors = _quantized(_FACE, data)
        looks, size = descriptors.codes.shape
        if not (0 < looks <= MAX_DESCRIPTORS and size == DESCRIPTOR_SIZE):
            raise _FACE.damaged()
        return cls(descriptors)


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
            "mouth": _MOUTH.dump(_stored(self.filter)),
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
        filter_ = _quantized(_MOUTH, sections["mouth"])
        if filter_.codes.shape != PATCH_SHAPE:
            raise _MOUTH.damaged()
        return cls(
            filter_,
            PasswordModel.from_bytes(sections["password"]),
            FaceTemplate.from_bytes(sections["face"]) if "face" in sections else None,
            PasswordModel.from_bytes(sections["duress"]) if "duress" in sections else None,
        )


def _stored(matrix: Quantized) -> Arrays:
    return {"codes": matrix.codes, "scales": matrix.scales}


def _quantized(document: ArrayDocument, data: bytes) -> Quantized:
    match document.load(data):
        case {"codes": codes, "scales": scales, **others} if (
            not others
            and (codes.dtype, codes.ndim) == (np.int8, 2)
            and (scales.dtype, scales.shape) == (np.float32, (len(codes), 1))
            and np.isfinite(scales).all()
        ):
            return Quantized(codes, scales)
    raise document.damaged()
