"""Forecasts: the noise-free path, and the mean and intervals of simulated paths."""

import csv
import io
from dataclasses import field
from typing import Any

import numpy as np

from ..core import display
from ..core.arrays import FloatArray, Seed, flag, float_series, generator, whole_number
from ..core.errors import SgenError, brief
from ..core.files import FilePath, write_atomically
from ..core.records import Plottable, Table
from ..model.domain import leaves_domain
from ..model.gaps import filled_windows, most_linear_lags
from ..model.network import Model, Timeline, runnable_model
from ..model.series.observations import Observations, continued, observations
from ..model.series.times import time_labels, times_at
from ..simulation.engine import starting_window
from ..simulation.paths import Diverged, ensemble, simulate
from .explanation import explain_filling
from .forecast_notes import advice, edge_notes, run_notes
from .mixture import corrected_window, mixed_runs, steps_of_trusted_growth, tamed_exp

DEFAULT_PATHS = 10_000
# By default a long forecast has fewer paths, to keep about this many values. Below a tenth of the
# paths, it may keep ten times as many.
DEFAULT_VALUES = 10_000_000
# A high level gets more paths by default, to leave this many outside its interval.
RUNS_OUTSIDE = 50
MAX_FORECAST_STEPS = 1_000_000
# The bands of the fan chart, besides the interval that was asked for.
FAN_LEVELS = (0.5, 0.8)
_BLOCK_VALUES = 2**21


class Forecast(Plottable):
    """What comes next, in the data's units, one entry for each step.

    ``path`` is the recursion without noise; ``mean``, ``median`` and the interval from ``lower`` to
    ``upper`` are those of ``paths`` noisy runs. ``times`` are dates or numbers, if the series had
    them. ``without_inverse`` is the share of draws that the transform cannot undo. ``level`` is the
    interval's nominal coverage, ``name`` the model's, and ``notes`` says what qualifies the
    forecast.
    """

    path: FloatArray
    mean: FloatArray
    median: FloatArray
    lower: FloatArray
    upper: FloatArray
    level: float
    paths: int
    times: Any
    without_inverse: float
    notes: tuple[str, ...]
    name: str | None
    bands: FloatArray = field(repr=False)
    history: FloatArray = field(repr=False)
    timeline: Timeline | None = field(repr=False)

    def table(self) -> Table:
        """Return one row for each step."""
        labels = [] if self.times is None else [time_labels(self.times)]
        names = ("path", "mean", "lower", "upper")
        columns = [
            range(1, len(self.path) + 1),
            *labels,
            *(getattr(self, n).tolist() for n in names),
        ]
        return Table(("step", *["time"] * len(labels), *names), tuple(zip(*columns, strict=True)))

    def to_csv(self, path: FilePath) -> None:
        """Write the table, with all digits. No cell holds text from the series' file.

        Args:
            path: The file to write. It is replaced atomically.

        Examples:
            >>> import pathlib, tempfile, sgen_theory as sg
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     table = pathlib.Path(folder, "forecast.csv")
            ...     forecast(sg.linear([0.5]), 3, history=[2]).to_csv(table)
            ...     len(table.read_text().splitlines())
            4
        """
        table, content = self.table(), io.StringIO()
        csv.writer(content, lineterminator="\n").writerows([table.header, *table.body])
        write_atomically(path, content.getvalue())

    def to_pandas(self) -> Any:
        """Return a data frame, indexed by time if that is known and by step otherwise."""
        import pandas as pd

        steps = pd.RangeIndex(1, len(self.path) + 1, name="step")
        names = ("path", "mean", "median", "lower", "upper")
        index = steps if self.times is None else pd.Index(self.times, name="time")
        return pd.DataFrame({name: getattr(self, name) for name in names}, index=index)

    def to_dict(self) -> dict[str, Any]:
        dated = self.times is not None and self.times.dtype.kind != "f"
        return super().to_dict() | ({"times": time_labels(self.times)} if dated else {})

    def __repr__(self) -> str:
        return "\n".join([repr(self.table()), *self.notes])

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + display.html_table([note] for note in self.notes)


