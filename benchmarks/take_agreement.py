"""Fit the constants in enroll_tool/training/agreement.py on the corpora in FOLDERS.

It prints how many honest and mixed sets of takes enrol, under weights fitted without their corpus,
and then the weights fitted on all of them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from benchmarks.password_gate import evened, logistic
from benchmarks.spoken_accounts import Spoken, SpokenAccount, spoken_accounts
from device.matching.ensemble import decode
from enroll_tool.admin.evaluation import open_footage
from enroll_tool.evaluation.cache import DEFAULT_FOLDER
from enroll_tool.evaluation.protocol import Case
from enroll_tool.training import agreement
from enroll_tool.training.password import train_password

HONEST = "as given", "no decoys", "three takes", "two sittings"
REENACTED = "other-day", "other-light", "many-faces"
CONTEXT = 4


@dataclass(frozen=True, eq=False)
class TakeSet:
    account: SpokenAccount
    kind: str
    takes: list[Spoken]
    decoys: list[Spoken]
    stored: int = 0
    """How many of the first takes the profile already has."""

    @property
    def train(self) -> agreement.Train:
        decoys = [each.features for each in self.decoys]
        return partial(train_password, decoys=decoys, nuisance=self.account.nuisance)


def take_sets(account: SpokenAccount, rng: np.random.Generator) -> Iterator[TakeSet]:
    def some(clips: Sequence[Spoken], count: int) -> list[Spoken]:
        return [clips[index] for index in rng.permutation(len(clips))[:count]]

    takes, decoys, others = account.takes, account.decoys, account.tests[Case.A]
    yield TakeSet(account, "as given", takes, decoys)
    yield TakeSet(account, "no decoys", takes[:5], [])
    yield TakeSet(account, "three takes", some(takes, 3), decoys)
    if len(later := [each for each in account.tests[Case.GENUINE] if each.clip.session == 2]) > 2:
        yield TakeSet(account, "two sittings", some(takes, 3) + some(later, 2), decoys)
        yield TakeSet(account, "added later", takes + some(later, 3), decoys, len(takes))
    for given in decoys, []:
        phrases = list({each.clip.phrase: each for each in some(others, len(others))}.values())
        # Clips from other days and faces would be too easy to tell apart from the takes.
        if len(phrases) < 2 or account.corpus in REENACTED:
            return
        second = [each for each in others if each.clip.phrase == phrases[0].clip.phrase]
        yield TakeSet(account, "all different", some(takes, 1) + some(phrases, 4), given)
        yield TakeSet(account, "three different", some(takes, 1) + some(phrases, 2), given)
        yield TakeSet(account, "one odd", some(takes, 4) + some(phrases, 1), given)
        yield TakeSet(account, "two phrases", some(takes, 3) + second[:3], given)
        yield TakeSet(account, "added other", takes[:5] + second[:3], given, len(takes[:5]))


def fitted_weights(sets: Sequence[TakeSet]) -> dict[str | None, np.ndarray]:
    """By the corpus that was left out, or None."""
    rows = []
    for each in sets:
        if not each.stored:
            trained = each.train([take.features for take in each.takes])
            rows.append((each.account.corpus, each.kind in HONEST, agreement.measures(trained)))
    corpus, right, measures = map(np.array, zip(*rows, strict=True))
    weights = evened(corpus, right)
    return {
        name: logistic(
            measures[corpus != name], right[corpus != name], weights[corpus != name], CONTEXT
        )
        for name in (None, *set(corpus))
    }


def outcome(each: TakeSet) -> tuple[str, float]:
    """What enrolment does with it, and the share of other phrases that a mixed profile passes."""
    features = {str(number): take.features for number, take in enumerate(each.takes)}
    try:
        trained, rejected = agreement.train_on_agreeing(
            features, [*features][: each.stored], each.train
        )
    except agreement.TakesError:
        return "refused", 0
    kept = {take.clip.phrase for n, take in enumerate(each.takes) if str(n) not in rejected}
    if len(kept) == 1:
        return "one phrase", 0
    model = trained.model
    passed = [
        min(model.margins(decode(model.ensemble, other.features)).values()) >= 0
        for other in each.account.tests[Case.A]
        if other.clip.phrase not in kept
    ]
    return "mixed", sum(passed) / max(len(passed), 1)


def report(sets: Sequence[TakeSet], weights: dict[str | None, np.ndarray]) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    loosest: dict[str, float] = {}
    for each in sets:
        with patch.object(agreement, "WEIGHTS", weights[each.account.corpus]):
            result, passed = outcome(each)
        counts[each.kind, result] += 1
        loosest[each.kind] = max(loosest.get(each.kind, 0), passed)
    results = "one phrase", "refused", "mixed"
    print(f"| Takes | {' | '.join(results)} | Most other phrases passed |\n{'| --- ' * 5}|")
    for kind, passed in loosest.items():
        print(
            f"| {kind} | {' | '.join(str(counts[kind, each]) for each in results)} | {passed:.1%} |"
        )


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--cache", type=click.Path(path_type=Path), default=DEFAULT_FOLDER)
def main(folders: Sequence[Path], cache: Path) -> None:
    rng = np.random.default_rng(0)
    with open_footage(cache) as footage:
        sets = [s for account in spoken_accounts(folders, footage) for s in take_sets(account, rng)]
    weights = fitted_weights(sets)
    report(sets, weights)
    print(f"WEIGHTS = np.array({weights[None].round(2).tolist()})")


if __name__ == "__main__":
    main()
