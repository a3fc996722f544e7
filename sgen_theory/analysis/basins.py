"""The attractors reached from many starts, each predicted beside simulated."""

import math
from dataclasses import field

import numpy as np

from ..core.arrays import FloatArray, generator
from ..core.errors import SgenError
from ..core.records import Record
from ..model.network import Model
from ..model.weights import Vector
from ..simulation.attractors import Attractor, attracts, observed_levels, same_attractor
from ..simulation.long_run import LongRun
from ..theory.fixed_points import FixedPoint
from ..theory.orbits.orbit import Orbit, orbit

_STARTS, _FEWEST_STARTS = 32, 4
_MOST_WORK = 2**29
_ORBIT_DIGITS = 6
_MOST_REFINED = 4


class Comparison(Record):
    """One ``quantity``, as ``predicted`` by the theory and as ``simulated``."""

    quantity: str
    predicted: float
    simulated: float


class Basin(Record):
    """An attractor, and the ``share`` of the starts that reach it.

    ``from_history`` marks the one that the model's own history reaches. ``comparison`` sets the
    theory's values beside the simulated ones; ``remark`` says why a refinement failed. ``long_run``
    is a path's end on it, and ``kind`` its kind.
    """

    kind: str
    share: float
    from_history: bool
    long_run: LongRun
    comparison: tuple[Comparison, ...] = ()
    remark: str | None = None
    orbit: Orbit | None = field(default=None, repr=False)


def default_starts(model: Model, own: LongRun) -> int:
    """Return how many starts can be afforded, by what the history's own path has cost."""
    rows = model.body.bank.rows
    window = max([16, *(row.size for row in rows if isinstance(row, Vector))])
    work = max(own.steps, 1) * window
    if work > _MOST_WORK:
        raise SgenError(
            f"other starts were not tried, since one takes {own.steps:,} steps of {model.lags:,} "
            "lags to judge; give starts to try them anyway"
        )
    if model.is_linear and own.drift is not None:  # it drifts alike from every start
        return 0
    if attracts(model, own):  # a path that arrives there is recognised early
        return _STARTS
    affordable = 0 if model.is_linear else _MOST_WORK // (4 * work)
    return min(max(affordable, _FEWEST_STARTS), _STARTS)


def _is_data(history: FloatArray, lags: int) -> bool:
    """Say whether a history is long enough to be a series, rather than only a start."""
    return len(history) >= 2 * lags + 10


def start_range(model: Model, own: LongRun, points: tuple[FixedPoint, ...]) -> tuple[float, float]:
    """Return the range of the starts on the network's scale.

    It is the data's. A history of little more than one window says little about the data, so the
    range then also spans the fixed points and the history's own attractor, with a margin.
    """
    history = observed_levels(model)
    if _is_data(history, model.lags) and np.ptp(history):
        return float(history.min()), float(history.max())
    reached = own.network_tail if own.minimum is not None else None
    levels = np.r_[history, [p.level for p in points], () if reached is None else reached]
    low, high = (float(levels.min()), float(levels.max())) if levels.size else (0.0, 0.0)
    margin = 0.25 * (high - low)
    if margin <= 1e-9 * max(abs(low), abs(high)):
        reach = np.abs(model.body.bank.values).sum(axis=1).max()
        reach *= abs(model.gain_value)
        margin = 1 / reach if reach else abs(high) or 1.0
    return low - margin, high + margin


