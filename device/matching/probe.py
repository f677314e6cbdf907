"""The work on an utterance that is the same whoever it is compared with. Each part is done once."""

from functools import cached_property

import numpy as np

from device.matching.descriptor import Describer
from device.matching.identity import Texture
from device.matching.password import Speech
from device.matching.patches import patches_of, warp
from device.matching.prints import PrintSigns
from device.vision.face_picture import FacePicture
from device.vision.utterance import Utterance

AS_SEEN = np.eye(2, 3)
_EYES = np.s_[::4, 4:36, 12:60]  # of the face patches: PATCH_SHAPE, from brows to nose


class View:
    """An utterance's patches one way round: as they were seen, or in a mirror."""

    def __init__(self, mouths: np.ndarray, eyes: np.ndarray) -> None:
        """Each is (frames, *PATCH_SHAPE)."""
        self.mouth_patches, self.eye_patches = mouths, eyes
        self._registered: dict[bytes, np.ndarray] = {}
        self._speech: dict[bytes, Speech] = {}

    @cached_property
    def mouth(self) -> Texture:
        return Texture(self.mouth_patches)

    @cached_property
    def eyes(self) -> Texture:
        return Texture(self.eye_patches)

    def registered(self, registration: np.ndarray) -> np.ndarray:
        """The mouth's patches, once the (2, 3) registration has moved them."""
        key = registration.tobytes()
        if key not in self._registered:
            self._registered[key] = warp(self.mouth_patches, registration)
        return self._registered[key]

    def speech(self, registration: np.ndarray = AS_SEEN) -> Speech:
        key = registration.tobytes()
        if key not in self._speech:
            self._speech[key] = Speech(self.registered(registration))
        return self._speech[key]


class Probe:
    def __init__(self, utterance: Utterance) -> None:
        self.utterance = utterance
        self.plain = View(patches_of(utterance.mouths), utterance.faces[_EYES].astype(np.float32))
        self.speech = self.plain.speech

    @cached_property
    def mirrored(self) -> View:
        plain = self.plain
        return View(plain.mouth_patches[..., ::-1].copy(), plain.eye_patches[..., ::-1].copy())

    @property
    def pictures(self) -> tuple[FacePicture, ...]:
        """The latest two, so that the face which is known is the one that speaks."""
        return self.utterance.pictures[-2:] if len(self.utterance.faces) else ()

    def descriptors(self, network: Describer | None) -> np.ndarray | None:
        """(pictures, descriptor.SIZE), or None without pictures or a network."""
        if network is None or not self.pictures:
            return None
        return np.stack([network.describe(picture) for picture in self.pictures])

    @cached_property
    def print_signs(self) -> PrintSigns:
        return PrintSigns.of(self.utterance.faces, self.pictures[-1])
