"""The most probable path of a passage, over noisy escapes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..core.arrays import FloatArray, float_series
from ..core.errors import SgenError
from ..simulation.passages.passage_time import MeasuredPassage
from ..theory.noise.results import PassageTime
from .style import COLOURS, drawing


@drawing.register
def _predicted(result: PassageTime, ax: Axes, **options: Any) -> None:
    if result.path is None:
        raise SgenError(
            "this passage has no most probable path to draw; one needs a start on a fixed point or "
            "a cycle, and noise without heavy tails"
        )
    _passage(result, ax, result.path, options, {})


@drawing.register
def _measured(result: MeasuredPassage, ax: Axes, path: Any = None, **options: Any) -> None:
    if result.escapes is None:
        raise SgenError("there are no escapes to draw; measure the passage with escapes=20")
    if path is not None and not (path := float_series(path, "path")).size:
        raise SgenError("path is empty; give the predicted passage's .path")
    _passage(result, ax, path, {}, options)


def _passage(
    result: PassageTime | MeasuredPassage,
    ax: Axes,
    path: FloatArray | None,
    path_style: dict[str, Any],
    escape_style: dict[str, Any],
) -> None:
    """Draw the escapes, their median and the path, which all end near step 0."""
    guide = path
    if result.escapes is not None and result.escapes.size:
        rows, end = result.escapes, 0
        if path is not None and result.event != "level":
            if result.target == "infinity":  # a simulation follows a blow-up further than the path
                rows = rows.clip(path.min() - np.ptp(path) / 2, path.max() + np.ptp(path) / 2)
            rows, end = _laid_over(rows, path)
        steps = np.arange(1 - rows.shape[1], 1) + end
        faint: dict[str, Any] = {"color": COLOURS["simulation"], "lw": 0.6, "alpha": 0.2}
        ax.plot(steps, rows.T, **(faint | escape_style))[0].set_label("simulated escapes")
        most = (~np.isnan(rows)).mean(axis=0) > 0.5
        median = np.nanmedian(rows[:, most], axis=0)
        ax.plot(steps[most], median, color=COLOURS["simulation"], label="their median")
        guide = median if path is None else path
    assert guide is not None
    if path is not None:
        style = {"color": COLOURS["theory"], "label": "most probable path", **path_style}
        ax.plot(np.arange(1 - len(path), 1), path, **style)
        ax.set_xlim(-1.25 * len(path), min(ax.get_xlim()[1], len(path) / 2))
    if result.event == "level":  # the target's name ends with the level
        level = float(result.target.split()[-1])
        ax.axhline(level, color=COLOURS["guide"], linewidth=0.8, label="level")
    if result.target == "infinity":  # the last values would flatten the climb
        moved = np.abs(guide - guide[0])
        reach = 3 * moved[: 3 * len(guide) // 4 + 1].max()
        side = np.sign(guide[np.argmax(moved > reach)] - guide[0]) or 1
        ax.set_ylim(*sorted([guide[0] - side * reach / 2, guide[0] + side * reach]))
    ax.set(xlabel="step (the passage ends at 0)", ylabel="x")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()


def _laid_over(escapes: FloatArray, path: FloatArray) -> tuple[FloatArray, int]:
    """Shift each escape to lie closest to the path, since each has its own pace after the saddle.

    Return them as rows, filled up with NaN, and the step of the last column.
    """
    reach, length = len(path), escapes.shape[1]
    padded = np.pad(path, (length + reach, 2 * reach), "edge")
    shifts, ends = np.arange(-reach // 2, 2 * reach + 1), len(padded) - 2 * reach
    misses = [np.nansum((padded[ends + s - length : ends + s] - escapes) ** 2, 1) for s in shifts]
    best = shifts[np.argmin(misses, axis=0)]
    rows = np.full((len(escapes), length + np.ptp(best)), np.nan)
    for row, escape, first in zip(rows, escapes, best - best.min(), strict=True):
        row[first : first + length] = escape
    return rows, int(best.max())
