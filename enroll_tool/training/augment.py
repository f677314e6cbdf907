"""More training material, made from the takes themselves."""

from collections.abc import Sequence

import numpy as np

from device.matching.features import describe, dynamics
from device.matching.patches import X, Y, about_centre, warp
from device.vision.utterance import MARGIN, RATE

JITTER = 1.0  # 1 is a patch out by about 4% and a pixel, under a 15% ramp of light
_JITTERED_COPIES = 12


def nuisance(takes: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(n, FEATURES): how the features of takes' patches change with framing and light."""
    plain = [dynamics(describe(patches)) for patches in takes]
    changes = []
    for copy in range(_JITTERED_COPIES):
        index = copy % len(takes)
        matrix = about_centre(np.eye(2) + JITTER * rng.normal(0, 0.04, (2, 2)))
        matrix[:, 2] += JITTER * rng.normal(0, 0.8, 2)
        light = np.exp(JITTER * (rng.normal(0, 0.15) * X + rng.normal(0, 0.1) * Y))
        jittered = warp(takes[index], matrix) * light.astype(np.float32)
        changes.append(dynamics(describe(jittered)) - plain[index])
    return np.concatenate(changes)


def scrambles(patches: np.ndarray) -> list[np.ndarray]:
    """Wrong passwords from the right mouth: a take backwards, and with two thirds swapped."""
    rest = min(round(MARGIN * RATE), len(patches) // 4)
    before, speech, after = np.split(patches, [rest, len(patches) - rest])
    first, second, third = np.array_split(speech, 3)
    orders = (second, first, third), (first, third, second)
    return [patches[::-1], *(np.concatenate([before, *order, after]) for order in orders)]
