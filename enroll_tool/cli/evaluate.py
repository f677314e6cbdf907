import csv
import dataclasses
import io
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table

from device.files import write_private
from enroll_tool.cli.options import FOLDER, writable
from enroll_tool.evaluation.attacks import ATTACKS
from enroll_tool.evaluation.cache import DEFAULT_FOLDER, Cache
from enroll_tool.evaluation.conditions import CONDITIONS
from enroll_tool.evaluation.experiment import run
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.methods import METHODS
from enroll_tool.evaluation.papers.lip_features import CATEGORIES
from enroll_tool.evaluation.papers.liu_cheung import VARIANTS
from enroll_tool.evaluation.protocol import Trial
from enroll_tool.evaluation.summary import Summary, summarise
from enroll_tool.evaluation.tables import further_tables, session_table
from enroll_tool.evaluation.workers import start_workers
from enroll_tool.face_models import ensure_models
from enroll_tool.site.names import inert, printable


def _some_of(known: Collection[str]) -> Any:
    """A callback for an option that lists names, which come back in their known order."""

    def parse(
        context: click.Context, option: click.Option, text: str | None
    ) -> Sequence[str] | None:
        if text is None:
            return None
        names = [name.strip() for name in text.split(",")]
        if unknown := [name for name in names if name not in known]:
            raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return tuple(name for name in known if name in names)

    return parse


def _output(context: click.Context, option: click.Option, path: Path | None) -> Path | None:
    writable(context, option, path)
    if path and (path.name.casefold() == "clips.csv" or (path.exists() and not path.is_file())):
        raise click.BadParameter(f"that would replace {path}")
    return path


@click.command()
@click.argument("corpus", type=FOLDER)
@click.option("--method", type=click.Choice(list(METHODS)), default="default", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option("--scores", type=Path, callback=_output, metavar="FILE.csv", help="One row a trial.")
@click.option("--report", type=Path, callback=_output, metavar="FILE.html", help="With plots.")
@click.option("--conditions", is_flag=True, help="Also test in a doorway's light, poses and pace.")
@click.option("--attacks", is_flag=True, help="Also test photos and edited video.")
@click.option(
    "--only",
    callback=_some_of([*CONDITIONS, *ATTACKS]),
    metavar="NAME,...",
    help="Run these conditions and attacks, and no others.",
)
@click.option(
    "--features",
    "categories",
    callback=_some_of(CATEGORIES),
    metavar="NAME,...",
    help="Ablation of liu-cheung: some of shape, pca and dct.",
)
@click.option(
    "--subspace",
    type=click.FloatRange(0.2, 1),
    help="Ablation of liu-cheung: the share of features that a round sees.",
)
@click.option("--no-data-sharing", is_flag=True, help="Ablation of liu-cheung: train unpaired.")
@click.option(
    "--jobs", type=click.IntRange(1, 60), help="Processes.  [default: one a core, up to 8]"
)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_FOLDER,
    envvar="LIPGATE_CACHE",
    help="Where to keep tracked clips, which show faces.  [default: your cache folder]",
)
def command(
    corpus: Path,
    method: str,
    as_json: bool,
    scores: Path | None,
    report: Path | None,
    conditions: bool,
    attacks: bool,
    only: Sequence[str] | None,
    no_data_sharing: bool,
    jobs: int | None,
    cache: Path,
    **ablations: Any,
) -> None:
    """Measure error rates on CORPUS, a folder of clips that its clips.csv describes."""
    chosen = METHODS[method]
    ablations["data_sharing"] = False if no_data_sharing else None
    if changes := {name: value for name, value in ablations.items() if value is not None}:
        if method != "liu-cheung":
            raise click.UsageError("the ablations are of --method liu-cheung")
        chosen = dataclasses.replace(VARIANTS[method], **changes)
    only = only or [*(CONDITIONS if conditions else ()), *(ATTACKS if attacks else ())]

    clips = read_manifest(corpus)
    footage = Footage(ensure_models(), Cache(cache))
    with start_workers(jobs) as workers:
        experiment = run(clips, chosen, footage, workers, only)
    footage.cache.forget_unused()

    summary = summarise(corpus.resolve().name, method, experiment)
    if scores:
        write_private(scores, _sheet(experiment.trials).encode())
    if report:
        from enroll_tool.evaluation.report import page  # matplotlib is slow to import

        write_private(report, page(summary, experiment.trials).encode())
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(summary), allow_nan=False))
    else:
        _show(summary)


def _sheet(trials: Sequence[Trial]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["person", "phrase", "clip", "score", "decision"])
    for trial in trials:
        labels = map(inert, (trial.account.person, trial.account.phrase, trial.probe.clip.name))
        decision = "grant" if trial.outcome.granted else "deny"
        writer.writerow([*labels, trial.outcome.score, decision])
    return text.getvalue()


def _show(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 110
    console.print(f"{printable(summary.corpus)}: {summary.method} method", style="bold")
    console.print(summary.headline, summary.note, soft_wrap=True)
    sessions = [session_table(number, errors) for number, errors in summary.sessions.items()]
    for table in (*sessions, *further_tables(summary)):
        columns = [
            Column(title, justify="left" if n < table.labels else "right", overflow="fold")
            for n, title in enumerate(table.header)
        ]
        drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in table.rows:
            drawn.add_row(*map(printable, row))
        console.print(f"\n{table.title}", style="bold")
        console.print(drawn)
        if table.caption:
            console.print(table.caption, style="dim", soft_wrap=True)
