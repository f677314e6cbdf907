"""The mouth's motion from rest to rest, at one frame rate whatever the camera's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from device.formats.arrays import ArrayDocument, Arrays
from device.vision.face_picture import PICTURE_SHAPE, FacePicture
from device.vision.sighting import FACE_SHAPE, MOUTH_SHAPE, Sighting

RATE = 25  # frames a second
MARGIN = 0.2  # seconds of rest kept before and after the motion
MAX_SECONDS = 12.0  # an 8 s password, said slowly
MAX_PICTURES = 3
_MAX_FRAMES = (MAX_SECONDS + 1) * RATE


def _without_pictures(stored: Arrays) -> Arrays:
    return stored | {
        "faces": np.empty((0, *FACE_SHAPE), np.uint8),
        "pictures": np.empty((0, *PICTURE_SHAPE), np.uint8),
    }


_DOCUMENT = ArrayDocument("mouth track", 2, {1: _without_pictures})


def pictures_of(sightings: Iterable[Sighting], start: float) -> tuple[FacePicture, ...]:
    """The pictures that an utterance keeps: the last before it starts, and the next few.

    They are the earliest so that the network is done with them before the lips come to rest.
    """
    pictures: list[FacePicture] = []
    for sighting in sightings:
        if picture := sighting.picture:
            pictures = [picture] if sighting.time <= start else [*pictures, picture]
            if len(pictures) == MAX_PICTURES:
                break
    return tuple(pictures)


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    start: float
    end: float
    """Stream seconds of the first and last motion."""
    mouths: np.ndarray
    """(frames, *MOUTH_SHAPE) uint8 at RATE, from MARGIN before the start to MARGIN past the end."""
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, *FACE_SHAPE), np.uint8))
    """(frames, *FACE_SHAPE) uint8, at the same times."""
    pictures: tuple[FacePicture, ...] = ()
    """Neither these nor `faces` are in a take of release 0.1.0, or a clip of a mouth alone."""

    @property
    def duration(self) -> float:
        return self.end - self.start

    @classmethod
    def cut(cls, sightings: Sequence[Sighting], start: float, end: float) -> "Utterance":
        count = round((end - start + 2 * MARGIN) * RATE) + 1
        places = np.interp(
            start - MARGIN + np.arange(count) / RATE,
            [sighting.time for sighting in sightings],
            np.arange(len(sightings)),
        ).tolist()
        mouths = _blended([sighting.mouth for sighting in sightings], places)
        if not (pictures := pictures_of(sightings, start)):
            return cls(start, end, mouths)
        faces = _blended([sighting.face for sighting in sightings], places)
        return cls(start, end, mouths, faces, pictures)

    def mirrored(self) -> "Utterance":
        pictures = tuple(picture.mirrored() for picture in self.pictures)
        mouths, faces = (
            np.ascontiguousarray(each[..., ::-1]) for each in (self.mouths, self.faces)
        )
        return Utterance(self.start, self.end, mouths, faces, pictures)

    def to_bytes(self) -> bytes:
        pictures = np.array([picture.pixels for picture in self.pictures], np.uint8)
        stored = {
            "span": np.array([self.start, self.end]),
            "mouths": self.mouths,
            "faces": self.faces,
            "pictures": pictures.reshape(-1, *PICTURE_SHAPE),
        }
        return _DOCUMENT.dump(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Utterance":
        match _DOCUMENT.load(data):
            case {"span": span, "mouths": mouths, "faces": faces, "pictures": pictures} if (
                span.shape == (2,)
                and 0 <= span[1] - span[0] <= MAX_SECONDS
                and _is_stack(mouths, MOUTH_SHAPE, 2, _MAX_FRAMES)
                and _is_stack(faces, FACE_SHAPE, 0, _MAX_FRAMES)
                and _is_stack(pictures, PICTURE_SHAPE, 0, MAX_PICTURES)
            ):
                start, end = span.tolist()
                return cls(start, end, mouths, faces, tuple(map(FacePicture, pictures)))
        raise _DOCUMENT.damaged()


def _blended(patches: Sequence[np.ndarray], places: Sequence[float]) -> np.ndarray:
    """The patches at fractional places among them."""
    blends = np.empty((len(places), *patches[0].shape), np.uint8)
    for blend, place in zip(blends, places, strict=True):
        earlier = min(int(place), len(patches) - 2)
        share = place - earlier
        cv2.addWeighted(patches[earlier], 1 - share, patches[earlier + 1], share, 0, dst=blend)
    return blends


def _is_stack(array: np.ndarray, shape: tuple[int, ...], least: float, most: float) -> bool:
    return array.dtype == np.uint8 and array.shape[1:] == shape and least <= len(array) <= most
