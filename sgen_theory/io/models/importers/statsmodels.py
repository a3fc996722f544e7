"""statsmodels' ``AutoReg``, and its ``ARIMA`` and ``SARIMAX`` without a moving average."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....core.arrays import FloatArray
from ....core.errors import SgenError, brief
from ....core.optional import optional_library
from ....model.network import Model
from ....model.noise import Gaussian
from ....model.series.observations import observations
from .agreement import PROBES, TOLERANCES, Source
from .assembly import held_values, imported_model


class _Fit(NamedTuple):
    """``constant + weights . lags`` of the differences, and the source's last forecasts."""

    constant: float
    weights: FloatArray
    differences: list[int]
    variance: float
    predictions: FloatArray
    held: tuple[float, ...] = ()


def from_statsmodels(results: Any, name: str | None = None, *, regressors: Any = None) -> Model:
    """Return the model of a fitted ``AutoReg`` or ARIMA(p, d, 0), with its series and its noise.

    The ARIMA may be seasonal, or a ``SARIMAX``. ``regressors`` gives the values at which to hold
    an ``AutoReg``'s ``exog``, as a list or by name. A gap among the values that a forecast starts
    from is filled with the ARIMA's own estimate.

    Args:
        results: What ``fit()`` returned.
        name: The model's name.
        regressors: The values at which to hold ``exog``.

    Examples:
        >>> import sgen_theory as sg
        >>> from statsmodels.tsa.ar_model import AutoReg
        >>> from_statsmodels(AutoReg(np.asarray(sg.dataset("lynx")), 2).fit()).lags
        2
    """
    optional_library("statsmodels", "statsmodels")
    source: Any = getattr(results, "model", None)
    kind = type(results if source is None else source).__name__
    known = type(source).__module__.startswith("statsmodels.") and hasattr(results, "params")
    if not known or kind not in ("AutoReg", "ARIMA", "SARIMAX"):
        raise SgenError(
            f"{kind} is not supported; give the result of AutoReg(...).fit() or ARIMA(...).fit(), "
            "or use from_function"
        )
    fit = (_autoregression if kind == "AutoReg" else _arima)(results, held_values(regressors))
    history = observations(source.data.orig_endog, f"the {kind}'s series")
    series = np.asarray(source.endog, dtype=np.float64).ravel()
    if not isinstance(source.data.orig_endog, np.ndarray) and not np.array_equal(
        history.values[~np.isnan(history.values)], series[~np.isnan(series)]
    ):
        raise SgenError(
            f"{kind} takes its rows as they come, and this series is not in the order of its "
            "dates, or repeats one; fit it again after sort_index(), with each date once"
        )
    weights = fit.weights if len(fit.weights) else np.zeros(1)
    lags = np.flatnonzero(weights) if weights.any() else np.zeros(1, int)
    notes = [("regressors", f"held at {', '.join(f'{v:g}' for v in fit.held)}")] * bool(fit.held)
    if len(gaps := _late_gaps(history.values, lags[-1] + 1 + sum(fit.differences))):
        history = history.replace(values=_smoothed(results, history.values, gaps))
        notes.append(("gaps", f"{len(gaps)} near the end, filled with the {kind}'s own estimates"))
    options = {"lags": lags + 1, "history": history, "name": name, "differences": fit.differences}
    model = imported_model(
        lambda x: x @ weights[lags] + fit.constant,
        (1, len(lags)),
        Source(f"statsmodels' {kind}"),
        "newest_first",
        options | {"noise": Gaussian(np.sqrt(fit.variance)), "insist": True},
    )
    rows = sliding_window_view(series[:-1], model.lags)[-len(fit.predictions) :, ::-1]
    whole = ~np.isnan(rows).any(axis=1)
    ours, theirs = model.evaluate(rows[whole]), fit.predictions[-len(rows) :][whole]
    of_spread, of_size = TOLERANCES[np.float64]
    spread = max(np.sqrt(fit.variance), np.std(rows[whole]) if whole.any() else 0.0)
    allowed = of_spread * spread + of_size * np.abs(rows[whole]).max(initial=abs(fit.constant))
    if (wrong := ~(np.abs(ours - theirs) <= allowed)).any():
        raise SgenError(
            f"the imported model does not match {kind}: {ours[wrong][-1]:.9g}, not "
            f"{theirs[wrong][-1]:.9g}"
        )
    return model.replace(notes=(*model.notes, *notes)) if notes else model


