"""Interval arithmetic in float64, with outward padding. Ends may be infinite."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ..core.arrays import FloatArray
from .activations import Activation
from .arithmetic import Arithmetic, Signal
from .formulas.graphs import activation_graph
from .graph import Graph
from .weights import Matrix, Vector

Range: TypeAlias = tuple[FloatArray, FloatArray]

PADDING = 16 * 2.0**-52
UNDERFLOW = 1e-300
_OUTWARD = np.array([[-1.0], [1.0]])
_INNER_ENDS = np.array([[[-np.inf], [-1e308]], [[1e308], [np.inf]]])


def weighted_range(weights: FloatArray, low: FloatArray, high: FloatArray) -> Range:
    """Enclose ``weights @ v`` for v between ``low`` and ``high``."""
    plus, minus = np.maximum(weights, 0), np.minimum(weights, 0)
    finite = np.isfinite(low).all() and np.isfinite(high).all()
    rounding = PADDING * (1 + weights.shape[-1] / 16)

    def least(low: FloatArray, high: FloatArray) -> FloatArray:
        a, b = (low, high) if finite else (np.where(np.isfinite(x), x, 0) for x in (low, high))
        total = plus @ (a - rounding * abs(a)) + minus @ (b + rounding * abs(b))
        if finite:
            return np.where(np.isfinite(total), total, -np.inf)
        rises = plus @ (low == np.inf) - minus @ (high == -np.inf) > 0
        falls = plus @ ~(low > -np.inf) - minus @ ~(high < np.inf) > 0
        return np.where(falls | ~np.isfinite(total), -np.inf, np.where(rises, np.inf, total))

    with np.errstate(over="ignore", invalid="ignore"):
        return least(low, high), -least(-high, -low)


def product_range(low: FloatArray, high: FloatArray, least: FloatArray, most: FloatArray) -> Range:
    """Enclose the product of two ranges. An exact zero times an infinite end is zero."""
    with np.errstate(over="ignore", invalid="ignore"):
        corners = np.array([low * least, low * most, high * least, high * most])
    corners[np.isnan(corners)] = 0.0
    return corners.min(axis=0), corners.max(axis=0)


def _image(activation: Activation, function: Callable[[Any], Any], low: Any, high: Any) -> Range:
    """Enclose F or F' by its values at the ends and at the turns between them."""
    if activation.turns is None:
        return _by_formula(activation, function is activation.derivative, low, high)
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = np.clip(
            (low, high), *((0.0, np.inf) if activation.radial else activation.domain)
        )
        if period := activation.period:
            whole = high - low >= period
            low, high = np.where(whole, 0.0, low), np.where(whole, period, high)
        inner = (
            t + period * np.ceil((low - t) / period) if period else t for t in activation.turns
        )
        values = function(np.array([low, high, *(np.clip(x, low, high) for x in inner)]))
        least, most = values.min(axis=0), values.max(axis=0)
        least, most = least * (1 - PADDING * np.sign(least)), most * (1 + PADDING * np.sign(most))
    for pole in activation.poles:
        least, most = (np.where((low <= pole) & (pole <= high), np.nan, x) for x in (least, most))
    return np.fmax(least, -np.inf), np.fmin(most, np.inf)  # NaN, as from 0 inf, says nothing


def _by_formula(activation: Activation, slope: bool, low: Any, high: Any) -> Range:
    """Enclose F or F' by walking the graph of its formula."""
    if (graph := activation_graph(activation.formula)) is None:
        return np.full(np.shape(low), -np.inf), np.full(np.shape(low), np.inf)
    inputs = ranges(np.reshape(low, (1, -1)), np.reshape(high, (1, -1)))
    with np.errstate(all="ignore"):
        signals = graph.forward(INTERVALS, inputs)
        found = graph.gradient(INTERVALS, signals) if slope else signals[-1]
    least, most = np.broadcast_to(found, inputs.shape)[0].reshape(2, *np.shape(low))
    return least, most


