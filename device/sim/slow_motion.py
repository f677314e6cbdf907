"""Phones export slow motion at an ordinary frame rate, so only the lips can give it away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from device.vision.parting import lips_part
from device.vision.sighting import Sighting
from device.vision.utterance import RATE, Utterance

_QUICK, _SLOW = 2, 12  # frames at RATE
# The quickest change over _QUICK frames, as a share of that over _SLOW. Real speech gives 0.15
# and more, even one deliberate digit at a time; at a quarter of its speed, 0.05 to 0.15.
_SLUGGISH = 0.135
_SPEED_UPS = 2, 4
_MIN_SECONDS = 2.0  # of motion: the shortest password at a quarter of its speed


def in_slow_motion(sightings: Sequence[Sighting]) -> bool:
    """Whether the lips in these sightings of one face speak, but more slowly than lips can."""
    times = np.array([sighting.time for sighting in sightings])
    if len(times) < 2 or times[-1] - times[0] < _MIN_SECONDS:
        return False
    nearest = np.searchsorted(times, np.arange(times[0], times[-1], 1 / RATE) - 0.25 / RATE)
    mouths = np.stack([sightings[each].mouth for each in nearest.clip(max=len(times) - 1)])
    tall = mouths[:, 8:-8, 16:-16].reshape(-1, mouths.shape[2] - 32)
    small = cv2.resize(tall, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    levels = np.log(small + np.float32(8)).reshape(len(mouths), -1)
    levels -= levels.mean(axis=1, keepdims=True)
    quick, slow = (((levels[lag:] - levels[:-lag]) ** 2).sum(axis=1) for lag in (_QUICK, _SLOW))
    moving = np.flatnonzero(slow > 0.1 * slow.max())
    if len(moving) < _MIN_SECONDS * RATE:
        return False
    most = len(moving) * 95 // 100
    quickest, slowest = np.sort(quick[moving + _SLOW // 2])[most], np.sort(slow[moving])[most]
    return bool(quickest < _SLUGGISH * slowest) and lips_part(mouths)


def sped_up(utterance: Utterance) -> Iterator[Utterance]:
    """As it would have been said, if it was filmed in slow motion that is too mild to be plain."""
    if utterance.duration < _MIN_SECONDS:
        return
    for times in _SPEED_UPS:
        yield replace(
            utterance,
            end=utterance.start + utterance.duration / times,
            mouths=utterance.mouths[::times],
            faces=utterance.faces[::times],
        )
