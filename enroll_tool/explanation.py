"""One picture of why a clip got its verdict."""

import io
import textwrap
import warnings
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from device.matching.flow import opening
from device.matching.matcher import Comparison
from device.matching.patches import patches_of
from device.vision.utterance import MARGIN, RATE, Utterance

PASS, FAIL = "#2166ac", "#d6604d"
FILMSTRIP = 14  # frames
LONGEST_BAR = 20  # points of score


def draw(
    sentence: str,
    granted: bool,
    nearest: tuple[Utterance, Comparison] | None,
    offset: float,
    names: Mapping[str, str],
) -> bytes:
    """A PNG that opens with the sentence. `offset` is the stream time of the clip's start."""
    title = textwrap.fill(sentence, 100)
    figure = Figure(figsize=(12, 8), layout="constrained")
    if nearest is None:
        figure.set_figheight(0.8)
    else:
        utterance, comparison = nearest
        title += f"\nScore {comparison.score:+.2f}, against {names[comparison.user]}"
        if comparison.face.margin >= 0 and (flaw := comparison.password.flaw):
            title += f": {flaw}"
        panels = figure.subplot_mosaic("ff;oo;pg", height_ratios=[1, 2, 3], width_ratios=[2, 3])
        seconds = np.arange(len(utterance.mouths)) / RATE
        seconds += utterance.start - MARGIN - offset
        _filmstrip(panels["f"], utterance)
        _opening(panels["o"], utterance, seconds, comparison)
        _plane(panels["p"], comparison)
        _margins(panels["g"], comparison)
    figure.suptitle(title, size=14, color=PASS if granted else FAIL, parse_math=False)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _filmstrip(axes: Axes, utterance: Utterance) -> None:
    shown = np.linspace(0, len(utterance.mouths) - 1, FILMSTRIP).round().astype(int)
    axes.imshow(np.hstack(list(utterance.mouths[shown])), cmap="gray")
    axes.set_axis_off()


def _opening(axes: Axes, utterance: Utterance, seconds: np.ndarray, comparison: Comparison) -> None:
    axes.plot(seconds, opening(patches_of(utterance.mouths)), color="black")
    cuts = np.interp(comparison.password.cuts, np.arange(len(seconds)), seconds)
    for (start, end), margin in zip(pairwise(cuts), comparison.password.subunits, strict=True):
        axes.axvspan(start, end, facecolor=_colour(margin), edgecolor="black", alpha=0.2)
        place = axes.get_xaxis_transform()
        axes.text((start + end) / 2, 0.97, f"{margin:+.1f}", transform=place, ha="center", va="top")
    axes.set_title("The mouth's opening, and how well each part of the password fits")
    axes.set(xlim=seconds[[0, -1]], yticks=[], xlabel="seconds into the clip")
    axes.margins(y=0.2)


def _plane(axes: Axes, comparison: Comparison) -> None:
    axes.imshow(comparison.face.likeness.planes.mean(axis=0), cmap="magma")
    axes.set_title("The mouth against the user's filter:\ntheir own makes one sharp peak")
    axes.set_axis_off()


def _margins(axes: Axes, comparison: Comparison) -> None:
    margins = np.clip(list(comparison.margins.values()), -LONGEST_BAR, LONGEST_BAR)
    bars = axes.bar(list(comparison.margins), margins, color=list(map(_colour, margins)))
    axes.bar_label(bars, [f"{margin:+.1f}" for margin in comparison.margins.values()])
    axes.axhline(0, color="black")
    axes.set(title="Every check must reach the line", ylabel="score")
    axes.use_sticky_edges = False
    axes.margins(y=0.12)


def _colour(margin: float) -> str:
    return PASS if margin >= 0 else FAIL
