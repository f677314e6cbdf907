"""The report's pictures, as SVG."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from enroll_tool.evaluation import metrics
from enroll_tool.evaluation.protocol import Case

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    Case.GENUINE: "#009e73",
    Case.A: "#0072b2",
    Case.NEAR: "#e69f00",
    Case.B: "#d55e00",
    Case.C: "#cc79a7",
}
_TICKS = np.array([0, 0.2, 1, 2, 5, 10, 20, 40, 60, 80])  # per cent


def det_curves(scores: Mapping[Case, np.ndarray]) -> bytes:
    """On normal deviate axes, which have no zero: no errors at all is drawn along the edge."""

    def deviate(shares: np.ndarray) -> np.ndarray:
        return ndtri(np.clip(shares, 0.0005, 0.9))

    figure = Figure((4.8, 4.4), layout="constrained")
    axes, limits = figure.subplots(), deviate(np.array([0, 1])) + np.array([-0.08, 0.08])
    axes.plot(limits, limits, ":", color="0.6", linewidth=1)
    for case, impostor in scores.items():
        if case is not Case.GENUINE:
            far, frr = metrics.error_curve(scores[Case.GENUINE], impostor)
            label = f"{case}: EER {metrics.eer(scores[Case.GENUINE], impostor):.1%}"
            axes.plot(
                deviate(np.r_[1, far]),
                deviate(np.r_[frr[0], frr]),
                color=COLOURS[case],
                label=label,
            )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(deviate(_TICKS / 100), [f"{tick:g}" for tick in _TICKS])
    axes.set(xlim=limits, ylim=limits, xlabel="False accepts %", ylabel="False rejects %")
    axes.grid(color="0.92")
    axes.legend(loc="upper right")
    return _svg(figure)


def distributions(scores: Mapping[Case, np.ndarray], threshold: float | None) -> bytes:
    """One histogram a case, with its extremes marked, since the tails are what matter."""
    everything = np.concatenate(list(scores.values()))
    edges = np.histogram_bin_edges(everything[np.isfinite(everything)], 50).tolist()
    figure = Figure((4.8, 4.4), layout="constrained")
    rows = figure.subplots(len(scores), sharex=True, squeeze=False)[:, 0]
    for axes, (case, each) in zip(rows, scores.items(), strict=True):
        scored = np.sort(each[np.isfinite(each)])
        axes.hist(scored, edges, color=COLOURS[case])
        tail = scored[:10] if case is Case.GENUINE else scored[-10:]
        axes.plot(tail, np.zeros(len(tail)), "|", color="black", clip_on=False)
        unscored = f", {len(each) - len(scored)} unscored" if len(scored) < len(each) else ""
        axes.set_title(f"{case}: {len(each)} trials{unscored}", loc="left", fontsize=9, pad=2)
        axes.set_yticks([])
        axes.spines[["left", "top", "right"]].set_visible(False)
        if threshold is not None:
            axes.axvline(threshold, color="black", linestyle="--", linewidth=1)
    rows[-1].locator_params(axis="x", nbins=5)
    rows[-1].set_xlabel("Score" if threshold is None else "Score (dashed: the threshold)")
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
