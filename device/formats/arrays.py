"""Named arrays as versioned bytes, in the safetensors format."""

from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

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
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return safetensors.numpy.save({"version": np.array([self.version], np.int32), **contiguous})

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
