"""Where fixed points can be: float64 interval bounds that rule out all the rest of a range."""

import math
from itertools import permutations
from typing import Any, TypeAlias

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...core.exact import to_float
from ...model.arithmetic import Signal
from ...model.domain import can_be_singular
from ...model.graph import Graph
from ...model.intervals import INTERVALS, PADDING, UNDERFLOW, Range, ranges
from ...model.nodes import Add, Filters, Linear, Multiply, Take
from ...model.structure import output_range
from ..arithmetic.diagonal import Diagonal
from .singular import singular_cells

MOST_FIXED_POINTS = 10_000
_PARTS = 4
_CUTS = np.linspace(0, 1, _PARTS + 1)
_DEEPEST = 80
# A cell on which the slope is known this well holds one simple root at most.
_SLOPE_KNOWN = 0.01
_TINY = 1e-11
_MOST_CELLS, _VALUES_AT_ONCE = 2**18, 2**21
# A graph of more nodes, such as a recurrence written out, holds at most this many values in a walk.
_LONG_GRAPH, _LONG_VALUES = 400, 2**23
# A formula is searched as far as float64 reaches. Beyond the second size, only where none of its
# parts overflows.
_LARGEST, _ORDINARY = 1e300, 1e15


Cells: TypeAlias = list[tuple[float, float]]


