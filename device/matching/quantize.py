"""Arrays kept as int8, with a float32 scale for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from device.formats.arrays import Arrays

Layout = dict[str, tuple[type, tuple[int, ...]]]
"""The type and shape of each stored array."""


@dataclass(frozen=True, slots=True, eq=False)
class Quantized:
    codes: np.ndarray
    """(..., n) int8."""
    scales: np.ndarray
    """(..., 1) float32."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Quantized":
        scales = (abs(values).max(axis=-1, keepdims=True) / 127 + 1e-20).astype(np.float32)
        return cls(np.round(values / scales).astype(np.int8), scales)

    @classmethod
    def joined(cls, parts: Sequence["Quantized"]) -> "Quantized":
        codes, scales = [each.codes for each in parts], [each.scales for each in parts]
        return cls(np.concatenate(codes), np.concatenate(scales))

    @classmethod
    def from_arrays(cls, stored: Arrays, name: str) -> "Quantized":
        return cls(stored[name], stored[f"{name}.scales"])

    def to_arrays(self, name: str) -> Arrays:
        return {name: self.codes, f"{name}.scales": self.scales}

    @property
    def values(self) -> np.ndarray:
        return self.codes * self.scales

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """(k, ...): (k, n) vectors by every row. Scaling afterwards touches fewer numbers."""
        products = vectors @ self.codes.reshape(-1, vectors.shape[1]).astype(np.float32).T
        products *= self.scales.ravel()
        return products.reshape(len(vectors), *self.codes.shape[:-1])


def is_laid_out(stored: Arrays, matrices: dict[str, tuple[int, ...]], others: Layout) -> bool:
    """Whether it holds quantized matrices of these shapes, these other arrays, and no more."""
    layout = dict(others)
    for name, shape in matrices.items():
        layout |= {name: (np.int8, shape), f"{name}.scales": (np.float32, (*shape[:-1], 1))}
    return {name: (array.dtype.type, array.shape) for name, array in stored.items()} == layout
