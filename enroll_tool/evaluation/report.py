"""One self-contained HTML page. It names people and phrases, and shows no picture of anyone."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from enroll_tool.evaluation import metrics, plots
from enroll_tool.evaluation.protocol import IMPOSTORS, Case, Trial
from enroll_tool.evaluation.summary import Summary, by_account, by_case, by_session, scores_of
from enroll_tool.evaluation.tables import (
    NOTHING,
    Table,
    further_tables,
    opening_tables,
    percent,
    session_table,
)

WORST = 5  # trials of each case
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def page(summary: Summary, trials: Sequence[Trial]) -> str:
    title = escape(f"{summary.corpus}: {summary.method} method")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>Lipgate on {title}</title>
<style>{files(__package__).joinpath("report.css").read_text("utf-8")}</style>
<h1>Lipgate on {title}</h1>
<p class="headline">{escape(summary.headline)}</p>
<p>{escape(summary.enrolment)} {escape(summary.note)}</p>
{"".join(_sections(summary, trials))}
</html>
"""


def _sections(summary: Summary, trials: Sequence[Trial]) -> Iterator[str]:
    yield from map(_table, opening_tables(summary))
    for number, session in by_session(trials).items():
        yield _table(session_table(number, summary.sessions[number]))
        scores = {case: scores_of(each) for case, each in by_case(session).items()}
        threshold = 0.0 if summary.method == "default" else None  # a paper's differ by account
        yield '<div class="plots">'
        if summary.sessions[number].cases:
            yield _image("DET curves", plots.det_curves(scores))
        yield _image("Score distributions", plots.distributions(scores, threshold))
        yield "</div>"
        yield _table(_per_account(number, session))
        yield _table(_worst(number, session))
    yield from map(_table, further_tables(summary))


def _per_account(number: int, trials: Sequence[Trial]) -> Table:
    impostors = [case for case in by_case(trials) if case in IMPOSTORS]
    rows = []
    for account, own in by_account(trials).items():
        cases = by_case(own)
        genuine = cases.get(Case.GENUINE, [])
        others = [trial for trial in own if trial.case in IMPOSTORS]
        errors = [
            f"{sum(trial.wrong for trial in cases[case])}/{len(cases[case])}"
            if case in cases
            else NOTHING
            for case in (Case.GENUINE, *impostors)
        ]
        eer = metrics.eer(scores_of(genuine), scores_of(others)) if genuine and others else None
        rows.append([account.person, account.phrase, *errors, percent(eer)])
    return Table(
        f"Accounts, session {number}",
        ["Person", "Password", "Refused", *(f"Granted {case}" for case in impostors), "EER %"],
        rows,
        "Each EER has a threshold of its own and all impostors together, so it flatters.",
        labels=2,
    )


def _worst(number: int, trials: Sequence[Trial]) -> Table:
    rows = []
    for case, each in by_case(trials).items():
        ranked = sorted(each, key=lambda trial: trial.outcome.score, reverse=case in IMPOSTORS)
        for trial in ranked[:WORST]:
            account, clip, outcome = trial.account, trial.probe.clip, trial.outcome
            decision = (
                f"wrongly {'granted' if outcome.granted else 'refused'}" if trial.wrong else ""
            )
            rows.append(
                [
                    case,
                    f"{account.person}: {account.phrase}",
                    f"{clip.person}: {clip.phrase}",
                    clip.name,
                    decision,
                    outcome.reason,
                    f"{outcome.score:.2f}",
                ]
            )
    return Table(
        f"Worst trials, session {number}",
        ["Case", "Account", "Said", "Clip", "Error", "Reason", "Score"],
        rows,
        "The lowest genuine scores, and the highest of each kind of impostor.",
        labels=6,
    )


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        opening = [
            f'<{tag} class="words">' if n < table.labels else f"<{tag}>" for n in range(len(cells))
        ]
        return "<tr>" + "".join(
            f"{o}{escape(c)}</{tag}>" for o, c in zip(opening, cells, strict=True)
        )

    return (
        f'<h2>{escape(table.title)}</h2><div class="scrolls"><table>'
        f"<thead>{row('th', table.header)}<tbody>{''.join(row('td', each) for each in table.rows)}"
        f"</table></div><p>{escape(table.caption)}</p>\n"
    )


def _image(description: str, svg: bytes) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return f'<img alt="{description}" src="{source}">'
