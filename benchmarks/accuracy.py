"""Measure the corpora found in FOLDERS, and print the full tables in Markdown as they come.

docs/accuracy.md is a summary of these. Everything runs through `lipgate evaluate`'s own code.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from enroll_tool.admin.evaluation import open_footage
from enroll_tool.cli.evaluate import progress_bar
from enroll_tool.evaluation import tables
from enroll_tool.evaluation.attacks import ATTACKS
from enroll_tool.evaluation.cache import DEFAULT_FOLDER
from enroll_tool.evaluation.conditions import CONDITIONS
from enroll_tool.evaluation.experiment import run
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip, read_manifest
from enroll_tool.evaluation.methods import METHODS
from enroll_tool.evaluation.papers.liu_cheung import LiuCheung
from enroll_tool.evaluation.protocol import IMPOSTORS, Case, accounts_of
from enroll_tool.evaluation.summary import Summary, summarise
from enroll_tool.evaluation.tables import NOTHING, Table, percent
from enroll_tool.evaluation.workers import Workers, start_workers
from enroll_tool.face_models import ensure_face_network

ADDED_TAKES = 3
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


@dataclass(frozen=True)
class Bench:
    footage: Footage
    workers: Workers
    methods: Sequence[str]
    alterations: Sequence[str]
    sample: int | None

    def measure(
        self,
        clips: Sequence[Clip],
        method: str = "default",
        alterations: Sequence[str] = (),
        with_rosters: bool = False,
    ) -> Summary:
        experiment = run(
            clips,
            (METHODS | ABLATIONS)[method],
            self.footage,
            self.workers,
            alterations,
            self.sample,
            with_rosters=with_rosters,
            only_altered=bool(alterations),
        )
        return summarise("", method, experiment)

    def alter(self, clips: Sequence[Clip], kinds: Sequence[str]) -> Summary:
        return self.measure(clips, alterations=[n for n in self.alterations if n in kinds])


def trials(bench: Bench, clips: Sequence[Clip]) -> Iterator[Table]:
    summary = bench.measure(clips, with_rosters=True)
    yield from tables.opening_tables(summary)
    yield from (tables.session_table(*each) for each in summary.sessions.items())
    yield from tables.further_tables(summary)


def added(bench: Bench, clips: Sequence[Clip]) -> Iterator[Table]:
    """For each later session, the accounts that have clips to spare, before and after `--add`."""
    for session in sorted({clip.session for clip in clips} - {1}):
        tests = [clip for clip in clips if clip.role == "test" and clip.session == session]
        training, extra = [clip for clip in clips if clip.role == "decoy"], []
        for account in accounts_of(clips):
            genuine = [clip for clip in tests if account.case_of(clip) is Case.GENUINE]
            if len(genuine) > ADDED_TAKES:
                training += account.takes
                extra += genuine[:ADDED_TAKES]
        if extra:
            before = training + [clip for clip in tests if clip not in extra]
            after = before + [replace(clip, role="add") for clip in extra]
            summaries = {"0": bench.measure(before), str(ADDED_TAKES): bench.measure(after)}
            yield compared(f"Takes added from session {session}", "Added", summaries)


def takes(bench: Bench, clips: Sequence[Clip]) -> Iterator[Table]:
    def with_only(count: int) -> list[Clip]:
        spare = {clip for account in accounts for clip in account.takes[count:]}
        return [clip for clip in clips if clip not in spare]

    accounts = accounts_of(clips)
    if min(len(account.takes) for account in accounts) >= 5:
        summaries = {str(count): bench.measure(with_only(count)) for count in (3, 5)}
        yield compared("Three takes against five", "Takes", summaries)


def attacks(bench: Bench, clips: Sequence[Clip]) -> Iterator[Table]:
    yield tables.attack_table(bench.alter(clips, list(ATTACKS)))


def conditions(bench: Bench, clips: Sequence[Clip]) -> Iterator[Table]:
    yield tables.condition_table(bench.alter(clips, list(CONDITIONS)))


def papers(bench: Bench, clips: Sequence[Clip]) -> Iterator[Table]:
    rows, findings = [], defaultdict(list)
    for method in bench.methods:
        if method in ABLATIONS and clips[0].view == "mouth":  # which has no shape features
            continue
        summary = bench.measure(clips, method)
        errors = next(iter(summary.sessions.values()))
        rows.append(
            [
                method,
                tables.each_case({case: percent(each.eer) for case, each in errors.cases.items()}),
                tables.admitted(errors.frr),
                tables.each_case({case: str(rate.errors) for case, rate in errors.far.items()}),
                " / ".join(f"{eer:.2f}" for eer in PUBLISHED.get(method, ())) or NOTHING,
            ]
        )
        for name, share in summary.findings.items():
            findings[name, percent(share)].append(method)
    cases = " / ".join(IMPOSTORS)
    header = ["Method", f"EER % {cases}", "Owners", f"Granted {cases}", "Published A / B / C"]
    yield Table("Every method, first session", header, rows)
    if findings:
        rows = [[", ".join(methods), *finding] for finding, methods in findings.items()]
        yield Table("The papers' own measures", ["Methods", "Measure", "%"], rows, labels=2)


def compared(title: str, column: str, summaries: dict[str, Summary]) -> Table:
    rows = []
    for label, summary in summaries.items():
        table = tables.admission_table(summary)
        rows += [[label, *row, str(len(summary.failures_to_enrol))] for row in table.rows]
    return Table(title, [column, *table.header, "Failures to enrol"], rows)


PARTS: dict[str, Callable[[Bench, Sequence[Clip]], Iterator[Table]]] = {
    part.__name__: part for part in (trials, added, takes, attacks, conditions, papers)
}


def markdown(corpus: str, table: Table) -> str:
    rule = ["---" if n < table.labels else "---:" for n in range(len(table.header))]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in (table.header, rule, *table.rows))
    return f"## {corpus}: {table.title}\n\n{lines}\n{table.caption}".rstrip() + "\n"


@click.command(help=__doc__)
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(True, file_okay=False, path_type=Path)
)
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)))
@click.option("--corpus", "names", multiple=True, metavar="NAME")
@click.option("--method", "methods", multiple=True, type=click.Choice([*METHODS, *ABLATIONS]))
@click.option("--only", multiple=True, type=click.Choice([*ATTACKS, *CONDITIONS]))
@click.option("--sample", type=click.IntRange(1), help="Alter only so many clips of each kind.")
@click.option("--jobs", type=click.IntRange(1))
@click.option("--cache", type=Path, default=DEFAULT_FOLDER, envvar="LIPGATE_CACHE")
def main(
    folders: Sequence[Path],
    parts: Sequence[str],
    names: Sequence[str],
    methods: Sequence[str],
    only: Sequence[str],
    sample: int | None,
    jobs: int | None,
    cache: Path,
) -> None:
    manifests = (path for folder in folders for path in sorted(folder.glob("*/clips.csv")))
    corpora = {path.parent.name: path.parent for path in manifests}
    if not corpora or set(names) - set(corpora):
        raise click.UsageError(f"the corpora in those folders are: {', '.join(corpora) or 'none'}")
    ensure_face_network()
    with open_footage(cache) as footage, start_workers(jobs, progress_bar) as workers:
        alterations = only or [*ATTACKS, *CONDITIONS]
        bench = Bench(footage, workers, methods or list(METHODS), alterations, sample)
        for part in parts or PARTS:
            for name in names or corpora:
                for table in PARTS[part](bench, read_manifest(corpora[name])):
                    click.echo(markdown(name, table))


if __name__ == "__main__":
    main()
