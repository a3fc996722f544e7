"""Compiled recursions on reflection coefficients, which are the partial autocorrelations.

Any stationary linear process is given by them: it is stable if all lie inside (-1, 1), and they
give its best prediction from however many values are known so far, and so its exact likelihood.
"""

import numpy as np

from ..core.arrays import FloatArray
from ..core.jit import REORDER, kernel
from .gap_filter import OPEN_GAPS, filter_step, oldest_open

# A tail of reflections that adds up to less than this changes no forecast, and only costs lags.
NEGLIGIBLE_TAIL = 0.02
# Round-off can carry a nearly deterministic process past 1.
_LARGEST_REFLECTION = 1 - 1e-10
# The variance of a missing value among those that a difference starts from.
_UNKNOWN = 1e8


@kernel(fastmath=REORDER)
def from_autocovariances(autocovariances: FloatArray) -> FloatArray:
    """Return the reflections of the process in each row, by Schur's algorithm."""
    count, size = autocovariances.shape
    reflections = np.zeros((count, size - 1))
    for row in range(count):
        forward, backward = autocovariances[row].copy(), autocovariances[row].copy()
        for lag in range(1, size):
            ratio = min(max(forward[lag] / backward[0], -_LARGEST_REFLECTION), _LARGEST_REFLECTION)
            reflections[row, lag - 1], ahead = ratio, forward[lag:]
            for i in range(size - lag):
                first, second = ahead[i], backward[i]
                ahead[i], backward[i] = first - ratio * second, second - ratio * first
        tail = 0.0
        for lag in range(size - 2, -1, -1):
            tail += abs(reflections[row, lag])
            if tail < NEGLIGIBLE_TAIL:
                reflections[row, lag] = 0.0
    return reflections


