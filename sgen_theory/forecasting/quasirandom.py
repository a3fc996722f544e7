"""Evenly spread points, for averages that need no seed."""

import numpy as np
from scipy import special

from ..core.arrays import FloatArray

_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29])


def uniform_points(count: int, dimension: int, start: int = 0) -> FloatArray:
    """Return Richtmyer's points in the unit cube: multiples of the primes' square roots."""
    return np.outer(start + 1 + np.arange(count), np.sqrt(_PRIMES[:dimension])) % 1


def normal_points(count: int, dimension: int, start: int = 0) -> FloatArray:
    """Return those points, spread as a standard normal law."""
    return special.ndtri(uniform_points(count, dimension, start))


def evenly_drawn(weights: FloatArray, count: int) -> np.ndarray:
    """Return ``count`` ascending indices, each as often as its weight asks."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
