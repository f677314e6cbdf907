"""Phones film in high dynamic range by default. Shown as it is, such video is flat and pale."""

import cv2
import numpy as np

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them

# The two curves of BT.2100, from signal to light.
_SIGNAL = np.linspace(0, 1, 256)
_PQ_ROOT = _SIGNAL ** (1 / 78.84375)
_PQ_NITS = 1e4 * ((_PQ_ROOT - 0.8359375).clip(0) / (18.8515625 - 18.6875 * _PQ_ROOT)) ** 6.277394636
_HLG_SCENE = np.where(
    _SIGNAL <= 0.5, _SIGNAL**2 / 3, (np.exp((_SIGNAL - 0.55991073) / 0.17883277) + 0.28466892) / 12
)
_BT2020_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]]
)  # in B, G, R order
_PAPER_WHITE = 203  # cd/m², by BT.2408
_KNEE = 0.6  # of paper white; faces are darker, and highlights are compressed into the rest
_WHITE = 4095  # twelve bits of linear light


def _linear(nits: np.ndarray) -> np.ndarray:
    light = nits / _PAPER_WHITE
    light = np.minimum(light, _KNEE) + (1 - _KNEE) * np.tanh((light - _KNEE).clip(0) / (1 - _KNEE))
    return np.round(_WHITE * light).astype(np.uint16)


_DECODE = {PQ: _linear(_PQ_NITS), HLG: _linear(1000 * _HLG_SCENE**1.2)}
_ENCODE = np.round(255 * np.linspace(0, 1, _WHITE + 1) ** (1 / 2.4)).astype(np.uint8)


def to_standard_range(image: np.ndarray, transfer: int) -> np.ndarray:
    """A (height, width, 3) uint8 picture as an ordinary camera would have taken it."""
    if transfer not in _DECODE:
        return image
    linear = cv2.transform(cv2.LUT(image, _DECODE[transfer]), _BT2020_TO_BT709)
    return _ENCODE.take(linear, mode="clip")
