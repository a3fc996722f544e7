"""A formula as a graph of elementary functions."""

import operator
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, reduce

import numpy as np
import sympy

from ...core.arrays import whole_number
from ...core.errors import SgenError, brief
from ...core.limits import MAX_LAGS, MAX_POWER, MAX_WEIGHTS
from ..expression import Expression, as_expression, filters
from ..graph import Graph
from ..nodes import Parameter
from .algebra import rebuilt
from .effort import bounded_effort
from .elementary import ELEMENTARY, power

_LAG = re.compile(r"x([1-9][0-9]*)")


def lag_symbols(formula: sympy.Expr) -> dict[sympy.Symbol, int]:
    """Return the symbols x1, x2, ... of a formula with their lags, ascending."""
    found = {s: int(m[1][:12]) for s in formula.free_symbols if (m := _LAG.fullmatch(s.name))}
    return dict(sorted(found.items(), key=operator.itemgetter(1)))


def graph_of(
    formula: sympy.Expr,
    leaves: Mapping[str, Parameter],
    varied: Collection[str] = (),
    translation: "type[Translation] | None" = None,
) -> Graph:
    """Return the graph of a formula in the lags. ``leaves`` has a node for each other name.

    An exponent that is ``varied`` needs a positive base. Otherwise x^n at n = 2 is just a square.
    """
    lags = lag_symbols(formula)
    if not lags:
        raise SgenError(
            "the formula has no lag; write x1 for the last value, x2 for the one before"
        )
    longest = whole_number(max(lags.values()), "the longest lag", maximum=MAX_LAGS)
    whole_number(len(lags) * longest, "the number of weights", maximum=MAX_WEIGHTS)
    window = filters(np.equal.outer(list(lags.values()), np.arange(1, longest + 1)).astype(float))
    inputs = {symbol.name: window[row] for row, symbol in enumerate(lags)}
    inputs |= {name: Expression(1, leaf) for name, leaf in leaves.items()}
    values = {name: leaf.value for name, leaf in leaves.items() if name not in varied}
    return (translation or Translation)(inputs, values).of(formula).graph()


@cache
def activation_graph(formula: sympy.Expr) -> Graph | None:
    """Return a formula in u as a graph of one lag; ``None`` if it is not elementary."""
    try:
        return graph_of(rebuilt(formula, {"u": sympy.Symbol("x1")}), {})
    except SgenError:
        return None


class Translation:
    """Turns formulas into expressions, given their symbols' by name. Equal parts become one."""

    def __init__(
        self, inputs: Mapping[str, Expression], exponents: Mapping[str, sympy.Expr] | None = None
    ) -> None:
        self._inputs, self._exponents = inputs, exponents
        self._known: dict[sympy.Expr, Expression] = {}

    def of(self, formula: sympy.Expr) -> Expression:
        """Return a formula's expression."""
        if formula not in self._known:
            self._known[formula] = self._translated(formula)
        return self._known[formula]

    def _exponent(self, written: sympy.Expr) -> sympy.Expr:
        """Return an exponent at the parameters' values, or as it is if that fails."""
        if self._exponents and not written.is_number:
            with suppress(SgenError), bounded_effort():
                return rebuilt(written, self._exponents)
        return written

    def _translated(self, formula: sympy.Expr) -> Expression:
        if formula.is_Symbol:
            return self._inputs[formula.name]
        if formula.is_number:
            return as_expression(formula)
        # Taken apart, the logistic function and softplus would overflow on the way.
        if formula.is_Pow and formula.exp == -1 and (z := exponent_beside_one(formula.base)):
            return self.of(-z[0]).through("logistic")
        if formula.func is sympy.log and (z := exponent_beside_one(formula.args[0])):
            return self.of(z[0]).through("softplus")
        if formula.is_Pow:
            exponent = self._exponent(formula.exp)
            if exponent.is_Rational and abs(exponent) <= MAX_POWER:
                base = self.of(formula.base)
                return base.through(power(exponent)) if exponent else 0 * base + 1
            if formula.base.is_number and formula.base.is_negative:
                raise SgenError(
                    f"{brief(formula)} is real only at whole powers; use a positive base"
                )
            logarithm = self.of(sympy.log(formula.base, evaluate=formula.base.is_number))
            return (self.of(formula.exp) * logarithm).through(ELEMENTARY[sympy.exp])
        if formula.func in (sympy.Max, sympy.Min):
            # A constant comes first, so that max(u, 0) is a plain ramp.
            ordered = sorted(formula.args, key=lambda part: not part.is_number)
            return reduce(_larger if formula.func is sympy.Max else _smaller, map(self.of, ordered))
        parts = list(map(self.of, formula.args))
        if formula.is_Add or formula.is_Mul:
            return reduce(operator.add if formula.is_Add else operator.mul, parts)
        if formula.func is sympy.tan:
            return parts[0].through("sin") * parts[0].through("cos").through(power(-sympy.S.One))
        return parts[0].through(ELEMENTARY[formula.func])


def _larger(a: Expression, b: Expression) -> Expression:
    return a + (b - a).through("relu")  # the form that model.extremes recognises


def _smaller(a: Expression, b: Expression) -> Expression:
    return -_larger(-a, -b)


def exponent_beside_one(total: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """Return (z,) if a formula is 1 + exp(z)."""
    constant, rest = total.as_coeff_Add()
    return rest.args if constant == 1 and rest.func is sympy.exp else ()
