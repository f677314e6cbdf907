"""The work on an utterance that is the same whoever it is compared with."""

import numpy as np

from device.matching.features import timed_features
from device.matching.identity import MouthTexture
from device.matching.patches import patches_of, warp
from device.vision.utterance import Utterance

AS_SEEN = np.eye(2, 3)


class Probe:
    def __init__(self, utterance: Utterance) -> None:
        self._patches = patches_of(utterance.mouths)
        self.portrait = MouthTexture(self._patches)
        self._features: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def features(self, registration: np.ndarray = AS_SEEN) -> tuple[np.ndarray, np.ndarray]:
        """`timed_features` of the patches, once the (2, 3) registration has moved them."""
        key = registration.tobytes()
        if key not in self._features:
            self._features[key] = timed_features(warp(self._patches, registration))
        return self._features[key]
