"""Mending a forecaster that can blow up, without changing it where it has data."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import FloatArray, real_number
from ..core.errors import SgenError
from ..model.activations import ACTIVATIONS
from ..model.expression import Expression
from ..model.graph import Graph
from ..model.layers import layer
from ..model.network import Model, checked_model
from ..model.nodes import Constant, Parameter
from ..model.noise import Gaussian
from ..model.weights import vector
from ..theory.stationarity.verdict import stationarity

_BLOCK_VALUES = 2**20


def stabilize(model: Model, history: Any = None, *, margin: float = 0.5) -> Model:
    """Return a model that ``stationarity`` proves stationary, and that agrees on the history.

    One that is proved so already is kept. Any other has its forecast held within the range of the
    history and of its own one-step forecasts there, widened on each side by ``margin`` times that
    range. All of g is then bounded, which is Leisch, Trapletti & Hornik's Theorem 1 without
    shortcuts, and inside the range g is as it was. A path that blew up now meets a bound, and may
    stay there. The notes give the bounds and the change in the one-step error.

    Args:
        model: The forecaster, with its formula or weights.
        history: The series that it was trained on, in place of the model's own.
        margin: The room on each side of the range, in widths of that range.

    Examples:
        >>> import sgen_theory as sg
        >>> mended = stabilize(sg.linear([2]), history=[1, 2, 4, 8])
        >>> sg.stationarity(mended).verdict, sg.simulate(mended, 4, history=[3])
        ('stationary', array([ 6. , 12. , 23.5, 23.5]))
    """
    model = checked_model(model)
    if (margin := real_number(margin, "margin")) < 0:
        raise SgenError(f"margin must be at least 0, not {margin:g}")
    model = model if history is None else model.replace(history=history)
    if stationarity(model).verdict == "stationary":
        return _noted(model, "it was stationary already, so the one-step error is unchanged")
    if model.history is None:
        raise SgenError("the model has no history to stay close to; give history, its series")
    values = model.from_data(model.history)
    before = _forecasts(model, values)
    low, high = _bounds(model, np.r_[values, before], margin)
    mended = _clipped(model, (low + high) / 2, (high - low) / 2)
    ends = model.to_data(np.array([low, high]))
    changes = [f"forecasts are held between {ends[0]:.6g} and {ends[1]:.6g}"]
    if len(values) <= model.lags:
        changes.append("that is the range of one window alone, so give the whole series as history")
    if (noise := model.noise) is not None and not noise.positive_density:
        # Bounded noise can leave paths trapped in different places.
        mended = mended.replace(noise=Gaussian(noise.std) if noise.std else None)
        changes.append(
            "the noise is Gaussian, of the same size" if noise.std else "no noise is set"
        )
    if (proof := stationarity(mended)).verdict != "stationary":
        raise SgenError(f"bounding the model did not make it provably stationary: {proof.reason}")
    changes.append(_error_change(model, values, before, _forecasts(mended, values)))
    return _noted(mended, "; ".join(changes))


def _bounds(model: Model, seen: FloatArray, margin: float) -> tuple[float, float]:
    """Return the widened range of some values, on the network's scale."""
    seen = seen[np.isfinite(seen) & np.isfinite(model.to_data(seen))]
    ends = np.array([seen.min(), seen.max()])
    if ends[0] == ends[1]:
        raise SgenError("the history is constant, so it has no range to keep; give the series")
    low, high = ends + margin * (ends - ends[::-1])
    if model.transform is not None and model.transform.power < 0:
        # Such a scale ends where the data are infinite, so the top is widened in their units.
        least, most = model.to_data(ends)
        (high,) = model.from_data(np.array([most + margin * (most - least)]))
    return float(low), float(high)


def _noted(model: Model, words: str) -> Model:
    return model.replace(notes=(*model.notes, ("stabilized", words)))


@np.errstate(all="ignore")
def _forecasts(model: Model, values: FloatArray) -> FloatArray:
    """Return the one-step forecast after each window of a series; NaN for one with a gap."""
    rows = sliding_window_view(values, model.lags)[:, ::-1]
    count = 1 + len(rows) * max(model.lags, model.body.width) // _BLOCK_VALUES
    return np.concatenate(
        [model.evaluate(part) for part in np.array_split(rows, count) if part.size]
    )


def _error_change(model: Model, values: FloatArray, before: FloatArray, after: FloatArray) -> str:
    errors = values[model.lags :] - np.array([before, after])[:, :-1]
    errors = errors[:, np.isfinite(errors[0])]
    if not errors.size:
        return "the next forecast is unchanged, and the history is too short for a one-step error"
    old, new = np.sqrt(np.mean(errors**2, axis=1))
    rounding = 1e-12 * np.nanmax(np.abs(values))
    change = 0.0 if abs(new - old) <= rounding else new / old - 1
    scale = f" on the {model.transform.label} scale" if model.transform else ""
    return (
        f"the one-step error on the history{scale} (root mean square) goes from {old:.4g} to "
        f"{new:.4g}, a change of {change:+.1%}"
    )


def _clipped(model: Model, middle: float, reach: float) -> Model:
    """Return the model whose g is cut off at ``middle +- reach``. A stack stays one if it can."""
    top = [layer([[1 / reach]], [-middle / reach], "hardtanh"), layer([[reach]], [middle])]
    if model.is_linear:
        zero = np.zeros(model.lags)
        first = layer([model.gradient(zero)], [model.evaluate(zero)])
        return model.replace(layers=(first, *top), shortcut=None, gain=1)
    if isinstance(model.layers, tuple) and model.shortcut is None:
        return model.replace(layers=(*model.layers, *top))
    scaled = (_as_expression(model.graph) - middle) * (1 / reach)
    bounded = scaled.through(ACTIVATIONS["hardtanh"]) * reach + middle
    return model.replace(layers=bounded, shortcut=None, gain=1)


def _as_expression(graph: Graph) -> Expression:
    """Return the output of a model's graph, with its gain as a plain number."""
    parts: list[Expression] = []
    for node, operands, units in zip(graph.nodes, graph.operands, graph.sizes, strict=True):
        if isinstance(node, Parameter) and node.name == "gain":
            node = Constant(vector([node.value], "gain"))
        parts.append(Expression(units, node, *(parts[index] for index in operands)))
    return parts[-1]
