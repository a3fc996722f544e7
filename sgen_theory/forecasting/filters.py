"""Polynomials in the lag operator: applying them, and keeping them stable.

A polynomial is an array of coefficients by power of L, starting with 1.
"""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import FloatArray
from .levinson import from_polynomial

# The largest multiplier that a fitted linear part may have.
MAX_RADIUS = 0.9999


def lagged(values: FloatArray, lags: Sequence[int]) -> FloatArray:
    """Return the matrix of ``values[t - lag]``, with NaN before the start."""
    matrix = np.full((len(values), len(lags)), np.nan, order="F")
    for column, lag in enumerate(lags):
        matrix[lag:, column] = values[: max(len(values) - lag, 0)]
    return matrix


def filtered(values: FloatArray, polynomial: FloatArray) -> FloatArray:
    """Return ``polynomial(L) values``, with NaN where a value that it needs is missing."""
    gaps, size = np.isnan(values), len(values)
    result = np.convolve(np.where(gaps, 0.0, values), polynomial)[:size]
    result[: len(polynomial) - 1] = np.nan
    if gaps.any():
        result[np.convolve(gaps.astype(float), polynomial != 0)[:size] > 0] = np.nan
    return result


def polynomial_of(lags: Sequence[int], weights: FloatArray, leading: float = 1.0) -> FloatArray:
    """Return ``leading - sum weights[i] L^lags[i]``."""
    polynomial = np.zeros(max(lags, default=0) + 1)
    polynomial[0] = leading
    polynomial[list(lags)] = -weights
    return polynomial


def weighted_sum(polynomials: Sequence[FloatArray], weights: Sequence[float]) -> FloatArray:
    """Return a combination of polynomials of any degrees."""
    total = np.zeros(max(map(len, polynomials)))
    for polynomial, weight in zip(polynomials, weights, strict=True):
        total[: len(polynomial)] += weight * polynomial
    return total


def is_stable(polynomial: FloatArray) -> bool:
    """Say whether all multipliers are smaller than a fitted model's may be."""
    return len(polynomial) == 1 or abs(from_polynomial(polynomial, MAX_RADIUS)[0]) < 1


def stabilised(polynomial: FloatArray) -> FloatArray:
    """Return the polynomial with all multipliers shrunk by one factor, as little as is needed."""
    if is_stable(polynomial):
        return polynomial
    powers = np.arange(len(polynomial))
    stable, unstable = 0.0, 1.0
    for _ in range(30):
        middle = (stable + unstable) / 2
        if is_stable(polynomial * middle**powers):
            stable = middle
        else:
            unstable = middle
    return polynomial * stable**powers