def spread_starts(model: Model, span: tuple[float, float], count: int, seed: int) -> FloatArray:
    """Return histories in the data's units: level ones, scattered ones, and stretches of data."""
    rng, (low, high), lags = generator(seed), span, model.lags
    shares = rng.random((count, lags))
    level = count // 2 if lags > 1 else count
    shares[:level] = (np.arange(level)[:, None] + shares[:level]) / max(level, 1)
    starts = np.array(model.to_data(low + (high - low) * shares))
    if model.history is not None and _is_data(model.history, lags):
        ends = np.linspace(lags, len(model.history), (count - level) // 2).astype(int)
        for row, end in enumerate(ends, start=level):
            if not np.isnan(model.history[end - lags : end]).any():
                starts[row] = model.history[end - lags : end]
    # A transform's inverse is 0 or infinite past the edge of its domain, where no data can be.
    if model.transform is not None and not model.transform.signed:
        usable = np.isfinite(starts) & ((starts > 0) | bool(model.transform.power > 0))
        starts = starts[usable.all(axis=1)]
    return starts


def basins(
    model: Model,
    own: LongRun,
    points: tuple[FixedPoint, ...],
    others: tuple[Attractor, ...],
    searched: tuple[float, float] | None = None,
) -> tuple[Basin, ...]:
    """Return the attractors of the starts, commonest first, and always that of the history."""
    reached = [(a.long_run, a.share) for a in others]
    if not any(same_attractor(model, own, run) for run, _ in reached):
        reached.append((own, 0.0))
    found = []
    for run, share in reached:
        basin = Basin(run.kind, share, run is own, run)
        if run.kind == "fixed_point":
            basin = _beside_fixed_point(basin, points_for(run, points, searched))
        found.append(basin)
    return tuple(found)


def refined(model: Model, found: tuple[Basin, ...]) -> tuple[Basin, ...]:
    """Return the attractors with the theory's orbit beside the chief oscillations."""
    return tuple(
        _beside_orbit(basin, model)
        if basin.kind in ("periodic", "quasi_periodic")
        and (basin.from_history or rank < _MOST_REFINED)
        and not (model.is_linear or model.body.black_boxes)
        else basin
        for rank, basin in enumerate(found)
    )


def points_for(
    run: LongRun, points: tuple[FixedPoint, ...], searched: tuple[float, float] | None
) -> tuple[FixedPoint, ...]:
    """Return the fixed points, or none if the path ends outside the range that was searched."""
    if searched is None or run.network_tail is None:
        return points
    return points if searched[0] <= run.network_tail[-1] <= searched[1] else ()


def nearest_point(points: tuple[FixedPoint, ...], level: float) -> FixedPoint | None:
    """Return the fixed point nearest to a level on the network's scale."""
    return min(points, key=lambda point: abs(point.level - level), default=None)


def _beside_fixed_point(basin: Basin, points: tuple[FixedPoint, ...]) -> Basin:
    run = basin.long_run
    assert run.network_tail is not None
    point = nearest_point(points, run.network_tail[-1])
    if point is None:
        return basin
    size = None if point.leading_multiplier is None else abs(point.leading_multiplier)
    exponent = None if size is None else math.log(size) if size else -math.inf
    pairs = [("value", point.value, run.value), ("exponent", exponent, run.lyapunov)]
    return basin.replace(comparison=_compared(pairs))


def _beside_orbit(basin: Basin, model: Model) -> Basin:
    run = basin.long_run
    try:
        exact = orbit(model, _ORBIT_DIGITS, guess=run.tail, period=run.period)
    except SgenError as error:
        return basin.replace(remark=f"not refined: {error}")
    pairs: list[tuple[str, float | None, float | None]]
    pairs = [("lowest", exact.minimum, run.minimum), ("highest", exact.maximum, run.maximum)]
    if run.frequencies is not None and len(run.frequencies) == len(exact.frequencies):
        both = zip(exact.frequencies, run.frequencies, strict=True)
        pairs += [("frequency", float(ours), theirs) for ours, theirs in both]
    if run.exponents is not None and len(run.exponents) > exact.dimension:
        pairs.append(("exponent of approach", exact.exponent, run.exponents[exact.dimension]))
    return basin.replace(comparison=_compared(pairs), orbit=exact)


def _compared(pairs: list[tuple[str, float | None, float | None]]) -> tuple[Comparison, ...]:
    return tuple(
        Comparison(name, float(ours), float(theirs))
        for name, ours, theirs in pairs
        if ours is not None and theirs is not None
    )
