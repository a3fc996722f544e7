"""Interval arithmetic for layers, in float64 with outward padding. Ends may be infinite."""

from functools import cache
from typing import TypeAlias

import numpy as np

from ...core.arrays import FloatArray
from ...model.activations import Activation
from ..precise.formulas import jumps

Range: TypeAlias = tuple[FloatArray, FloatArray]

_PADDING = 16 * 2.0**-52


def weighted_range(weights: FloatArray, low: FloatArray, high: FloatArray) -> Range:
    """Enclose ``weights @ v`` for v between ``low`` and ``high``."""
    plus, minus = np.maximum(weights, 0), np.minimum(weights, 0)

    def least(low: FloatArray, high: FloatArray) -> FloatArray:
        a, b = (np.where(np.isfinite(end), end, 0) for end in (low, high))
        total = plus @ a + minus @ b
        total = total - _PADDING * (plus @ np.abs(a) - minus @ np.abs(b))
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


def activation_range(activation: Activation, low: FloatArray, high: FloatArray) -> Range:
    """Enclose F(u) for u between ``low`` and ``high``."""
    if activation.radial:
        low, high = np.maximum(low, 0), np.maximum(high, 0)
    with np.errstate(over="ignore", invalid="ignore"):
        ends = activation.function(low), activation.function(high)
        least, most = np.minimum(*ends), np.maximum(*ends)
        if activation.name == "square":
            least = np.where((low < 0) & (high > 0), 0.0, least)
        elif not activation.monotonic:
            slopes = slope_range(activation) or (-np.inf, np.inf)
            bulge = max(-slopes[0], slopes[1]) * (high - low) / 2
            least, most = least - bulge, most + bulge
        least, most = least * (1 - _PADDING * np.sign(least)), most * (1 + _PADDING * np.sign(most))
    # These drop the NaN of sin(inf) and the like, in favour of the declared bounds.
    return np.fmax(least, activation.bounds[0]), np.fmin(most, activation.bounds[1])
