"""The work on an utterance that is the same whoever it is compared with."""

from typing import Protocol

import numpy as np

from device.matching.identity import MouthTexture
from device.matching.password import Speech
from device.matching.patches import patches_of, warp
from device.vision.face_picture import FacePicture
from device.vision.utterance import Utterance

AS_SEEN = np.eye(2, 3)


class Describer(Protocol):
    def describe(self, picture: FacePicture) -> np.ndarray:
        """The (128,) descriptor. Asking again for the same picture must cost next to nothing."""


class Probe:
    def __init__(self, utterance: Utterance) -> None:
        self.utterance = utterance
        self.patches = patches_of(utterance.mouths)
        self.texture = MouthTexture(self.patches)
        self._speech: dict[bytes, Speech] = {}

    def descriptor(self, network: Describer | None) -> np.ndarray | None:
        """(128,): the mean over the utterance's pictures."""
        if network is None or not self.utterance.pictures:
            return None
        return np.mean([network.describe(each) for each in self.utterance.pictures], axis=0)

    def speech(self, registration: np.ndarray = AS_SEEN) -> Speech:
        """Of the patches, once the (2, 3) registration has moved them."""
        key = registration.tobytes()
        if key not in self._speech:
            self._speech[key] = Speech(warp(self.patches, registration))
        return self._speech[key]
