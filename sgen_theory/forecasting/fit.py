"""From a series to a network with shortcuts, its noise and its history."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed, generator
from ..core.errors import SgenError
from ..core.threads import one_blas_thread
from ..model.families import linear
from ..model.gaps import runs_without_gaps
from ..model.network import Model
from ..model.series.observations import Observations, observations
from ..model.transform import BoxCox
from .assembly import DRAWS, Choice, assembled
from .candidates import guess_period
from .contest import networks
from .explanation import BY_HAND, explain, explain_gaps, explain_outlier
from .options import Options
from .scales import Scale, plausible_scales, rescaled
from .selection import finalists, settings

MIN_VALUES = 10
MAX_FITTED_VALUES = 200_000
# Squares of the values must stay within float64.
MAX_MAGNITUDE = 1e140


def fit(
    series: Any,
    period: int | None = None,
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

    This is Leisch, Trapletti & Hornik's eq. 8. ``series`` is an array, a list or a pandas series,
    with NaN at gaps. The model keeps it as its history, draws its noise from held-out errors, and
    says in ``notes`` what was chosen and why. It is stationary or integrated, never explosive.

    What is left as ``None`` is chosen on held-out errors:

    - ``period``: the season's length, 1 for none. Otherwise from the dates or from the series.
    - ``lags``: a count or a list. They are lags of the series, or of its differences if you ask
      for ``differences`` too.
    - ``transform``: ``"none"``, ``"log"``, ``"sqrt"`` or a Box-Cox power.
    - ``differences`` and ``drift``, which is a constant in the differenced series.
      ``seasonal_differences`` are taken only on request, as they leave no order of integration.
    - ``hidden``: the number of tanh units, 0 for a linear model; ``penalty`` is the inverse of
      their weights' prior variance, on standardised data.

    >>> from sgen_theory import dataset
    >>> dict(fit(dataset("lynx"), hidden=0).notes)["transform"][:3]
    'log'
    """
    observed = observations(series)
    options = Options(
        period, lags, transform, differences, seasonal_differences, drift, hidden, penalty
    )
    rng, data = generator(seed), observed.values
    recent = data[-MAX_FITTED_VALUES:]
    _check_values(recent)
    window = _window(observed, options)
    fields: dict[str, Any] = {"history": data, "timeline": observed.timeline, "name": observed.name}
    if np.nanmin(recent) == np.nanmax(recent):
        notes = [("fit", "every value is the same, so the model is that constant, without noise")]
        return linear([0], np.nanmax(recent), notes=notes, **fields)
    with one_blas_thread():
        choice, notes = _selected(observed, recent, options, window)
    model = assembled(choice, rng, **fields)
    if np.isnan(data).any():
        notes.append(("gaps", explain_gaps(observed, model)))
    if outlier := explain_outlier(observed, choice):
        notes.append(("outlier", outlier))
    if len(recent) < len(data):
        notes.append(("values", f"the last {len(recent):,} were fitted"))
    return model.replace(notes=notes)


def _selected(
    observed: Observations,
    recent: FloatArray,
    options: Options,
    window: int,
) -> tuple[Choice, list[tuple[str, str]]]:
    """Return the fit that the held-out errors favour, and the notes that say why."""
    scales = _scales(recent, options)
    season, source = (
        options.period or observed.period,
        BY_HAND if options.period else "from the dates",
    )
    if options.seasonal_differences and (season or 1) == 1:
        raise SgenError("seasonal_differences needs the season's length; give period")
    guessed = season is None and not options.lags
    if guessed:
        season, source = guess_period(scales[-1].values), "found in the series"
    elif season and window <= season == guess_period(scales[-1].values) and not options.lags:
        _require_run(window, season + 1)  # rather than lose a season that is plainly there
    ranked = settings(scales, options, season or 1, window, guessed and season != 1)
    best = finalists(ranked, scales, options, window)
    choice = Choice(best[0], networks(best, options, window, DRAWS))
    return choice, list(explain(choice, ranked, options, source))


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
    needed += options.seasonal_differences * (options.period or observed.period or 1)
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
