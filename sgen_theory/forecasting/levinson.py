"""Compiled recursions on reflection coefficients, which are the partial autocorrelations.

Any stationary linear process is given by them: it is stable if all lie inside (-1, 1), and they
give its best prediction from however many values are known so far, and so its exact likelihood.
"""

import numpy as np

from ..core.arrays import FloatArray
from ..core.jit import REORDER, kernel

# A tail of reflections that adds up to less than this changes no forecast, and only costs lags.
NEGLIGIBLE_TAIL = 0.02
# Round-off can carry a nearly deterministic process past 1.
_LARGEST_REFLECTION = 1 - 1e-10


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
    reflections: FloatArray, levels: FloatArray, difference: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each row's one-step errors, and their variances in units of the noise's.

    The process is ``difference(L) levels``. The first values, which it needs to start, must be
    known; their errors are 0. A later gap is filled by its prediction, and has the error 0 too.
    """
    count, length = levels.shape
    order, degree = _order(reflections), len(difference) - 1
    weights, mirrored = np.zeros(order), np.zeros(order)
    filled, changes = levels.copy(), np.zeros((count, length))
    errors, variances, variance = np.zeros((count, length)), np.ones(length), 1.0
    for lag in range(order):
        variance /= 1 - reflections[lag] ** 2
    for now in range(degree, length):
        known = min(now - degree, order)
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
            if np.isnan(levels[row, now]):
                changes[row, now], filled[row, now] = predicted, carried + predicted
            else:
                changes[row, now] = levels[row, now] - carried
                errors[row, now] = changes[row, now] - predicted
    return errors, variances


@kernel(fastmath=REORDER)
def error_sums(
    reflections: FloatArray, levels: FloatArray, difference: FloatArray, rows: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return what the likelihood needs, for each process and each row of ``levels``.

    Those are sums over the times where ``rows`` is 1: of the squared errors, and of their products
    with the last row's, both over the variance; and of the variance's logarithm.
    """
    count, (series, length) = len(reflections), levels.shape
    squares, products = np.zeros((count, series)), np.zeros((count, series))
    log_variances = np.zeros(count)
    for process in range(count):
        errors, variances = innovations(reflections[process], levels, difference)
        settled = min(length, len(difference) - 1 + _order(reflections[process]))
        for now in range(settled):
            log_variances[process] += rows[now] * np.log(variances[now])
        for now in range(length):
            variances[now] = rows[now] / variances[now]
        for row in range(series):
            square = product = 0.0
            for now in range(length):
                square += errors[row, now] ** 2 * variances[now]
                product += errors[row, now] * errors[series - 1, now] * variances[now]
            squares[process, row], products[process, row] = square, product
    return squares, products, log_variances
