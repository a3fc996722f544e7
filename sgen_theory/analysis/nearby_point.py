"""The fixed point nearest to a run, and its multipliers, fast enough to follow a slider."""

from functools import lru_cache

import numpy as np
from scipy.optimize import brentq

from ..core.arrays import ComplexArray, FloatArray
from ..core.errors import SgenError
from ..core.records import Record
from ..model.network import Model
from ..simulation.engine.cost import step_seconds
from ..theory.fixed_points import fixed_points
from ..theory.polynomials.circle import count_outside
from ..theory.polynomials.estimates import estimate_roots
from ..theory.polynomials.multipliers import MOST_MULTIPLIERS, leading_multiplier

# With a longer step than this, in seconds, ball arithmetic is too slow for a slider.
_LARGE_STEP = 5e-7
# Listing multipliers costs N^2. A linear model's never move, so it can afford more.
_MOST_LISTED = 500
# Rounding moves a repeated unit root by about this much.
_ON_THE_CIRCLE = 1e-6
_LEVELS = 129
# As shares of the searched range: g misses by more at a jump, and slopes differ by more at a kink.
_JUMP, _BESIDE, _KINK = 1e-5, 1e-6, 0.05


class NearbyPoint(Record):
    """A fixed point's ``level`` on the network's scale, and multipliers by their side of 1.

    A linear model has multipliers even if it has no single fixed point. ``remark`` says what
    was found.
    """

    level: float | None
    stable: bool | None
    inside: ComplexArray
    on_circle: ComplexArray
    outside: ComplexArray
    remark: str

    @property
    def leading(self) -> complex | None:
        """The largest multiplier."""
        found = np.r_[self.inside, self.on_circle, self.outside]
        return complex(found[abs(found).argmax()]) if len(found) else None


def is_large(model: Model) -> bool:
    """Say whether a model is a black box, or too large for exact methods at every redraw."""
    return step_seconds(model) > _LARGE_STEP


def nearby_point(model: Model, levels: FloatArray) -> NearbyPoint:
    """Return the fixed point nearest to the median of levels on the network's scale."""
    level, stable, slopes, remark = (_estimated if is_large(model) else _proven)(model, levels)
    if slopes is None and model.is_linear:
        slopes = model.gradient(np.zeros(model.lags))
    slopes = np.empty(0) if slopes is None else slopes
    used = len(np.trim_zeros(slopes, "b"))
    if used <= (MOST_MULTIPLIERS if model.is_linear else _MOST_LISTED):
        found, errors = _multipliers(slopes.tobytes())
    else:
        largest = leading_multiplier(slopes)
        found, errors = np.unique([largest, largest.conjugate()]), np.zeros(1)
        remark += f"\nonly the largest of {used:,}"
    side = np.sign(abs(found) - 1) * (abs(abs(found) - 1) > np.maximum(errors, _ON_THE_CIRCLE))
    return NearbyPoint(level, stable, found[side < 0], found[side == 0], found[side > 0], remark)


_Found = tuple[float | None, bool | None, FloatArray | None, str]


def _proven(model: Model, levels: FloatArray) -> _Found:
    centre = np.median(levels)
    try:
        point = min(fixed_points(model), key=lambda p: abs(p.level - centre), default=None)
    except SgenError:  # a continuum, or too many to list
        return _estimated(model, levels)
    if point is None:
        return None, None, None, "no fixed point"
    remark = f"{point.stability} fixed point" + "\nwith no derivative" * (point.slopes is None)
    return point.level, point.stable, point.slopes, remark


@np.errstate(all="ignore")
def _estimated(model: Model, levels: FloatArray) -> _Found:
    """Bracket g(x, ..., x) = x in float64 around the levels, which needs only values of g."""

    def excess(level: FloatArray) -> FloatArray:
        return np.asarray(model.evaluate(np.multiply.outer(level, np.ones(model.lags))) - level)

    margin = 0.1 * np.ptp(levels) + 1e-3 * (abs(levels).max() or 1.0)
    grid = np.linspace(levels.min() - margin, levels.max() + margin, _LEVELS)
    width, excesses = np.ptp(grid), excess(grid)
    if abs(excesses).max() < _JUMP * width:
        return None, None, None, "no isolated fixed point"
    cells = np.flatnonzero(np.sign(excesses[:-1]) * np.sign(excesses[1:]) <= 0)
    if len(cells):
        cell = cells[abs(grid[cells] - np.median(levels)).argmin()]
        low, high = grid[cell : cell + 2]
        # One row may round otherwise than a batch, so the ends keep the values that they had.
        ends = {low: excesses[cell], high: excesses[cell + 1]}
        level = brentq(
            lambda x: ends[x] if x in ends else np.nan_to_num(excess(np.asarray(x))),
            *(low, high),
            xtol=1e-12 * width,
        )
    if not len(cells) or not abs(excess(np.asarray(level))) < _JUMP * width:
        return None, None, None, "no fixed point found nearby"
    beside = level + _BESIDE * width * np.outer([-1, 1], np.ones(model.lags))
    below, above = model.gradient(beside)
    if not abs(above - below).sum() <= _KINK * max(abs(above).sum(), 1):
        return level, None, None, "fixed point (estimated)\nwith no derivative"
    slopes = (above + below) / 2
    outside = count_outside(slopes)
    stability = "marginal" if outside is None else "unstable" if outside else "stable"
    stable = None if outside is None else not outside
    return level, stable, slopes, f"{stability} fixed point (estimated)"


@lru_cache(maxsize=4)
def _multipliers(slopes: bytes) -> tuple[ComplexArray, FloatArray]:
    """Return the multipliers of float64 slopes, and their errors."""
    values = np.frombuffer(slopes)
    inverses, errors = estimate_roots(np.r_[1.0, -values])
    zeros = np.zeros(len(values) - len(inverses))
    with np.errstate(all="ignore"):
        # A repeated root has no first-order error, but is not that far from where it was found.
        errors = np.minimum(errors / abs(inverses) ** 2, 1e-2)
    return np.r_[1 / inverses, zeros], np.r_[errors, zeros]
