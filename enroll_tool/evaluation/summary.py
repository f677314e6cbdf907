"""An experiment's figures. These classes are the layout of `--json`; rates run from 0 to 1."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from enroll_tool.evaluation import metrics
from enroll_tool.evaluation.experiment import Experiment
from enroll_tool.evaluation.headline import headline
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.protocol import IMPOSTORS, Account, Case, Trial
from enroll_tool.evaluation.rosters import SIZES, RosterTrial


@dataclass(frozen=True)
class Rate:
    errors: int
    trials: int
    rate: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Separation:
    """How well some threshold could part genuine trials from one kind of impostor."""

    eer: float
    eer_interval: tuple[float, float]
    false_accepts_at_eer: int
    false_rejects_at_eer: int
    frr_at_1_percent_far: float
    mean_eer_by_account: float | None
    """With a threshold for each account, fitted to its test scores: a door cannot have this."""


@dataclass(frozen=True)
class FaceScores:
    """The face gate alone, whatever was said. A score passes at 0."""

    trials: int
    passed: int
    median: float
    highest: float


@dataclass(frozen=True)
class Errors:
    clips: int
    failures_to_acquire: int
    frr: Rate | None
    far: Mapping[Case, Rate]
    """Both at the shipped threshold."""
    cases: Mapping[Case, Separation]
    admitted_within_two_tries: float | None
    """Over all pairs of one account's genuine clips."""
    owners_faces: FaceScores | None
    strangers_faces: FaceScores | None


@dataclass(frozen=True)
class Attack:
    granted: Rate
    scored: int
    """How many held an utterance at all."""
    best_score: float | None


@dataclass(frozen=True)
class RosterRates:
    size: int
    false_accepts: Rate | None
    """Per stranger's attempt; None if the corpus has too few people."""
    extrapolated_bound: float | None
    """The upper bound for a roster of one, as if every further user were a fresh chance."""
    false_rejects: Rate | None


@dataclass(frozen=True)
class Summary:
    corpus: str
    method: str
    note: str
    accounts: int
    failures_to_enrol: Sequence[Mapping[str, str]]
    sessions: Mapping[int, Errors]
    rosters: Sequence[RosterRates]
    conditions: Mapping[str, Errors | None]
    attacks: Mapping[str, Attack | None]
    findings: Mapping[str, float]
    headline: str
    unaltered: Errors | None
    """Of the clips that the conditions were made from."""
    version: int = 1

    @property
    def enrolment(self) -> str:
        return f"Accounts: {self.accounts}. Failures to enrol: {len(self.failures_to_enrol)}."


def summarise(corpus: str, method: str, experiment: Experiment) -> Summary:
    altered = {trial.probe.clip for each in experiment.conditions.values() for trial in each}
    unaltered = [trial for trial in experiment.trials if trial.probe.clip in altered]
    return Summary(
        corpus,
        method,
        experiment.note,
        len(experiment.accounts),
        [
            {"person": account.person, "phrase": account.phrase, "reason": reason}
            for account, reason in experiment.failures.items()
        ],
        {number: errors_of(trials) for number, trials in by_session(experiment.trials).items()},
        _rosters(experiment.rosters) if experiment.rosters else [],
        {name: errors_of(each) if each else None for name, each in experiment.conditions.items()},
        {name: _attack(each) if each else None for name, each in experiment.attacks.items()},
        experiment.findings,
        headline(experiment.trials, with_advice=method == "default"),
        errors_of(unaltered) if unaltered else None,
    )


def by_session(trials: Sequence[Trial]) -> dict[int, list[Trial]]:
    numbers = sorted({trial.probe.clip.session for trial in trials})
    return {n: [trial for trial in trials if trial.probe.clip.session == n] for n in numbers}


def by_case(trials: Sequence[Trial]) -> dict[Case, list[Trial]]:
    cases: dict[Case, list[Trial]] = {case: [] for case in Case}
    for trial in trials:
        cases[trial.case].append(trial)
    return {case: each for case, each in cases.items() if each}


def by_account(trials: Sequence[Trial]) -> dict[Account, list[Trial]]:
    accounts: dict[Account, list[Trial]] = {}
    for trial in trials:
        accounts.setdefault(trial.account, []).append(trial)
    return accounts


