"""Figures as tables of plain text, which the terminal, the report and the manual each draw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from enroll_tool.evaluation.protocol import IMPOSTORS, Case
from enroll_tool.evaluation.summary import Errors, Rate, Summary

NOTHING = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    labels: int = 1
    """How many columns, from the left, are words and not numbers."""


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    return f"{100 * share:.{2 if 0 < share < 0.001 else 1}f}"  # an error never shows as 0.0


def count(rate: Rate | None) -> str:
    return f"{rate.errors}/{rate.trials}" if rate else NOTHING


def bounded(share: float, interval: tuple[float, float]) -> str:
    return f"{percent(share)} ({100 * interval[0]:.1f}–{percent(interval[1])})"


def each_case(cells: Mapping[Case, str]) -> str:
    return " / ".join(cells.get(case, NOTHING) for case in IMPOSTORS)


def further_tables(summary: Summary) -> Iterator[Table]:
    """All that follow the sessions' tables."""
    if summary.failures_to_enrol:
        rows = [list(failure.values()) for failure in summary.failures_to_enrol]
        yield Table("Failures to enrol", ["Person", "Phrase", "Reason"], rows, labels=3)
    if summary.findings:
        rows = [[name, percent(share)] for name, share in summary.findings.items()]
        yield Table("The paper's own measures", ["Measure", "%"], rows)
    if summary.rosters:
        yield roster_table(summary)
    if summary.conditions:
        yield condition_table(summary)
    if summary.attacks:
        yield attack_table(summary)


def session_table(number: int, errors: Errors) -> Table:
    rows = []
    for case, rate in {Case.GENUINE: errors.frr, **errors.far}.items():
        if rate:
            best = errors.cases.get(case)
            rows.append(
                [
                    f"{case}: {IMPOSTORS[case]}" if case in IMPOSTORS else case,
                    count(rate),
                    bounded(rate.rate, rate.interval),
                    bounded(best.eer, best.eer_interval) if best else NOTHING,
                    percent(best.frr_at_1_percent_far if best else None),
                ]
            )
    return Table(
        f"Session {number}",
        ["Case", "Errors", "FRR or FAR %", "EER %", "FRR % at 1% FAR"],
        rows,
        f"Errors, FRR and FAR are at the shipped threshold; 95% intervals are in brackets. "
        f"Failures to acquire: {errors.failures_to_acquire} of {errors.clips} clips.",
    )


def roster_table(summary: Summary) -> Table:
    rows = [
        [
            str(roster.size),
            count(roster.false_accepts),
            percent(roster.false_accepts.interval[1] if roster.false_accepts else None),
            percent(roster.extrapolated_bound),
            count(roster.false_rejects),
        ]
        for roster in summary.rosters
    ]
    return Table(
        "False accepts per attempt, by the roster's size",
        ["Users", "Strangers granted", "Upper bound %", "Extrapolated bound %", "Users refused"],
        rows,
        "A dash means too few people to measure it. The extrapolation repeats the bound for one "
        "user, and ignores the door's margin for larger rosters. These figures say nothing of "
        "relatives unless the corpus has some.",
    )


def condition_table(summary: Summary) -> Table:
    plain = summary.sessions.get(1)
    rows = []
    for name, errors in {"as recorded": plain, **summary.conditions}.items():
        if plain and errors:
            added = errors.frr.rate - plain.frr.rate if errors.frr and plain.frr else None
            granted = {case: str(rate.errors) for case, rate in errors.far.items()}
            eers = {case: percent(each.eer) for case, each in errors.cases.items()}
            rows.append(
                [
                    name,
                    count(errors.frr),
                    NOTHING if added is None else f"{100 * added:+.1f}",
                    each_case(granted),
                    each_case(eers),
                    str(errors.failures_to_acquire),
                ]
            )
    cases = " / ".join(IMPOSTORS)
    return Table(
        "Conditions",
        ["Condition", "Refused", "Points", f"Granted {cases}", f"EER % {cases}", "Missed"],
        rows,
        "Session 1, with enrolment unaltered. Points are the false rejects added; missed clips "
        "held no utterance." + _left_out([n for n, each in summary.conditions.items() if not each]),
    )


def attack_table(summary: Summary) -> Table:
    rows = [
        [
            name,
            count(attack.granted),
            percent(attack.granted.interval[1]),
            str(attack.scored),
            NOTHING if attack.best_score is None else f"{attack.best_score:.2f}",
        ]
        for name, attack in summary.attacks.items()
        if attack
    ]
    return Table(
        "Attacks",
        ["Attack", "Granted", "Upper bound %", "Scored", "Best score"],
        rows,
        "Made from each owner's genuine clips of session 1, and tried without the lamp."
        + _left_out([name for name, attack in summary.attacks.items() if not attack]),
    )


def _left_out(names: Sequence[str]) -> str:
    return f" This corpus cannot make: {', '.join(names)}." if names else ""
