"""Whether the takes all say the same thing.

The door judges an attempt beside the takes' own scores. Takes of different phrases would set
those so low that other phrases passed, so here the scores are judged on their own.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from device.errors import LipgateError
from device.matching.ensemble import decode
from device.matching.evidence import WORD, windowed
from device.matching.features import smooth
from device.matching.flaws import Flaw
from enroll_tool.training.password import CrossValidated

MIN_TAKES = 3
UNLIKE = "unlike the others"
ANOTHER_PASSWORD = "does not say the enrolled password"

# A logistic regression on `measures`, bias last. benchmarks/take_agreement.py fits and prints it.
WEIGHTS = np.array([12.73, 19.26, 31.44, 16.63, -8.72, -95.73, 2.42, 3.67, 17.77])
LEAST_ODDS = 0.75  # as a logarithm
SELECTION_SURCHARGE = 6.0  # times the share left out, since the rest agree better by chance alone
STORED_ALLOWANCE = 5.0  # stored takes have been accepted before, and may span many days
# Margins against another phrase for added takes, which come from days when the door refuses.
LEAST_ADDED_EACH = -5.0
LEAST_ADDED_MEAN = -2.0

_ONE_WORD = 32  # states; among shorter passwords, length says no more about what to expect

Train = Callable[[Sequence[np.ndarray]], CrossValidated]


class TakesError(LipgateError):
    def __init__(self, message: str, rejected: Mapping[str, str]) -> None:
        super().__init__(message)
        self.rejected = dict(rejected)


def measures(trained: CrossValidated) -> np.ndarray:
    """(8,): four measures of how well the takes agree, and four that say what to expect.

    Takes in unlike lights are less alike throughout, and unlike phrases are so only in places.
    """
    takes, states, _ = trained.aligned.shape
    first, second = np.triu_indices(takes, k=1)
    by_state = trained.aligned.transpose(1, 0, 2)
    pairs = (by_state @ by_state.transpose(0, 2, 1))[:, first, second]
    usual = np.outer(pairs.mean(axis=1), pairs.mean(axis=0)) / max(pairs.mean(), 0.01)
    brevity = max(states, _ONE_WORD) ** -0.5
    has_decoys = trained.model.ensemble.has_decoys
    return np.array(
        [
            min(
                each.leads.mean() / max(each.similarities.mean(), 0.1) for each in trained.held_out
            ),
            windowed(trained.model.reference.scores, WORD).min(),
            -smooth(pairs - usual, 1.7).std(axis=0).mean(),
            -_rift(pairs.mean(axis=0), first, second),
            1 / takes,
            brevity,
            has_decoys,
            has_decoys * brevity,
        ]
    )


def _rift(pairs: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """How much less alike the two main groups of takes are than the takes within each.

    Two phrases, each said several times, give every take some that it agrees with.
    """
    group = cut_tree(linkage(pairs.max() - pairs, "average"), 2)[:, 0]
    across = group[first] != group[second]
    # A gap is surer for more pairs, but only to a point: takes drift over a long sitting.
    return float((pairs[~across].mean() - pairs[across].mean()) * min(across.sum(), 9) ** 0.25)


def train_on_agreeing(
    takes: Mapping[str, np.ndarray], stored: Collection[str], train: Train
) -> tuple[CrossValidated, dict[str, str]]:
    """Train on the (frames, FEATURES) takes that agree, and say why the others were left out.

    `stored` names the takes that already define the password.
    """
    old = {name: take for name, take in takes.items() if name in stored}
    added = {name: take for name, take in takes.items() if name not in stored}
    enrolled = len(old) >= MIN_TAKES
    rejected = _other_passwords(added, train([*old.values()])) if added and enrolled else {}
    kept = [name for name in takes if name not in rejected]
    given = len(kept)
    allowance = STORED_ALLOWANCE if enrolled else 0
    while len(kept) >= max(given // 2 + 1, MIN_TAKES):
        trained = train([takes[name] for name in kept])
        odds = measures(trained) @ WEIGHTS[:-1] + WEIGHTS[-1] + allowance
        if odds >= LEAST_ODDS + SELECTION_SURCHARGE * (1 - len(kept) / given):
            return trained, rejected
        fits = [each.scores.mean() + each.leads.mean() for each in trained.held_out]
        worst = [kept[index] for index in np.argsort(fits)[: max(len(kept) // 8, 1)]]
        rejected |= dict.fromkeys(worst, UNLIKE)
        kept = [name for name in kept if name not in rejected]
    raise TakesError(
        "the takes do not agree; mouth the same phrase in each, clearly, in five takes or more",
        rejected,
    )


def _other_passwords(added: Mapping[str, np.ndarray], enrolled: CrossValidated) -> dict[str, str]:
    margins = {
        name: enrolled.model.margins(decode(enrolled.model.ensemble, take))[Flaw.OTHER_PHRASE]
        for name, take in added.items()
    }
    fitting = {name: margin for name, margin in margins.items() if margin >= LEAST_ADDED_EACH}
    if 2 * len(fitting) <= len(added) or np.mean([*fitting.values()]) < LEAST_ADDED_MEAN:
        raise TakesError(
            "the new takes do not say the enrolled password; --replace starts afresh",
            dict.fromkeys(added, ANOTHER_PASSWORD),
        )
    return {name: ANOTHER_PASSWORD for name in added if name not in fitting}
