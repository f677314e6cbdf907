"""`lipgate evaluate`."""

import dataclasses
import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

from device.files import write_private
from enroll_tool.admin.evaluation import evaluate
from enroll_tool.cli.options import FOLDER, writable
from enroll_tool.evaluation import tables
from enroll_tool.evaluation.attacks import ATTACKS
from enroll_tool.evaluation.cache import DEFAULT_FOLDER
from enroll_tool.evaluation.conditions import CONDITIONS
from enroll_tool.evaluation.methods import METHODS
from enroll_tool.evaluation.papers.lip_features import CATEGORIES
from enroll_tool.evaluation.papers.liu_cheung import VARIANTS
from enroll_tool.evaluation.summary import Summary
from enroll_tool.site.names import printable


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
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Alter only N genuine clips and N others, which is quicker.",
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
    help="Where to keep tracked clips, encrypted.  [default: your cache folder]",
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
    sample: int | None,
    no_data_sharing: bool,
    jobs: int | None,
    cache: Path,
    **ablations: Any,
) -> None:
    """Measure error rates on CORPUS, a folder of clips that its clips.csv describes."""
    variant = None
    ablations["data_sharing"] = False if no_data_sharing else None
    if changes := {name: value for name, value in ablations.items() if value is not None}:
        if method != "liu-cheung":
            raise click.UsageError("the ablations are of --method liu-cheung")
        variant = dataclasses.replace(VARIANTS[method], **changes)
    only = only or [*(CONDITIONS if conditions else ()), *(ATTACKS if attacks else ())]

    found = evaluate(
        corpus,
        method,
        variant=variant,
        alterations=only,
        sample=sample,
        jobs=jobs,
        cache=cache,
        progress=progress_bar,
    )
    if scores:
        write_private(scores, found.scores_csv().encode())
    if report:
        write_private(report, found.report_html().encode())
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found.summary), allow_nan=False))
    else:
        _show(found.summary)


def progress_bar(results: Iterable[Any], title: str, total: int) -> Iterable[Any]:
    console = Console(stderr=True)
    quiet = not console.is_terminal
    return track(results, title, total, console=console, transient=True, disable=quiet)


def _show(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 110
    console.print(f"{printable(summary.corpus)}: {summary.method} method", style="bold")
    console.print(printable(summary.headline), soft_wrap=True)
    console.print(summary.enrolment, summary.note, soft_wrap=True)
    sessions = [tables.session_table(*each) for each in summary.sessions.items()]
    for table in (*tables.opening_tables(summary), *sessions, *tables.further_tables(summary)):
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
