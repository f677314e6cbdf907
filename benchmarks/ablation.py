"""Take each idea out of the product in turn, and rewrite the ablation table of docs/accuracy.md."""

import math
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest import mock

import click
import numpy as np
from threadpoolctl import threadpool_limits

from device.matching.matcher import Matcher
from device.matching.quantize import Quantized
from enroll_tool.evaluation.cache import DEFAULT_FOLDER, Cache
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.metrics import eer
from enroll_tool.evaluation.protocol import Case, Presentation, accounts_of
from enroll_tool.face_models import ensure_models
from enroll_tool.recording import judge_by_each
from enroll_tool.training.enrolment import EnrolmentError, enrol

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
MATCHING, TRAINING = "device.matching", "enroll_tool.training"


def unquantized(values):
    return Quantized(values.astype(np.float32), np.ones((*values.shape[:-1], 1), np.float32))


VARIANTS = {
    "*Nothing: as shipped*": {},
    "Removing slow drift": {f"{MATCHING}.features.DRIFT_FRAMES": 40.0},
    "Optical flow": {f"{MATCHING}.features.FLOW_WEIGHT": 0.0},
    "Acceleration": {f"{MATCHING}.features.ACCELERATION_WEIGHT": 0.0},
    "Saturating large changes": {
        f"{MATCHING}.features.SATURATION": 20.0,
        f"{MATCHING}.features.APPEARANCE_WEIGHT": 40.0,  # so that it weighs as much as before
    },
    "Steadying the patches": {f"{MATCHING}.patches.STEADYING_STEPS": 0},
    "Evening the light": {f"{MATCHING}.patches.LIGHT_REACH": 200.0},
    "Searching views": {f"{MATCHING}.identity.VIEW_BLEND": math.inf},
    "Evening local contrast": {f"{MATCHING}.identity.CONTRAST_REACH": 50.0},
    "Jittered takes": {f"{TRAINING}.augment.JITTER": 0.0},
    "The background": {f"{MATCHING}.ensemble.BACKGROUND_WEIGHT": 0.0},
    "Every stretch must pass": {f"{MATCHING}.ensemble.STRETCH_WEIGHT": 0.0},
    "Beating its own edits": {f"{TRAINING}.calibration.LEAST_SLACK": 10.0},
    "Boosting and subspaces": {
        f"{TRAINING}.learners.ROUNDS": 1,
        f"{TRAINING}.learners.SUBSPACE_SHARE": 1.0,
    },
    "A threshold for each user": {
        f"{TRAINING}.calibration.TAKES_WEIGHT": 0.0,
        f"{TRAINING}.calibration.PRIOR": 0.04,  # what the two come to for a typical password
    },
    "Quantization": {f"{MATCHING}.quantize.Quantized.of": unquantized},
}
EERS = {
    "grid-pin": (Case.A, Case.NEAR),
    "grid-phrases": (Case.A, Case.NEAR),
    "grid-door": (Case.A, Case.B),
    "biovid": (Case.A, Case.B),
}
ALTERATIONS = "side-light", "tilt-down", "reordered"  # of grid-door's genuine clips


def matcher_of(account, footage):
    def utterances(clips):
        return {
            clip.name: take
            for clip in clips
            if (take := footage.recording(Presentation(clip)).take)
        }

    try:
        enrolment = enrol(utterances(account.takes), utterances(account.decoys), account.words)
    except EnrolmentError:
        return Matcher({})
    return Matcher({account.person: enrolment.profile})


def scores_of(corpus, footage):
    """Session 1's scores by case, and by alteration. Case C is left out."""
    clips, scores = read_manifest(corpus), defaultdict(list)
    matchers = {account: matcher_of(account, footage) for account in accounts_of(clips)}

    def attempt(probe, accounts):
        verdicts = judge_by_each([matchers[each] for each in accounts], footage.recording(probe))
        for account, verdict in zip(accounts, verdicts, strict=True):
            score = -math.inf if verdict.score is None else verdict.score
            scores[probe.alteration or account.case_of(probe.clip)].append(score)

    for clip in (clip for clip in clips if clip.role == "test" and clip.session == 1):
        attempt(Presentation(clip), [each for each in matchers if each.case_of(clip) is not Case.C])
        owners = [each for each in matchers if each.case_of(clip) is Case.GENUINE]
        for alteration in ALTERATIONS if owners and corpus.name == "grid-door" else ():
            attempt(Presentation(clip, alteration), owners)
    return {kind: np.array(values) for kind, values in scores.items()}


def measure(folder, footage, variant):
    with ExitStack() as changes, threadpool_limits(1):
        for name, value in VARIANTS[variant].items():
            changes.enter_context(mock.patch(name, value))
        return {corpus: scores_of(folder / corpus, footage) for corpus in EERS}


def decisions(result):
    return np.concatenate([scores >= 0 for each in result.values() for scores in each.values()])


def row(variant, result):
    rates = [
        " / ".join(f"{100 * eer(each[Case.GENUINE], each[case]):.1f}" for case in EERS[corpus])
        for corpus, each in result.items()
    ]
    granted = " / ".join(str((result["grid-door"][name] >= 0).sum()) for name in ALTERATIONS)
    return f"| {' | '.join([variant, *rates, granted])} |\n"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--jobs", type=click.IntRange(1))
@click.option("--cache", type=Path, default=DEFAULT_FOLDER, envvar="LIPGATE_CACHE")
def main(folder, jobs, cache):
    work = partial(measure, folder, Footage(ensure_models(), Cache(cache)))
    with ProcessPoolExecutor(jobs) as pool:
        results = dict(zip(VARIANTS, pool.map(work, VARIANTS), strict=True))
    shipped, *_, floats = map(decisions, results.values())
    heading = [f"`{corpus}` {' / '.join(cases)}" for corpus, cases in EERS.items()]
    table = (
        f"| Taken out | {' | '.join(heading)} | Granted: {' / '.join(ALTERATIONS)} |\n"
        f"{'| --- ' * (len(heading) + 2)}|\n"
        f"{''.join(row(*each) for each in results.items())}\n"
        f"Quantized and unquantized profiles differ on {(shipped != floats).sum()} of "
        f"{len(shipped):,} decisions.\n"
    )
    place = re.compile("(?<=<!-- table: ablation -->\n).*?(?=<!-- end -->)", re.DOTALL)
    PAGE.write_text(place.sub(table, PAGE.read_text("utf-8"), count=1), "utf-8")


if __name__ == "__main__":
    main()
