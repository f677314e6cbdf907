"""A person's face, as a few looks: one for each sitting, light or beard that they were seen in."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from device.formats.arrays import ArrayDocument, Arrays
from device.matching import descriptor
from device.matching.patches import PATCH_SHAPE
from device.matching.quantize import Quantized, is_laid_out

MAX_LOOKS = 4
# Raise the version with any change to the network, the descriptor or the textures.
_DOCUMENT = ArrayDocument("face template")
_SHAPES = {"descriptors": (descriptor.SIZE,), "mouths": PATCH_SHAPE, "eyes": PATCH_SHAPE}


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    descriptor: np.ndarray
    """(descriptor.SIZE,), normalised."""
    mouth: np.ndarray
    eyes: np.ndarray
    """UMACE filters of PATCH_SHAPE."""


@dataclass(frozen=True, eq=False)
class FaceTemplate:
    """Each field has a row for each look."""

    descriptors: Quantized
    mouths: Quantized
    eyes: Quantized

    @classmethod
    def of(cls, looks: Sequence[Look]) -> "FaceTemplate":
        columns = zip(*((look.descriptor, look.mouth, look.eyes) for look in looks), strict=True)
        return cls(*(Quantized.of(np.stack(column)) for column in columns))

    @property
    def looks(self) -> list[Look]:
        return list(map(Look, self.descriptors.values, self.mouths.values, self.eyes.values))

    @functools.cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.descriptors.codes.tobytes()).digest()

    def to_bytes(self) -> bytes:
        return pack_matrices(_DOCUMENT, {name: getattr(self, name) for name in _SHAPES})

    @classmethod
    def from_bytes(cls, data: bytes) -> "FaceTemplate":
        stored = _DOCUMENT.load(data)
        count = stored.get("descriptors", np.empty(0)).size // descriptor.SIZE
        if not 0 < count <= MAX_LOOKS:
            raise _DOCUMENT.damaged()
        shapes = {name: (count, *shape) for name, shape in _SHAPES.items()}
        return cls(**checked_matrices(_DOCUMENT, stored, shapes))


def pack_matrices(document: ArrayDocument, matrices: dict[str, Quantized]) -> bytes:
    stored: Arrays = {}
    for name, matrix in matrices.items():
        stored |= matrix.to_arrays(name)
    return document.dump(stored)


def checked_matrices(
    document: ArrayDocument, stored: Arrays, shapes: dict[str, tuple[int, ...]]
) -> dict[str, Quantized]:
    """The quantized matrices of a loaded document, which must have just these names and shapes."""
    if not is_laid_out(stored, shapes, {}):
        raise document.damaged()
    matrices = {name: Quantized.from_arrays(stored, name) for name in shapes}
    # Every row is at most of unit length. A larger scale would make any face seem alike.
    if not all(((each.scales > 0) & (each.scales < 0.01)).all() for each in matrices.values()):
        raise document.damaged()
    return matrices
