"""Normalisations in a graph: a signal over a root of its own sum of squares.

Either factor is unbounded, and intervals cannot see that their product is not. So a walk is told
the bound: |x| / sqrt(w x^2 + more) is at most 1 / sqrt(w). One matrix must sum the squares.
An importer writes the sums of many small groups term by term, and those are not recognised.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from ..core.arrays import FloatArray
from .activations import ACTIVATIONS
from .arithmetic import Arithmetic, Signal
from .nodes import Add, Apply, Constant, Linear, Multiply, Node, Take
from .weights import Vector, Weights

Operands = Sequence[tuple[int, ...]]

_SQUARE = Apply(ACTIVATIONS["square"])
# Layer, group and instance norms take at most half as many nodes from the squares to the factor.
_LONGEST_CHAIN = 12
# A signal may be computed twice, as x - mean(x) is for a variance and for the quotient.
_REPEATED_NODES = 4
_ROUNDING = 1e-9


class _Normalised(Node):
    """A product whose units are within ``bounds`` of zero. It is a step of walks, in no graph."""

    bounds: Vector

    def forward(self, math: Arithmetic, *operands: Signal) -> Signal:
        return math.within(math.multiply(*operands), self.bounds)


def with_bounds(nodes: Sequence[Node], operands: Operands, index: int) -> Node | None:
    """Return a step that knows its bounds, if a node is a normalisation."""
    if isinstance(nodes[index], Multiply):
        for signal, factor in (operands[index], operands[index][::-1]):
            with np.errstate(all="ignore"):
                bounds = _bounds(nodes, operands, signal, factor)
            if bounds is not None and np.isfinite(bounds).all() and bounds.all():
                return _Normalised(Vector(bounds * (1 + _ROUNDING)))
    return None


def _bounds(nodes: Sequence[Node], operands: Operands, signal: int, at: int) -> FloatArray | None:
    """Walk back from the factor, whose size stays at most ``scale * (node at)[units] ** power``."""
    units: Any = None
    scale, power, bent = 1.0, sympy.S.One, False
    for _ in range(_LONGEST_CHAIN):
        match nodes[at], operands[at]:
            case Apply(activation=function), (at,):
                base, exponent = function.formula.as_base_exp()
                if not (base.is_Symbol and exponent.is_Number):
                    return None
                power, bent = power * exponent, True
            case Add(), pair if power < 0 and any(_is_padding(nodes[each]) for each in pair):
                at = pair[_is_padding(nodes[pair[0]])]
            case Take(units=taken), (at,):
                units = _picked(taken, units)
            case Linear(weights=matrix), (at,) if all(map(_is_numbers, matrix.rows)):
                weights = matrix.values
                if bent and (weights < 0).any():
                    return None
                if nodes[at] == _SQUARE:
                    rows, columns = _picked(range(len(weights)), units), np.arange(len(weights.T))
                    is_own = _same(nodes, operands, signal, operands[at][0], _REPEATED_NODES)
                    fits = 2 * power == -1 and is_own and len(rows) in (1, len(columns))
                    return scale * weights[rows, columns] ** -0.5 if fits else None
                if (np.count_nonzero(weights, axis=1) != 1).any():
                    return None
                scale = scale * _picked(abs(weights.sum(axis=1)), units) ** float(power)
                units = _picked(abs(weights).argmax(axis=1), units)
            case _:
                return None
    return None


def _picked(values: Any, units: Any) -> Any:
    """Return the values at some units, or all. A single value serves every unit."""
    return np.asarray(values) if units is None else np.take(values, units, mode="clip")


def _is_numbers(row: Weights) -> bool:
    """Say whether a row's floats have its true signs. A Fourier weight of 0 may round to 6e-17."""
    return isinstance(row, Vector) and not row.free_symbols


def _is_padding(node: Node) -> bool:
    """Say whether a node is the small constant that keeps a divisor from zero."""
    return isinstance(node, Constant) and _is_numbers(node.values) and min(node.values) >= 0


def _same(nodes: Sequence[Node], operands: Operands, a: int, b: int, depth: int) -> bool:
    if a == b or not depth or len(operands[a]) != len(operands[b]) or len(operands[a]) > 2:
        return a == b
    pairs = zip(operands[a], operands[b], strict=True)
    return nodes[a] == nodes[b] and all(_same(nodes, operands, *pair, depth - 1) for pair in pairs)
