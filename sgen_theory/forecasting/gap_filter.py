"""Kalman's filter for the missing values of an autoregression, which are all that is unknown of it.

A gap starts as its prediction, and each later value corrects it. Predictions alone would feed on
one another: where every other value is missing, they explode even for a stable process.
"""

import numpy as np

from ..core.arrays import FloatArray
from ..core.jit import REORDER, kernel

# The filter is exact while fewer gaps than this lie within the lags. Older ones count as known, as
# a step costs the square of their number.
OPEN_GAPS = 32


@kernel()
def oldest_open(gaps: np.ndarray, oldest: int, count: int, earliest: int) -> int:
    """Return which of the first ``count`` gaps is the oldest to correct, from ``earliest`` on."""
    while oldest < count and (gaps[oldest] < earliest or count - oldest >= OPEN_GAPS):
        oldest += 1
    return oldest


@kernel(fastmath=REORDER)
def filter_step(
    covariance: FloatArray, oldest: int, slopes: FloatArray, variance: float, is_gap: bool
) -> float:
    """Take in one time, and return the variance of its prediction; ``variance`` is the noise's.

    ``slopes`` are the prediction's weights on the gaps from number ``oldest`` on. At a known value,
    they become the shares of its error that correct those gaps. ``covariance`` is that of the gaps'
    errors, by their numbers modulo ``OPEN_GAPS``.
    """
    count, shared = len(slopes), np.zeros(len(slopes))
    for i in range(count):
        row = covariance[(oldest + i) % OPEN_GAPS]
        for j in range(count):
            shared[j] += slopes[i] * row[(oldest + j) % OPEN_GAPS]
    spread = 0.0
    for i in range(count):
        spread += slopes[i] * shared[i]
    variance += max(spread, 0.0)
    newest = (oldest + count) % OPEN_GAPS
    covariance[newest, newest] = variance
    for i in range(count):
        own = (oldest + i) % OPEN_GAPS
        covariance[own, newest] = covariance[newest, own] = shared[i]
        slopes[i] = shared[i] / variance
        for j in range(0 if is_gap else count):
            covariance[own, (oldest + j) % OPEN_GAPS] -= slopes[i] * shared[j]
    return variance