@kernel()
def from_polynomial(polynomial: FloatArray, radius: float) -> FloatArray:
    """Return the reflections once all multipliers are divided by ``radius``; NaN if unstable."""
    weights = np.empty(len(polynomial) - 1)
    for i in range(len(weights)):
        weights[i] = -polynomial[i + 1] / radius ** (i + 1.0)
    for last in range(len(weights) - 1, -1, -1):
        ratio = weights[last]
        if not abs(ratio) < 1:
            weights[0] = np.nan
            break
        for i in range((last + 1) // 2):
            first, second = weights[i], weights[last - 1 - i]
            weights[i] = (first + ratio * second) / (1 - ratio**2)
            weights[last - 1 - i] = (second + ratio * first) / (1 - ratio**2)
    return weights


@kernel(fastmath=REORDER)
def _raise_order(weights: FloatArray, mirrored: FloatArray, order: int, ratio: float) -> None:
    """Levinson's step to ``order`` lags. ``mirrored`` ends in the same weights, oldest first."""
    older = mirrored[len(mirrored) - order + 1 :]
    for i in range(order - 1):
        first, second = weights[i], older[i]
        weights[i], older[i] = first - ratio * second, second - ratio * first
    weights[order - 1] = mirrored[len(mirrored) - order] = ratio


@kernel()
def _order(reflections: FloatArray) -> int:
    order = len(reflections)
    while order and reflections[order - 1] == 0:
        order -= 1
    return order


@kernel()
def to_polynomial(reflections: FloatArray) -> FloatArray:
    """Return the autoregression's polynomial in the lag operator, without trailing zeros."""
    order = _order(reflections)
    polynomial, mirrored = np.ones(order + 1), np.zeros(order)
    for lag in range(1, order + 1):
        _raise_order(polynomial[1:], mirrored, lag, reflections[lag - 1])
    for lag in range(1, order + 1):
        polynomial[lag] = -polynomial[lag]
    return polynomial


@kernel(fastmath=REORDER)
def innovations(
    reflections: FloatArray, levels: FloatArray, gaps: np.ndarray, difference: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each row's one-step errors, and their variances in units of the noise's.

    The process is ``difference(L) levels``. The first values, which it needs to start, have the
    error 0, and so have the ``gaps``, the times after the first at which the rows are NaN.
    """
    count, length = levels.shape
    order, degree = _order(reflections), len(difference) - 1
    weights, mirrored = np.zeros(order), np.zeros(order)
    filled, changes = levels.copy(), np.zeros((count, length))
    errors, variances, variance = np.zeros((count, length)), np.ones(length), 1.0
    covariance, gains = np.zeros((OPEN_GAPS, OPEN_GAPS)), np.empty(OPEN_GAPS)
    oldest = passed = 0
    for lag in range(order):
        variance /= 1 - reflections[lag] ** 2
    while passed < len(gaps) and gaps[passed] < degree:
        for row in range(count):
            filled[row, gaps[passed]] = filled[row, gaps[passed] - 1]
        covariance[passed % OPEN_GAPS, passed % OPEN_GAPS] = _UNKNOWN
        passed += 1
    for now in range(degree, length):
        known, is_gap = min(now - degree, order), np.isnan(levels[0, now])
        if 0 < now - degree <= order:
            _raise_order(weights, mirrored, known, reflections[known - 1])
            variance *= 1 - reflections[known - 1] ** 2
        variances[now], used = variance, mirrored[order - known :]
        for row in range(count):
            carried, predicted, past = 0.0, 0.0, changes[row, now - known : now]
            for lag in range(1, degree + 1):
                carried -= difference[lag] * filled[row, now - lag]
            for i in range(known):
                predicted += used[i] * past[i]
            if is_gap:
                changes[row, now], filled[row, now] = predicted, carried + predicted
            else:
                changes[row, now] = levels[row, now] - carried
                errors[row, now] = changes[row, now] - predicted
        if oldest == passed and not is_gap:
            continue
        oldest = oldest_open(gaps, oldest, passed, now - order - degree)
        for i in range(passed - oldest):
            gains[i] = _level_weight(weights[:known], difference, now - gaps[oldest + i])
        variances[now] = filter_step(covariance, oldest, gains[: passed - oldest], variance, is_gap)
        for i in range(0 if is_gap else passed - oldest):
            gap = gaps[oldest + i]
            for row in range(count):
                correction = gains[i] * errors[row, now]
                filled[row, gap] += correction
                for lag in range(min(degree, now - gap) + 1):
                    changes[row, gap + lag] += difference[lag] * correction
        passed += is_gap
    return errors, variances


@kernel()
def _level_weight(weights: FloatArray, difference: FloatArray, lag: int) -> float:
    """Return a level's weight in the prediction, from the ``weights`` of the differences."""
    total = -difference[lag] if lag < len(difference) else 0.0
    for term in range(max(lag - len(weights), 0), min(lag, len(difference))):
        total += difference[term] * weights[lag - term - 1]
    return float(total)


@kernel(fastmath=REORDER)
def error_sums(
    reflections: FloatArray,
    levels: FloatArray,
    gaps: np.ndarray,
    difference: FloatArray,
    rows: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return what the likelihood needs, for each process and each row of ``levels``.

    Those are sums over the times where ``rows`` is 1: of the squared errors, and of their products
    with the last row's, both over the variance; and of the variance's logarithm.
    """
    count, (series, length) = len(reflections), levels.shape
    squares, products = np.zeros((count, series)), np.zeros((count, series))
    log_variances = np.zeros(count)
    for process in range(count):
        errors, variances = innovations(reflections[process], levels, gaps, difference)
        for now in range(length):
            if abs(variances[now] - 1) > 1e-12:  # it is 1 once all lags are known
                log_variances[process] += rows[now] * np.log(variances[now])
            variances[now] = rows[now] / variances[now]
        for row in range(series):
            square = product = 0.0
            for now in range(length):
                square += errors[row, now] ** 2 * variances[now]
                product += errors[row, now] * errors[series - 1, now] * variances[now]
            squares[process, row], products[process, row] = square, product
    return squares, products, log_variances
