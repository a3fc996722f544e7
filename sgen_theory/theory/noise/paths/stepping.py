"""The series that given kicks produce, and its linear response to them.

A *path* holds the N values of a history and then one value for each kick, oldest first. Several
paths are the columns of one array.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtbtrs

from ....core.arrays import FloatArray
from ....core.budget import check_budget
from ....model.arithmetic import FLOAT64
from ....model.graph import Graph
from ....model.network import Model
from ....model.nodes import Add, Apply, Constant, Filters, Linear, Multiply, Node, Parameter


def driven(model: Model, history: FloatArray, kicks: FloatArray) -> FloatArray:
    """Return the paths from one history, or from one each, in the precision of ``kicks``."""
    lags = model.lags
    paths = np.empty((lags + len(kicks), kicks.shape[1]), kicks.dtype)
    with np.errstate(all="ignore"):
        paths[:lags], paths[lags:] = history.reshape(lags, -1), kicks
        step = _stepper(model.graph, paths[:lags])
        for t in range(lags, len(paths)):
            check_budget()
            newest = paths[t : t + 1]
            newest += step(paths[t - lags : t])
    return paths


def _stepper(graph: Graph, like: FloatArray) -> Callable[[FloatArray], FloatArray]:
    """Return g for windows of this shape and precision.

    For a few paths, ``Graph.forward`` spends three quarters of its time on finding out what to do.
    Here that is done once, and a step is a bare list of NumPy calls.
    """
    signals: list[Any] = [*(None for _ in graph.nodes), like]  # the window comes last
    calls = []
    for index, (node, operands) in enumerate(zip(graph.nodes, graph.operands, strict=True)):
        if isinstance(node, Constant | Parameter):
            values = node.values.values.astype(like.dtype)[:, None]
            signals[index] = values.repeat(like.shape[1], axis=1)
        else:
            first, *others = operands or (-1,)
            calls.append((index, _operation(node, like.dtype), first, others))

    def step(windows: FloatArray) -> Any:
        signals[-1] = windows
        for index, operation, first, others in calls:
            if not others:
                signals[index] = operation(signals[first])
            elif len(others) == 1:
                signals[index] = operation(signals[first], signals[others[0]])
            else:
                signals[index] = operation(signals[first], *(signals[i] for i in others))
        return signals[-2]

    return step


def _operation(node: Node, precision: Any) -> Any:
    match node:
        case Filters():
            return np.ascontiguousarray(node.weights.values[:, ::-1], precision).dot
        case Linear():
            return node.weights.values.astype(precision).dot
        case Apply():
            return node.activation.function
        case Add():
            return np.add
        case Multiply():
            return np.multiply
    return partial(node.forward, FLOAT64)


def coasted(model: Model, windows: FloatArray, steps: int) -> FloatArray:
    """Return the noise-free paths from the columns of ``windows``."""
    return driven(model, windows, np.zeros((steps, windows.shape[1])))


def _lagged(model: Model, path: FloatArray) -> FloatArray:
    return path[np.arange(model.lags, len(path))[:, None] - np.arange(1, model.lags + 1)]


def kicks_of(model: Model, path: FloatArray) -> FloatArray:
    """Return the residuals r[t] = x[t] - g(x[t-1], ..., x[t-N]) of one path."""
    with np.errstate(all="ignore"):
        return np.asarray(path[model.lags :] - model.evaluate(_lagged(model, path)))


class Response:
    """The matrix J = dr/dx along a path, which is unit-triangular with N bands."""

    def __init__(self, model: Model, path: FloatArray) -> None:
        with np.errstate(all="ignore"):
            slopes = model.gradient(_lagged(model, path))
        self._transposed = np.column_stack([-slopes[:, ::-1], np.ones(len(slopes))]).T

    def moves(self, kicks: FloatArray) -> Any:
        """Return the change of the path that small further kicks cause."""
        return dtbtrs(self._transposed, kicks, trans="T", diag="U")[0]

    def levers(self, weights: FloatArray) -> Any:
        """Return the derivative, by each kick, of a weighted sum of the path's last values."""
        spread = np.zeros(self._transposed.shape[1])
        spread[-len(weights) :] = weights
        return dtbtrs(self._transposed, spread, diag="U")[0]
