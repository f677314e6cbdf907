"""The mouth's motion from rest to rest, at one frame rate whatever the camera's."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from device.errors import LipgateError
from device.formats import arrays
from device.vision.sighting import MOUTH_SHAPE, Sighting

RATE = 25  # frames a second
MARGIN = 0.2  # seconds of rest kept before and after the motion
MAX_SECONDS = 12.0  # an 8 s password, said slowly
_VERSION = 1


class UtteranceError(LipgateError):
    pass


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    start: float
    end: float
    """Stream seconds of the first and last motion."""
    mouths: np.ndarray
    """(frames, *MOUTH_SHAPE) uint8 at RATE, from MARGIN before the start to MARGIN past the end."""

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
        )
        mouths = np.empty((count, *MOUTH_SHAPE), np.uint8)
        for mouth, place in zip(mouths, places.tolist(), strict=True):
            earlier = min(int(place), len(sightings) - 2)
            share = place - earlier
            before, after = sightings[earlier].mouth, sightings[earlier + 1].mouth
            cv2.addWeighted(before, 1 - share, after, share, 0, dst=mouth)
        return cls(start, end, mouths)

    def to_bytes(self) -> bytes:
        span = np.array([self.start, self.end])
        return arrays.pack(_VERSION, {"span": span, "mouths": self.mouths})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Utterance":
        match arrays.unpack(data, "mouth track", _VERSION, UtteranceError):
            case {"span": span, "mouths": mouths} if (
                span.shape == (2,)
                and 0 <= span[1] - span[0] <= MAX_SECONDS
                and mouths.dtype == np.uint8
                and mouths.shape[1:] == MOUTH_SHAPE
                and 2 <= len(mouths) <= (MAX_SECONDS + 1) * RATE
            ):
                return cls(float(span[0]), float(span[1]), mouths)
        raise UtteranceError("the mouth track is damaged")
