"""Named arrays as versioned bytes, in the safetensors format."""

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from device.errors import LipgateError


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
