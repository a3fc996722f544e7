"""The series that given kicks produce, and its linear response to them.

A *path* holds the N values of a history and then one value for each kick, oldest first. Several
paths are the columns of one array.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg.lapack import dtbtrs
from scipy.special import expit

from ....core.arrays import FloatArray
from ....core.budget import check_budget
from ....model.activations import ACTIVATIONS
from ....model.arithmetic import FLOAT64
from ....model.graph import Graph
from ....model.network import Model
from ....model.nodes import Add, Apply, Constant, Filters, Linear, Multiply, Node, Parameter

_LOGISTIC, _SILU, _SOFTPLUS = (ACTIVATIONS[n].formula for n in ("logistic", "silu", "softplus"))
# Forms that take half of the time. An overflow in them is harmless, and what they lose in float32
# is measured with the rest of its rounding.
_QUICKER: dict[type, dict[Any, Callable[[Any], Any]]] = {
    np.float64: {_LOGISTIC: expit, _SILU: lambda x: x * expit(x)},
    np.float32: {
        _LOGISTIC: lambda x: 1 / (1 + np.exp(-x)),
        _SILU: lambda x: x / (1 + np.exp(-x)),
        _SOFTPLUS: lambda x: np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x))),
    },
}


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
    homes, calls = list(range(len(graph.nodes))), []
    for index, (node, operands) in enumerate(zip(graph.nodes, graph.operands, strict=True)):
        if isinstance(node, Constant | Parameter):
            values = node.values.values.astype(like.dtype)[:, None]
            signals[index] = values.repeat(like.shape[1], axis=1)
            continue
        first, *others = [homes[i] for i in operands] or (-1,)
        if _changes_nothing(node, [signals[i] for i in others]):
            homes[index] = first
        else:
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
        return signals[homes[-1]]

    return step


def _changes_nothing(node: Node, constants: list[Any]) -> bool:
    """Say whether a node is the identity, or a gain of 1. An operand that varies is ``None``."""
    if isinstance(node, Multiply):
        return constants[0] is not None and len(constants[0]) == 1 and (constants[0] == 1).all()
    return isinstance(node, Apply) and node.activation.is_identity


def _operation(node: Node, precision: Any) -> Any:
    match node:
        case Filters():
            return np.ascontiguousarray(node.weights.values[:, ::-1], precision).dot
        case Linear():
            return node.weights.values.astype(precision).dot
        case Apply():
            return _QUICKER[precision.type].get(node.activation.formula, node.activation.function)
        case Add():
            return np.add
        case Multiply():
            return np.multiply
    return partial(node.forward, FLOAT64)


def coasted(model: Model, windows: FloatArray, steps: int) -> FloatArray:
    """Return the noise-free paths from the columns of ``windows``, in their precision."""
    return driven(model, windows, np.zeros((steps, windows.shape[1]), windows.dtype))


def rounding(model: Model, windows: FloatArray) -> float:
    """Return the largest error of one step in float32, which acts as a further kick."""
    exact, rounded = (
        driven(model, windows, np.zeros((1, windows.shape[1]), precision))[-2:]
        for precision in (np.float64, np.float32)
    )
    with np.errstate(all="ignore"):
        return float(np.abs(rounded - exact).max())


def _lagged(model: Model, path: FloatArray) -> FloatArray:
    (size,) = path.strides
    shape = len(path) - model.lags, model.lags
    return as_strided(path[model.lags - 1 :], shape, (size, -size)).copy()


def kicks_of(model: Model, path: FloatArray) -> FloatArray:
    """Return the residuals r[t] = x[t] - g(x[t-1], ..., x[t-N]) of one path."""
    with np.errstate(all="ignore"):
        return np.asarray(path[model.lags :] - model.evaluate(_lagged(model, path)))


class Response:
    """The matrix J = dr/dx along a path, which is unit-triangular with N bands."""

    def __init__(self, model: Model, path: FloatArray) -> None:
        with np.errstate(all="ignore"):
            slopes = model.gradient(_lagged(model, path))
        self._transposed = np.ones((len(slopes), model.lags + 1)).T
        np.negative(slopes[:, ::-1], out=self._transposed.T[:, :-1])

    def moves(self, kicks: FloatArray) -> Any:
        """Return the change of the path that small further kicks cause."""
        return dtbtrs(self._transposed, kicks, trans="T", diag="U")[0]

    def levers(self, weights: FloatArray) -> Any:
        """Return the derivative, by each kick, of a weighted sum of the path's last values."""
        spread = np.zeros(self._transposed.shape[1])
        spread[-len(weights) :] = weights
        return dtbtrs(self._transposed, spread, diag="U")[0]
