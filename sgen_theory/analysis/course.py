"""The noise-free forecasts over a span that a forecaster cares about, and whether they trend.

The long run alone cannot tell: a trend is a divergence to the classifier, and one that fades after
thousands of steps is a fixed point.
"""

import math
from dataclasses import field
from typing import Literal, TypeAlias

import numpy as np

from ..core.arrays import FloatArray
from ..core.records import Record
from ..model.network import Model
from ..simulation.attractors import attracts
from ..simulation.engine import starting_window
from ..simulation.engine.free_run import run_from
from ..simulation.long_run import LongRun
from ..simulation.lyapunov.repellers import nudged
from .pattern import is_series, level_and_swing, past_levels, regular_period, rise
from .words import roughly, steps

Behaviour: TypeAlias = Literal["settles", "oscillates", "chaotic", "trend", "explodes", "undecided"]

BEHAVIOUR_OF: dict[str, Behaviour] = {
    "fixed_point": "settles",
    "periodic": "oscillates",
    "quasi_periodic": "oscillates",
    "chaotic": "chaotic",
    "diverges": "explodes",
    "undecided": "undecided",
}
# A history that is only a start sets no span, and gets the second.
_FEWEST_STEPS, _USUAL_STEPS, _MOST_STEPS = 48, 240, 1500
# A swing that is gone after fewer turns is only the way to a level.
_FEWEST_TURNS = 3
# So is a move of the level that is over within these steps.
_BRIEF = 16
# A smaller share of the history's range is no trend, and (the second) no season.
_VISIBLE_TREND, _VISIBLE_SWING = 0.05, 0.003
# Of all the level's moves over a trend's span, this share goes one way.
_ONE_WAY = 0.8
# A history trends if its level has moved by this share of its range.
TRENDING = 0.25
# Compound growth is a trend up to this factor over the length of a history that trends as well.
_MOST_COMPOUNDED = 100
_SAME_PERIOD = 0.005
# A season's own harmonics seldom stand out beyond this one.
_MUCH_SHORTER = 6.5
_HUGE = 1e150


class Course(Record):
    """What the noise-free forecasts do over the next ``steps``, about the history's length.

    ``behaviour`` is "settles", "oscillates", "chaotic", "trend", "explodes" or "undecided".
    ``period`` is that of their season or regular swing. A trend has a ``slope``: the change of
    level per step at first, on the network's scale, which is that of ``path`` too. A much
    shorter season within the first, as the week is within the year, has ``inner_period``.
    """

    behaviour: Behaviour
    steps: int
    period: float | None
    slope: float | None
    path: FloatArray = field(repr=False)
    inner_period: float | None = None

    @property
    def rhythm(self) -> str:
        """The period in words, after any inner one."""
        inner = f"{roughly(self.inner_period, 3)} and " if self.inner_period else ""
        return inner + steps(self.period or 0, 3 if (self.period or 0) < 1000 else 4)

    @property
    def swings(self) -> bool:
        """Whether the forecasts go up and down, if only for a while."""
        return self.period is not None or self.behaviour in ("oscillates", "chaotic")

    @property
    def lasts(self) -> bool:
        """Whether there is a swing that keeps at least half of its size over these steps."""
        if self.period is None:
            return False
        swing, span = level_and_swing(self.path, self.period)[1], round(self.period)
        return bool(swing[-span:].std() >= swing[:span].std() / 2)


def free_path(model: Model, run: LongRun, count: int, seed: int) -> FloatArray:
    """Return noise-free forecasts on the network's scale, as far as they are numbers."""
    shown = nudged(model) if run.landing and run.kind == "chaotic" else model
    with np.errstate(all="ignore"):
        path = run_from(shown, starting_window(model, None, seed), count)[model.lags :]
    return path[: int(np.append(np.abs(path) < _HUGE, False).argmin())]


def course(model: Model, run: LongRun, seed: int) -> Course:
    """Follow the forecasts for as long as the history is, and say what they do."""
    past = past_levels(model)
    count = len(past) if past is not None and is_series(model) else _USUAL_STEPS
    count = min(max(count, _FEWEST_STEPS), _MOST_STEPS)
    # A season fits into the window, and shows only after a few turns.
    path = free_path(model, run, min(max(count, 4 * model.lags), _MOST_STEPS), seed)
    period, path = regular_period(path), path[:count]
    if period and run.kind == "fixed_point" and (run.transient or 0) < _FEWEST_TURNS * period:
        period = None
    if period and past is not None:
        swing = level_and_swing(path, period)[1][: round(2 * period)]
        period = period if swing.std() > _VISIBLE_SWING * np.ptp(past) else None
        # A few turns that fade give a long period less exactly than the history does.
        if period and (seen := regular_period(past)) and abs(period / seen - 1) < _SAME_PERIOD:
            period = seen
    inner = regular_period(np.diff(path)) if period else None
    if not (period and inner and inner.is_integer() and period > _MUCH_SHORTER * inner):
        inner = None
    if len(path) < count or not _trends(model, run, past, path, period):
        return Course(BEHAVIOUR_OF[run.kind], count, period, None, path, inner)
    level = level_and_swing(path, period)[0]
    early = min(count, run.transient or count) // 8
    span = min(max(round(period or 0), early), len(level) - 1)
    slope = (level[span] - level[0]) / span if span else 0.0
    if slope * (level[-1] - level[0]) <= 0:  # the first steps still go the other way
        slope = (level[-1] - level[0]) / len(level)
    return Course("trend", count, period, float(slope), path, inner)


def _trends(
    model: Model, run: LongRun, past: FloatArray | None, path: FloatArray, period: float | None
) -> bool:
    assert run.network_tail is not None
    if run.kind == "diverges" and (run.drift is not None or run.growth_factor == 1):
        # Swings too can grow like a power of time.
        return run.drift is not None or abs(run.network_tail.mean()) > run.network_tail.std()
    brief = run.transient is not None and run.transient < _BRIEF
    if past is None or run.kind == "chaotic" or brief:
        return False
    level = level_and_swing(path, period)[0]
    marks = [level[0], *(part.mean() for part in np.array_split(level, min(8, len(level))))]
    change, width = marks[-1] - marks[0], np.ptp(past)
    if abs(change) < max(_VISIBLE_TREND * width, _ONE_WAY * np.abs(np.diff(marks)).sum()):
        return False
    if run.kind == "diverges":
        factor = run.growth_factor or math.inf
        mild = 1 < factor < _MOST_COMPOUNDED ** (1 / len(past))
        return mild and rise(past) * np.sign(change) > TRENDING * width
    # An attractor that is within reach says more than the way there.
    distant = is_series(model) and (run.transient or 0) > 2 * len(path)
    return distant or not attracts(model, run)
