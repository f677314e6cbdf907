"""One picture of why a clip got its verdict."""

import io
import warnings
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from device.files import write_private
from device.matching.features import opening
from device.matching.matcher import Comparison, Matcher
from device.matching.patches import patches_of
from device.matching.probe import Probe
from device.vision.phase import Problem
from device.vision.utterance import MARGIN, RATE, Utterance
from enroll_tool.recording import Recording, judge

PASS, FAIL = "#2166ac", "#d6604d"
FILMSTRIP = 14
ADVICE = {
    Problem.NO_FACE: "Face the camera, with the whole face in the picture.",
    Problem.TOO_DARK: "Put more light on the face.",
    Problem.TOO_SMALL: "Come closer.",
    Problem.TURNED_AWAY: "Look at the camera.",
    Problem.NO_MOTION: "Mouth the password more clearly.",
    Problem.FACE_LOST: "Stay in the picture until the password is finished.",
    Problem.TOO_LONG: "Say the password alone, with a pause before and after it.",
}


def draw(path: Path, matcher: Matcher, recording: Recording, names: Mapping[str, str]) -> None:
    verdict = judge(matcher, recording)
    title = f"{'Granted' if verdict.granted else 'Denied'}: {verdict.reason}"
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    if verdict.score is None:
        figure.set_figheight(1.5)
        advice = ADVICE[recording.problem] if recording.problem else "Enrol someone first."
        figure.text(0.5, 0.3, f"There is nothing to score. {advice}", ha="center", size=13)
    else:
        tried = [(each, matcher.compare(Probe(each))[0]) for each in recording.utterances]
        utterance, comparison = max(tried, key=lambda each: each[1].score)
        title += f" (score {verdict.score:+.2f}, against {names[comparison.user]})"
        panels = figure.subplot_mosaic("ff;oo;pg", height_ratios=[1, 2, 3], width_ratios=[2, 3])
        bounds = matcher.profiles[comparison.user].ensemble.bounds
        seconds = np.arange(len(utterance.mouths)) / RATE
        seconds += utterance.start - MARGIN - recording.offset
        _filmstrip(panels["f"], utterance)
        _opening(panels["o"], utterance, seconds, comparison, bounds)
        _plane(panels["p"], comparison, matcher.who_threshold)
        _gates(panels["g"], comparison, bounds)
    figure.suptitle(title, size=15, color=PASS if verdict.granted else FAIL, parse_math=False)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(picture, format="png", dpi=110)
    write_private(path, picture.getvalue())


def _filmstrip(axes: Axes, utterance: Utterance) -> None:
    shown = np.linspace(0, len(utterance.mouths) - 1, FILMSTRIP).round().astype(int)
    axes.imshow(np.hstack(list(utterance.mouths[shown])), cmap="gray")
    axes.set_axis_off()


def _opening(
    axes: Axes,
    utterance: Utterance,
    seconds: np.ndarray,
    comparison: Comparison,
    bounds: np.ndarray,
) -> None:
    axes.plot(seconds, opening(patches_of(utterance.mouths)), color="black")
    frames = comparison.frames[np.minimum(bounds, bounds[-1] - 1)]
    cuts = np.interp(frames, np.arange(len(seconds)), seconds)
    margins = _subunit_margins(comparison, bounds)
    for number, ((start, end), margin) in enumerate(zip(pairwise(cuts), margins, strict=True), 1):
        axes.axvspan(start, end, facecolor=_colour(margin), edgecolor="black", alpha=0.2)
        place = axes.get_xaxis_transform()
        axes.text((start + end) / 2, 0.97, str(number), transform=place, ha="center", va="top")
    axes.set(title="Mouth opening, and where each subunit fell", xlabel="seconds into the clip")
    axes.set(xlim=seconds[[0, -1]], yticks=[])
    axes.margins(y=0.2)


def _plane(axes: Axes, comparison: Comparison, threshold: float) -> None:
    likeness = comparison.likeness
    axes.imshow(likeness.planes.mean(axis=0), cmap="magma")
    axes.set_title(
        "Correlation plane: the owner makes one sharp peak\n"
        f"PSR {likeness.psr:.1f}, and {threshold:.1f} is needed"
    )
    axes.set_axis_off()


def _gates(axes: Axes, comparison: Comparison, bounds: np.ndarray) -> None:
    subunits = _subunit_margins(comparison, bounds)
    margins = [comparison.who, min(subunits), *subunits]
    labels = ["who", "what", *(str(number + 1) for number in range(len(subunits)))]
    bars = axes.bar(labels, margins, color=[_colour(margin) for margin in margins])
    axes.bar_label(bars, fmt="%+.1f", size=9 if len(margins) < 16 else 6)
    axes.axhline(0, color="black")
    axes.set(title="Both gates and every subunit must reach the line", ylabel="score")
    if comparison.edited:
        note = "No subunit may pass: the password's sounds were not all there in their order"
        axes.set_xlabel(note, color=FAIL)
    axes.use_sticky_edges = False
    axes.margins(y=0.12)


def _subunit_margins(comparison: Comparison, bounds: np.ndarray) -> list[float]:
    return np.minimum.reduceat(comparison.what, bounds[:-1]).tolist()


def _colour(margin: float) -> str:
    return PASS if margin >= 0 else FAIL
