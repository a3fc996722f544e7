"""The correlation dimension of a series (Grassberger & Procaccia 1983)."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, generator, whole_number
from ..core.errors import SgenError
from ..core.limits import require_memory
from ..core.records import Plottable
from ..model.series.observations import complete_series
from .ensembles import autocorrelation
from .pairs import GROUPS, bin_edges, pair_counts
from .period import exact_period

FEWEST_POINTS = 100
MOST_EMBEDDING = 200
# Centres are subsampled so that there are at most this many pairs.
MOST_PAIRS = 8 * 10**8
# The largest share of the pairs in a ball (larger ones feel the attractor's edges), and the share
# by which local slopes may differ. The second try is for the uneven lattice of points on a torus.
_TRIES = ((0.05, 0.06), (0.1, 0.1))
_FEWEST_PAIRS = 600
# A scaling range spans at least two doublings of the radius.
_OCTAVE, _SHORTEST_RANGE = 4, 8
# Curvature and uneven density bias a slope by about this share, however steady it is.
_BIAS = 0.04
# Points fill an embedding if their slope is above this share of it. Beyond three coordinates, the
# edges then bias the slope so much that it says nothing.
_FILLED, _MOST_FILLED = 0.8, 3
# A count of 100 shuffled pairs falls three standard errors short at this share.
_SHUFFLED_PAIRS, _AS_CLOSE = 50_000, 0.7


class CorrelationDimension(Plottable):
    """The slope of log C(r) against log r, where C is the share of pairs closer than r.

    Attributes:
        value: The dimension; ``None`` if no range of r has a steady slope that noise would not
            give.
        error: Its uncertainty.
        reason: Why there is a value, or none.
        scaling_range: The least and the greatest r of the fit, in the series' units.
        embedding: The number of values in a vector.
        delay: The steps between them.
        theiler: Pairs within so many steps were left out.
        points: The number of vectors.
        centres: How many of them pairs were counted around.
        radii: The values of r.
        sums: C at each of them.
    """

    value: float | None
    error: float | None
    reason: str
    scaling_range: tuple[float, float] | None
    embedding: int
    delay: int
    theiler: int
    points: int
    centres: int
    radii: FloatArray = field(repr=False)
    sums: FloatArray = field(repr=False)


def correlation_dimension(
    series: Any, embedding: int, delay: int = 1, *, theiler: int | None = None
) -> CorrelationDimension:
    """Return the Grassberger-Procaccia dimension D in ``C(r) ~ r^D``, from delay vectors.

    The scaling range is the longest with a steady slope, among the radii with enough pairs and C
    below 5% (failing that, 10%). The error joins a jackknife over 16 stretches of time to the
    scatter of the local slopes, and is at least 4%. An exactly periodic series has dimension 0.
    Points that fill the embedding, as noise does, give a lower bound in up to three coordinates and
    no value in more. Memory is linear in the points, and so is time beyond 40,000, where pairs are
    counted around a subsample.

    Args:
        series: Values without gaps or a transient, enough for 100 vectors.
        embedding: The number of values in a vector, up to 200.
        delay: The steps between a vector's values.
        theiler: Pairs within so many steps are left out; by default the vector's span plus twice
            the autocorrelation time.

    Examples:
        >>> found = correlation_dimension(np.cos(np.arange(5000) * 2**0.5), embedding=3)
        >>> round(found.value, 1)
        1.0
    """
    values = complete_series(series, "the series")
    embedding = whole_number(embedding, "embedding", maximum=MOST_EMBEDDING)
    delay = whole_number(delay, "delay")
    span = (embedding - 1) * delay
    least = 0 if theiler is None else whole_number(theiler, "theiler", 0)
    size, needed = len(values) - span, span + max(FEWEST_POINTS, 4 * least)
    if len(values) < needed:
        raise SgenError(
            f"the series has {len(values)} values, but embedding {embedding} with delay {delay} "
            f"needs at least {needed:,}; give a longer series, or lower these"
        )
    require_memory((2 * embedding, size), "lower the embedding, or pass part of the series")
    unit = float(np.abs(values).max()) or 1.0
    values = values / unit
    memory = 2 * _correlation_time(values) if theiler is None and np.ptp(values) else 0
    if theiler is None:
        theiler = min(span + memory, size // 10)
    facts: dict[str, Any] = {"embedding": embedding, "delay": delay, "theiler": int(theiler)}
    facts |= {"points": size, "centres": size, "radii": np.empty(0), "sums": np.empty(0)}
    period = exact_period(values)
    if period is not None:
        reason = "the series is constant" if period == 1 else f"the series has period {period}"
        return CorrelationDimension(0.0, 0.0, reason, None, **facts)
    if memory > size // 10:
        reason = (
            f"no scaling range: values stay correlated for {memory // 2:,} of {size:,} steps, so "
            "close pairs would measure the path, not an attractor; remove any trend"
        )
        return CorrelationDimension(None, None, reason, None, **facts)

    points = np.array([values[k * delay :][:size] for k in range(embedding)])
    rng = generator(0)
    ends = rng.integers(size, size=(2, 4000))
    distances = np.linalg.norm(points[:, ends[0]] - points[:, ends[1]], axis=0)
    edges = bin_edges(max(1.2 * float(np.quantile(distances, _TRIES[-1][0])), 1e-13))
    centres = np.arange(size)
    if size**2 > 2 * MOST_PAIRS:
        centres = np.sort(rng.choice(size, max(MOST_PAIRS // size, 32 * GROUPS), replace=False))
    counts, totals = pair_counts(points, centres, int(theiler), edges)
    pairs = counts.sum(axis=(0, 1))
    with np.errstate(over="ignore"):  # only for a series at the very end of float64
        facts |= {"centres": len(centres), "radii": unit * edges[pairs > 0]}
    facts["sums"] = pairs[pairs > 0] / totals.sum()
    note = f"; pairs were counted around {len(centres):,} of {size:,} points" * (
        len(centres) < size
    )

    # The same sums with each stretch of time left out in turn.
    group = np.arange(GROUPS)
    without = pairs - counts.sum(axis=0) - counts.sum(axis=1) + counts[group, group]
    fewest = max(_FEWEST_PAIRS, len(centres) // 4)
    # Tied values give noise a low slope that is steady enough for the second try.
    for share, flatness in _TRIES[: 1 if pairs[0] >= fewest else None]:
        usable = (without.min(axis=0) >= fewest) & (pairs <= share * totals.sum())
        scales, logs = np.log(edges[usable]), np.log(pairs[usable])
        if (chosen := _scaling_range(scales, logs, flatness)) is not None:
            break
    else:
        reason = "no scaling range: the slope is not steady over any factor of 4 in the radius"
        return CorrelationDimension(None, None, reason + note, None, **facts)
    scales, logs = scales[chosen], logs[chosen]
    fitted = np.vstack([logs, np.log(without[:, usable][:, chosen])])
    value, *left_out = np.polyfit(scales, fitted.T, 1)[0].tolist()
    scatter = float(_local_slopes(scales, logs, _OCTAVE).std())
    error = math.hypot(math.sqrt(GROUPS - 1) * float(np.std(left_out)), scatter)
    error = max(error, _BIAS * value)
    low, high = (unit * math.exp(scale) for scale in (scales[0], scales[-1]))
    reason = f"the slope is steady over a factor of {high / low:.0f} in the radius"
    shuffled = embedding > 1 and _like_shuffled(values, embedding, scales, logs, totals.sum(), rng)
    if value > _FILLED * embedding or shuffled:
        if embedding > _MOST_FILLED:
            reason = (
                f"no scaling range: a slope of {value:.1f} only says that the points fill all "
                f"{embedding} coordinates, as noise does"
            )
            return CorrelationDimension(None, None, reason + note, None, **facts)
        reason += ", but the points fill the embedding, so this is only a lower bound"
    return CorrelationDimension(value, error, reason + note, (low, high), **facts)


def _like_shuffled(
    values: FloatArray, embedding: int, scales: FloatArray, logs: FloatArray, total: int, rng: Any
) -> bool:
    """Say whether shuffled values have as many close pairs. Skewed noise has a low slope too."""
    shares = np.exp(logs) / total
    if not (countable := np.flatnonzero(shares * _SHUFFLED_PAIRS >= 100)).size:
        return False
    squares = np.zeros(_SHUFFLED_PAIRS)
    for _ in range(embedding):
        first, second = rng.choice(values, (2, _SHUFFLED_PAIRS))
        squares += (first - second) ** 2
    close = np.mean(squares < math.exp(2 * scales[countable[0]]))
    return bool(close > _AS_CLOSE * shares[countable[0]])


def _correlation_time(values: FloatArray) -> int:
    """Return the first lag at which the autocorrelation is below 1/e."""
    return int((autocorrelation(values, len(values) - 1) <= 1 / math.e).argmax())


def _local_slopes(scales: FloatArray, logs: FloatArray, width: int) -> FloatArray:
    return (logs[width:] - logs[:-width]) / (scales[width:] - scales[:-width])


def _scaling_range(scales: FloatArray, logs: FloatArray, flatness: float) -> slice | None:
    """Return the longest range with a steady slope; of equally long ones, the steadiest."""
    for length in range(len(scales), _SHORTEST_RANGE, -1):
        best, chosen = flatness, None
        # Over a long range, a self-similar set's steps are smoothed over a third of it.
        width = max(_OCTAVE, length // 3)
        local = _local_slopes(scales, logs, width)
        for start in range(len(scales) - length + 1):
            slopes = local[start : start + length - width]
            # Repeated values alone give a steady slope of zero.
            if slopes.min() > 0.1 and (spread := np.ptp(slopes) / 2 / slopes.mean()) < best:
                best, chosen = spread, slice(start, start + length)
        if chosen is not None:
            return chosen
    return None
