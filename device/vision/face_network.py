"""dlib's face recognition network on LiteRT: a picture of a face to its descriptor."""

import functools
import threading
import weakref
from pathlib import Path

import cv2
import numpy as np

from device.vision.face_picture import FacePicture
from device.vision.model_files import FACE_NETWORK, check_face_network
from device.vision.networks import Network


class FaceNetwork:
    """Safe to share between threads. LiteRT lets the others run while it works."""

    def __init__(self, models: Path) -> None:
        self._network = Network(check_face_network(models))
        self._mutex = threading.Lock()
        self._known = weakref.WeakKeyDictionary[FacePicture, np.ndarray]()

    def describe(self, picture: FacePicture) -> np.ndarray:
        """(128,) float32, worked out once for each picture and forgotten with it."""
        with self._mutex:
            if picture not in self._known:
                levels = cv2.cvtColor(picture.chip, cv2.COLOR_BGR2RGB).astype(np.float32)
                self._known[picture] = self._network.run(levels)[0].ravel()
            return self._known[picture]


def load_face_network(models: Path) -> FaceNetwork | None:
    """The process's one network from this folder, or None if it has not been fetched.

    Raises ModelError if it is damaged.
    """
    return _loaded(models) if (models / FACE_NETWORK).exists() else None


_loaded = functools.cache(FaceNetwork)
