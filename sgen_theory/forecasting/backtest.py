"""A rolling-origin backtest of a fit, beside a linear and a naive model."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

import numpy as np

from ..core import display
from ..core.arrays import FloatArray, Seed, seed_sequence, whole_number
from ..core.errors import SgenError
from ..core.records import Plottable, Table
from ..model.network import Model, runnable_model
from ..model.series.observations import Observations, observations
from .fit import MIN_VALUES, fit
from .forecast import checked_level, forecast
from .options import Options

METHODS = ("fit", "linear", "naive")
PATHS = 2_000


class Backtest(Plottable):
    """Errors of forecasts from several origins, each made from the values before it alone.

    ``rmse`` and ``coverage`` have a row for each of ``methods`` and a column for each step; the
    naive forecast and a model without noise have no interval. ``errors[method, origin, step]`` is
    the value less its forecast, NaN past the end and at gaps. ``origins`` count the values known at
    each origin. ``level`` is the intervals' nominal coverage, and ``notes`` has remarks on the run.
    """

    methods: tuple[str, ...]
    rmse: FloatArray
    coverage: FloatArray
    level: float
    origins: Any
    errors: FloatArray = field(repr=False)
    notes: tuple[str, ...] = ()

    def table(self) -> Table:
        """Return each method's error at one step and over all, to three digits."""
        body = [
            (
                method,
                *(
                    float(f"{_root_mean_square(part):.3g}")
                    for part in (errors[:, 0], errors.ravel())
                ),
                "" if np.isnan(coverage[0]) else f"{coverage[0]:.0%}",
            )
            for method, errors, coverage in zip(
                self.methods, self.errors, self.coverage, strict=True
            )
        ]
        pooled, inside = f"RMSE, steps 1-{self.rmse.shape[1]}", f"in {100 * self.level:g}% interval"
        return Table(("method", "RMSE, step 1", pooled, f"{inside}, step 1"), tuple(body))

    def __repr__(self) -> str:
        return "\n".join([repr(self.table()), *self.notes])

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + display.html_table([note] for note in self.notes)


def backtest(
    series: Any,
    steps: int = 1,
    period: float | Sequence[float] | None = None,
    seed: Seed = 0,
    *,
    train: int | None = None,
    origins: int = 200,
    refit: int | None = None,
    level: float = 0.95,
    model: Model | None = None,
    **options: Any,
) -> Backtest:
    """Fit on the first ``train`` values (80% by default) and forecast from every later origin.

    ``"fit"`` is the mean forecast of ``fit`` with the given ``options``, ``"linear"`` that of the
    same fit without hidden units, and ``"naive"`` repeats the last value, or the last season.
    A gap just before an origin is filled as in ``forecast``.

    Args:
        series: As in ``fit``.
        steps: How far ahead each forecast goes.
        period: As in ``fit``.
        seed: Fixes the noise.
        train: The number of values in the first fit.
        origins: The most origins to use. They are spread over the held-out part.
        refit: The number of origins between new fits. By default the weights stay fixed.
        level: The probability of the intervals whose coverage is counted.
        model: A model to score as it is, as the last method, ``"model"``. For a fair score, it
            must have been trained on the first ``train`` values alone.
        **options: Passed on to ``fit``.

    Examples:
        >>> backtest(np.arange(50.0), steps=3).rmse.round(2)
        array([[0., 0., 0.],
               [0., 0., 0.],
               [1., 2., 3.]])
    """
    observed = observations(series)
    values, count = observed.values, len(observed.values)
    train = int(0.8 * count) if train is None else whole_number(train, "train")
    steps, level = whole_number(steps, "steps"), checked_level(level)
    if train < MIN_VALUES or train + steps > count:
        raise SgenError(
            f"the series' {count} values are too few to fit on {train} (at least {MIN_VALUES}) and "
            f"test {steps} steps; give a longer series, fewer steps or another train"
        )
    for name in options.keys() - (fit.__kwdefaults__ or {}).keys():
        raise SgenError(f"backtest has no argument {name}; check its spelling")
    every = count if refit is None else whole_number(refit, "refit")
    spread = np.linspace(train, count - 1, min(whole_number(origins, "origins"), count - train))
    if np.isnan(values[train:]).all():
        raise SgenError(f"the series has only gaps after its first {train} values; lower train")
    season = round((Options(period).period or [observed.period or 1])[0])
    root = seed_sequence(seed)
    given = () if model is None else (runnable_model(model).replace(history=None),)
    methods = (*METHODS, *["model"] * len(given))
    used = np.round(spread).astype(int)
    outcomes: list[FloatArray] = []
    models: tuple[Model, ...] = ()
    filled = 0
    for number, origin in enumerate(used.tolist()):
        past = values[:origin]
        # A value that the transform cannot take, such as a first zero, also calls for a new fit.
        if number % every == 0 or not all(_can_start(each, past) for each in models):
            models = _fitted(observed.until(origin), period, options)
        filled += any(np.isnan(past[-each.lags :]).any() for each in (*models, *given))
        truth = np.concatenate([values[origin : origin + steps], np.full(steps, np.nan)])[:steps]
        outcome = np.full((2, len(methods), steps), np.nan)
        stream = root.spawn(1)[0]
        for row, each in (*enumerate(models), *enumerate(given, len(METHODS))):
            ahead = forecast(each, steps, past, level, PATHS, stream)
            outcome[:, row] = truth - ahead.mean, (ahead.lower <= truth) & (truth <= ahead.upper)
        if given and given[0].noise is None:
            outcome[1, -1] = np.nan
        outcome[0, methods.index("naive")] = truth - _naive(past, season, steps)
        outcomes.append(np.where(np.isnan(truth), np.nan, outcome))
    errors, inside = np.stack(outcomes, axis=2)
    rmse = _root_mean_square(errors.transpose(1, 0, 2))
    note = (
        f"At {filled} of {len(used)} origins, a gap in the last window was filled by the model's "
        "own prediction."
    )
    coverage = _mean(inside.transpose(1, 0, 2))
    notes: tuple[str, ...] = (note,) if filled else ()
    if model is not None and model.history is not None and len(model.history) > train:
        notes += (
            f"The model's history is longer than the {train} values before the first origin. If it "
            "was trained on later ones, its errors are too small.",
        )
    return Backtest(methods, rmse, coverage, level, used, errors, notes)


def _fitted(past: Observations, period: Any, options: dict[str, Any]) -> tuple[Model, Model]:
    linear: dict[str, Any] = options | {"hidden": 0}
    whole, bare = (fit(past, period, **each) for each in (options, linear))
    return whole.replace(history=None), bare.replace(history=None)  # no dates are needed


def _can_start(model: Model, past: FloatArray) -> bool:
    try:
        model.window(past)
    except SgenError:
        return False
    return True


def _naive(past: FloatArray, period: int, steps: int) -> FloatArray:
    season = np.resize(past[-period:] if period <= len(past) else past[-1:], steps)
    return np.where(np.isnan(season), past[~np.isnan(past)][-1], season)


def _mean(values: FloatArray) -> FloatArray:
    """Average over the first axis, leaving out NaN; NaN if nothing is left."""
    counts = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))


def _root_mean_square(errors: FloatArray) -> FloatArray:
    return np.sqrt(_mean(errors**2))
