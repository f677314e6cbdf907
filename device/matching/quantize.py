"""Arrays kept as int8, with a float32 scale for each row."""

from dataclasses import dataclass

import numpy as np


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

    @property
    def values(self) -> np.ndarray:
        return self.codes * self.scales

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """(k, ...): (k, n) vectors by every row. Scaling afterwards touches fewer numbers."""
        products = vectors @ self.codes.reshape(-1, vectors.shape[1]).astype(np.float32).T
        products *= self.scales.ravel()
        return products.reshape(len(vectors), *self.codes.shape[:-1])
