"""Correlation filters from several utterances, whose patches must first be made to lie together."""

from collections.abc import Sequence

import numpy as np

from device.matching.identity import Texture, design_filter
from device.matching.patches import warp


def registered(utterances: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each utterance's patches moved onto the others', as the door will move an attempt's."""
    rough = design_filter(utterances)
    return [warp(each, Texture(each).likeness(rough).registration) for each in utterances]
