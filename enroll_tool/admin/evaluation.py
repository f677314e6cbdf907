"""Measure the lock, or a paper's method, on a corpus of clips."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from device.vision.model_files import ModelError
from enroll_tool.evaluation.cache import DEFAULT_FOLDER, Cache
from enroll_tool.evaluation.experiment import run
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.method import Method
from enroll_tool.evaluation.methods import METHODS
from enroll_tool.evaluation.protocol import Trial
from enroll_tool.evaluation.summary import Summary, summarise
from enroll_tool.evaluation.workers import Progress, no_progress, start_workers
from enroll_tool.face_models import ensure_face_network, ensure_models
from enroll_tool.site.names import inert


@dataclass(frozen=True)
class Evaluation:
    summary: Summary
    trials: Sequence[Trial]
    """Of the clips as recorded."""

    def scores_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["person", "phrase", "clip", "score", "decision"])
        for trial in self.trials:
            labels = map(inert, (trial.account.person, trial.account.phrase, trial.probe.clip.name))
            decision = "grant" if trial.outcome.granted else "deny"
            writer.writerow([*labels, trial.outcome.score, decision])
        return text.getvalue()

    def report_html(self) -> str:
        from enroll_tool.evaluation.report import page  # matplotlib is slow to import

        return page(self.summary, self.trials)


def evaluate(
    corpus: Path,
    method: str = "default",
    *,
    variant: Method | None = None,
    alterations: Sequence[str] = (),
    sample: int | None = None,
    jobs: int | None = None,
    cache: Path = DEFAULT_FOLDER,
    progress: Progress = no_progress,
) -> Evaluation:
    """`variant` runs in the named method's place. `alterations` names conditions and attacks."""
    clips = read_manifest(corpus)
    caveat = _fetch_face_network() if method == "default" and clips[0].view == "face" else ""
    with open_footage(cache) as footage, start_workers(jobs, progress) as workers:
        experiment = run(clips, variant or METHODS[method], footage, workers, alterations, sample)
    summary = summarise(corpus.resolve().name, method, experiment)
    return Evaluation(replace(summary, note=summary.note + caveat), experiment.trials)


def _fetch_face_network() -> str:
    """Gives what to tell the reader if it cannot be had."""
    try:
        ensure_face_network()
    except ModelError as error:
        return f" People were known by their mouths alone: {error}."
    return ""


@contextmanager
def open_footage(cache: Path) -> Iterator[Footage]:
    for folder in {cache, DEFAULT_FOLDER}:
        Cache(folder).erase_unencrypted()
    footage = Footage(ensure_models(), Cache(cache))
    yield footage
    footage.cache.forget_unused()
