"""Find the clips that do not belong with the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from device.matching.identity import MouthTexture
from enroll_tool.training.filters import identity_filter

SAME_PERSON = 8.75  # PSR between two single utterances


def strangers(takes: Sequence[np.ndarray], decoys: Sequence[np.ndarray]) -> np.ndarray:
    """Which of the takes and then the decoys, given as patches, are not the takes' main person."""
    utterances = [*takes, *decoys]
    filters = [identity_filter([patches]) for patches in utterances]
    portraits = map(MouthTexture, utterances)
    ratios = np.array([[portrait.likeness(f).psr for f in filters] for portrait in portraits])
    _, people = connected_components((ratios + ratios.T) / 2 >= SAME_PERSON)
    return people != np.bincount(people[: len(takes)]).argmax()
