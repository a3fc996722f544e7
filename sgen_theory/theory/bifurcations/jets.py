"""A graph's arithmetic on truncated power series, in float64 and in balls.

A signal has the shape (units, terms, directions). All directions start from one point, so that an
activation is expanded once for each unit.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy
from flint import arb, arb_mat

from ...model.activations import Activation, u
from ...model.arithmetic import Arithmetic, Signal
from ...model.weights import Matrix, Vector
from ..arithmetic.balls import Balls, activation_taylor


class Jets(Arithmetic):
    """Series of ``terms`` terms with float64 coefficients."""

    def __init__(self, terms: int) -> None:
        self.terms = terms
        self._constants: dict[int, tuple[Vector, Signal]] = {}
        self._steady: set[int] = set()

    def zeros(self, *shape: int) -> Signal:
        """Return an array of this arithmetic's zeros."""
        return np.zeros(shape)

    def taylor(self, activation: Activation, at: Any, order: int) -> list[Any]:
        """Return F, F', F''/2, ... at each unit's input."""
        found = [activation.function(at), activation.derivative(at)]
        return found + [_higher(activation, k)(at) for k in range(2, order + 1)]

    def steady(self, values: Any) -> Signal:
        """Return one number for each unit as series that do not move."""
        signal = self.zeros(len(values), self.terms, 1)
        signal[:, 0, 0] = values
        return signal

    def constant(self, values: Vector) -> Signal:
        if id(values) not in self._constants:
            self._constants[id(values)] = values, (signal := self.steady(values.values))
            self._steady.add(id(signal))
        return self._constants[id(values)][1]

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        return super().linear(weights, x.reshape(len(x), -1), transposed).reshape(-1, *x.shape[1:])

    def multiply(self, a: Signal, b: Signal) -> Signal:
        if id(b) in self._steady:
            a, b = b, a
        total = a[:, :1] * b
        for k in range(1, 1 if id(a) in self._steady else self.terms):
            total[:, k:] += a[:, k : k + 1] * b[:, :-k]
        return total

    def larger(self, a: Signal, b: Signal, ramp: Signal) -> Signal:
        return np.where(b[:, :1, :1] > a[:, :1, :1], b, a + ramp)

    def apply(self, activation: Activation, x: Signal) -> Signal:
        if activation.is_identity:
            return x
        return self._composed(self.taylor(activation, x[:, 0, 0], self.terms - 1), x)

    def slope(self, activation: Activation, x: Signal) -> Signal:
        outer = self.taylor(activation, x[:, 0, 0], self.terms)
        return self._composed([k * outer[k] for k in range(1, self.terms + 1)], x)

    def _composed(self, outer: list[Any], x: Signal) -> Signal:
        total, change = self.zeros(*x.shape), x.copy()
        change[:, 0] = total[:, 0]
        total[:, 0] = outer[0][:, None]
        power = change
        for k in range(1, self.terms):
            power = self.multiply(power, change) if k > 1 else power
            total[:, k:] += outer[k][:, None, None] * power[:, k:]
        return total


class BallJets(Jets):
    """The same with balls. ``balls`` keeps the weights at the working precision."""

    def __init__(self, terms: int, balls: Balls) -> None:
        super().__init__(terms)
        self._balls = balls

    def zeros(self, *shape: int) -> Signal:
        return np.full(shape, arb(0), object)

    def taylor(self, activation: Activation, at: Any, order: int) -> list[Any]:
        return list(np.array([activation_taylor(activation, each, order) for each in at]).T)

    def constant(self, values: Vector) -> Signal:
        return self.steady(self._balls.constant(values)[:, 0])

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        matrix = self._balls.matrix(weights)
        rows = arb_mat(x.reshape(len(x), -1).tolist())
        product = (matrix.transpose() if transposed else matrix) * rows
        return np.array(product.entries(), object).reshape(-1, *x.shape[1:])


@cache
def _higher(activation: Activation, order: int) -> Callable[[Any], Any]:
    """Return F's Taylor coefficient of this order as a function on arrays."""
    forms = [piece.diff(u, order) / math.factorial(order) for piece in activation.pieces]
    pieces = sympy.lambdify(u, forms, "scipy", cse=True)
    kinks = np.array(activation.kinks, dtype=float)

    def coefficient(at: Any) -> Any:
        with np.errstate(all="ignore"):
            found = np.choose(np.searchsorted(kinks, at), pieces(at)) + np.zeros_like(at)
        # Far out, a saturating formula overflows on the way to a vanishing derivative.
        return np.where(np.isfinite(found), found, 0.0) if activation.saturates else found

    return coefficient
