"""Layers of units: weighted sums, or distances from centres."""

from functools import cached_property
from typing import Any

import numpy as np
import sympy

from ..core.arrays import FloatArray, whole_number
from ..core.errors import SgenError
from ..core.limits import MAX_WEIGHTS
from ..core.records import Record
from .activations import Activation, activation
from .weights import Matrix, Vector, Weights, matrix, vector


def _per_unit(entries: Any, name: str, units: int, default: float) -> Vector:
    checked = vector(np.full(units, default) if entries is None else entries, name, symbols=True)
    if checked.size != units:
        raise SgenError(f"{name} has {checked.size} entries for {units} units; give one for each")
    return checked


class Layer(Record):
    """Units ``F(weights[i] . inputs + bias[i])``. Build one with ``layer``.

    Attributes:
        weights: One row for each unit.
        bias: One number for each unit.
        activation: F.
    """

    weights: tuple[Weights, ...]
    bias: Vector
    activation: Activation

    def _checked(self) -> dict[str, Any]:
        rows = matrix(self.weights, "weights").rows
        bias = _per_unit(self.bias, "bias", len(rows), 0.0)
        return {"weights": rows, "bias": bias, "activation": activation(self.activation)}

    @property
    def units(self) -> int:
        """The number of units."""
        return len(self.weights)

    @property
    def inputs(self) -> sympy.Expr:
        """The number of inputs, which may be a symbol."""
        return self.table.inputs

    @cached_property
    def table(self) -> Matrix:
        """The weights as a graph holds them."""
        return Matrix(self.weights)

    @property
    def matrix(self) -> FloatArray:
        """The weights in float64, one row for each unit."""
        return self.table.values


class ProfileLayer(Layer):
    """The second half of a radial layer written out: its units' inputs are squared distances."""


class RadialLayer(Record):
    """Units ``phi(|inputs - centers[i]| / widths[i])``. Build one with ``radial_layer``.

    Attributes:
        centers: One row for each unit.
        widths: One number for each unit.
        activation: The profile phi.
    """

    centers: tuple[Vector, ...]
    widths: Vector
    activation: Activation

    def _checked(self) -> dict[str, Any]:
        centers = tuple(vector(row, "centers") for row in matrix(self.centers, "centers").rows)
        widths = _per_unit(self.widths, "widths", len(centers), 1.0)
        if any(part.free_symbols for part in (widths, *centers)):
            raise SgenError("centers and widths must be numbers, not symbols")
        if not (widths.values > 0).all():
            raise SgenError(f"widths must be positive, not {widths}")
        profile = activation(self.activation)
        if not profile.radial:
            raise SgenError(f"{profile} is not a radial profile; use gaussian or inverse_quadratic")
        size = 2 * centers[0].size * (centers[0].size + len(centers))
        whole_number(size, "the number of weights of the radial layer", maximum=MAX_WEIGHTS)
        return {"centers": centers, "widths": widths, "activation": profile}

    @property
    def units(self) -> int:
        """The number of units."""
        return len(self.centers)

    @property
    def inputs(self) -> sympy.Expr:
        """The number of inputs."""
        return sympy.Integer(self.centers[0].size)

    def as_layers(self) -> tuple[Layer, Layer]:
        """Return the same function as two ordinary layers, so that nothing else needs a case.

        With m = (1 - s) lo + s hi, (x - m)^2 = (1 - s)(x - lo)^2 + s (x - hi)^2 - (m - lo)(hi - m).
        Taking lo and hi as the outermost centres keeps the cancellation small.
        """
        columns = list(zip(*(center.exact for center in self.centers), strict=True))
        spans = [(min(c), max(max(c), min(c) + min(self.widths.exact))) for c in columns]
        squares = layer(
            np.repeat(np.eye(len(spans)), 2, axis=0), [-end for s in spans for end in s], "square"
        )
        weights, bias = [], []
        for center, width in zip(self.centers, self.widths.exact, strict=True):
            places = list(zip(center.exact, spans, strict=True))
            shares = [(m - lo) / (hi - lo) for m, (lo, hi) in places]
            weights.append([part / width**2 for s in shares for part in (1 - s, s)])
            bias.append(-sum((m - lo) * (hi - m) for m, (lo, hi) in places) / width**2)
        return squares, ProfileLayer(weights, bias, self.activation)  # type: ignore[arg-type]


def layer(weights: Any, bias: Any = None, activation: Any = "identity") -> Layer:
    """Return a layer of units ``F(weights[i] . inputs + bias[i])`` for ``network``.

    Args:
        weights: One row for each unit: a sequence, or ``fourier(...)``. A first layer's inputs are
            the lags, lag 1 first.
        bias: One number for each unit; zeros by default.
        activation: A name or a formula in ``u``, as in ``perceptron``.

    Examples:
        >>> layer([[1, 0], [0.5, -1]], activation="tanh").units
        2
    """
    return Layer(weights, bias, activation)  # type: ignore[arg-type]


def radial_layer(centers: Any, widths: Any = None, activation: str = "gaussian") -> RadialLayer:
    """Return a layer of radial units of r = |x - centers[i]| / widths[i] for ``network``.

    Args:
        centers: One row of numbers for each unit.
        widths: One positive number for each unit; ones by default.
        activation: ``"gaussian"``, exp(-r^2), or ``"inverse_quadratic"``, 1/(1 + r^2).

    Examples:
        >>> radial_layer([[0, 0], [1, 1], [2, 0]], widths=[1, 1, 2]).units
        3
    """
    return RadialLayer(centers, widths, activation)  # type: ignore[arg-type]