def _late_gaps(values: FloatArray, lags: int) -> Any:
    """Return the gaps among the ``lags`` values that end with the last known one."""
    end = len(values) - int(np.isnan(values[-1]) and np.isnan(values)[::-1].argmin())
    return max(end - lags, 0) + np.flatnonzero(np.isnan(values[max(end - lags, 0) : end]))


def _smoothed(results: Any, values: FloatArray, gaps: Any) -> FloatArray:
    """Fill some gaps as the Kalman filter does, which also learns from the values after them.

    A model's own way, to predict a gap from what precedes it, would give other forecasts.
    """
    source = results.model
    if type(source).__name__ == "AutoReg" or len(values) != len(source.endog):
        raise SgenError(
            f"the series skips a date near its end, and the {type(source).__name__} took its rows "
            "as evenly spaced; fill the gap, or fit an ARIMA to the series after asfreq()"
        )
    filled = values.copy()
    filled[gaps] = source.smooth(results.params, return_ssm=True).smoothed_forecasts[0, gaps]
    return filled


def _autoregression(results: Any, held: dict[Any, float]) -> _Fit:
    source, parameters = results.model, np.asarray(results.params, dtype=np.float64)
    lags, outside = list(source.ar_lags or []), 0 if source.exog is None else source.exog.shape[1]
    first = len(parameters) - outside - len(lags)
    if (others := source.exog_names[:first]) not in ([], ["const"]):
        raise SgenError(
            f"the AutoReg's terms {', '.join(t for t in others if t != 'const')} depend on time "
            'itself; fit with trend="c" or "n" and seasonal=False, using seasonal lags instead'
        )
    names = source.exog_names[first + len(lags) :]
    keys = names if set(held) == set(names) else range(-outside, 0)
    if set(held) != set(keys):
        raise SgenError(
            f"the AutoReg's outside regressors (exog) are {brief(names, 200)}; give regressors, "
            "with the value at which to hold each of them and no other"
        )
    values, effects = np.array([held[key] for key in keys]), parameters[first + len(lags) :]
    weights = np.zeros(max(lags, default=0))
    weights[np.array(lags, int) - 1] = parameters[first : first + len(lags)]
    # sigma2 fails on an index such as years. The likelihood holds the same mean squared error.
    with np.errstate(divide="ignore"):
        variance = np.exp(-2 * results.llf / source.nobs - 1) / (2 * np.pi)
    end = len(source.endog)
    start = max(end - PROBES, source.hold_back or 0, len(weights), 1)
    predictions = np.asarray(source.predict(parameters, start, end - 1))
    if outside:
        predictions = predictions + (values - source.exog[start:]) @ effects
    constant = parameters[:first].sum() + values @ effects
    return _Fit(constant, weights, [], variance, predictions, tuple(values))


def _arima(results: Any, held: dict[Any, float]) -> _Fit:
    source = results.model
    parameters = dict(zip(source.param_names, np.asarray(results.params), strict=True))
    if source.k_ma or source.k_seasonal_ma or source.measurement_error:
        raise SgenError(
            "a moving average or a measurement error makes the forecast depend on all of the past; "
            "fit ARIMA(p, d, 0), with a larger p"
        )
    if source.simple_differencing:
        raise SgenError("simple_differencing drops the series' levels; fit without it")
    trend = {key: parameters[key] for key in parameters if not key.startswith(("ar.", "sigma2"))}
    differences = [1] * source.k_diff + [source.seasonal_periods] * source.k_seasonal_diff
    weights, count = -results.polynomial_reduced_ar[1:], len(differences)
    # SARIMAX adds its intercept to the equation. ARIMA subtracts a power of time from the series,
    # which the differences turn into a constant.
    constant = trend.pop("intercept", 0.0)
    if type(source).__name__ == "ARIMA" and np.flatnonzero(
        source._spec_arima.trend_poly
    ).tolist() == [count]:
        slope = trend.pop(next(iter(trend)))
        constant = slope * math.factorial(count) * math.prod(differences) * (1 - weights.sum())
    if trend or held:
        raise SgenError(
            f"the terms {brief(list(trend or held), 200)} depend on time or on outside regressors "
            "(exog); fit ARIMA with a constant or a drift alone, or AutoReg with exog"
        )
    variance = parameters.get("sigma2", results.filter_results.scale)
    settled = max(len(source.endog) - PROBES, len(weights) + sum(differences), 1)
    predictions = results.filter_results.forecasts[0, settled:]
    return _Fit(constant, weights, differences, variance, predictions)
