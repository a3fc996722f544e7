"""The few operations that a graph's nodes are written in.

A *signal* is an array with one row for each unit. What a row holds is the arithmetic's own affair:
floats for a batch of windows, the ends of intervals, balls, formulas. A single row combines with
any number of rows.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .activations import Activation
from .black_box import BlackBox, needs_more_than_values
from .weights import Matrix, Vector, Weights

Signal: TypeAlias = NDArray[Any]

_ZERO = Vector(np.zeros(1))


class Arithmetic:
    """NumPy's arithmetic in float64. Another arithmetic overrides what it does differently."""

    def constant(self, values: Vector) -> Signal:
        """Return exact numbers as a signal."""
        return values.values[:, None]

    def matrix(self, weights: Matrix) -> Any:
        """Return exact weights in the form that ``linear`` works with."""
        return weights.values

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        """Return the product of the weights, or of their transpose, and a signal."""
        matrix = self.matrix(weights)
        return (matrix.T if transposed else matrix) @ x

    def add(self, a: Signal, b: Signal) -> Signal:
        """Add unit by unit."""
        return a + b

    def multiply(self, a: Signal, b: Signal) -> Signal:
        """Multiply unit by unit."""
        return a * b

    def larger(self, a: Signal, b: Signal, ramp: Signal) -> Signal:
        """Return max(a, b), given relu(b - a). By default any other arithmetic adds it to a."""
        return np.maximum(a, b) if type(self) is Arithmetic else self.add(a, ramp)

    def within(self, x: Signal, bounds: Vector) -> Signal:
        """Return x, whose units are known to be within ``bounds`` of zero."""
        return x

    def apply(self, activation: Activation, x: Signal) -> Signal:
        """Return F(x)."""
        return activation.function(x)

    def slope(self, activation: Activation, x: Signal) -> Signal:
        """Return F'(x). Only the backward walk needs this."""
        return activation.derivative(x)

    def black_box(self, box: BlackBox, x: Signal, slopes: bool = False) -> Signal:
        """Return a black box's value, or its slopes. No other arithmetic inherits this."""
        if type(self) is not Arithmetic:
            raise needs_more_than_values()
        return box.slopes(x.T).T if slopes else box.values(x.T)[None]

    def collect(self, x: Signal, places: Sequence[int], units: int) -> Signal:
        """Return a signal whose unit i is the sum of the rows of x that have the place i."""
        if units == 1:
            return x.sum(axis=0, keepdims=True)
        total = np.zeros((units, *x.shape[1:]), x.dtype)
        np.add.at(total, list(places), x)
        return total

    def join(self, parts: Sequence[Signal]) -> Signal:
        """Return the units of several signals, one after another."""
        if len(parts) == 1:
            return parts[0]
        batch = np.broadcast_shapes(*(part.shape[1:] for part in parts))
        return np.concatenate([np.broadcast_to(part, (len(part), *batch)) for part in parts])


FLOAT64 = Arithmetic()


def entrywise(function: Callable[[Any], Any], x: Signal) -> Signal:
    """Map a signal of objects. A ufunc would warn of floating-point flags that sympy leaves set."""
    return np.fromiter(map(function, x.flat), object, x.size).reshape(x.shape)


class Converting(Arithmetic):
    """An arithmetic on other numbers than float64. Each weight is converted once.

    ``shared`` is an arithmetic on the same numbers, whose conversions serve this one too.
    """

    def __init__(self, shared: "Converting | None" = None) -> None:
        self._known: dict[int, tuple[Any, Any]] = shared._known if shared else {}

    def numbers(self, weights: Weights) -> Any:
        """Return exact numbers as a sequence of this arithmetic's own."""
        raise NotImplementedError

    def table(self, rows: list[Any]) -> Any:
        """Return rows of such numbers as a matrix."""
        return np.array(rows)

    def constant(self, values: Vector) -> Signal:
        if id(values) not in self._known:
            self._known[id(values)] = values, np.array(self.numbers(values))[:, None]
        return self._known[id(values)][1]

    def matrix(self, weights: Matrix) -> Any:
        if id(weights) not in self._known:
            self._known[id(weights)] = weights, self.table(list(map(self.numbers, weights.rows)))
        return self._known[id(weights)][1]

    def collect(self, x: Signal, places: Sequence[int], units: int) -> Signal:
        return super().collect(x, places, units) + self.constant(_ZERO)  # not Python's own 0
