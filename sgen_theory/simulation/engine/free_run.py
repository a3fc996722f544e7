"""Noise-free runs on the network's scale, kept whole: a window of N values, then the path."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.arrays import FloatArray
from ...model.activations import Activation
from ...model.arithmetic import Arithmetic, Signal
from ...model.black_box import BlackBox
from ...model.network import Model
from ...model.weights import Matrix, Vector
from . import advance, plan_for
from .cost import charge, step_seconds, steps_within

EPSILON = float(np.finfo(float).eps)
# Values this small count as zero: little further down, float64 loses digits.
VANISHED = 1e-200
_SAMPLED_VALUES = 2**20
# A run is cut into calls of about this length, between which a budget or an interrupt is noticed.
_CALL_SECONDS = 0.25


def run_from(model: Model, before: FloatArray, steps: int) -> FloatArray:
    """Return the last N values of ``before`` and the next ``steps``. An overflow stays in it."""
    charge(steps * step_seconds(model))
    run = np.zeros(model.lags + steps)
    run[: model.lags] = before[-model.lags :]
    plan, length = plan_for(model), steps_within(model, _CALL_SECONDS)
    for start in range(0, steps, length := max(length, plan.chunk)):
        advance(plan, run[start : start + model.lags + length])
    return run


def lagged(run: FloatArray, lags: int) -> FloatArray:
    """Return a view with a row for each step of a run: that step's inputs, lag 1 first."""
    return sliding_window_view(run[:-1], lags)[:, ::-1]


def scattered(count: int, length: int) -> NDArray[np.int64]:
    """Return indices below a length, at multiples of the golden ratio: in step with no period."""
    return (np.arange(count) * 0.6180339887498949 % 1 * length).astype(np.int64)


def some_steps(model: Model, run: FloatArray, count: int = 64) -> FloatArray:
    """Return the inputs of a run's last steps and of some earlier ones, within bounded memory."""
    rows = lagged(run, model.lags)
    half = min(len(rows), max(2, min(count, _SAMPLED_VALUES // model.lags) // 2))
    return np.concatenate([rows[scattered(half, len(rows))], rows[-half:]])


class _RunningError(Arithmetic):
    """A signal has the shape (units, 2, batch): values, then their errors in units of round-off."""

    def constant(self, values: Vector) -> Signal:
        return _pair(values.values[:, None], np.abs(values.values[:, None]))

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        return _pair(weights.values @ x[:, 0], np.abs(weights.values) @ x[:, 1])

    def multiply(self, a: Signal, b: Signal) -> Signal:
        error = np.maximum(a[:, 1] * np.abs(b[:, 0]), b[:, 1] * np.abs(a[:, 0]))
        return _pair(a[:, 0] * b[:, 0], error)

    def larger(self, a: Signal, b: Signal, ramp: Signal) -> Signal:
        return np.where(b[:, :1] > a[:, :1], b, a + ramp)

    def apply(self, activation: Activation, x: Signal) -> Signal:
        value = activation.function(x[:, 0])
        return _pair(value, x[:, 1] * np.abs(activation.derivative(x[:, 0])) + np.abs(value))

    def black_box(self, box: BlackBox, x: Signal, slopes: bool = False) -> Signal:
        return _pair(box.values(x[:, 0].T)[None], box.errors(x[:, 0].T)[None] / EPSILON)


def _pair(values: FloatArray, errors: FloatArray) -> Signal:
    return np.concatenate([values[:, None], errors[:, None]], axis=1)


def round_off(model: Model, run: FloatArray) -> float:
    """Return about the largest rounding error of one step of a run, cancellation included."""
    windows, graph, math = some_steps(model, run, 16).T, model.graph, _RunningError()
    with np.errstate(all="ignore"):
        output = graph.forward(math, math.linear(graph.bank, _pair(windows, np.abs(windows))))[-1]
    return EPSILON * float(output[0, 1].max()) + VANISHED


def before_underflow(run: FloatArray, lags: int) -> FloatArray:
    """Return a run without its end if that fades away to zero, as no exact path does."""
    size = np.abs(run)
    if size[-lags:].max() > VANISHED or not ((size > 0) & (size <= VANISHED)).any():
        return run
    return run[: max(len(run) - int((size[::-1] > VANISHED).argmax()), lags + 1)]
