"""Measure the corpora in FOLDER, and rewrite the tables of docs/accuracy.md and docs/security.md.

With no option it redoes everything. The options choose rows to redo; the others stay as they are.
"""

import functools
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from enroll_tool.evaluation import tables
from enroll_tool.evaluation.attacks import ATTACKS
from enroll_tool.evaluation.cache import DEFAULT_FOLDER, Cache
from enroll_tool.evaluation.conditions import CONDITIONS
from enroll_tool.evaluation.experiment import Experiment, run
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.methods import METHODS
from enroll_tool.evaluation.papers.liu_cheung import LiuCheung
from enroll_tool.evaluation.protocol import IMPOSTORS
from enroll_tool.evaluation.summary import Summary, summarise
from enroll_tool.evaluation.tables import NOTHING, bounded, count, percent
from enroll_tool.evaluation.workers import start_workers
from enroll_tool.face_models import ensure_models

DOCS = Path(__file__).parents[1] / "docs"
CORPORA = ("grid-pin", "grid-phrases", "grid-door", "biovid")

FEATURE_SETS = ("shape", "pca", "dct", "shape+pca", "shape+dct", "pca+dct")
ABLATIONS = {
    **{f"{names} only": LiuCheung(categories=tuple(names.split("+"))) for names in FEATURE_SETS},
    **{f"subspace {share}": LiuCheung(subspace=share) for share in (0.4, 0.55, 0.85, 1.0)},
    "no data sharing": LiuCheung(data_sharing=False),
}
# EER % on cases A, B and C, from Liu and Cheung's Tables II to V, on their own 46 speakers.
PUBLISHED = {
    "liu-cheung": (3.91, 4.06, 3.37),
    "gmm": (12.17, 16.88, 7.35),
    "hmm": (12.39, 15.74, 6.47),
    "s-gmm": (11.73, 13.78, 6.35),
    "s-hmm": (11.3, 10.15, 5.77),
    "boosted-gmm": (13.91, 10.58, 4.87),
    "boosted-hmm": (11.08, 11.16, 4.53),
    "shape only": (7.39, 9.78, 5.69),
    "pca only": (8.04, 8.58, 5.11),
    "dct only": (7.82, 7.63, 4.15),
    "shape+pca only": (4.34, 5.69, 4.16),
    "shape+dct only": (4.78, 5.37, 3.77),
    "pca+dct only": (5.21, 4.87, 3.48),
    "no data sharing": (9.13, 8.25, 4.93),
}
PUBLISHED_TSR = {"ramli": "99.6% TSR"}

Cells = dict[str, str]


def eers(summary: Summary) -> Iterable[Cells]:
    errors = summary.sessions[1]
    cases, fars = errors.cases, errors.far.values()
    own = {case: percent(each.mean_eer_by_account) for case, each in cases.items()}
    published = " / ".join(f"{eer:.2f}" for eer in PUBLISHED.get(summary.method, ()))
    yield {
        **{case: percent(cases[case].eer if case in cases else None) for case in IMPOSTORS},
        "By account": tables.each_case(own),
        "Refused": count(errors.frr),
        "Granted": f"{sum(rate.errors for rate in fars)}/{sum(rate.trials for rate in fars)}",
        "Published A / B / C": published or PUBLISHED_TSR.get(summary.method, NOTHING),
    }


def details(summary: Summary) -> Iterable[Cells]:
    for session, errors in summary.sessions.items():
        for case, best in errors.cases.items():
            far = errors.far[case]
            yield {
                "Session": str(session),
                "Case": case,
                "EER %": bounded(best.eer, best.eer_interval),
                "FA + FR at EER": f"{best.false_accepts_at_eer} + {best.false_rejects_at_eer}",
                "FRR % at 1% FAR": percent(best.frr_at_1_percent_far),
                "Granted": count(far),
                "FAR %": bounded(far.rate, far.interval),
            }


def refusals(summary: Summary) -> Iterable[Cells]:
    for session, errors in summary.sessions.items():
        yield {
            "Session": str(session),
            "Refused": count(errors.frr),
            "FRR %": bounded(errors.frr.rate, errors.frr.interval),
            "Failures to enrol": f"{len(summary.failures_to_enrol)}/{summary.accounts}",
            "Failures to acquire": f"{errors.failures_to_acquire}/{errors.clips}",
        }


def shipped(summary: Summary) -> Iterable[Cells]:
    errors = summary.sessions[1]
    granted = {f"{case} granted": errors.far.get(case) for case in IMPOSTORS}
    yield {"Refused": count(errors.frr)} | {
        name: count(rate) if rate else NOTHING for name, rate in granted.items()
    }


