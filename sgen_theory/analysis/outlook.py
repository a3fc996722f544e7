"""What to expect with noise, and for how long single forecasts tell more than the average."""

import math
from dataclasses import field

import numpy as np

from ..core.arrays import FloatArray
from ..core.errors import SgenError
from ..core.records import Record
from ..forecasting.forecast import Forecast, forecast
from ..model.network import Model
from ..simulation.attractors import attracts
from ..simulation.engine import starting_window
from ..simulation.engine.cost import step_work
from ..simulation.long_run import LongRun
from .course import Course
from .pattern import about_line, is_series, past_levels

_FEWEST_FITTED, _FEWEST_STEPS, _MOST_STEPS = 12, 240, 600
_FEWEST_PATHS, _MOST_PATHS = 128, 1000
# The multiply-adds of all runs together: about half a second.
_WORK = 1e10
# At this share of the series' own range, an interval is as wide as an anomaly correlation of 0.6
# makes it, where weather services stop calling a forecast useful.
_USELESS = 0.8
# An interval that has grown by this factor is that of runs which blew up.
_BLOWN = 1e4


class Outlook(Record):
    """The noisy forecasts from step ``first`` to step ``last``, in the data's units.

    ``mean`` and ``median`` are averages over those steps, and 95% of the values lie from ``lower``
    to ``upper``. ``mean`` is ``None`` if a few extreme runs decide it. With ``in_step`` a swing
    still has its timing there, and the bounds span all of it. After ``useful_steps`` the interval
    is nearly as wide as the series' range, or as that about its trend; ``None`` if it never is.
    ``refusal`` is what ``forecast`` says of a longer one, if it refuses that.
    """

    first: int
    last: int
    mean: float | None
    median: float
    lower: float
    upper: float
    in_step: bool
    useful_steps: int | None
    refusal: str | None
    forecast: Forecast = field(repr=False)


def affordable_paths(model: Model, count: int) -> int:
    """Return how many runs of some steps take no more than a moment."""
    return int(np.clip(_WORK / (count * step_work(model)), _FEWEST_PATHS, _MOST_PATHS))


def outlook(model: Model, run: LongRun, course: Course, quiet: int | None, seed: int) -> Outlook:
    """Summarise ``forecast``: far ahead if there is an attractor, and otherwise a little ahead.

    If runs start to blow up after ``quiet`` steps, it ends there.
    """
    held = attracts(model, run) and course.behaviour != "trend"
    cycles = min(4 * (course.period or run.dominant_period or 0), _MOST_STEPS)
    wanted = max(1.5 * (run.transient or 0), cycles, _FEWEST_STEPS) if held else course.steps
    # The plausible fits part ever further, so they are followed no longer than the history is.
    known = len(model.history) if model.uncertainty and model.history is not None else wanted
    count = int(min(wanted, _MOST_STEPS, max(known, course.period or 0, _FEWEST_FITTED)))
    found, refusal = _longest_forecast(model, min(count, quiet or count), seed)
    last = len(found.path)
    if held := held and last >= max(min(count, 1.5 * (run.transient or 0)), cycles / 2, 3):
        first = max(last - max(last // 3, math.ceil(course.period or 1) - 1), 1)
    else:
        first = last = min(round(course.period or np.clip(course.steps // 8, 6, 24)), last)
    mean, median, lower, upper = (
        values[first - 1 : last] for values in (found.mean, found.median, found.lower, found.upper)
    )
    in_step = held and course.swings and _keeps_timing(found, last - first + 1)
    low, high = (lower.min(), upper.max()) if in_step else (np.median(lower), np.median(upper))
    has_mean = quiet is None and model.noise is not None and np.isfinite(model.noise.mean)
    typical = np.isfinite(mean) & (lower <= mean) & (mean <= upper)
    average = float(mean.mean()) if has_mean and typical.all() else None
    useful = _useful_steps(model, course, found, np.array([low, high]) if held else None)
    summary = average, float(median.mean()), float(low), float(high)
    return Outlook(first, last, *summary, in_step, useful, refusal, found)


def _keeps_timing(found: Forecast, span: int) -> bool:
    """Say whether the mean still swings at the end: half as much as at first, or past the noise."""
    if not np.isfinite([found.lower, found.upper]).all():
        return False
    mean = found.mean.clip(found.lower, found.upper)
    width = np.median((found.upper - found.lower)[-span:])
    early, late = about_line(mean[:span]), about_line(mean[-span:])
    beyond_chance = late.std() * math.sqrt(found.paths) > width
    return bool(np.ptp(late) > width or (beyond_chance and late.std() > early.std() / 2))


def _longest_forecast(model: Model, count: int, seed: int) -> tuple[Forecast, str | None]:
    """Return the forecast, or a shorter one if runs blow up or leave the formula's domain."""
    if model.history is None:
        model = model.replace(history=model.to_data(starting_window(model, None, seed)))
    refusal = None
    while True:
        try:
            # One stream of noise for every seed, so that the verdict's words do not depend on it.
            found = forecast(model, count, paths=affordable_paths(model, count), seed=0)
            widths = _widths(model, found.lower, found.upper)
            if widths.max() <= _BLOWN * max(widths[0], np.ptp(found.path[:2])) or count == 1:
                return found, refusal
        except SgenError as error:
            if count == 1:
                raise
            refusal = str(error)
        count = max(count // 2, 1)


def on_network_scale(model: Model, bounds: FloatArray) -> FloatArray:
    """Return bounds on the scale where noise has one size. They may lie on a transform's edge."""
    if model.transform is not None and not model.transform.signed:
        bounds = np.clip(bounds, 1e-300, 1e300)
    return model.from_data(bounds)


def _widths(model: Model, lower: FloatArray, upper: FloatArray) -> FloatArray:
    return on_network_scale(model, upper) - on_network_scale(model, lower)


def _useful_steps(
    model: Model, course: Course, found: Forecast, late: FloatArray | None
) -> int | None:
    ranges = [] if late is None else list(_widths(model, late[:1], late[1:]))
    if is_series(model) and (past := past_levels(model)) is not None:
        past = about_line(past) if course.behaviour == "trend" else past
        ranges.append(np.ptp(np.quantile(past, [0.025, 0.975])))
    wide = _widths(model, found.lower, found.upper) >= _USELESS * min(ranges, default=np.inf)
    return int(wide.argmax()) if wide.any() else None
