"""dlib's face recognition network on LiteRT: a picture of a face to its descriptor."""

import functools
import weakref
from pathlib import Path

import cv2
import numpy as np

from device.vision.face_picture import CHIP_SIDE, FacePicture
from device.vision.model_files import FACE_NETWORK, check_face_network
from device.vision.networks import Network

_BLANK = np.full((CHIP_SIDE, CHIP_SIDE, 3), (104, 117, 122), np.uint8)  # the network's mean colour
# Most of what the network gives is the same for any picture, and only hides how faces differ.
_COMMON_SHARE = 0.8


class FaceNetwork:
    def __init__(self, models: Path) -> None:
        self._network = Network(check_face_network(models))
        self._known = weakref.WeakKeyDictionary[FacePicture, np.ndarray]()
        self._common = _COMMON_SHARE * self.activations(_BLANK)

    def describe(self, picture: FacePicture) -> np.ndarray:
        """The activations less what all pictures share: found once, and forgotten with it."""
        if (known := self._known.get(picture)) is None:
            known = self._known[picture] = self.activations(picture.chip) - self._common
        return known

    def activations(self, chip: np.ndarray) -> np.ndarray:
        """dlib's 128 numbers and then the flattened 4 × 4 map, for a B, G, R uint8 chip."""
        levels = cv2.cvtColor(chip, cv2.COLOR_BGR2RGB).astype(np.float32)
        return np.concatenate([output.ravel() for output in self._network.run(levels)])


def load_face_network(models: Path) -> FaceNetwork | None:
    """The process's one network from this folder, or None if it has not been fetched.

    Raises ModelError if it is damaged.
    """
    return _loaded(models) if (models / FACE_NETWORK).exists() else None


_loaded = functools.cache(FaceNetwork)
