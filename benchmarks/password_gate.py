"""Fit the constants in device/matching/flaws.py on the corpora in FOLDERS.

It first prints the password gate's rates on each corpus under constants fitted without that
corpus, and then the constants fitted on all of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.password_edits import edits
from benchmarks.spoken_accounts import SpokenAccount, spoken_accounts
from device.matching.ensemble import decode
from device.matching.evidence import Evidence, evidence
from device.matching.flaws import Flaw, log_odds
from enroll_tool.admin.evaluation import open_footage
from enroll_tool.evaluation.cache import DEFAULT_FOLDER
from enroll_tool.evaluation.protocol import Case
from enroll_tool.training.password import train_password

RIGHT = "genuine", "paced"
WRONG = {
    Flaw.OTHER_PHRASE: ("A", "reordered"),
    Flaw.WRONG_WORD: ("near", "substituted"),
    Flaw.ADDED_WORD: ("added",),
    Flaw.MISSING_WORD: ("missing",),
}
# The log odds that each test asks for, chosen with every corpus in view. The second costs owners
# most: it is about the least that holds one wrong word in a sentence near 10%.
STRICTNESS = np.array([1.4, 1.0, 0.5, 1.0])
CONTEXT = 2  # the last fields of Evidence, whose weights may have either sign
RIDGE = 2e-3
MOST_OTHER_PHRASES = 60  # for an account


@dataclass(frozen=True)
class Trials:
    corpus: np.ndarray
    kind: np.ndarray
    enrolment: np.ndarray
    evidence: np.ndarray


def trials_of(account: SpokenAccount) -> Iterator[tuple[str, str, str, Evidence]]:
    """Against the whole enrolment, and against the least that a user may bring."""
    rng, tests = np.random.default_rng(0), account.tests
    others = tests[Case.A][:: max(len(tests[Case.A]) // MOST_OTHER_PHRASES, 1)]
    attempts = [("A", each.features) for each in others]
    attempts += [("near", each.features) for each in tests[Case.NEAR]]
    for right in tests[Case.GENUINE]:
        same_sitting = [each for each in others if each.clip.session == right.clip.session]
        attempts += [("genuine", right.features), *edits(right, same_sitting, rng)]
    takes, decoys = ([each.features for each in kind] for kind in (account.takes, account.decoys))
    for name, given in {
        "whole": (takes, decoys),
        "three takes": (takes[:3], decoys),
        "no decoys": (takes[:5], []),
    }.items():
        model = train_password(*given, account.nuisance, len(account.takes[0].words)).model
        for kind, features in attempts:
            found = evidence(decode(model.ensemble, features), model.reference)
            yield account.corpus, kind, name, found


def logistic(
    measures: np.ndarray, right: np.ndarray, weights: np.ndarray, free: int = CONTEXT
) -> np.ndarray:
    """Weights and then a bias, with both classes counting alike.

    All but the last `free` weights are kept from going below zero, so that doing worse on one
    measure can never make up for another.
    """
    mean, spread = measures.mean(axis=0), measures.std(axis=0) + 1e-9
    inputs = np.column_stack([(measures - mean) / spread, np.ones(len(right))])
    weights = weights / np.where(right, weights[right].sum(), weights[~right].sum()) / 2
    ridge = np.r_[np.full(len(mean), RIDGE), 0]

    def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ slopes
        value = weights @ np.logaddexp(0, np.where(right, -odds, odds)) + ridge @ slopes**2 / 2
        return value, inputs.T @ (weights * (expit(odds) - right)) + ridge * slopes

    bounds = [(0, None)] * (len(mean) - free) + [(None, None)] * (free + 1)
    slopes = minimize(loss, np.zeros(len(ridge)), jac=True, bounds=bounds).x
    return np.r_[slopes[:-1] / spread, slopes[-1] - slopes[:-1] @ (mean / spread)]


def evened(*labels: np.ndarray) -> np.ndarray:
    """A weight for each trial, so that no large corpus drowns the others."""
    _, group, sizes = np.unique(np.stack(labels), axis=1, return_inverse=True, return_counts=True)
    return 1 / (sizes[group.ravel()] + 100)


def fit(trials: Trials, used: np.ndarray) -> np.ndarray:
    """(measures + 1, flaws): the weights, and then the biases."""
    right = np.isin(trials.kind, RIGHT)
    weights = evened(trials.corpus, trials.kind) * np.where(trials.enrolment == "whole", 1, 0.3)
    columns = []
    for kinds in WRONG.values():
        # A corpus with right attempts alone would teach that passwords of its length are right.
        wrong = np.isin(trials.kind, kinds)
        rows = used & (right | wrong) & np.isin(trials.corpus, trials.corpus[wrong])
        columns.append(logistic(trials.evidence[rows], right[rows], weights[rows]))
    constants = np.column_stack(columns)
    constants[-1] -= STRICTNESS
    return constants


def left_out_margins(trials: Trials) -> np.ndarray:
    """(trials, flaws), each under constants fitted without the trial's corpus."""
    margins = np.empty((len(trials.kind), len(WRONG)))
    for corpus in set(trials.corpus):
        own = trials.corpus == corpus
        constants = fit(trials, ~own)
        has_decoys = trials.enrolment[own] != "no decoys"
        margins[own] = log_odds(trials.evidence[own], constants[:-1], constants[-1], has_decoys)
    return margins


def report(trials: Trials, passed: np.ndarray) -> None:
    kinds = [*RIGHT, *(kind for group in WRONG.values() for kind in group)]
    print(f"| Enrolment | Corpus | {' | '.join(kinds)} |\n{'| --- ' * (len(kinds) + 2)}|")
    for enrolment in dict.fromkeys(trials.enrolment):
        for corpus in [*dict.fromkeys(trials.corpus), "all"]:
            rows = (trials.enrolment == enrolment) & ((trials.corpus == corpus) | (corpus == "all"))
            cells = (passed[rows & (trials.kind == kind)] for kind in kinds)
            counts = " | ".join(f"{each.sum()}/{len(each)}" for each in cells)
            print(f"| {enrolment} | {corpus} | {counts} |")


def gather(accounts: Sequence[SpokenAccount]) -> Trials:
    rows = [row for account in accounts for row in trials_of(account)]
    return Trials(*map(np.array, zip(*rows, strict=True)))


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), default=DEFAULT_FOLDER)
def main(folders: Sequence[Path], cache: Path) -> None:
    with open_footage(cache) as footage:
        trials = gather(list(spoken_accounts(folders, footage)))
    report(trials, left_out_margins(trials).min(axis=1) >= 0)
    constants = fit(trials, np.ones(len(trials.kind), bool))
    for name, row in zip([*Evidence._fields, "bias"], constants.round(3).tolist(), strict=True):
        print(f'    "{name}": {tuple(row)},')


if __name__ == "__main__":
    main()
