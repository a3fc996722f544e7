"""Where fixed points can be: float64 interval bounds that rule out all the rest of a range."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...core.exact import to_float
from ...model.activations import Activation
from ..intervals import PADDING, Range, image, product_range
from ..precise.formulas import jumps
from ..precise.network import Diagonal

MOST_FIXED_POINTS = 10_000
_UNDERFLOW = 1e-300
_PARTS = 4
_DEEPEST = 80
# A cell on which the slope is known this well holds one simple root at most.
_SLOPE_KNOWN = 0.01
_MOST_CELLS, _VALUES_AT_ONCE = 2**18, 2**21


def _image(activation: Activation, function: Callable[[Any], Any], inputs: Range) -> Range:
    least, most = image(activation, function, inputs)
    return least - _UNDERFLOW, most + _UNDERFLOW


def _affine(signal: Range, matrix: FloatArray, bias: Any = 0.0) -> Range:
    split = np.vstack([np.maximum(matrix.T, 0), np.minimum(matrix.T, 0)])
    rounding = PADDING * (1 + matrix.shape[1] / 16)
    ends = []
    for direction in (-1, 1):
        both = np.hstack(signal[::-direction])
        slack = rounding * (abs(both) @ abs(split) + abs(bias))
        ends.append(both @ split + bias + direction * slack)
    return ends[0], ends[1]


def _excess(diagonal: Diagonal, cells: Range) -> tuple[Range, Range]:
    """Enclose g(x, ..., x) - x and its slope on each cell. Across a jump the slope is NaN."""
    model = diagonal.model
    level = cells[0][:, None], cells[1][:, None]
    one = np.ones_like(level[0]), np.ones_like(level[0])
    value, slope = level, one
    for index, layer in enumerate(model.stack):
        matrix = layer.matrix if index else model.gain_value * diagonal.sum_values[:, None]
        inputs, rate = _affine(value, matrix, layer.bias.values), _affine(slope, matrix)
        activation = layer.activation
        value = _image(activation, activation.function, inputs)
        slope = product_range(*_image(activation, activation.derivative, inputs), *rate)
        if jumps(activation):
            slope[0][(inputs[0] <= 0) & (inputs[1] >= 0)] = np.nan
    last = np.array([[float(bool(model.stack)), to_float(diagonal.leak)]])

    def with_leak(output: Range, linear: Range) -> Range:
        joined = np.hstack([output[0], linear[0]]), np.hstack([output[1], linear[1]])
        low, high = _affine(joined, last)
        return low[:, 0], high[:, 0]

    return with_leak(value, level), with_leak(slope, one)


def bounded_range(diagonal: Diagonal) -> tuple[float, float] | None:
    """Return a range that holds every fixed point, if a bounded layer makes that plain."""
    stack, leak = diagonal.model.stack, to_float(diagonal.leak)
    bounded = [index for index, layer in enumerate(stack) if layer.activation.bounded]
    if not bounded or leak == 0:
        return None
    layer = stack[bounded[-1]]
    low, high = (np.full((1, layer.units), end) for end in layer.activation.bounds)
    with np.errstate(all="ignore"):
        for layer in stack[bounded[-1] + 1 :]:
            inputs = _affine((low, high), layer.matrix, layer.bias.values)
            low, high = _image(layer.activation, layer.activation.function, inputs)
    first, last = sorted([low.item() / -leak, high.item() / -leak])
    margin = 0.0137 * (last - first) + 1e-9 * max(-first, last) + _UNDERFLOW
    return (first - margin, last + 2 * margin) if math.isfinite(margin) else None


def merged(low: FloatArray, high: FloatArray) -> list[tuple[float, float]]:
    """Return cells in ascending order, with those that touch joined."""
    if not len(low):
        return []
    order = np.argsort(low)
    low, high = low[order], np.maximum.accumulate(high[order])
    apart = low[1:] > high[:-1]
    starts, ends = low[np.r_[True, apart]], high[np.r_[apart, True]]
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def suspect_ranges(diagonal: Diagonal, start: float, stop: float) -> list[tuple[float, float]]:
    """Return the parts of a range that float64 cannot clear of fixed points."""
    widest = max((layer.units for layer in diagonal.model.stack), default=1)
    most = min(_MOST_CELLS, max(1024, _VALUES_AT_ONCE // widest))
    low, high = np.array([start]), np.array([stop])
    kept: list[Range] = []
    for _ in range(_DEEPEST):
        if not 0 < len(low) * _PARTS <= most:
            break
        edges = low[:, None] + (high - low)[:, None] * np.linspace(0, 1, _PARTS + 1)
        edges[:, -1] = high
        low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        with np.errstate(all="ignore"):
            cleared, final = _judge(diagonal, low, high)
        kept.append((low[final & ~cleared], high[final & ~cleared]))
        low, high = low[~final & ~cleared], high[~final & ~cleared]
    low, high = np.hstack([*kept, (low, high)])
    if len(low) > MOST_FIXED_POINTS:
        places = np.sort(low)[:most]
        with np.errstate(all="ignore"):
            least, greatest = _excess(diagonal, (places, places))[0]
        signs = np.sign(least)[least * greatest > 0]
        check_count(int(np.count_nonzero(np.diff(signs))))
    return merged(low, high)


def check_count(count: int) -> None:
    """Refuse to list more fixed points than the limit."""
    if count > MOST_FIXED_POINTS:
        raise SgenError(
            f"the model has more fixed points than the limit of {MOST_FIXED_POINTS:,}; "
            "lower the gain"
        )


def _judge(diagonal: Diagonal, low: FloatArray, high: FloatArray) -> tuple[Any, Any]:
    """Say which cells hold no root, and which would gain nothing from being split."""
    middle = low + (high - low) / 2
    value, slope = _excess(diagonal, (np.r_[low, middle], np.r_[high, middle]))
    (least, central_least), (most, central_most) = (np.split(end, 2) for end in value)
    gentlest, steepest = (end[: len(low)] for end in slope)
    reach = np.maximum(abs(gentlest), abs(steepest)) * np.maximum(high - middle, middle - low)
    reach *= 1 + PADDING
    cleared = (least > 0) | (most < 0) | (central_least > reach) | (central_most < -reach)
    simple = steepest - gentlest < _SLOPE_KNOWN * abs(steepest + gentlest)
    in_noise = (reach <= central_most - central_least) | (high - low < 64 * PADDING * abs(middle))
    return cleared, simple | in_noise
