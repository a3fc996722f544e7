"""The figures of one network's analysis."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import make_interp_spline

from ..analysis.basins import nearest_point
from ..analysis.continuation import continuation
from ..analysis.gain import GainScan, gain_scan, has_gain_scan
from ..analysis.result import Analysis
from ..core.arrays import FloatArray, float_series, whole_number
from ..measure.spectrum import power_spectrum
from .forecast import axis_name
from .style import COLOURS, STYLE, drawing

# More multipliers take seconds to find, and merge into a ring.
_MOST_MULTIPLIERS, _MOST_POINTS = 500, 1500
_SHOWN_HISTORY, _NEAR_STEPS = 300, 60
# A path of more than so many times the near steps is squeezed, and so many of its extremes drawn.
_CROWDED, _OUTLINE = 4, 500
_MARGINS = {"right": 0.96, "top": 0.89, "bottom": 0.16}
# A legend in one row above the axes, clear of the y axis's exponent.
_ABOVE: dict[str, Any] = {
    "loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 5,
    "columnspacing": 0.8, "handlelength": 1.2, "handletextpad": 0.4,
}  # fmt: skip


@drawing.register
def _analysis(result: Analysis, ax: Axes, **options: Any) -> None:
    path = continuation(result)
    near = _near_steps(result, len(path))
    if len(path) <= _CROWDED * near:
        _forecasts(result, ax, path, len(path), **options)
        return
    # The first and the last steps keep their detail, and the long way between them is squeezed.
    last = len(path) - min(near, round(5 * (result.long_run.dominant_period or near)))
    past = _forecasts(result, ax, path, near, last, **options)
    knots, places = [-past - 1, near, last, len(path)], [0, 0.4, 0.78, 1]
    forward, back = (make_interp_spline(*pair, k=1) for pair in ((knots, places), (places, knots)))
    ax.set_xscale("function", functions=(forward, back))
    ax.axvspan(near, last, color=COLOURS["guide"], alpha=0.12, lw=0)
    ticks = [0, near, last] if past else [0, near, last, len(path)]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set(xlim=(knots[0], knots[-1]), xlabel="steps ahead (squeezed where grey)")


def _near_steps(analysis: Analysis, most: int) -> int:
    """Return how many steps a figure can show one by one."""
    period = analysis.course.period or analysis.long_run.dominant_period or 0
    outlook = analysis.outlook
    single = outlook.last if outlook and outlook.first == outlook.last else 0
    return min(max(round(5 * period), single, _NEAR_STEPS), most)


def _forecasts(
    analysis: Analysis, ax: Axes, path: FloatArray, near: int, last: int = 0, **options: Any
) -> int:
    """Draw a path after the history, and return how much history that is.

    Between the steps ``near`` and ``last`` only its outline is drawn.
    """
    model, trend = analysis.model, analysis.course.behaviour == "trend"
    shown = near if last else _SHOWN_HISTORY if trend else min(2 * near, _SHOWN_HISTORY)
    history = np.empty(0) if model.history is None else model.history[-max(shown, near) :]
    if past := len(history):
        ax.plot(range(1 - past, 1), history, ".-", c=COLOURS["data"], lw=1, ms=2, label="history")
    times = np.arange(1, len(path) + 1)
    if last - near > 4 * _OUTLINE:
        parts = np.array_split(times[near:last] - 1, _OUTLINE)
        extremes = [part[[path[part].argmin(), path[part].argmax()]] for part in parts]
        times = np.r_[times[:near], np.unique(extremes) + 1, times[last:]]
    style: dict[str, Any] = {"c": COLOURS["simulation"], "lw": 1, "label": "without noise"}
    joined = np.r_[history[-1:], path[times - 1]]
    ax.plot(np.r_[[0][: min(past, 1)], times], joined, **style | options)
    if (run := analysis.long_run).kind == "chaotic":  # its extremes are too rare to show soon
        for end, label in ((run.minimum, "range"), (run.maximum, "_")):
            ax.axhline(end or 0.0, c=COLOURS["simulation"], lw=0.8, ls=":", label=label)
    if (outlook := analysis.outlook) is not None:
        noisy, ahead = (
            outlook.forecast,
            np.arange(1, min(len(outlook.forecast.path), len(path)) + 1),
        )
        lower, upper = noisy.lower[ahead - 1], noisy.upper[ahead - 1]
        name, centre = ("median", noisy.median) if outlook.mean is None else ("mean", noisy.mean)
        ax.plot(ahead, centre[ahead - 1], c=COLOURS["theory"], lw=1, zorder=1.5, label=name)
        # An interval that keeps widening would flatten the rest.
        kept = max(outlook.last, min(near, _NEAR_STEPS))
        bounds = np.r_[lower[:kept], upper[:kept]]
        bounds = bounds[np.isfinite(bounds)]
        ax.update_datalim(np.c_[np.ones(len(bounds)), bounds])
        ax.autoscale_view()
        ax.set_ylim(ax.get_ylim())
        ax.fill_between(ahead, lower, upper, color=COLOURS["light"], alpha=0.3, lw=0, label="95%")
    if any(concern.topic.startswith("negative") for concern in analysis.concerns):
        ax.axhline(0, c=COLOURS["guide"], lw=1, ls="--", zorder=1)
    ax.set_xlabel("steps ahead")
    ax.set_ylabel(axis_name(model.name), parse_math=False)
    ax.legend(**_ABOVE)
    return past


def _headline(analysis: Analysis) -> tuple[str, list[bytes]]:
    """Return the first figure: all that the verdict says, after a close view if that differs."""
    caption = "The history, and the forecasts without noise."
    if analysis.outlook is not None:
        caption += " Blue is the middle and the 95% interval of the forecasts with noise."
    panels = [_png(drawing, analysis)]
    path = continuation(analysis)
    course, near = analysis.course, _near_steps(analysis, len(path))
    passing = course.behaviour == "trend" or (course.behaviour == "settles" and course.lasts)
    if passing and len(path) > _CROWDED * near:
        close = _png(lambda result, ax: _forecasts(result, ax, path[:near], near), analysis)
        return f"{caption} First the next steps, then the long run.", [close, *panels]
    return caption, panels


@drawing.register
def _scan(result: GainScan, ax: Axes, within: Any = None) -> None:
    values = result.values
    if within is not None:  # paths on their way to infinity would flatten the rest
        within = float_series(within, "within")
        whole_number(len(within), "the number of values in within")
        middle, width = np.mean(within), np.ptp(within)
        values = np.where(np.abs(values - middle) < 10 * width, values, np.nan)
    gains = np.repeat(result.gains, values.shape[1])
    ax.plot(gains, values.ravel(), "o", ms=1.5, mew=0, c=COLOURS["simulation"], label="simulation")
    lost = result.gains[np.isnan(values).all(axis=1)]
    if lost.size:
        top: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(lost, np.ones(len(lost)), "^", c=COLOURS["other"], ms=3, label="far off", **top)
    ax.axvline(result.own_gain, c=COLOURS["data"], lw=1, label="the model")
    low, high = result.gains.min(), result.gains.max()
    for index, mark in enumerate(m for m in result.marks if low <= m.gain <= high):
        ax.axvline(mark.gain, c=COLOURS["theory"], lw=1, ls="--", label="_" * index + "change")
    ax.set(xlabel=result.parameter, ylabel="long-run values")
    ax.legend(markerscale=2, **_ABOVE)


def _embedding(analysis: Analysis, ax: Axes) -> None:
    history, run = analysis.model.history, analysis.long_run
    if history is not None and len(history) > 1:
        past = history[-3000:]
        ax.plot(past[:-1], past[1:], "o", ms=3, mew=0, c=COLOURS["guide"], label="history")
    drawn = run.tail if run.minimum is not None else continuation(analysis)[:_MOST_POINTS]
    assert drawn is not None
    size = 6 if run.kind in ("fixed_point", "periodic", "diverges") else 1.5
    ax.plot(drawn[:-1], drawn[1:], "o", ms=size, mew=0, c=COLOURS["simulation"], label="forecast")
    low, high = np.min([ax.get_xlim(), ax.get_ylim()]), np.max([ax.get_xlim(), ax.get_ylim()])
    values = [p.value for p in analysis.fixed_points if low <= p.value <= high]
    if values:
        ax.plot(values, values, "+", ms=10, c=COLOURS["theory"], label="fixed point")
    ax.set(xlabel="x[t-1]", ylabel="x[t]")
    ax.legend(**_ABOVE)


def report_figures(analysis: Analysis) -> Iterator[tuple[str, list[bytes]]]:
    """Yield the caption and the PNGs of each figure that applies."""
    model, run = analysis.model, analysis.long_run
    yield _headline(analysis)
    yield "Each value x[t] against the one before, x[t-1].", [_png(_embedding, analysis)]
    settled = run.minimum is not None and run.kind != "fixed_point"
    shown = run.tail if settled else continuation(analysis)[:_MOST_POINTS]
    trend = run.kind == "diverges" or analysis.course.behaviour == "trend"
    if not trend and shown is not None and len(shown) >= 16 and np.ptp(shown) > 0:
        options = (8, "hann") if run.kind == "chaotic" else (1, "smooth" if settled else "hann")
        subject = "the long run" if settled else "the forecasts above"
        caption = f"Power spectrum of {subject}. A peak at the frequency f is a period of 2π/f."
        yield caption, [_png(drawing, power_spectrum(shown, *options))]
    assert run.network_tail is not None
    level = run.network_tail.mean() if run.minimum is not None else 0.0
    point = nearest_point(analysis.fixed_points, level)
    if point is not None and point.slopes is not None and model.lags <= _MOST_MULTIPLIERS:
        caption = (
            f"The multipliers λ of the fixed point {point.value:.6g}, as complex numbers. A "
            "disturbance grows if one lies outside the circle."
        )
        yield caption, [_png(drawing, point)]
    if has_gain_scan(model) and (model.formula is None or analysis.bifurcations):
        scan = gain_scan(model, analysis.bifurcations, analysis.seed)
        others = "gains" if model.formula is None else f"values of {scan.parameter}"
        caption = f"Bifurcation diagram: where the same history leads at other {others}."
        if not np.isnan(scan.values).all():
            yield caption, [_png(drawing, scan, within=analysis.start_range)]


def _png(draw: Any, result: Any, **options: Any) -> bytes:
    # A layout engine would draw everything twice. Only the left margin has to vary.
    with matplotlib.rc_context(STYLE | {"figure.constrained_layout.use": False}):
        figure = Figure(figsize=(4.8, 3.0))
        draw(result, ax := figure.subplots(gridspec_kw=_MARGINS), **options)
        labels = ax.yaxis.get_tightbbox() or ax.bbox
        figure.subplots_adjust(left=0.01 + (ax.bbox.x0 - labels.x0) / figure.bbox.width)
        figure.savefig(picture := BytesIO(), format="png", dpi=190, transparent=True)
    return picture.getvalue()
