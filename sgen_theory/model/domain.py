"""Whether g has a value at every window, and why it has none at one."""

import math

import numpy as np

from ..core.arrays import FloatArray, generator
from .activations import Activation
from .arithmetic import FLOAT64, Signal
from .formulas.graphs import activation_graph
from .graph import Graph
from .intervals import Intervals, all_windows, ranges
from .network import Model

_PROBES = 256


def undefined_part(model: Model, before: FloatArray) -> str | None:
    """Name the function that is outside its domain, or on a pole, after some finite values.

    ``before`` is on the network's scale, oldest first.

    >>> from sgen_theory import delay_map
    >>> undefined_part(delay_map("log(x1 - x2)"), np.array([3.0, 1.0]))
    'log(u) is not defined at u = -2'
    """
    if model.body.black_boxes:
        return None
    window = before[: -model.lags - 1 : -1, None]
    with np.errstate(all="ignore"):
        return _first_undefined(model.graph, model.graph.bank.values @ window)


def undefined_somewhere(model: Model) -> str | None:
    """Say why g may lack a value at some window; ``None`` if intervals prove that it has one."""
    part = doubtful_part(model.body)
    # A hand-made activation that is not elementary is taken at its word, unless a probe fails.
    if not part and all(f.turns is not None or inner_graph(f) for f in model.body.activations):
        return None
    sizes = np.geomspace(1e-3, 1e12, _PROBES)[:, None]
    windows = sizes * generator(0).normal(size=(_PROBES, model.lags))
    with np.errstate(all="ignore"):
        lost = windows[np.isnan(model.evaluate(windows))]
    found = next(filter(None, (undefined_part(model, window[::-1]) for window in lost)), None)
    if found or part is None:
        return found
    return f"interval bounds do not show that {part.formula} is defined wherever u goes"


class _InRange(Intervals):
    """Padding stops at a function's bounds, so that a square is never below 0."""

    def apply(self, activation: Activation, x: Signal) -> Signal:
        return np.clip(super().apply(activation, x), *activation.bounds)


def doubtful_part(graph: Graph, filtered: Signal | None = None) -> Activation | None:
    """Return a function that may meet a pole or leave its domain, by default at any window."""
    if not can_be_singular(graph):
        return None
    filtered = all_windows(graph) if filtered is None else filtered
    with np.errstate(all="ignore"):
        inputs = graph.unit_inputs(graph.forward(_InRange(), filtered))
    for part, spans in zip(graph.activations, inputs, strict=True):
        low, high = spans[:, 0], spans[:, 1]
        if (low < part.domain[0]).any() or (high > part.domain[1]).any():
            return part
        with np.errstate(all="ignore"):
            poles = [at for at in edges(part) if not np.isfinite(part.function(np.float64(at)))]
        if any(((low <= pole) & (pole <= high)).any() for pole in {*poles, *part.poles}):
            return part
        if (inner := inner_graph(part)) and (found := doubtful_part(inner, ranges(low.T, high.T))):
            return found
    return None


def inner_graph(activation: Activation) -> Graph | None:
    """Return the graph of a formula of which nothing is declared."""
    return activation_graph(activation.formula) if activation.turns is None else None


def can_be_singular(graph: Graph) -> bool:
    """Say whether some function in a graph has a pole, or a domain with an edge."""
    inner = filter(None, map(inner_graph, graph.activations))
    return any(map(edges, graph.activations)) or any(map(can_be_singular, inner))


def edges(activation: Activation) -> list[float]:
    """Return a function's poles, and the finite ends of its domain."""
    return list(filter(math.isfinite, (*activation.domain, *activation.poles)))


def leaves_domain(step: int, undefined: str) -> str:
    """Say that a path meets an ``undefined_part`` after some steps, and what to do."""
    if step == 0:
        return f"starts outside the formula's domain: {undefined}; give a history inside it"
    return (
        f"leaves the formula's domain after {step:,} step{'s' * (step > 1)}: {undefined}; "
        "give a history from which it stays inside"
    )


def _first_undefined(graph: Graph, filtered: FloatArray) -> str | None:
    signals = graph.forward(FLOAT64, filtered)
    for index, activation in graph.units.items():
        inputs = signals[graph.operands[index][0]]
        for value in inputs[np.isfinite(inputs) & ~np.isfinite(signals[index])]:
            if found := _undefined_at(activation, float(value)):
                return found
    return None


def _undefined_at(activation: Activation, value: float) -> str | None:
    low, high = activation.domain
    if not low < value < high or value in activation.poles:
        return f"{activation.formula} is not defined at u = {value + 0.0:.6g}"
    if graph := inner_graph(activation):
        return _first_undefined(graph, np.array([[value]]))
    return None