def activation_range(activation: Activation, low: FloatArray, high: FloatArray) -> Range:
    """Enclose F(u) for u between ``low`` and ``high``."""
    least, most = _image(activation, activation.function, low, high)
    return np.maximum(least, activation.bounds[0]), np.minimum(most, activation.bounds[1])


@cache
def slope_range(activation: Activation) -> tuple[float, float] | None:
    """Enclose the difference quotients of an activation; ``None`` if they are unbounded."""
    if activation.slopes is None or activation.radial or activation.jumps:
        return None
    least, most = _image(activation, activation.derivative, *np.array([-1e300, 1e300]))
    return (float(least), float(most)) if np.isfinite([least, most]).all() else None


class Intervals(Arithmetic):
    """A signal has the shape (units, 2, batch): lower ends, then upper ends."""

    def constant(self, values: Vector) -> Signal:
        return np.repeat(values.values[:, None, None], 2, axis=1)

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        matrix = weights.values.T if transposed else weights.values
        return ranges(*weighted_range(matrix, x[:, 0], x[:, 1]))

    def add(self, a: Signal, b: Signal) -> Signal:
        return _known(_padded(a) + _padded(b))

    def multiply(self, a: Signal, b: Signal) -> Signal:
        a, b = _reachable(a), _reachable(b)
        return _padded(ranges(*product_range(a[:, 0], a[:, 1], b[:, 0], b[:, 1])))

    def larger(self, a: Signal, b: Signal, ramp: Signal) -> Signal:
        return np.maximum(a, b)

    def within(self, x: Signal, bounds: Vector) -> Signal:
        return np.clip(x, -self.constant(bounds), self.constant(bounds))

    def apply(self, activation: Activation, x: Signal) -> Signal:
        if activation.is_identity:
            return x
        x = _reachable(x)
        image = ranges(*activation_range(activation, x[:, 0], x[:, 1]))
        return image + _OUTWARD * UNDERFLOW * activation.bends

    def slope(self, activation: Activation, x: Signal) -> Signal:
        x = _reachable(x)
        image = ranges(*_image(activation, activation.derivative, x[:, 0], x[:, 1]))
        for jump in map(float, activation.jumps):
            image = np.where((x[:, :1] <= jump) & (jump <= x[:, 1:]), _OUTWARD * np.inf, image)
        return image + _OUTWARD * UNDERFLOW * activation.bends

    def collect(self, x: Signal, places: Sequence[int], units: int) -> Signal:
        return _known(super().collect(_padded(x, len(x)), places, units))


INTERVALS = Intervals()


def ranges(low: FloatArray, high: FloatArray) -> Signal:
    """Return ends of the shape (units, batch) as a signal of ``INTERVALS``."""
    return np.concatenate([low[:, None], high[:, None]], axis=1)


def _padded(x: Signal, terms: int = 1) -> Signal:
    return x * (1 + _OUTWARD * PADDING * terms * np.sign(x))


def _reachable(x: Signal) -> Signal:
    """An inner end that overflowed is only known to be large: its logarithm, say, is not."""
    return np.minimum(np.maximum(x, _INNER_ENDS[0]), _INNER_ENDS[1])  # np.clip takes twice as long


def _known(x: Signal) -> Signal:
    """Where overflows of both signs have met, the sum may be anything."""
    return np.where(np.isnan(x), _OUTWARD * np.inf, x)


def all_windows(graph: Graph) -> Signal:
    """Enclose the filters, over all windows."""
    reach = np.where(graph.bank.values.any(axis=1, keepdims=True), np.inf, 0.0)
    return ranges(-reach, reach)


def everywhere(graph: Graph) -> list[Signal]:
    """Enclose every node's signal, over all windows."""
    if "_everywhere" not in vars(graph):
        with np.errstate(all="ignore"):
            vars(graph)["_everywhere"] = graph.forward(INTERVALS, all_windows(graph))
    return list(vars(graph)["_everywhere"])
