"""Exact affine forms in the window and in non-linear units, and a graph written in them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_poly

from ...core.arrays import FloatArray
from ...model.activations import Activation, activation
from ...model.arithmetic import Arithmetic, Signal
from ...model.weights import Matrix, Vector
from ..polynomials.rationals import floats, rationals

SQUARE, _CLIP = activation("square"), activation("hardtanh")
NO_LAGS, ZERO, ONE = fmpq_poly(), fmpq(0), fmpq(1)


@dataclass(slots=True)
class Form:
    """``sum window[j] x[t-1-j] + sum units[k] h[k] + constant``, where h[k] is unit k's value."""

    window: fmpq_poly = field(default_factory=fmpq_poly)
    units: dict[int, fmpq] = field(default_factory=dict)
    constant: fmpq = ZERO

    def substituted(self, values: Mapping[int, "Form"]) -> "Form":
        """Return the form with another one in the place of each unit."""
        terms = ((weight, values[unit]) for unit, weight in self.units.items())
        return weighted_sum(terms, self.window, self.constant)


def weighted_sum(
    terms: Iterable[tuple[Any, Form]], window: fmpq_poly = NO_LAGS, constant: fmpq = ZERO
) -> Form:
    """Add up (weight, form) pairs. Units that cancel are left out."""
    units: dict[int, fmpq] = {}
    for weight, form in terms:
        if form.window:
            window = window + weight * form.window
        if form.constant:
            constant = constant + weight * form.constant
        for unit, share in form.units.items():
            units[unit] = units[unit] + weight * share if unit in units else weight * share
    return Form(window, {unit: share for unit, share in units.items() if share}, constant)


class Stage:
    """Units ``F(inputs[k])``, which read the window and the units of earlier stages.

    In float64 their inputs are ``direct @ window + links @ h[reads] + bias``.
    """

    def __init__(self, activation: Activation, inputs: dict[int, Form], lags: int = 0) -> None:
        self.activation, self.inputs, self.lags = activation, inputs, lags
        self.units, self.forms = list(inputs), list(inputs.values())
        self.reads = sorted(set().union(*(form.units for form in self.forms)))
        self.sees_window = any(form.window for form in self.forms)

    @cached_property
    def direct(self) -> FloatArray:
        return np.array([padded(form.window, self.lags) for form in self.forms])

    @cached_property
    def links(self) -> FloatArray:
        return np.array([floats(f.units.get(k, ZERO) for k in self.reads) for f in self.forms])

    @cached_property
    def bias(self) -> FloatArray:
        return floats(form.constant for form in self.forms)


def padded(weights: fmpq_poly, lags: int) -> FloatArray:
    """Return the weights of a window in float64, one for each lag."""
    values = np.zeros(lags)
    values[: weights.length()] = floats(weights)
    return values


class Forms(Arithmetic):
    """A signal has one form for each unit. Whatever is not affine is added to ``stages``."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []

    def constant(self, values: Vector) -> Signal:
        return np.array([Form(constant=number) for number in rationals(values)])

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        rows, forms = list(map(rationals, weights.rows)), x.tolist()
        if not any(form.window or len(form.units) > 1 for form in forms):
            return np.array([weighted_sum(zip(row, forms, strict=True)) for row in rows])
        # One weighted sum after another: a matrix product is ten times faster.
        units = sorted({unit for form in forms for unit in form.units})
        lags = range(max(form.window.length() for form in forms))
        table = [
            [f.constant, *(f.units.get(k, ZERO) for k in units), *(f.window[j] for j in lags)]
            for f in forms
        ]
        sums = []
        for constant, *rest in (fmpq_mat(rows) * fmpq_mat(table)).tolist():
            shares = {unit: share for unit, share in zip(units, rest, strict=False) if share}
            sums.append(Form(fmpq_poly(rest[len(units) :]), shares, constant))
        return np.array(sums)

    def add(self, a: Signal, b: Signal) -> Signal:
        return np.array([weighted_sum([(1, q), (1, p)]) for p, q in np.broadcast(a, b)])

    def multiply(self, a: Signal, b: Signal) -> Signal:
        for pairs in (list(np.broadcast(a, b)), list(np.broadcast(b, a))):
            if not any(factor.window or factor.units for factor, _ in pairs):
                return np.array([weighted_sum([(p.constant, q)]) for p, q in pairs])
        # 4 p q = (p + q)^2 - (p - q)^2, so no rule needs a case for products.
        sums = [weighted_sum([(1, p), (sign, q)]) for p, q in pairs for sign in (1, -1)]
        squares = self.apply(SQUARE, np.array(sums)).reshape(-1, 2)
        return np.array([weighted_sum([(ONE / 4, p), (-ONE / 4, q)]) for p, q in squares])

    def within(self, x: Signal, bounds: Vector) -> Signal:
        # A clip that never acts changes nothing, and shows every rule that the units are bounded.
        shares = self.multiply(np.array([Form(constant=1 / b) for b in rationals(bounds)]), x)
        return self.multiply(self.constant(bounds), self.apply(_CLIP, shares))

    def apply(self, activation: Activation, x: Signal) -> Signal:
        if activation.is_identity:
            return x
        first = self.stages[-1].units[-1] + 1 if self.stages else 0
        self.stages.append(Stage(activation, dict(enumerate(x, first))))
        return np.array([Form(units={unit: ONE}) for unit in self.stages[-1].units])
