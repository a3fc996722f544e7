"""From a series to a network with shortcuts, its noise and its history."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed, seed_sequence
from ..core.errors import SgenError
from ..core.threads import one_blas_thread
from ..model.families import linear
from ..model.gaps import most_linear_lags, runs_without_gaps
from ..model.network import Model
from ..model.series.observations import Observations, observations
from ..model.transform import BoxCox
from .assembly import Choice, assembled
from .average import DRAWS, linear_average
from .contest import networks
from .explanation import explain, explain_gaps, explain_outlier
from .options import Options
from .scales import Scale, plausible_scales, rescaled
from .seasons import FOUND, guess_period, possible_seasons
from .selection import finalists, settings

MIN_VALUES = 10
MAX_FITTED_VALUES = 200_000
# Squares of the values must stay within float64.
MAX_MAGNITUDE = 1e140


def fit(
    series: Any,
    period: float | Sequence[float] | None = None,
    seed: Seed = 0,
    *,
    lags: int | Sequence[int] | None = None,
    transform: str | float | BoxCox | None = None,
    differences: int | None = None,
    seasonal_differences: int = 0,
    drift: bool | None = None,
    hidden: int | None = None,
    penalty: float | None = None,
) -> Model:
    """Fit ``x[t] = shortcut . lags + sum_m v[m] tanh(w[m] . lags + b[m]) + c + noise``.

    This is Leisch, Trapletti & Hornik's eq. 8. The model keeps the series as its history, draws its
    noise from its one-step errors, and says in ``notes`` what was chosen and why. It is stationary
    or integrated, never explosive. Its ``uncertainty`` holds draws of all the fits that the data
    allow, on which ``forecast`` and ``analyze`` rely. What is left as ``None`` is left to the data.

    Args:
        series: An array, a list or a pandas series of at least 10 values, with NaN at gaps. An
            index of dates sets the order, the gaps, the season and the forecast's times.
        period: The season's length, 1 for none, or two lengths such as ``(7, 365.25)``. By default
            it comes from the dates or from the series, and a longer season is tried beside it.
        seed: Changes nothing: the data alone decide the model and its plausible fits.
        lags: A count or a list, up to 200 lags and 2,000 steps back. They are lags of the series,
            or of its differences if ``differences`` is given too.
        transform: ``"none"``, ``"log"``, ``"sqrt"`` or a Box-Cox power from -2 to 2.
        differences: How often the series is differenced, 0 to 3. The data choose among 0, 1 and 2.
        seasonal_differences: 0 to 2. They are taken only on request, as they leave no order of
            integration.
        drift: Whether the differenced series has a constant. Units bring a drift of their own, so
            with ``False`` the differences get units only if ``hidden`` asks for them.
        hidden: The number of tanh units, up to 64; 0 gives a linear model.
        penalty: The inverse prior variance of the units' weights, on standardised data.

    Examples:
        >>> from sgen_theory import dataset
        >>> dict(fit(dataset("lynx"), hidden=0).notes)["transform"][:3]
        'log'
    """
    observed = observations(series)
    options = Options(
        period, lags, transform, differences, seasonal_differences, drift, hidden, penalty
    )
    seed_sequence(seed)  # refuses what is no seed
    data = observed.values
    recent = data[-MAX_FITTED_VALUES:]
    _check_values(recent)
    window = _window(observed, options)
    fields: dict[str, Any] = {"history": data, "timeline": observed.timeline, "name": observed.name}
    if np.nanmin(recent) == np.nanmax(recent):
        notes = [("fit", "every value is the same, so the model is that constant, without noise")]
        return linear([0], np.nanmax(recent), notes=notes, **fields)
    with one_blas_thread():
        choice, notes = _selected(observed, recent, options, window)
    model = assembled(choice, **fields)
    if np.isnan(data).any():
        by_rows = bool(choice.network) or not choice.setting.is_structural
        notes.append(("gaps", explain_gaps(observed, model, by_rows)))
    if outlier := explain_outlier(observed, choice):
        notes.append(("outlier", outlier))
    if len(recent) < len(data):
        notes.append(("values", f"the last {len(recent):,} were fitted"))
    return model.replace(notes=notes)


def _selected(
    observed: Observations, recent: FloatArray, options: Options, window: int
) -> tuple[Choice, list[tuple[str, str]]]:
    """Return the fits that the data favour, and the notes that say why."""
    scales = _scales(recent, options)
    seasons = possible_seasons(scales[-1].values, options.period, observed.period, not options.lags)
    period = round(seasons[0].length) if seasons else 1
    is_stated = period > 1 and seasons[0].source != FOUND
    if options.seasonal_differences and not is_stated:
        raise SgenError("seasonal_differences needs the season's length; give period")
    # A season needs a long window, for which old gaps may be interpolated.
    reach = min(most_linear_lags(recent), len(recent) - 1) if seasons else window
    if is_stated and not options.lags and reach <= period == guess_period(scales[-1].values):
        _require_run(window, period + 1)  # rather than lose a season that is plainly there
    ranked = settings(linear_average(scales, options, seasons, reach), options, period)
    choice = Choice(ranked, networks(finalists(ranked), options, window, DRAWS))
    return choice, list(explain(choice, options, seasons))


def _check_values(data: FloatArray) -> None:
    known = data[~np.isnan(data)]
    if len(known) < MIN_VALUES:
        gaps = f" and {len(data) - len(known)} gaps" if len(known) < len(data) else ""
        raise SgenError(
            f"the series is too short: it has {len(known)} values{gaps}, and a fit needs at least "
            f"{MIN_VALUES} values"
        )
    size = np.abs(known).max()
    if size and not 1 / MAX_MAGNITUDE < size < MAX_MAGNITUDE:
        raise SgenError(f"the series reaches {size:.3g}, too far from 1 for float64; rescale it")


def _window(observed: Observations, options: Options) -> int:
    """Return the most lags that the model may have: gaps are filled from a complete window."""
    count = len(observed.values)
    needed = (options.lags[-1] if options.lags else 1) + (options.differences or 0)
    needed += options.seasonal_differences * round(
        options.period[0] if options.period else observed.period or 1
    )
    if needed >= count:
        raise SgenError(
            f"the series is too short: it has {count} values, and the lags and differences asked "
            f"for reach back {needed}; give a longer series or shorter lags"
        )
    longest = int(runs_without_gaps(observed.values)[1].max())
    _require_run(longest, needed)
    return min(longest, count - 1)


def _require_run(longest: int, lags: int) -> None:
    if longest < lags:
        raise SgenError(
            f"the series has at most {longest} values in a row between its gaps, and a forecast "
            f"needs {lags} to start from; fill some gaps, or give shorter lags or period=1"
        )


def _scales(data: FloatArray, options: Options) -> list[Scale]:
    if options.transform is None:
        return plausible_scales(data)
    return [rescaled(data, None if options.transform == "none" else options.transform)]