class Unbounded(SgenError):
    """Fixed points cannot be ruled out far away."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; give a range, as in within=(-10, 10)")


def _excess(diagonal: Diagonal, cells: Range) -> tuple[Range, Range, Any]:
    """Enclose g(x, ..., x) - x and its slope on each cell, and find the ``singular_cells``."""
    body, math = diagonal.model.body, INTERVALS
    level = ranges(cells[0][None], cells[1][None])
    rates = ranges(*[diagonal.model.gain_value * diagonal.sum_values[:, None]] * 2)
    leak = np.full((1, 2, 1), to_float(diagonal.leak))
    signals = body.forward(math, math.multiply(rates, level))
    slope = math.collect(math.multiply(body.gradient(math, signals), rates), [0] * len(rates), 1)
    value, slope = math.add(signals[-1], math.multiply(leak, level)), math.add(slope, leak)
    if diagonal.model.formula is not None:
        factored = math.multiply(math.add(_over_level(body, signals, level), leak), level)
        value = np.where((cells[0] > 0) | (cells[1] < 0), _common(value, factored), value)
    singular = [np.broadcast_to(part, len(cells[0])) for part in singular_cells(body, signals)]
    return (value[0, 0], value[0, 1]), tuple(np.broadcast_to(slope, level.shape)[0]), singular


def _over_level(body: Graph, signals: list[Signal], level: Signal) -> Signal:
    """Enclose a delay map's g(x, ..., x)/x, on cells without 0.

    The x in a product cancels, so that 0.999 x is told from x on a cell of any width.
    """
    inverse, ratios = 1 / level[:, ::-1], list[Signal]()
    for node, operands, signal in zip(body.nodes, body.operands, signals, strict=True):
        if isinstance(node, Filters):
            ratios.append(np.ones_like(signal))
        elif isinstance(node, Multiply):
            ways = (INTERVALS.multiply(ratios[a], signals[b]) for a, b in permutations(operands))
            ratios.append(_common(*ways))
        elif isinstance(node, Add | Take | Linear):
            ratios.append(node.forward(INTERVALS, *(ratios[i] for i in operands)))
        else:
            ratios.append(INTERVALS.multiply(signal, inverse))
    return ratios[-1]


def _common(a: Signal, b: Signal) -> Signal:
    return ranges(np.fmax(a[:, 0], b[:, 0]), np.fmin(a[:, 1], b[:, 1]))


def bounded_range(diagonal: Diagonal) -> tuple[float, float] | None:
    """Return a range that holds every fixed point, if a bounded body makes that plain."""
    if (leak := to_float(diagonal.leak)) == 0:
        return None
    first, last = sorted(end / -leak for end in output_range(diagonal.model.body))
    margin = 0.0137 * (last - first) + 1e-9 * max(-first, last) + UNDERFLOW
    return (first - margin, last + 2 * margin) if math.isfinite(margin) else None


def spanning_cells(low: float = -_LARGEST, high: float = _LARGEST) -> FloatArray:
    """Return the edges of cells over a range, none of which spans much more than a factor of 16."""
    sizes = 1.0137 * 16.0 ** np.arange(249)  # off the round numbers, where roots and poles sit
    edges = np.r_[-sizes[::-1], 1.0731 * sizes]
    return np.r_[low, edges[(low < edges) & (edges < high)], high]


def merged(low: FloatArray, high: FloatArray) -> Cells:
    """Return cells in ascending order, with those that touch joined."""
    if not len(low):
        return []
    order = np.argsort(low)
    low, high = low[order], np.maximum.accumulate(high[order])
    apart = low[1:] > high[:-1]
    starts, ends = low[np.append(True, apart)], high[np.append(apart, True)]
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


@np.errstate(all="ignore")
def suspect_ranges(diagonal: Diagonal, edges: FloatArray) -> tuple[Cells, Cells]:
    """Return the parts of some cells that float64 cannot clear of fixed points.

    The second list has those that are tiny, and hold a pole or an edge of the domain of g.
    """
    most = min(_MOST_CELLS, max(1024, _VALUES_AT_ONCE // diagonal.model.body.width))
    body = diagonal.model.body
    is_long = len(body.nodes) > _LONG_GRAPH
    if is_long:  # a walk holds every node's signal at once
        most = min(most, max(64, _LONG_VALUES // sum(body.sizes)))
        edges = np.r_[edges[: -1 : 1 + _PARTS * len(edges) // most], edges[-1]]
    low, high = edges[:-1], edges[1:]
    most, kept = max(most, _PARTS * len(low)), list[Range]()
    for _ in range(_DEEPEST):
        if not 0 < len(low) * _PARTS <= most:
            break
        edges = low[:, None] + (high - low)[:, None] * _CUTS
        edges[:, -1] = high
        low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        cleared, final = _judge(diagonal, low, high)
        kept.append((low[final & ~cleared], high[final & ~cleared]))
        low, high = low[~final & ~cleared], high[~final & ~cleared]
    if is_long and len(low) * _PARTS > most:
        raise SgenError(
            "enclosures of this graph widen too fast, as over a long recurrence, to find all its "
            "fixed points; long_run finds the one that a path settles at"
        )
    low, high = np.hstack([*kept, (low, high)])
    if len(low) > MOST_FIXED_POINTS:
        places = np.sort(low)[:most]
        least, greatest = _excess(diagonal, (places, places))[0]
        signs = np.sign(least)[least * greatest > 0]
        check_count(int(np.count_nonzero(np.diff(signs))))
    if not can_be_singular(diagonal.model.body):
        return merged(low, high), []
    singular = _excess(diagonal, (low, high))[2][1]
    if (high - low > _TINY * np.maximum(1, abs(low)))[singular].any():
        raise Unbounded("the formula is singular too often, or over a whole range")
    return merged(low[~singular], high[~singular]), merged(low[singular], high[singular])


@np.errstate(all="ignore")
def require_none_hidden(diagonal: Diagonal, low: float, high: float) -> None:
    """Refuse a tiny singular cell that holds a fixed point, by all that float64 can tell.

    Either g(x, ..., x) - x is bounded there, and so nearly zero, or it changes sign beside 0.
    """
    ends = np.array([low, max(low, -UNDERFLOW), min(high, UNDERFLOW), high])
    excess = diagonal.model.evaluate(np.outer(ends, np.ones(diagonal.model.lags))) - ends
    crosses = low < 0 < high and (np.sign(excess[::2]) * np.sign(excess[1::2]) < 0).any()
    if crosses or np.isfinite(_excess(diagonal, (ends[:1], ends[-1:]))[0]).all():
        raise SgenError(
            f"a fixed point at about {(low + high) / 2:.12g} is too close to the edge of the "
            "formula's domain to be located; leave it out by a range, as within=(low, high)"
        )


def check_count(count: int) -> None:
    """Refuse to list more fixed points than the limit."""
    if count > MOST_FIXED_POINTS:
        raise SgenError(
            f"the model has more fixed points than the limit of {MOST_FIXED_POINTS:,}; "
            "lower the gain, or give a range as within="
        )


def _judge(diagonal: Diagonal, low: FloatArray, high: FloatArray) -> tuple[Any, Any]:
    """Say which cells hold no root, and which would gain nothing from being split."""
    middle = low + (high - low) / 2
    cells = np.concatenate([low, middle]), np.concatenate([high, middle])
    value, slope, singular = _excess(diagonal, cells)
    (least, central_least), (most, central_most) = (end.reshape(2, -1) for end in value)
    gentlest, steepest = (end[: len(low)] for end in slope)
    reach = np.maximum(abs(gentlest), abs(steepest)) * np.maximum(high - middle, middle - low)
    reach *= 1 + PADDING
    outside, touching = (part[: len(low)] for part in singular)
    steady = (central_least > reach) | (central_most < -reach)
    cleared = (least > 0) | (most < 0) | outside | (steady & ~touching)
    overflows = ~(cleared | touching | np.isfinite(central_most - central_least))
    far = abs(middle) >= _ORDINARY
    # An overflow of known sign hides nothing, and the cell is split like any other.
    if (hidden := overflows & ~far & ~((central_least > 0) | (central_most < 0))).any():
        nearest = min(middle[hidden], key=abs)
        raise Unbounded(f"g overflows on the way near {nearest:.3g}, which hides any fixed point")
    simple = steepest - gentlest < _SLOPE_KNOWN * abs(steepest + gentlest)
    settled = (simple | (reach <= central_most - central_least)) & ~touching & ~overflows
    return cleared | (overflows & far), settled | (high - low < 64 * PADDING * abs(middle))