def forecast(
    model: Model,
    steps: int,
    history: Any = None,
    level: float = 0.95,
    paths: int | None = None,
    seed: Seed = 0,
    *,
    nonnegative: bool | None = None,
) -> Forecast:
    """Forecast ``steps`` values after ``history``, or after the model's own.

    For a non-linear model, or one with a transform, the noise-free ``path`` is not the ``mean``
    of what may happen: E g(x) is not g(E x). The mean and the intervals come from noisy runs. For
    a model from ``fit``, the runs are spread over all the fits that the data allow, so they carry
    the uncertainty of the weights, the noise's size and the choice of model;
    ``model.replace(uncertainty=None)`` leaves that out. Growth on the log scale is damped far above
    the history. A gap in the last window is filled by the model's own prediction, plus noise in
    each run; a linear fit corrects that by the later values.

    Args:
        model: Any model. Without noise, the path, the mean and the interval are all equal.
        steps: How far ahead, up to 1,000,000.
        history: The values before the forecast, at least ``model.lags`` of them, oldest first.
        level: The probability of the central interval.
        paths: The number of noisy runs: 10,000 by default, fewer past 1,000 steps, and more for a
            high ``level``. The mean's standard error is about (upper - lower) / (4 sqrt(paths)).
        seed: Fixes the noise.
        nonnegative: Whether values below 0 are taken as 0. By default they are if the model comes
            from ``fit`` and no value of the series is negative.

    Examples:
        >>> from sgen_theory import linear
        >>> forecast(linear([0.5]), 3, history=[2]).mean
        array([1.  , 0.5 , 0.25])
    """
    model = runnable_model(model)
    steps = whole_number(steps, "steps", maximum=MAX_FORECAST_STEPS)
    level = checked_level(level)
    default = max(min(DEFAULT_PATHS, DEFAULT_VALUES // steps), DEFAULT_PATHS // 10)
    default = max(default, min(round(RUNS_OUTSIDE / (1 - level)), DEFAULT_VALUES))
    default = min(default, 10 * DEFAULT_VALUES // steps)
    paths = default if paths is None else whole_number(paths, "paths")
    origin = _origin(model, history, seed)
    past, timeline, window = origin.values, origin.timeline, _window(model, origin.values)
    filling = explain_filling(origin, model.lags)
    times = None if timeline is None else times_at(timeline, np.arange(1, steps + 1))
    noisy = model.noise is not None and model.noise.variance != 0
    fits = model.uncertainty and model.uncertainty.following(past, whole=False)
    seen = past if model.history is None else np.r_[model.history, past]
    seen = seen[~np.isnan(seen)]
    floor = model.uncertainty is not None and seen.min() >= 0
    floor = floor if nonnegative is None else flag(nonnegative, "nonnegative")
    try:
        path = simulate(_without_transform(model), steps, window)
        if fits:
            runs, lost = mixed_runs(fits, past, seen, steps, paths, generator(seed))
        else:
            own = _own_runs(model, past, steps, paths, seed) if noisy else path[None]
            runs, lost = _in_data_units(model, own)
    except Diverged as error:
        raise SgenError(_divergence(error)) from None
    on_logs = fits and model.transform is not None and model.transform.power == 0
    trusted = steps_of_trusted_growth(path, seen) if on_logs else None
    path = tamed_exp(path, path, seen) if on_logs else model.to_data(path)
    tails = np.array([(1 - each) / 2 for each in (*FAN_LEVELS, level)])
    floored = float(np.mean(runs < 0)) if floor else 0.0
    if floor:
        path, runs = path.clip(0), np.maximum(runs, 0.0, out=runs)
    runs.sort(axis=1)
    with np.errstate(invalid="ignore"):
        mean = runs @ np.full(runs.shape[1], 1 / runs.shape[1])
    median, *ends = _quantiles(runs, np.r_[0.5, tails, 1 - tails])
    lower, upper = np.split(np.array(ends), 2)
    if not lost and not np.isfinite([path, mean, upper[-1]]).all():
        raise SgenError(
            "the forecast diverges: it leaves the range of float64; ask for fewer steps"
        )
    count = paths if noisy or fits else 0
    parting = advice(path, mean, lower[1], upper[1], count)
    notes = tuple(run_notes(model, level, count, fits.count if fits else 0, parting))
    notes += tuple(edge_notes(model, lost, floored, trusted))
    if filling:
        spread = ", plus noise in each run" * noisy
        notes += (f"{filling[0].upper()}{filling[1:]}{spread}.",)
    bands = np.stack([lower[:-1], upper[:-1]], axis=1)
    summary = (path, mean, median, lower[-1], upper[-1], level, count, times, float(lost))
    return Forecast(*summary, notes, model.name, bands, past, timeline)


def checked_level(level: Any) -> float:
    """Return the probability of an interval."""
    (value,) = float_series([level], "level")
    if not 0 < value < 1:
        raise SgenError(f"level must be between 0 and 1, such as 0.95, not {brief(level)}")
    return float(value)


def _without_transform(model: Model) -> Model:
    return model if model.transform is None else model.replace(transform=None, history=None)


def _origin(model: Model, history: Any, seed: Seed) -> Observations:
    """Return the values that the forecast follows, with their times if those are known."""
    own = model.history
    if history is None:
        if own is None:
            return Observations(model.to_data(starting_window(model, None, generator(seed))))
        return Observations(own, timeline=model.timeline)
    given = observations(history, "history")
    timeline = given.timeline or continued(model.timeline, own, given.values, model.lags)
    return Observations(given.values, timeline=timeline)


def _window(model: Model, past: FloatArray) -> FloatArray:
    """Return the path's start. A linear fit fills gaps as its draws do, from later values too."""
    has_gaps = np.isnan(past[-model.lags :]).any()
    can_start = has_gaps and most_linear_lags(past) >= model.lags
    if can_start and model.uncertainty and model.is_linear:
        return corrected_window(model, past)
    return model.window(past)


def _own_runs(model: Model, past: FloatArray, steps: int, paths: int, seed: Seed) -> FloatArray:
    """Return the model's noisy runs on its own scale, each with its own draw of the last gaps."""
    bare, noise = _without_transform(model), model.noise
    if noise is None or not np.isnan(past[-model.lags :]).any():
        return ensemble(bare, steps, paths, model.window(past), noise, seed)
    rng = generator(seed)  # one stream, so that the gaps' draws are not the first steps' too

    def kicks() -> FloatArray:
        draws = np.empty(paths)
        noise.fill(rng, draws)
        return draws

    return ensemble(bare, steps, paths, filled_windows(model, past, paths, kicks), noise, rng)


def _in_data_units(model: Model, runs: FloatArray) -> tuple[FloatArray, float]:
    """Return a row for each step, and the share of values that the transform cannot undo."""
    rows, lost = runs.T.copy(), 0
    if model.transform is not None:
        for block in np.array_split(rows, min(1 + rows.size // _BLOCK_VALUES, len(rows))):
            lost += np.sum(~model.transform.has_inverse(block))
            block[:] = model.to_data(block)
    return rows, lost / rows.size


def _divergence(error: Diverged) -> str:
    if error.undefined and error.index is None:
        return f"the forecast {leaves_domain(error.step, error.undefined)}"
    if error.undefined:
        return (
            f"the noise takes the forecast out of the formula's domain: {error.undefined}; "
            "use less noise, or a formula that holds wherever the noise can reach"
        )
    return (
        f"the forecast diverges: it leaves the range of float64 after {error.step:,} steps; "
        "ask for fewer steps"
    )


def _quantiles(ordered: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Return quantiles of sorted rows, at the ranks p (n + 1) whose coverage is p on average."""
    count = ordered.shape[1]
    ranks = np.clip(probabilities * (count + 1) - 1, 0, count - 1)
    below, above = ordered[:, np.floor(ranks).astype(int)], ordered[:, np.ceil(ranks).astype(int)]
    with np.errstate(invalid="ignore"):
        return np.where(above == below, below, below + (ranks % 1) * (above - below)).T
