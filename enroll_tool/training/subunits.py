"""Cut a chain of states into subunits, each about a syllable."""

import numpy as np

SUBUNIT_STATES = 8  # about a syllable
MIN_STATES = 4


def subunit_bounds(means: np.ndarray, words: int | None) -> np.ndarray:
    """(subunits + 1,) int32 bounds for (states, axes) means; at least one subunit a word.

    Like the paper's valley search, it moves each even cut to the quietest state nearby.
    """
    states = len(means)
    count = max(min(max(round(states / SUBUNIT_STATES), words or 1), states // MIN_STATES), 1)
    activity = np.linalg.norm(means, axis=1)
    reach = states // count // 4
    bounds = np.linspace(0, states, count + 1).round().astype(np.int32)
    for index in range(1, count):
        first = bounds[index] - reach
        bounds[index] = first + activity[first : first + 2 * reach + 1].argmin()
    return bounds