def scores_of(trials: Sequence[Trial]) -> np.ndarray:
    return np.array([trial.outcome.score for trial in trials])


def errors_of(trials: Sequence[Trial]) -> Errors:
    cases = by_case(trials)
    rates = {case: _rate(_grouped(each), [t.wrong for t in each]) for case, each in cases.items()}
    impostors, genuine = [case for case in IMPOSTORS if case in cases], cases.get(Case.GENUINE)
    return Errors(
        len({trial.probe.clip for trial in trials}),
        len({trial.probe.clip for trial in trials if not trial.outcome.acquired}),
        rates.get(Case.GENUINE),
        {case: rates[case] for case in impostors},
        {case: _separation(genuine, cases[case]) for case in impostors} if genuine else {},
        _within_two_tries(genuine) if genuine else None,
        _face_scores(genuine or []),
        _face_scores(cases.get(Case.B, []) + cases.get(Case.C, [])),
    )


def _within_two_tries(genuine: Sequence[Trial]) -> float:
    refused = sum(
        len(own) * metrics.refused_twice(sum(trial.wrong for trial in own), len(own))
        for own in by_account(genuine).values()
    )
    return 1 - refused / len(genuine)


def _face_scores(trials: Sequence[Trial]) -> FaceScores | None:
    scores = [score for trial in trials if (score := trial.outcome.face_score) is not None]
    if not scores:
        return None
    passed = sum(score >= 0 for score in scores)
    return FaceScores(len(trials), passed, float(np.median(scores)), max(scores))


def _separation(genuine_trials: Sequence[Trial], impostor_trials: Sequence[Trial]) -> Separation:
    genuine, impostor = _grouped(genuine_trials), _grouped(impostor_trials)
    own, others = by_account(genuine_trials), by_account(impostor_trials)
    eers = [
        metrics.eer(scores_of(own[each]), scores_of(others[each])) for each in own if each in others
    ]
    far, frr = metrics.equal_error(genuine.scores, impostor.scores)
    return Separation(
        max(far, frr),
        metrics.eer_interval(genuine, impostor),
        round(far * len(impostor.scores)),
        round(frr * len(genuine.scores)),
        metrics.frr_at_far(genuine.scores, impostor.scores, 0.01),
        float(np.mean(eers)) if eers else None,
    )


def _attack(trials: Sequence[Trial]) -> Attack:
    sample = _grouped(trials)
    scored = sample.scores[np.isfinite(sample.scores)].tolist()
    granted = _rate(sample, [trial.outcome.granted for trial in trials])
    return Attack(granted, len(scored), max(scored, default=None))


def _rosters(attempts: Sequence[RosterTrial]) -> list[RosterRates]:
    def rate(size: int, is_member: bool) -> Rate | None:
        chosen = [a for a in attempts if (a.roster_size, a.is_member) == (size, is_member)]
        if not chosen:
            return None
        clips, wrong = [each.clip for each in chosen], [each.wrong for each in chosen]
        return _rate(_sample(np.array(wrong), [clip.person for clip in clips], clips), wrong)

    def extrapolated(size: int) -> float | None:
        return 1 - (1 - single.interval[1]) ** size if single and size > 1 else None

    single = rate(1, False)
    return [
        RosterRates(size, rate(size, False), extrapolated(size), rate(size, True)) for size in SIZES
    ]


def _grouped(trials: Sequence[Trial]) -> metrics.Sample:
    accounts, clips = [trial.account for trial in trials], [trial.probe.clip for trial in trials]
    return _sample(scores_of(trials), accounts, clips)


def _sample(
    scores: np.ndarray, groups: Sequence[Hashable], clips: Sequence[Clip]
) -> metrics.Sample:
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return metrics.Sample(scores, np.array([numbers[group] for group in groups]), len(set(clips)))


def _rate(sample: metrics.Sample, wrong: Sequence[bool]) -> Rate:
    low, high = sample.interval(np.bincount(sample.groups, wrong))
    return Rate(sum(wrong), len(wrong), sum(wrong) / len(wrong), (float(low), float(high)))
