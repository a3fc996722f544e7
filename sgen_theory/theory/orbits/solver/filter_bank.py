"""A network as a bank of linear filters followed by a function without memory."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import ComplexArray, FloatArray
from ....model.arithmetic import FLOAT64, Arithmetic, Signal
from ....model.network import Model, graph_varying
from ....model.weights import Fourier
from .series import FourierSeries, NotConverged

_FEW_LAGS = 4  # up to here, a square table saves no sines


class Axis(NamedTuple):
    """Another parameter in the gain's place: it is ``origin + unit (gain - 1)``.

    The solvers' steps are relative to the gain, which stays near 1 as the parameter passes 0.
    ``size`` is the amplitude of x at which the model bends.
    """

    name: str
    origin: float
    unit: float
    size: float


class FilterBank:
    """``x[t] = respond(bank . lags)``, in float64 or in a longer ``arithmetic``.

    The filters are the model's own or, if they are fewer, the lags that those use. ``mix`` then
    gives the body's filters, whose values are the first layer's inputs.
    With an ``axis`` the gain stands for another parameter, and amplitudes are those of x.
    Each call of a public function has its own, which also keeps that call's account of work.
    """

    roughness = 0.0  # the least tolerance on the way between gains; raised for a quick survey
    failure = "no solve failed"  # the cause of the latest failed attempt

    def __init__(
        self, model: Model, arithmetic: Arithmetic = FLOAT64, axis: Axis | None = None
    ) -> None:
        self.model, self.lags, self._arithmetic = model, model.lags, arithmetic
        self.axis = axis
        self._graph = model.graph if axis is None else graph_varying(model, [axis.name])
        self._name, self._unit = ("gain", 1.0) if axis is None else (axis.name, axis.unit)
        self.least_gain = 0.0 if axis is None else 1.0  # for steps that are relative to it
        rows = arithmetic.matrix(self._graph.bank)
        used = np.flatnonzero(rows.any(axis=0))
        self.used_lags = used if 0 < len(used) < len(rows) else None
        if self.used_lags is not None:
            self.filters = (used[:, None] == np.arange(self.lags)).astype(rows.dtype)
            self._mix = rows[:, used]
        else:
            self.filters, self._mix = rows, np.eye(len(rows), dtype=rows.dtype)
        self.mix = self._mix if axis else self._mix[: len(model.body.bank.rows)]
        self.width = max(len(self.filters), model.body.width)
        fourier = (row for row in model.body.bank.rows if isinstance(row, Fourier))
        phases = (float(part.phi % 1) for row in fourier for part in row.components)
        self.phase_less = any(min(phi, 1 - phi) < 1e-3 for phi in phases)
        self._effort = math.inf
        # As a square table, a sum over N lags needs only 2 sqrt(N) sines and cosines.
        self._side = math.isqrt(self.lags - 1) + 1
        padded = np.pad(self.filters, ((0, 0), (0, self._side**2 - self.lags)))
        self._table = padded.reshape(len(padded), self._side, self._side)

    def value(self, gain: Any) -> Any:
        """Return the parameter's value at a gain."""
        return gain if self.axis is None else self.axis.origin + self._unit * (gain - 1)

    def gain_at(self, value: float) -> float:
        """Return the gain at a value of the parameter."""
        return float(value if self.axis is None else 1 + (value - self.axis.origin) / self._unit)

    def bend(self, wave: FourierSeries, heading: FourierSeries) -> float:
        """Return the size of x, in the modes of a wave or its heading, at which the model bends."""
        if self.axis is not None:
            return self.axis.size
        active = (wave.packed != 0) | (heading.packed != 0) | (len(wave.packed) == 1)
        transfer = self.transfer(wave, wave.turns)[0][:, active]
        return float(1 / max(abs(wave.gain) * np.abs(self.mix @ transfer).max(), 1e-30))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Carry on after a solve that fails, and keep its cause."""
        try:
            yield
        except NotConverged as error:
            self.failure = str(error)

    def allow(self, effort: float) -> None:
        """Set how much work the solvers may do from now on, in units of very roughly a second."""
        self._effort = effort

    def spend(self, work: float) -> None:
        """Count work done. It is counted and not timed, so that results do not depend on load."""
        self._effort -= work
        if self._effort < 0:
            raise NotConverged("the limit on work is reached")

    def transfer(self, wave: FourierSeries, turns: Any, moments: int = 1) -> Any:
        """Return sum_j j^n W_j exp(-i w j), by n < ``moments``, by filter and by mode."""
        if self.lags <= _FEW_LAGS:
            lags = np.arange(1, self.lags + 1)
            weights = self.filters * lags ** np.arange(moments)[:, None, None]
            return weights @ wave.phasors(-lags, turns)
        modes = wave.harmonics.mirror
        steps = np.arange(self._side)
        lag = self._side * steps[:, None] + steps + 1
        phasors = wave.phasors(-np.concatenate([lag[0], self._side * steps]), turns)
        inner, outer = phasors[: self._side], phasors[self._side :]
        sums = np.empty((moments, len(self.filters), len(modes)), inner.dtype)
        for order in range(moments):
            for table, out in zip(self._table, sums[order], strict=True):
                partial = ((table * lag**order) @ inner.view(turns.dtype)).view(inner.dtype)
                out[:] = (partial * outer).sum(axis=0)
        return sums

    def _signals(self, filtered: Any, gain: Any) -> list[Signal]:
        own = filtered if self.used_lags is None else self._mix @ filtered
        return self._graph.forward(
            self._arithmetic, own, {self._name: np.array([[self.value(gain)]])}
        )

    def output(self, filtered: Any, gain: Any) -> Any:
        """Return g, given one row of values for each filter."""
        blocks = self._graph.blocks(filtered.shape[1])
        return np.hstack([self._signals(filtered[:, block], gain)[-1][0] for block in blocks])

    def respond(self, filtered: FloatArray, gain: float) -> tuple[Any, Any, Any]:
        """Return g, its derivatives by the filters' values, and its derivative by the gain."""
        blocks = self._graph.blocks(filtered.shape[1])
        parts = [self._respond(filtered[:, block], gain) for block in blocks]
        if len(parts) == 1:
            return parts[0]
        output, by_filter, by_gain = map(np.hstack, zip(*parts, strict=True))
        return output, by_filter, by_gain

    def _respond(self, filtered: FloatArray, gain: float) -> tuple[Any, Any, Any]:
        signals = self._signals(filtered, gain)
        slopes = self._graph.gradient(self._arithmetic, signals, self._name)
        by_filter = slopes[:-1] if self.used_lags is None else self._mix.T @ slopes[:-1]
        return signals[-1][0], by_filter, self._unit * slopes[-1]

    def filtered(self, wave: FourierSeries) -> ComplexArray:
        """Return the coefficients of each filter's value."""
        return np.asarray(self.transfer(wave, wave.turns)[0] * wave.coefficients)

    def amplitudes(self, wave: FourierSeries) -> FloatArray:
        """Return each mode's amplitude in the first-layer input where it is largest."""
        mirror = wave.harmonics.mirror
        sides = np.where(mirror == np.arange(len(mirror)), 1, 2)
        if self.axis is not None:
            return np.asarray(sides * np.abs(wave.coefficients))
        return np.asarray(sides * np.abs(wave.gain * self.mix @ self.filtered(wave)).max(axis=0))
