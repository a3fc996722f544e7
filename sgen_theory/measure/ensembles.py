"""What an ensemble of paths shows about stationarity: its spread, and its memory of the start."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, float_series, whole_number
from ..core.errors import SgenError
from ..core.records import Plottable
from ..model.series.observations import complete_series

_GROUPS = 16
_FEWEST_STEPS = 8
# Two samples of one law are further apart than this many times their scale once in 10,000.
_KOLMOGOROV_QUANTILE = 2.23


class VarianceGrowth(Plottable):
    """The variance across paths at each step, and the power of time at which it grows in the end.

    Attributes:
        exponent: 0 for a stationary process, 1 for a random walk and 2k - 1 for order k.
        error: Its standard error, by a jackknife over groups of paths.
        variances: The variance at each step.
    """

    exponent: float
    error: float
    variances: FloatArray = field(repr=False)


class LawDistance(Plottable):
    """The largest gap between two ensembles' distribution functions, at each step.

    Attributes:
        merged_at: The first step, from 1, with a gap below the floor; ``None`` if there is none or
            the last step has a larger one.
        floor: Gaps below this are sampling error.
        distances: The gap at each step.
    """

    merged_at: int | None
    floor: float
    distances: FloatArray = field(repr=False)


def _paths(values: Any, name: str, fewest_steps: int) -> FloatArray:
    try:
        shape = np.shape(values)
    except ValueError:
        shape = ()
    if len(shape) != 2 or shape[0] < 2 * _GROUPS or shape[1] < fewest_steps:
        raise SgenError(
            f"{name} must have a row for each of at least {2 * _GROUPS} paths, of at least "
            f"{fewest_steps} steps, but has shape {shape}"
        )
    return float_series(np.ravel(values), name).reshape(shape)


def variance_growth(paths: Any) -> VarianceGrowth:
    """Fit variance ~ t^exponent over the last three quarters of an ensemble's steps.

    Args:
        paths: An array ``(paths, steps)`` of at least 32 paths and 8 steps, as from ``ensemble``.

    Examples:
        >>> walks = np.random.default_rng(0).normal(size=(2000, 100)).cumsum(axis=1)
        >>> round(variance_growth(walks).exponent)
        1
    """
    values = _paths(paths, "paths", _FEWEST_STEPS)
    steps = values.shape[1]
    late = np.unique(np.geomspace(steps // 4, steps, 32).round().astype(int))
    with np.errstate(over="ignore", invalid="ignore"):
        variances = values.var(axis=0, ddof=1)
        groups = np.arange(len(values)) % _GROUPS
        sample = values[:, late - 1]
        partial = np.array([sample[groups != g].var(axis=0, ddof=1) for g in range(_GROUPS)])
    if not (np.isfinite(variances).all() and (partial > 0).all()):
        raise SgenError("the paths' variance is zero or overflows; add noise, or use fewer steps")
    whole, *others = np.polyfit(np.log(late), np.log([variances[late - 1], *partial]).T, 1)[0]
    return VarianceGrowth(float(whole), float(np.std(others)) * math.sqrt(_GROUPS - 1), variances)


def law_distance(first: Any, second: Any) -> LawDistance:
    """Return the Kolmogorov-Smirnov distance between two independent ensembles, step by step.

    Args:
        first: An array ``(paths, steps)`` of at least 32 paths.
        second: Another with as many steps, as from a different start.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> law_distance(rng.normal([9, 3, 0], 1, (500, 3)), rng.normal(0, 1, (500, 3))).merged_at
        3
    """
    a, b = _paths(first, "first", 1), _paths(second, "second", 1)
    if a.shape[1] != b.shape[1]:
        raise SgenError(f"the ensembles have {a.shape[1]} and {b.shape[1]} steps; make them equal")
    distances = np.empty(a.shape[1])
    for step in range(len(distances)):
        x, y = np.sort(a[:, step]), np.sort(b[:, step])
        both = np.concatenate([x, y])
        gaps = x.searchsorted(both, "right") / len(x) - y.searchsorted(both, "right") / len(y)
        distances[step] = np.abs(gaps).max()
    floor = _KOLMOGOROV_QUANTILE * math.sqrt(1 / len(a) + 1 / len(b))
    merged = distances < floor
    return LawDistance(int(merged.argmax()) + 1 if merged[-1] else None, floor, distances)


def autocorrelation(series: Any, lags: int) -> FloatArray:
    """Return the sample autocorrelations of one series at lags 0..``lags``, by FFT.

    Args:
        series: Values without gaps, not all equal.
        lags: The longest lag, below the series' length.

    Examples:
        >>> autocorrelation([1, -1, 1, -1], 2).round(6).tolist()
        [1.0, -0.75, 0.5]
    """
    values = complete_series(series, "series")
    lags = whole_number(lags, "lags", 0)
    if len(values) <= lags or (low := values.min()) == (high := values.max()):
        raise SgenError(f"the series needs more than {lags} values, not all equal")
    values = values / max(high, -low)
    values -= values.mean()
    # Padded so that no lag wraps around, to a length whose factors are small.
    unit = 1 << max(1, (len(values) + lags).bit_length() - 3)
    waves = np.fft.rfft(values, unit * ((len(values) + lags) // unit + 1))
    sums = np.fft.irfft(waves.real**2 + waves.imag**2)
    return np.asarray(sums[: lags + 1] / sums[0])
