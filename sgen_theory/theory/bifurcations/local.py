"""A model near a constant window, at any values of some of its parameters.

With a_j the slopes of g by lag, a fixed point solves ``excess = g(x, ..., x) - x = 0``, and has a
multiplier exp(i w) where ``D(w) = 1 - sum_j a_j exp(-i w j) = 0``. All work is O(N).

One code serves two kinds of number. Given floats, it answers in float64; given flint's balls,
inside ``working_precision``, it answers in balls, and its arrays hold objects.

>>> import math, sgen_theory as sg
>>> place = Local(sg.delay_map("r*x1*(1 - x2)", r=1), ["r"]).at([0.5, 2.0])
>>> float(place.excess), place.gradient, place.slopes
(0.0, array([-1.  ,  0.25]), array([ 1., -1.]))
>>> bool(abs(place.characteristic(math.pi / 3).value) < 1e-15)
True
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import acb, arb, ctx

from ...core.arrays import FloatArray
from ...core.exact import to_float
from ...core.precision import to_ball
from ...model.arithmetic import Signal
from ...model.network import Model, graph_varying
from ..arithmetic.balls import Balls
from ..arithmetic.transfer import BallTransfer
from ..arithmetic.weights import weight_sum
from .jets import BallJets, Jets


class FloatNumbers:
    """A model's filters in float64, and the few operations that differ between kinds of number."""

    pi: Any = math.pi
    i: Any = 1j

    def __init__(self, local: "Local") -> None:
        bank = local.graph.bank.values
        used = np.flatnonzero(bank.any(axis=0))
        self._lags, self._bank = used + 1.0, bank[:, used]
        self.sums: Any = np.array([to_float(total) for total in local.exact_sums])
        self._jets = cache(Jets)

    def jets(self, terms: int) -> Jets:
        """Return the arithmetic of series with this many terms."""
        return self._jets(terms)

    def turn(self, angle: Any) -> Any:
        """Return exp(i angle)."""
        return complex(math.cos(angle), math.sin(angle))

    def real(self, values: Any) -> Any:
        """Return the real parts of an array."""
        return values.real

    def transfers(self, frequency: Any, order: int) -> Any:
        """Return sum_j W_j (-j)^m / m! exp(-i w j), by m <= ``order`` and by filter."""
        waves = [np.exp(-1j * frequency * self._lags)]
        for m in range(1, order + 1):
            waves.append(waves[-1] * self._lags / -m)
        table = np.array(waves)
        return table.real @ self._bank.T + 1j * (table.imag @ self._bank.T)


class BallNumbers(FloatNumbers):
    """The same at the working precision."""

    def __init__(self, local: "Local") -> None:
        self.pi, self.i, self._balls, self._local = arb.pi(), acb(0, 1), Balls(), local
        self.sums = np.array([to_ball(total) for total in local.exact_sums])

    @cached_property
    def _filters(self) -> list[BallTransfer]:
        return list(map(BallTransfer, self._balls.matrix(self._local.graph.bank).tolist()))

    def jets(self, terms: int) -> Jets:
        return BallJets(terms, self._balls)

    def turn(self, angle: Any) -> Any:
        return acb(0, angle).exp()

    def real(self, values: Any) -> Any:
        return np.frompyfunc(lambda z: z.real, 1, 1)(values)

    def transfers(self, frequency: Any, order: int) -> Any:
        table = np.array([row.taylor(arb(frequency) / self.pi, order) for row in self._filters])
        return (table / np.array([(self.i * self.pi) ** m for m in range(order + 1)])).T


class Local:
    """A model whose parameters ``names`` vary. The others keep the model's values."""

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self.model, self.names, self.graph = model, tuple(names), graph_varying(model, names)
        self.exact_sums = [weight_sum(row) for row in self.graph.bank.rows]
        self._floats, self._balls = FloatNumbers(self), dict[int, BallNumbers]()

    def at(self, point: Sequence[Any] | Any) -> "Place":
        """Return the model at a level, followed by a value for each of ``names``."""
        if not isinstance(point[0], arb):
            return Place(self, self._floats, np.array(point, dtype=float))
        if ctx.prec not in self._balls:
            self._balls[ctx.prec] = BallNumbers(self)
        return Place(self, self._balls[ctx.prec], np.array([arb(each) for each in point]))


