"""More training material, made from the takes themselves."""

from collections.abc import Sequence

import numpy as np

from device.matching.ensemble import REST_FRAMES
from device.matching.features import describe, dynamics, smooth, speech_axes
from device.matching.patches import PATCH_SHAPE, X, Y, about_centre, blur, warp

_SOURCES = 3  # takes that are copied
_COPIES = 3  # of each
_MAX_FRAMES = 70


def nuisance(takes: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """The (FEATURES, FEATURES) covariance of what framing and light do to takes' patches."""
    changes = []
    for index in np.linspace(0, len(takes) - 1, _SOURCES).round().astype(int):
        patches = takes[index][:_MAX_FRAMES]
        plain = dynamics(describe(patches))
        for _ in range(_COPIES):
            changes.append(dynamics(describe(_relit(_reframed(patches, rng), rng))) - plain)
    features = np.concatenate(changes) @ speech_axes()[0]
    return features.T @ features / len(features)


def _reframed(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Out by about 4% and a pixel, and swaying by a third of that, as a head does in speech."""
    sway = smooth(rng.standard_normal((len(patches), 6)), 1)
    poses = rng.standard_normal(6) + sway / sway.std() / 3
    matrices = np.stack([about_centre(np.eye(2) + 0.04 * each[:4].reshape(2, 2)) for each in poses])
    matrices[:, :, 2] += 0.85 * poses[:, 4:]
    return warp(patches, matrices)


def _relit(patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Under a ramp and blotches of light, lit from another side, with another tone curve."""
    across, down, sideways, overhead, gamma = rng.normal(0, [0.15, 0.1, 0.7, 0.7, 0.3]).tolist()
    blotches = blur(rng.standard_normal(PATCH_SHAPE, np.float32), 5)
    level = np.log(patches + 8) + across * X + down * Y + 0.2 * blotches / blotches.std()
    # Light from one side brightens the slopes that face it, as an embossing does.
    level += sideways * np.gradient(level, axis=2) + overhead * np.gradient(level, axis=1)
    return np.exp((level - level.mean()) * np.float32(np.exp(gamma)) + level.mean())


def scrambles(features: np.ndarray) -> list[np.ndarray]:
    """Wrong passwords from the right mouth: a take's (frames, n) features with thirds swapped."""
    before, speech, after = np.split(features, [REST_FRAMES, len(features) - REST_FRAMES])
    first, second, third = np.array_split(speech, 3)
    orders = (second, first, third), (first, third, second), (third, second, first)
    return [np.concatenate([before, *order, after]) for order in orders]
