"""Figures as tables of plain text, which the terminal, the report and the benchmark each draw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from enroll_tool.evaluation.protocol import IMPOSTORS, Case
from enroll_tool.evaluation.summary import Errors, FaceScores, Rate, Summary

NOTHING = "–"
MAX_TELLING_BOUND = 0.1  # a looser bound speaks of the corpus's size, and not of the lock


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


def admitted(refused: Rate | None) -> str:
    if not refused:
        return NOTHING
    return f"{refused.trials - refused.errors}/{refused.trials} ({1 - refused.rate:.0%})"


def supported(rate: Rate | None) -> str:
    """What the top of the 95% interval lets one claim."""
    if rate and rate.interval[1] <= MAX_TELLING_BOUND:
        return f"under 1 in {int(1 / rate.interval[1]):,}"
    return f"about {rate.rate:.0%}" if rate and rate.errors else "too few people to tell"


def each_case(cells: Mapping[Case, str]) -> str:
    return " / ".join(cells.get(case, NOTHING) for case in IMPOSTORS)


def opening_tables(summary: Summary) -> Iterator[Table]:
    """Those that come before the sessions' tables."""
    yield admission_table(summary)
    if (faces := face_table(summary)).rows:
        yield faces


def admission_table(summary: Summary) -> Table:
    rows = []
    for number, errors in summary.sessions.items():
        two_tries = errors.admitted_within_two_tries
        strangers = [errors.far[case] for case in (Case.B, Case.C) if case in errors.far]
        granted, tries = sum(r.errors for r in strangers), sum(r.trials for r in strangers)
        rows.append(
            [
                str(number),
                admitted(errors.frr),
                NOTHING if two_tries is None else f"{two_tries:.0%}",
                count(errors.far.get(Case.A)),
                count(errors.far.get(Case.NEAR)),
                f"{granted}/{tries}" if tries else NOTHING,
            ]
        )
    return Table(
        "Who was let in",
        ["Session", "Owners", "Within two tries", "Wrong phrase", "One word wrong", "Strangers"],
        rows,
        "Two tries are any two of an owner's clips from that session.",
    )


def face_table(summary: Summary) -> Table:
    def cells(faces: FaceScores | None) -> list[str]:
        if not faces:
            return [NOTHING] * 2
        return [f"{faces.passed}/{faces.trials}", f"{faces.median:+.2f}"]

    rows = [
        [
            str(number),
            *cells(errors.owners_faces),
            *cells(errors.strangers_faces),
            f"{errors.strangers_faces.highest:+.2f}" if errors.strangers_faces else NOTHING,
        ]
        for number, errors in summary.sessions.items()
        if errors.owners_faces or errors.strangers_faces
    ]
    return Table(
        "The face alone",
        ["Session", "Owners passed", "Their median", "Strangers passed", "Median", "Nearest"],
        rows,
        "A face passes at a score of 0, and still needs the password.",
    )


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
            supported(roster.false_accepts),
            count(roster.false_rejects),
        ]
        for roster in summary.rosters
    ]
    return Table(
        "False accepts per attempt, by the roster's size",
        ["Users", "Strangers granted", "True rate", "Users refused"],
        rows,
        "The true rate is what these trials support with 95% confidence. They say nothing of "
        "relatives unless the corpus has some.",
    )


def condition_table(summary: Summary) -> Table:
    plain = summary.unaltered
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
        "The first session, with enrolment unaltered. Points are the false rejects added; missed "
        "clips held no utterance."
        + _left_out([n for n, each in summary.conditions.items() if not each]),
    )


def attack_table(summary: Summary) -> Table:
    rows = [
        [
            name,
            count(attack.granted),
            supported(attack.granted),
            str(attack.scored),
            NOTHING if attack.best_score is None else f"{attack.best_score:.2f}",
        ]
        for name, attack in summary.attacks.items()
        if attack
    ]
    return Table(
        "Attacks",
        ["Attack", "Granted", "True rate", "Scored", "Best score"],
        rows,
        "Made from owners' genuine clips of the first session, and tried without the lamp."
        + _left_out([name for name, attack in summary.attacks.items() if not attack]),
    )


def _left_out(names: Sequence[str]) -> str:
    return f" This corpus cannot make: {', '.join(names)}." if names else ""
