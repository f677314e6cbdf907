"""Named arrays as versioned bytes, in the safetensors format."""

from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from device.errors import LipgateError
from device.formats import versions
from device.formats.errors import DamagedError

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class ArrayDocument:
    """One kind of array file. The caller checks the names, shapes and types that it gets back."""

    name: str
    version: int = 1
    upgrades: versions.Upgrades = field(default_factory=dict)

    def dump(self, arrays: Arrays) -> bytes:
        return pack(self.version, arrays)

    def load(self, data: bytes) -> Arrays:
        try:
            arrays = safetensors.numpy.load(data)
            found = arrays.pop("version").item()
        except (SafetensorError, KeyError, ValueError, TypeError) as cause:
            raise self.damaged() from cause
        found = versions.check(self.name, found, self.version)
        return versions.upgrade(self.name, arrays, found, self.version, self.upgrades)

    def damaged(self) -> DamagedError:
        return DamagedError(f"the {self.name} is damaged")


def pack(version: int, arrays: dict[str, np.ndarray]) -> bytes:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save({"version": np.array([version], np.int32), **contiguous})


def unpack(
    data: bytes, what: str, version: int, error: type[LipgateError]
) -> dict[str, np.ndarray]:
    try:
        arrays = safetensors.numpy.load(data)
        found = arrays.pop("version").item()
    except (SafetensorError, KeyError, ValueError, TypeError) as cause:
        raise error(f"the {what} is damaged") from cause
    if found != version:
        raise error(f"the {what} has version {found}, and this Lipgate reads version {version}")
    return arrays
