"""Where the forecasts do what the history never did, and what to do about it."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import FloatArray
from ..core.records import Record
from ..model.network import Model
from ..simulation.long_run import LongRun
from .course import TRENDING, Course
from .outlook import Outlook, on_network_scale
from .pattern import (
    REGULAR,
    correlation,
    is_series,
    level_and_swing,
    past_levels,
    regular_period,
    rise,
    steady_direction,
)
from .words import between, roughly, steps, value_among

# Fewer values that are not negative say nothing of a series' sign.
_FEWEST_SIGNS = 4
# An overshoot below zero by this share of the history's range is harmless.
_HARMLESS = 1e-3
# In widths of the history's range: how far outside a level may lie, and how wide a swing may be.
# A history of one window shows only part of the range, and gets twice as much.
_FAR_LEVEL, _WIDE_SWING = 0.5, 2.0
# A trend may go on so many times as fast as the history's did on average.
_FASTER = 3
# A swing has died out at this share of the history's.
_DEAD = 0.25
# A period that is no whole number is a season only if its swing correlates so well many turns on.
_CLOCKLIKE = 0.9
# Two periods differ if their ratio is this far from every whole number.
_OTHER_PERIOD = 0.1
_BACKTEST = "sg.backtest(series, model=model) measures the errors at each step ahead"


class Concern(Record):
    """A ``warning`` with its ``advice``. ``step`` is the first forecast that shows the fault."""

    topic: str
    warning: str | None
    advice: str
    step: int | None = None


def implausible(
    model: Model, run: LongRun, course: Course, outlook: Outlook | None
) -> Iterator[Concern]:
    """Yield each way in which the forecasts are unlike the history."""
    if model.history is None or course.behaviour == "explodes" or not len(course.path):
        return
    # A trend's end lies past any horizon that the history could speak for.
    reached = run.minimum is not None and course.behaviour != "trend"
    end = run.network_tail if reached else None
    yield from _sign(model, course, run.minimum if reached else None, outlook)
    if (past := past_levels(model)) is not None:
        yield from _level(model, run, course, past)
        yield from _lost_trend(model, course, past)
        yield from () if end is None else _width(model, course, past, end)
        yield from _rhythm(model, course, past, end)
        # Only a history much longer than the model's memory has had time to show its range.
        if outlook and outlook.first < outlook.last and len(past) > 2 * (run.transient or 0):
            yield from _noisy_range(model, outlook, past)


def _first(marked: np.ndarray) -> int | None:
    return int(marked.argmax()) + 1 if marked.any() else None


def _sign(
    model: Model, course: Course, lowest: float | None, outlook: Outlook | None
) -> Iterator[Concern]:
    assert model.history is not None
    known = model.history[~np.isnan(model.history)]
    if len(known) < _FEWEST_SIGNS or known.min() < 0 or not np.ptp(known):
        return
    path, floor = model.to_data(course.path), -_HARMLESS * np.ptp(known)
    scale = '"log"' if known.min() > 0 else '"sqrt"'
    advice = (
        "If the series cannot be negative, train on a scale that keeps it so: "
        f"sg.fit(series, transform={scale}), or transform= in an importer."
    )
    never = f"None of the history's {len(known):,} values is negative"
    if (least := min(path.min(), np.inf if lowest is None else lowest)) < floor:
        step = _first(path < floor)
        when = "" if step is None else f", first below 0 at step {step}"
        words = f"{never}, but forecasts go down to {roughly(least, 3)}{when}."
        words += " Those of sg.forecast stop at 0." * (model.uncertainty is not None)
        yield Concern("negative", words, advice, step)
    elif outlook and (step := _first(outlook.forecast.lower[: outlook.last] < floor)):
        words = f"{never}, but the 95% interval reaches below 0 at step {step}."
        yield Concern("negative_interval", words, advice)


def _outside(values: FloatArray, past: FloatArray) -> FloatArray:
    """Return how far values lie outside the history's range, in its widths."""
    return np.asarray(np.maximum(values - past.max(), past.min() - values) / np.ptp(past))


