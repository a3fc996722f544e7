"""Interval arithmetic for layers, in float64 with outward padding. Ends may be infinite."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ..core.arrays import FloatArray
from ..model.activations import Activation
from .precise.formulas import jumps, oscillates

Range: TypeAlias = tuple[FloatArray, FloatArray]

PADDING = 16 * 2.0**-52


def weighted_range(weights: FloatArray, low: FloatArray, high: FloatArray) -> Range:
    """Enclose ``weights @ v`` for v between ``low`` and ``high``."""
    plus, minus = np.maximum(weights, 0), np.minimum(weights, 0)
    finite = np.isfinite(low).all() and np.isfinite(high).all()

    def least(low: FloatArray, high: FloatArray) -> FloatArray:
        a, b = (np.where(np.isfinite(end), end, 0) for end in (low, high))
        total = plus @ a + minus @ b
        total = total - PADDING * (plus @ np.abs(a) - minus @ np.abs(b))
        if finite:
            return np.where(np.isfinite(total), total, -np.inf)
        rises = plus @ (low == np.inf) - minus @ (high == -np.inf) > 0
        falls = plus @ (low == -np.inf) - minus @ (high == np.inf) > 0
        return np.where(falls | ~np.isfinite(total), -np.inf, np.where(rises, np.inf, total))

    with np.errstate(over="ignore", invalid="ignore"):
        return least(low, high), -least(-high, -low)


def product_range(low: FloatArray, high: FloatArray, least: FloatArray, most: FloatArray) -> Range:
    """Enclose the product of two finite ranges."""
    corners = np.array([low * least, low * most, high * least, high * most])
    return corners.min(axis=0), corners.max(axis=0)


@cache
def slope_range(activation: Activation) -> tuple[float, float] | None:
    """Enclose the difference quotients of an activation; ``None`` if they are unbounded."""
    if activation.slopes is None or activation.radial or jumps(activation):
        return None
    slopes = activation.derivative(np.linspace(-40, 40, 16_001))
    between = 1e-4 * activation.smooth  # what the grid can miss of a smooth extremum
    least = 0.0 if activation.monotonic else float(slopes.min()) - between
    return min(least, float(slopes.min())), float(slopes.max()) + between


@cache
def _turning_points(function: Callable[[Any], Any], low: float) -> list[float]:
    """Return the inputs at which an activation, or its derivative, has an extremum."""
    grid = np.linspace(low, 6.123, 1000)  # lopsided, so that no extremum is midway between points
    rise = np.diff(function(grid))
    points = [0.0]
    for index in np.flatnonzero(rise[:-1] * rise[1:] < 0):
        near = grid[index : index + 3]
        for _ in range(5):
            near = np.linspace(near[0], near[-1], 201)
            best = np.clip(np.argmax(rise[index] * function(near)), 1, 199)
            near = near[best - 1 : best + 2]
        points.append(float(near[1]))
    return points


def image(activation: Activation, function: Callable[[Any], Any], inputs: Range) -> Range:
    """Enclose ``function``, the activation's or its derivative, by its ends and turning points."""
    low, high = np.maximum(inputs, 0.0) if activation.radial else inputs
    if oscillates(activation):
        first = np.ceil(low / (math.pi / 2))
        inner: list[Any] = [(first + k) * (math.pi / 2) for k in range(4)]
    else:
        inner = _turning_points(function, 0.0 if activation.radial else -6.0)
    values = [function(x) for x in (low, high, *(np.clip(x, low, high) for x in inner))]
    least, most = np.min(values, axis=0), np.max(values, axis=0)
    return least * (1 - PADDING * np.sign(least)), most * (1 + PADDING * np.sign(most))


def activation_range(activation: Activation, low: FloatArray, high: FloatArray) -> Range:
    """Enclose F(u) for u between ``low`` and ``high``."""
    with np.errstate(over="ignore", invalid="ignore"):
        least, most = image(activation, activation.function, (low, high))
    # These drop the NaN of sin(inf) and the like, in favour of the declared bounds.
    return np.fmax(least, activation.bounds[0]), np.fmin(most, activation.bounds[1])