def findings(summary: Summary) -> Iterable[Cells]:
    return ({"Measure": name, "%": percent(share)} for name, share in summary.findings.items())


def as_shown(draw: Callable[[Summary], tables.Table]) -> Callable[[Summary], Iterable[Cells]]:
    """The rows of a table that `lipgate evaluate` prints."""

    def rows(summary: Summary) -> Iterable[Cells]:
        table = draw(summary)
        return (dict(zip(table.header, row, strict=True)) for row in table.rows)

    return rows


@dataclass(frozen=True)
class Listing:
    rows: Callable[[Summary], Iterable[Cells]]
    methods: Sequence[str] = ("default",)
    corpora: Sequence[str] = CORPORA
    alterations: tuple[str, ...] = ()
    page: str = "accuracy.md"
    held_out: bool = False
    """Only the odd-numbered accounts, which had no part in choosing the threshold's constants."""

    def labels(self, corpus: str, method: str) -> Cells:
        return {"Corpus": corpus} | ({"Method": method} if len(self.methods) > 1 else {})


LISTINGS = {
    "methods": Listing(eers, list(METHODS)),
    "held-out": Listing(shipped, held_out=True),
    "errors": Listing(details),
    "refusals": Listing(refusals),
    "rosters": Listing(as_shown(tables.roster_table), corpora=("grid-door", "biovid")),
    "ramli": Listing(findings, ["ramli"]),
    "segmentation": Listing(findings, ["liu-cheung"], ["grid-pin"]),
    "paper-ablations": Listing(eers, ["liu-cheung", *ABLATIONS], ["grid-pin"]),
    "conditions": Listing(as_shown(tables.condition_table), alterations=tuple(CONDITIONS)),
    "attacks": Listing(
        as_shown(tables.attack_table), alterations=tuple(ATTACKS), page="security.md"
    ),
}


def rewrite(name: str, corpus: str, method: str, summary: Summary) -> None:
    """Put one run's rows in place of its old ones, between the table's markers."""

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    listing = LISTINGS[name]
    rows = [listing.labels(corpus, method) | cells for cells in listing.rows(summary)]
    if not rows:
        return
    path = DOCS / listing.page
    page = path.read_text("utf-8")
    place = re.search(f"<!-- table: {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
    if not place:
        raise click.ClickException(f"{path} has no markers for the table {name}")
    old, lines = place[1].splitlines(), [line(rows[0]), line(["---"] * len(rows[0]))]
    for key in ((c, m) for c in listing.corpora for m in listing.methods):
        if key == (corpus, method):
            lines += [line(row.values()) for row in rows]
        else:
            lines += [text for text in old if text.startswith(line(listing.labels(*key).values()))]
    table = "".join(f"{text}\n" for text in lines)
    path.write_text(page[: place.start(1)] + table + page[place.end(1) :], "utf-8")


def odd_accounts(experiment: Experiment) -> Experiment:
    accounts = experiment.accounts[1::2]
    trials = [trial for trial in experiment.trials if trial.account in accounts]
    return replace(experiment, accounts=accounts, trials=trials)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--table", "names", multiple=True, type=click.Choice(list(LISTINGS)))
@click.option("--method", "methods", multiple=True, type=click.Choice([*METHODS, *ABLATIONS]))
@click.option("--corpus", "corpora", multiple=True, type=click.Choice(CORPORA))
@click.option("--jobs", type=click.IntRange(1))
@click.option("--cache", type=Path, default=DEFAULT_FOLDER, envvar="LIPGATE_CACHE")
def main(folder, names, methods, corpora, jobs, cache):
    footage = Footage(ensure_models(), Cache(cache))

    @functools.cache
    def measure(corpus: str, method: str, alterations: tuple[str, ...]) -> Experiment:
        began, chosen = time.monotonic(), (METHODS | ABLATIONS)[method]
        experiment = run(read_manifest(folder / corpus), chosen, footage, workers, alterations)
        click.echo(f"{corpus}, {method}: {time.monotonic() - began:.0f} s", err=True)
        return experiment

    with start_workers(jobs) as workers:
        for name in names or LISTINGS:
            listing = LISTINGS[name]
            for method in (each for each in listing.methods if each in methods or not methods):
                for corpus in (each for each in listing.corpora if each in corpora or not corpora):
                    experiment = measure(corpus, method, listing.alterations)
                    if listing.held_out:
                        experiment = odd_accounts(experiment)
                    rewrite(name, corpus, method, summarise(corpus, method, experiment))


if __name__ == "__main__":
    main()
