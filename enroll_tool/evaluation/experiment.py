"""Run the protocol: track, enrol, and try every test clip against every account."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from device.errors import LipgateError
from enroll_tool.evaluation import attacks, conditions
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.method import Enrolled, Method
from enroll_tool.evaluation.product import Profiles
from enroll_tool.evaluation.protocol import (
    NOT_ENROLLED,
    Account,
    Case,
    Outcome,
    Presentation,
    Trial,
    accounts_of,
)
from enroll_tool.evaluation.rosters import RosterTrial, try_rosters
from enroll_tool.evaluation.workers import Workers

MAX_TRIALS = 2_000_000
_BATCH = 50  # probes scored together

_Batch = tuple[Sequence[Presentation], Sequence[Account]]


@dataclass(frozen=True)
class Experiment:
    note: str
    accounts: Sequence[Account]
    failures: Mapping[Account, str]
    trials: Sequence[Trial]
    """Of the clips as recorded."""
    conditions: Mapping[str, Sequence[Trial]]
    attacks: Mapping[str, Sequence[Trial]]
    """Both from the first session. A kind that this corpus cannot make has no trials."""
    rosters: Sequence[RosterTrial]
    findings: Mapping[str, float]


def run(
    clips: Sequence[Clip],
    method: Method,
    footage: Footage,
    workers: Workers,
    alterations: Sequence[str] = (),
    sample: int | None = None,
    *,
    with_rosters: bool = True,
    only_altered: bool = False,
) -> Experiment:
    """With `sample`, only that many genuine clips and that many others are altered.

    `only_altered` leaves out the trials as recorded that no condition is to be compared with.
    """
    condition_names = [name for name in alterations if name in conditions.CONDITIONS]
    attack_names = [name for name in alterations if name in attacks.ATTACKS]
    accounts = accounts_of(clips)
    training = [clip for clip in clips if clip.role != "test"]
    tests = [clip for clip in clips if clip.role == "test"]
    if len(accounts) * len(tests) * (1 + len(condition_names)) > MAX_TRIALS:
        raise LipgateError(f"that is more than {MAX_TRIALS:,} trials; use fewer accounts or clips")
    earliest = min(clip.session for clip in tests)
    first_session = [clip for clip in tests if clip.session == earliest]
    passwords = {(account.person, account.phrase) for account in accounts}
    genuine = _spread([c for c in first_session if (c.person, c.phrase) in passwords], sample)
    others = _spread([c for c in first_session if (c.person, c.phrase) not in passwords], sample)
    if only_altered:
        tests = genuine + others if condition_names else []

    def acquire(title: str, probes: Sequence[Presentation]) -> dict[Presentation, str | None]:
        # A worker takes all of one clip's alterations, and decodes the clip once.
        by_clip = [list(group) for _, group in itertools.groupby(probes, lambda probe: probe.clip)]
        problems = workers.map(title, partial(_acquire, method, footage), by_clip)
        return dict(zip(probes, itertools.chain(*problems), strict=True))

    problems = acquire("Tracking", [Presentation(clip) for clip in training + tests])
    enrolled = method.enrol(footage, accounts, workers)
    trials = _score(
        enrolled, [([Presentation(clip) for clip in tests], accounts)], problems, workers
    )

    altered = [
        Presentation(clip, name)
        for clip in genuine + others
        for name in condition_names
        if conditions.applies(name, clip.view)
    ]
    forged = [(_forge(each, attack_names, genuine, first_session), [each]) for each in accounts]
    problems = acquire("Altering", altered + [probe for probes, _ in forged for probe in probes])
    harder = _score(enrolled, [(altered, accounts), *forged], problems, workers)

    def by_alteration(names: Sequence[str]) -> dict[str, list[Trial]]:
        return {name: [each for each in harder if each.probe.alteration == name] for name in names}

    attempts, first_trials = [], [trial for trial in trials if trial.probe.clip.session == earliest]
    if with_rosters and isinstance(enrolled, Profiles):  # the papers search no roster
        attempts = try_rosters(enrolled, accounts, first_trials, workers)
    return Experiment(
        method.note,
        accounts,
        enrolled.failures,
        trials,
        by_alteration(condition_names),
        by_alteration(attack_names),
        attempts,
        enrolled.findings(first_trials),
    )


def _spread(clips: list[Clip], count: int | None) -> list[Clip]:
    """So many of the clips, at even steps; all of them for None."""
    if count is None or count >= len(clips):
        return clips
    return [clips[n * len(clips) // count] for n in range(count)]


def _forge(
    account: Account, names: Sequence[str], sources: Sequence[Clip], tests: Sequence[Clip]
) -> list[Presentation]:
    genuine = [clip for clip in sources if account.case_of(clip) is Case.GENUINE]
    planned = (attacks.plan(name, clip, tests) for clip in genuine for name in names)
    return list(filter(None, planned))


def _acquire(method: Method, footage: Footage, probes: Sequence[Presentation]) -> list[str | None]:
    return [method.acquire(footage, probe) for probe in probes]


def _score(
    enrolled: Enrolled,
    groups: Sequence[_Batch],
    problems: Mapping[Presentation, str | None],
    workers: Workers,
) -> list[Trial]:
    """Every probe of each group against every account of it. No trial is dropped."""

    def batches() -> Iterator[_Batch]:
        for probes, accounts in groups:
            acquired = [probe for probe in probes if problems[probe] is None]
            usable = [account for account in accounts if account not in enrolled.failures]
            for first in range(0, len(acquired) if usable else 0, _BATCH):
                yield acquired[first : first + _BATCH], usable

    outcomes: dict[tuple[Presentation, Account], Outcome] = {}
    for scored in workers.map("Scoring", partial(_score_batch, enrolled), list(batches())):
        outcomes |= scored

    def outcome(probe: Presentation, account: Account) -> Outcome:
        if problem := problems[probe]:
            return Outcome(problem, acquired=False)
        return Outcome(NOT_ENROLLED) if account in enrolled.failures else outcomes[probe, account]

    return [
        Trial(account, probe, outcome(probe, account))
        for probes, accounts in groups
        for account in accounts
        for probe in probes
    ]


def _score_batch(enrolled: Enrolled, batch: _Batch) -> dict[tuple[Presentation, Account], Outcome]:
    outcomes = itertools.chain(*enrolled.score(*batch))
    return dict(zip(itertools.product(*batch), outcomes, strict=True))
