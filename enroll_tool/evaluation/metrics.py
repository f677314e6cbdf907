"""Error rates as plain functions of scores. Higher is more genuine; a threshold accepts its equal.

A score of -inf is a trial that could not be scored: it counts, and no threshold accepts it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2


def error_curve(genuine: np.ndarray, impostor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FAR and FRR at every threshold that makes a difference, from lenient to strict."""
    thresholds = np.unique(np.concatenate([genuine, impostor, [np.inf]]))
    thresholds = thresholds[thresholds > -np.inf]
    accepted = len(impostor) - np.searchsorted(np.sort(impostor), thresholds)
    return accepted / len(impostor), np.searchsorted(np.sort(genuine), thresholds) / len(genuine)


def equal_error(genuine: np.ndarray, impostor: np.ndarray) -> tuple[float, float]:
    """FAR and FRR where the larger of the two, which is the EER, is least."""
    far, frr = error_curve(genuine, impostor)
    best = np.lexsort((far + frr, np.maximum(far, frr)))[0]
    return float(far[best]), float(frr[best])


def eer(genuine: np.ndarray, impostor: np.ndarray) -> float:
    return max(equal_error(genuine, impostor))


def frr_at_far(genuine: np.ndarray, impostor: np.ndarray, most_far: float) -> float:
    far, frr = error_curve(genuine, impostor)
    return float(frr[far <= most_far].min())


def refused_twice(refused: int, tries: int) -> float:
    """The share of pairs of different tries in which both were refused. A lone try counts twice."""
    return refused * (refused - 1) / (tries * (tries - 1)) if tries > 1 else refused


@dataclass(frozen=True, slots=True)
class Sample:
    """Scores that are not independent: they come in groups, such as accounts, and reuse clips."""

    scores: np.ndarray
    groups: np.ndarray
    """Each score's group, numbered from 0 without gaps."""
    clips: int
    """How many different clips were scored."""

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups)

    def below(self, thresholds: np.ndarray) -> np.ndarray:
        """(thresholds, groups) counts of the scores that each threshold denies."""
        ordered = self.scores[np.lexsort((self.scores, self.groups))]
        groups = np.split(ordered, self.sizes.cumsum()[:-1])
        return np.column_stack([np.searchsorted(scores, thresholds) for scores in groups])

    def interval(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the share of errors, given (..., groups) counts of them.

        This is Korn and Graubard's interval: Clopper and Pearson's, on the number of independent
        trials that the sample is worth. That number falls as errors gather in a few groups, and
        again for having few groups; here it never exceeds the number of clips. Unlike a bootstrap
        it does not collapse to a point when no error was seen.
        """
        sizes = self.sizes
        rate = errors.sum(axis=-1) / sizes.sum()
        worth = np.full(rate.shape, float(self.clips))
        if (groups := len(sizes)) > 1:
            excess = errors - rate[..., None] * sizes
            variance = (excess**2).sum(axis=-1) * groups / (groups - 1) / sizes.sum() ** 2
            np.divide(rate * (1 - rate), variance, out=worth, where=variance > 1e-20)
            few = stdtrit(sizes.sum() - 1, _TAIL) / stdtrit(groups - 1, _TAIL)
            worth = np.minimum(worth, self.clips) * few**2
        wrong, right = rate * worth, (1 - rate) * worth
        return (
            np.where(rate > 0, betaincinv(wrong, right + 1, _TAIL), 0),
            np.where(rate < 1, betaincinv(wrong + 1, right, 1 - _TAIL), 1),
        )


def eer_interval(genuine: Sample, impostor: Sample) -> tuple[float, float]:
    """At any threshold the EER lies between FAR and FRR, so their bounds are bounds on it."""
    scores = np.unique(np.append(genuine.scores, np.inf))
    thresholds = np.concatenate([scores[scores > -np.inf], np.nextafter(scores, np.inf)])
    low_frr, high_frr = genuine.interval(genuine.below(thresholds))
    low_far, high_far = impostor.interval(impostor.sizes - impostor.below(thresholds))
    return float(np.minimum(low_far, low_frr).max()), float(np.maximum(high_far, high_frr).min())