class Characteristic(NamedTuple):
    """D at a frequency, its derivative by the frequency, and those by the level and parameters."""

    value: Any
    by_frequency: Any
    gradient: Any


class Place:
    """A constant window and values of the parameters; it need not be a fixed point.

    A ``gradient`` lists derivatives in the order of ``point``: by the level, then by each
    parameter. Outside a formula's domain the numbers are NaN.
    """

    def __init__(self, local: Local, numbers: FloatNumbers, point: Any) -> None:
        self.local, self.numbers, self.point = local, numbers, point

    def walk(self, filtered: Signal, rates: Any = None) -> list[Signal]:
        """Return every node's series, given those of the filters less their constant terms.

        ``filtered`` has the shape (filters, terms, directions). ``rates`` has, for each parameter,
        its rate of change in each direction, or with three axes its series less the constant.
        """
        jets, filtered = self.numbers.jets(filtered.shape[1]), filtered.copy()
        filtered[:, 0] = (self.numbers.sums * self.point[0])[:, None]
        values = jets.zeros(len(self.local.names), *filtered.shape[1:])
        values[:, 0] = self.point[1:, None]
        if rates is not None:
            values[:, slice(None) if rates.ndim == 3 else 1] += rates
        named = dict(zip(self.local.names, values[:, None], strict=True))
        with np.errstate(all="ignore"):
            return self.local.graph.forward(jets, filtered, named)

    def _along(self, directions: Any, order: int) -> list[Signal]:
        sums = self.numbers.sums
        filtered = self.numbers.jets(1).zeros(len(sums), order + 1, directions.shape[1])
        filtered[:, 1] = sums[:, None] * directions[0]
        return self.walk(filtered, directions[1:])

    def excess_series(self, directions: Any, order: int) -> Any:
        """Return the excess's Taylor coefficients, by order, along each column of directions."""
        directions = np.asarray(directions)
        series = self._along(directions, order)[-1][0].copy()
        series[0] -= self.point[0]
        series[1] -= directions[0]
        return series

    @cached_property
    def _signals(self) -> list[Signal]:
        return self._along(np.eye(len(self.point), dtype=int), 1)

    @cached_property
    def _sensitivities(self) -> Signal:
        with np.errstate(all="ignore"):
            found = self.local.graph.gradient(self.numbers.jets(2), self._signals)
        return np.broadcast_to(found, (len(found), 2, len(self.point)))

    @property
    def excess(self) -> Any:
        """g(x, ..., x) - x."""
        return self._signals[-1][0, 0, 0] - self.point[0]

    @property
    def gradient(self) -> Any:
        """The excess's derivatives. The first is -D(0)."""
        return self._signals[-1][0, 1] - np.eye(len(self.point), dtype=int)[0]

    @property
    def curvature(self) -> Any:
        """The excess's second derivatives, from its bends along the axes and their diagonals."""
        count = len(self.point)
        axes, (rows, columns) = np.eye(count, dtype=int), np.triu_indices(count, 1)
        bends = self.excess_series(np.hstack([axes, axes[:, rows] + axes[:, columns]]), 2)[2]
        half = np.diag(bends[:count])
        half[rows, columns] = bends[count:] - bends[rows] - bends[columns]
        return half + half.T

    @property
    def by_filter(self) -> Any:
        """The derivative of g by each filter of ``graph.bank``."""
        return self._sensitivities[:, 0, 0]

    @property
    def by_filter_gradient(self) -> Any:
        """The derivatives of ``by_filter``, a row for each filter."""
        return self._sensitivities[:, 1]

    @cached_property
    def slopes(self) -> FloatArray:
        """The derivative of g by each lag, always in float64: see ``count_outside``."""
        with np.errstate(all="ignore"):
            return np.asarray(self.by_filter.astype(float) @ self.local.graph.bank.values)

    @property
    def unit_inputs(self) -> list[Signal]:
        """For each activation, its units' inputs and gradients, as (units, 2, directions)."""
        return self.local.graph.unit_inputs(self._signals)

    def characteristic(self, frequency: Any) -> Characteristic:
        """Return D at the multiplier exp(i frequency). A flip is at ``numbers.pi``."""
        plain, moment = self.numbers.transfers(frequency, 1)
        by_frequency = -self.numbers.i * (moment @ self.by_filter)
        gradient = -(plain @ self.by_filter_gradient)
        return Characteristic(1 - plain @ self.by_filter, by_frequency, gradient)
