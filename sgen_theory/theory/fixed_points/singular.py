"""Where a formula has a pole or leaves its domain, and where float64 overflows on the way."""

from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from flint import arb

from ...core.precision import to_ball
from ...model.arithmetic import Signal
from ...model.domain import can_be_singular, edges, inner_graph
from ...model.graph import Graph
from ...model.intervals import INTERVALS, ranges
from ...model.network import Model


def singular_cells(body: Graph, signals: list[Signal]) -> tuple[Any, Any]:
    """Say which cells lie wholly outside the domain of g, and which touch its edge or a pole."""
    outside: Any = np.False_
    touching: Any = np.False_
    for activation, inputs in zip(body.activations, body.unit_inputs(signals), strict=True):
        low, high, (first, last) = inputs[:, 0], inputs[:, 1], activation.domain
        for edge in edges(activation):
            outside = outside | ((high < first) | (low > last)).any(axis=0)
            touching = touching | ((low <= edge) & (edge <= high)).any(axis=0)
        if (graph := inner_graph(activation)) and can_be_singular(graph):
            inner = graph.forward(INTERVALS, ranges(low.reshape(1, -1), high.reshape(1, -1)))
            beyond, near = (
                np.broadcast_to(part, low.size).reshape(low.shape).any(axis=0)
                for part in singular_cells(graph, inner)
            )
            outside, touching = outside | beyond, touching | near
    return outside, touching


def fixed_on_edge(model: Model, low: float, high: float) -> list[arb]:
    """Return the simple number in a tiny singular cell, if it is fixed, as 0 is under a root."""
    level = Fraction((low + high) / 2).limit_denominator(10**6)
    if not low <= level <= high:
        return []
    with np.errstate(all="ignore"):
        fixed = model.evaluate(np.full(model.lags, float(level))) == float(level)
    return [to_ball(sympy.Rational(level))] if fixed else []
