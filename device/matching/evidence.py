"""What a decoding says about an utterance, set beside what the password's own takes gave."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from device.matching.ensemble import REST_FRAMES, Decoding
from device.matching.features import smooth
from device.matching.reductions import quantile

# The widths of Hann windows, in states or frames. About half of each counts.
SYLLABLE = 12
WORD = 22
RHYTHM = 16

HABITS = 5
_LEEWAY = np.array([1, 0, 1, 1, 1], np.float32)  # for each habit, in spreads of the takes
_LEAST_SIMILARITY = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Reference:
    """The mean over the takes, each decoded by a model that was trained without it."""

    scores: np.ndarray
    """(states,)"""
    similarities: np.ndarray
    """(states,)"""
    leads: np.ndarray
    """(REORDERINGS,)"""
    habits: np.ndarray
    """(HABITS,): see `_habits`. Less their spread: some people part their lips early at times."""
    takes: int

    @classmethod
    def of(cls, held_out: Sequence[Decoding]) -> "Reference":
        columns = zip(
            *((each.scores, each.similarities, each.leads, _habits(each)) for each in held_out),
            strict=True,
        )
        scores, similarities, leads, habits = (np.array(each, np.float32) for each in columns)
        means = scores.mean(axis=0), similarities.mean(axis=0), leads.mean(axis=0)
        return cls(*means, habits.mean(axis=0) - _LEEWAY * habits.std(axis=0), len(held_out))


class Evidence(NamedTuple):
    """Higher speaks for the password, in all but the last two.

    Another day lowers every state's score alike, and a wrong word lowers a few. So most of these
    look at the shape of the scores, and not at their level.
    """

    fit: float
    """How little the states' scores fall short of the takes'."""
    weakest: float
    """The score of the worst syllable."""
    weakest_quarter: float
    """That of the worst quarter of the password, less the takes'."""
    evenness: float
    """How little the shortfall varies, above all in states on which the takes agree."""
    similarity_evenness: float
    """How nearly the similarities are the takes' own, all scaled by one factor."""
    order: float
    """The mean lead over the reorderings, less the takes'."""
    least_order: float
    """The least of those leads, as a share of the takes'."""
    steps: float
    rhythm: float
    """How seldom the path leaves the pace, and how little the pace wanders, beside the takes."""
    covered: float
    """How well the path explains the worst word's length of motion, beside the takes."""
    quiet_ends: float
    """How little motion lies before or after the path, beside the takes."""
    length: float
    """The logarithm of the length beside the takes', if it is shorter."""
    few_takes: float
    log_states: float
    """These two say how widely the others spread on right attempts."""


def evidence(decoding: Decoding, reference: Reference) -> Evidence:
    states = len(decoding.path)
    surplus, similarities = decoding.scores - reference.scores, decoding.similarities
    agreed = np.maximum(smooth(reference.similarities[:, None], 1.5)[:, 0], _LEAST_SIMILARITY)
    scale = similarities.mean() / max(reference.similarities.mean(), _LEAST_SIMILARITY)
    steps, rhythm, covered, *ends = (_habits(decoding) - reference.habits).tolist()
    return Evidence(
        fit=-float(np.linalg.norm(np.minimum(surplus, 0))) / states**0.5,
        weakest=float(windowed(decoding.scores, SYLLABLE).min()),
        weakest_quarter=float(windowed(surplus, max(states // 4, 6)).min()),
        evenness=-float(((surplus - quantile(surplus, 0.5)) * agreed).std() / agreed.mean()),
        similarity_evenness=-float((similarities - scale * reference.similarities).std()),
        order=float((decoding.leads - reference.leads).mean()),
        least_order=float((decoding.leads / (abs(reference.leads) + 0.05)).min()),
        steps=steps,
        rhythm=rhythm,
        covered=covered,
        quiet_ends=min(ends),
        length=min(math.log(decoding.length / (states + 2 * REST_FRAMES)), 0),
        few_takes=1 / reference.takes,
        log_states=math.log(states),
    )


def windowed(values: np.ndarray, width: int) -> np.ndarray:
    """The mean of (n,) values under a Hann window, at each place where it fits."""
    return np.convolve(values, _hann(min(width, len(values))), "valid")


def _habits(decoding: Decoding) -> np.ndarray:
    """(HABITS,) measures on which even right takes differ from one talker to the next."""
    path, steps = decoding.path, np.diff(decoding.path)
    pacing = decoding.length / len(decoding.energy)
    motion = decoding.energy * (pacing / (decoding.energy[path].mean() + 1e-6))

    # States alone cannot show an added word, since the path simply leaves its frames out.
    # This is about 0 for each frame that the path accounts for, and -1 for one of other speech.
    inside = np.arange(path[0], path[-1] + 1)
    similarity = decoding.similarity_map[np.searchsorted(path, inside), inside]
    explained = np.zeros(len(motion) + 6)  # with rest at each end, for the window to reach them
    explained[3:-3] = -motion
    explained[inside + 3] += similarity * (pacing / max(similarity.mean(), _LEAST_SIMILARITY))

    return np.array(
        [
            -(steps != 1).mean(),
            -windowed(steps, RHYTHM).std(),
            windowed(explained, WORD).min(),
            -np.sqrt(motion[: path[0]].sum()),
            -np.sqrt(motion[path[-1] + 1 :].sum()),
        ]
    )


@functools.cache
def _hann(width: int) -> np.ndarray:
    window = np.hanning(width + 2)[1:-1].astype(np.float32)
    return window / window.sum()
