"""Whether the cycle that is born at a fold attracts, in memory linear in the lags.

A disturbance that each period multiplies by 1/w solves q linear equations. Their determinant is a
polynomial in w of degree N, whose roots are counted as those of a fixed point are.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from .plane import NOISE, unstable_counts


def attracts_at_fold(slopes: FloatArray) -> Any:
    """Say whether all multipliers but a 1 are clearly inside the unit circle.

    ``slopes`` holds the derivatives of g by cycle, time and lag.
    """
    others = np.cumsum(_characteristic(slopes), axis=1)[:, 1:-1]  # divided by 1 - w
    # A neutral multiplier, as of a map that preserves area, is made to count as outside.
    others = others * (1 + 2 * NOISE) ** np.arange(1.0, slopes.shape[2])
    finite = np.isfinite(others.sum(axis=1))
    return finite & (unstable_counts(np.where(finite[:, None], -others, 0.0)) == 0)


def _characteristic(slopes: FloatArray) -> FloatArray:
    """Return each cycle's coefficients of prod(1 - multiplier w), from its values on the circle."""
    count, period, lags = slopes.shape
    times = np.arange(period)[:, None]
    periods, sources = np.divmod(times - np.arange(1, lags + 1), period)
    powers = np.arange(1 - periods.min())
    terms = np.zeros((count, len(powers), period, period))
    terms[:, -periods, times, sources] = -slopes
    terms[:, 0] += np.eye(period)
    # The circle is sampled in interleaved rounds, each no larger than the terms themselves.
    rounds = math.ceil((lags + 1) / len(powers))
    values = np.empty((count, len(powers), rounds), complex)
    for index in range(rounds):
        turns = np.exp(-2j * math.pi * index * powers / (rounds * len(powers)))
        values[..., index] = np.linalg.det(np.fft.fft(terms * turns[:, None, None], axis=1))
    return np.fft.ifft(values.reshape(count, -1)).real[:, : lags + 1]
