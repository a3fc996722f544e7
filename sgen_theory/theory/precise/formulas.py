"""Sympy formulas evaluated on balls and on power series of balls.

Everything in this package runs inside ``working_precision``.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import mpmath
import sympy
from flint import arb, arb_series, ctx

from ...core.precision import to_ball
from ...model.activations import Activation, u

BallFunction = Callable[..., Any]


def sign(ball: arb) -> int:
    """Return 1 or -1, or 0 for a ball that holds zero."""
    return int(ball > 0) - int(ball < 0)


def snapped(ball: arb) -> arb:
    """Return exactly zero for a ball that the working precision cannot tell from it."""
    return ball if sign(ball) or not ball.is_finite() else arb(0)


def from_mpf(number: mpmath.mpf) -> arb:
    """Return a finite mpmath number as a ball."""
    negative, mantissa, exponent, _ = number._mpf_
    return arb((-int(mantissa) if negative else int(mantissa), int(exponent)))


def has_digits(ball: arb, digits: int) -> bool:
    """Say whether a ball's centre is right to this many significant digits."""
    return bool(ball.is_zero() or ball.rel_accuracy_bits() > 3.33 * digits + 8)


def _tanh(x: Any) -> Any:
    if isinstance(x, arb):
        return x.tanh()
    # Unlike 1 - tanh^2, this keeps the derivatives' relative accuracy in saturation.
    side = 1 if x[0].mid() > 0 else -1
    tail = (2 * side / (1 + (-2 * side * x).exp())).coeffs()[1:]
    return arb_series([x[0].tanh(), *tail], prec=x.prec)


def _log1p(x: Any) -> Any:
    if isinstance(x, arb):
        return x.log1p()
    return arb_series([x[0].log1p(), *(1 + x).log().coeffs()[1:]], prec=x.prec)


def _power(base: Any, exponent: sympy.Rational) -> Any:
    root = base.sqrt() if exponent.q == 2 else base
    product = reduce(operator.mul, [root] * abs(int(exponent.p)))
    return product if exponent.p > 0 else 1 / product


@cache
def ball_function(formula: sympy.Expr, *symbols: sympy.Symbol) -> BallFunction:
    """Return a formula as a function of balls or of series, one for each symbol.

    >>> ball_function(sympy.tanh(u) / 3, u)(arb(1)).str(5, radius=False)
    '0.25386'
    """
    if formula in symbols:
        index = symbols.index(formula)
        return lambda *values: values[index]
    if formula.is_Integer:
        whole = arb(int(formula))
        return lambda *values: whole
    if formula.is_number:
        at_precision = cache(lambda bits: to_ball(formula))
        return lambda *values: at_precision(ctx.prec)
    parts = [ball_function(argument, *symbols) for argument in formula.args]
    if formula.is_Add or formula.is_Mul:
        join = operator.add if formula.is_Add else operator.mul
        return lambda *values: reduce(join, [part(*values) for part in parts])
    if formula.is_Pow and (2 * formula.exp).is_Integer:
        return lambda *values: _power(parts[0](*values), formula.exp)
    if isinstance(formula, sympy.besselj):
        return lambda *values: parts[1](*values).bessel_j(parts[0](*values))
    if formula.func is sympy.log:
        less_one = ball_function(formula.args[0] - 1, *symbols)
        return lambda *values: _log1p(less_one(*values))
    (inner,) = parts
    outer = _tanh if formula.func is sympy.tanh else operator.methodcaller(formula.func.__name__)
    return lambda *values: outer(inner(*values))


def compose(function: BallFunction, inner: Sequence[arb]) -> list[arb]:
    """Return the Taylor coefficients of ``function(inner(t))``, as many as ``inner`` has."""
    length = len(inner)
    if length == 1:
        return [function(inner[0])]
    cap, ctx.cap = ctx.cap, length
    try:
        result = function(arb_series(list(inner), prec=length))
    except (ValueError, ZeroDivisionError):  # a wide ball reached a pole
        return [arb.nan()] * length
    finally:
        ctx.cap = cap
    found = [result] if isinstance(result, arb) else result.coeffs()
    return found + [arb(0)] * (length - len(found))


def line(value: arb, slope: Any, order: int) -> list[arb]:
    """Return the Taylor coefficients of ``value + slope t``, up to t^order."""
    return [value, arb(slope), *[arb(0)] * (order - 1)][: order + 1]


@cache
def branch_formula(activation: Activation, side: int) -> sympy.Expr:
    """Return the analytic formula of an activation for inputs of one sign; for 0, F(0)."""
    if activation.smooth:
        return activation.formula
    size = sympy.Dummy(positive=True)
    return activation(side * size).subs(size, side * u)


@cache
def branch(activation: Activation, side: int) -> BallFunction:
    """Return ``branch_formula`` as a function of a ball or a series."""
    formula = branch_formula(activation, side)
    growing, small = sympy.exp(side * u), sympy.Dummy(positive=True)
    if side and activation.smooth and formula.has(growing) and not activation.radial:
        # In terms of the decaying exponential, a wide ball in saturation stays narrow.
        formula = sympy.expand_log(sympy.together(formula.subs(growing, 1 / small), deep=True))
        formula = formula.subs(small, 1 / growing)
    return ball_function(formula, u)


@cache
def jumps(activation: Activation) -> bool:
    """Say whether an activation is discontinuous at zero."""
    return len({branch_formula(activation, side).subs(u, 0) for side in (-1, 1)}) > 1


@cache
def oscillates(activation: Activation) -> bool:
    """Say whether an activation is a sine wave."""
    return bool(activation.formula.has(sympy.sin, sympy.cos))


def activation_taylor(activation: Activation, at: arb, order: int) -> list[arb]:
    """Return F(at), F'(at), F''(at)/2, ...; on a kink, each covers both sides."""
    inner = line(at, 1, order)
    if activation.smooth or sign(at):
        return compose(branch(activation, sign(at)), inner)
    left, right = (compose(branch(activation, side), inner) for side in (-1, 1))
    sides = [a.union(b) for a, b in zip(left[1:], right[1:], strict=True)]
    return [branch(activation, 0)(at), *sides]
