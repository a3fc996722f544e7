"""A network as a bank of linear filters followed by a function without memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import ComplexArray, FloatArray
from ...model.network import Model
from ...model.weights import Fourier, Weights
from .wave import Lost, Wave


class Feedback:
    """``x[t] = respond(bank . lags)``, in the precision of the weights that ``values`` returns.

    The filters are the first layer's units and the shortcut or, if they are fewer, the lags.
    Each call of a public function has its own, which also keeps that call's account of work.
    """

    roughness = 0.0  # the least tolerance on the way between gains; raised for a quick survey

    def __init__(self, model: Model, values: Callable[[Weights], Any] = np.asarray) -> None:
        self.model, self.lags = model, model.lags
        matrices = [np.array([values(row) for row in layer.weights]) for layer in model.stack]
        first = matrices[0]
        rows = first if model.shortcut is None else np.vstack([first, values(model.shortcut)])
        used = np.flatnonzero(rows.any(axis=0))
        self.used_lags = used if 0 < len(used) < len(rows) else None
        if self.used_lags is not None:
            self.bank = (used[:, None] == np.arange(self.lags)).astype(first.dtype)
            mix = rows[:, used]
        else:
            self.bank, mix = rows, np.eye(len(rows), dtype=first.dtype)
        self.mix = matrices[0] = mix[: len(first)]
        self._shortcut = mix[len(first) :].sum(axis=0)
        self._layers = [
            (matrix, values(layer.bias)[:, None], layer.activation)
            for matrix, layer in zip(matrices, model.stack, strict=True)
        ]
        self.width = max(len(self.bank), *map(len, matrices))
        fourier = (row for row in model.stack[0].weights if isinstance(row, Fourier))
        phases = (float(part.phi % 1) for row in fourier for part in row.components)
        self.phase_less = any(min(phi, 1 - phi) < 1e-3 for phi in phases)
        self._effort = math.inf
        # As a square table, a sum over N lags needs only 2 sqrt(N) sines and cosines.
        self._side = math.isqrt(self.lags - 1) + 1
        padded = np.pad(self.bank, ((0, 0), (0, self._side**2 - self.lags)))
        self._table = padded.reshape(len(padded), self._side, self._side)

    def allow(self, effort: float) -> None:
        """Set how much work the solvers may do from now on, in units of very roughly a second."""
        self._effort = effort

    def spend(self, work: float) -> None:
        """Count work done. It is counted and not timed, so that results do not depend on load."""
        self._effort -= work
        if self._effort < 0:
            raise Lost("the limit on work is reached")

    def transfer(self, wave: Wave, turns: Any, moments: int = 1) -> Any:
        """Return sum_j j^n W_j exp(-i w j), by n < ``moments``, by filter and by mode."""
        modes = wave.harmonics.mirror
        steps = np.arange(self._side)
        lag = self._side * steps[:, None] + steps + 1
        inner, outer = wave.phasors(-lag[0], turns), wave.phasors(-self._side * steps, turns)
        sums = np.empty((moments, len(self.bank), len(modes)), inner.dtype)
        for order in range(moments):
            for table, out in zip(self._table, sums[order], strict=True):
                partial = ((table * lag**order) @ inner.view(turns.dtype)).view(inner.dtype)
                out[:] = (partial * outer).sum(axis=0)
        return sums

    def _inputs(self, filtered: Any, gain: Any) -> tuple[list[Any], Any]:
        signal, inputs = gain * filtered, []
        for matrix, bias, activation in self._layers:
            inputs.append(matrix @ signal + bias)
            signal = activation.function(inputs[-1])
        return inputs, signal[0] + self._shortcut @ filtered

    def output(self, filtered: Any, gain: Any) -> Any:
        """Return g, given one row of values for each filter."""
        return self._inputs(filtered, gain)[1]

    def respond(self, filtered: FloatArray, gain: float) -> tuple[Any, Any, Any]:
        """Return g, its derivatives by the filters' values, and its derivative by the gain."""
        inputs, output = self._inputs(filtered, gain)
        slope = np.ones((1, 1))
        for (matrix, _, activation), total in zip(self._layers[::-1], inputs[::-1], strict=True):
            slope = matrix.T @ (slope * activation.derivative(total))
        return output, gain * slope + self._shortcut[:, None], (slope * filtered).sum(axis=0)

    def filtered(self, wave: Wave) -> ComplexArray:
        """Return the coefficients of each filter's value."""
        return np.asarray(self.transfer(wave, wave.turns)[0] * wave.coefficients)

    def amplitudes(self, wave: Wave) -> FloatArray:
        """Return each mode's amplitude in the first-layer input where it is largest."""
        mirror = wave.harmonics.mirror
        sides = np.where(mirror == np.arange(len(mirror)), 1, 2)
        return np.asarray(sides * np.abs(wave.gain * self.mix @ self.filtered(wave)).max(axis=0))