def _level(model: Model, run: LongRun, course: Course, past: FloatArray) -> Iterator[Concern]:
    data, far = model.to_data(past), _FAR_LEVEL * (1 if is_series(model) else 2)
    seen = between(data.min(), data.max())
    levels = level_and_swing(course.path, course.period)[0]
    gained = rise(past) * np.sign(course.slope or 0) / np.ptp(past)
    if course.behaviour == "trend" and (gained > TRENDING or run.minimum is None):
        allowed = far + _FASTER * max(gained, 0) * np.arange(len(levels)) / len(past)
        beyond = (_outside(levels, past) > allowed) | np.isinf(model.to_data(levels))
        if step := _first(beyond):
            value = value_among(float(model.to_data(levels[-1])), data.min(), data.max())
            words = (
                f"The trend runs far outside the history, which lies {seen} and has no trend so "
                f"steep: forecasts reach {value} within {steps(course.steps, 4)}."
            )
            remedy = "sg.fit(series, differences=0) has no trend, and period= names a missed season"
            yield Concern("level", words, f"Doubt the trend: {remedy}; {_BACKTEST}.", step)
        return
    if run.minimum is None or run.network_tail is None:
        return
    level = run.network_tail.mean(keepdims=True)
    if max(_outside(level, past), _outside(model.to_data(level), data)) > far:
        value = value_among(float(model.to_data(level)[0]), data.min(), data.max())
        words = f"Forecasts end at a level of {value}, far outside the history, which lies {seen}."
        advice = (
            "Use the forecasts only while they are near the history's range. If the series "
            "trends, train on its differences: sg.fit(series, differences=1)."
        )
        if course.behaviour == "trend":
            advice = (
                "Doubt the trend: try sg.fit(series, differences=0), or name a season by period=."
            )
        outside = np.maximum(_outside(levels, past), _outside(model.to_data(levels), data))
        yield Concern("level", words, advice, _first(outside > far))


def _lost_trend(model: Model, course: Course, past: FloatArray) -> Iterator[Concern]:
    direction = steady_direction(past) if is_series(model) else 0
    if direction and direction * (course.slope or 0) <= 0:
        words = (
            f"The history {'rises' if direction > 0 else 'falls'} steadily, but the noise-free "
            "forecasts do not keep that trend up."
        )
        advice = "If the trend will go on, use sg.fit(series, differences=1, drift=True)."
        yield Concern("lost_trend", words, advice)


def _width(model: Model, course: Course, past: FloatArray, end: FloatArray) -> Iterator[Concern]:
    data, path = model.to_data(past), model.to_data(course.path)
    wide = _WIDE_SWING * (1 if is_series(model) else 2)
    # The way to a far level is no swing.
    for values, travelled in ((model.to_data(end), 0), (path, abs(path[-1] - path[0]))):
        if np.ptp(values) > wide * np.ptp(data) + travelled:
            words = (
                f"Forecasts swing {between(values.min(), values.max())}, much too widely: "
                f"the history lies {between(data.min(), data.max())}."
            )
            advice = f"Train again with fewer units or a stronger penalty; {_BACKTEST}."
            yield Concern("swing", words, advice, _first(_outside(path, data) > wide / 2))
            return


def _noisy_range(model: Model, outlook: Outlook, past: FloatArray) -> Iterator[Concern]:
    data, bounds = model.to_data(past), np.array([outlook.lower, outlook.upper])
    # A skewed series shows little of its long tail, so that is judged on the network's scale too.
    outside = np.minimum(_outside(bounds, data), _outside(on_network_scale(model, bounds), past))
    if is_series(model) and outside.max() > _FAR_LEVEL:
        words = (
            f"With noise, forecasts go far outside the history: {between(*bounds)}, where it "
            f"lies {between(data.min(), data.max())}."
        )
        advice = f"Doubt the interval far ahead; {_BACKTEST}."
        if model.uncertainty and any(fits.unit_roots.any() for fits in model.uncertainty.groups):
            words += " The data do not rule out a level that wanders."
            advice = "If the series must return to its level, use sg.fit(series, differences=0)."
        yield Concern("wide_interval", words, advice)


def _rhythm(
    model: Model, course: Course, past: FloatArray, end: FloatArray | None
) -> Iterator[Concern]:
    if (period := regular_period(past)) is None or len(course.path) < 3 * period:
        return
    span = round(period)
    seen, swing = (level_and_swing(values, period)[1] for values in (past, course.path))
    least = _DEAD * seen[-4 * span :].std()
    sizes = np.array([swing[at : at + span].std() for at in range(0, len(swing) - span + 1, span)])
    turns = max(min(len(sizes), len(seen) // span) // 2, 1)
    dies = sizes[turns] < least
    if model.noise is not None and model.noise.std > 0:
        # Noise renews a swing. Forecasts rightly fade as far as the history's own timing drifts.
        if correlation(seen, turns * period) < (REGULAR if period.is_integer() else _CLOCKLIKE):
            return
    elif end is not None:
        dies = level_and_swing(end, period)[1].std() < least
    every = f"The history swings every {steps(period, 3)}"
    advice = (
        "If that swing is a season, let the model see a whole period of it, as "
        f"sg.fit(series, period={period:.4g}) does."
    )
    if dies:
        turn = _first(sizes < least)
        step = None if turn is None else turn * span
        when = "" if step is None else f" within {steps(step, 3)}"
        words = f"{every}, but in the forecasts that swing dies out{when}."
        yield Concern("swing_dies", words, advice, step)
    elif course.period and period != course.inner_period:
        ratio = max(period, course.period) / min(period, course.period)
        if (miss := abs(ratio - round(ratio))) > _OTHER_PERIOD:
            words = f"{every}, but the forecasts every {steps(course.period, 3)}."
            yield Concern("period", words, advice, round(period / 4 / miss))
