"""Fractional differences (Leisch, Trapletti & Hornik's eq. 13), and what truncating them loses."""

import math
from collections.abc import Callable
from dataclasses import field
from functools import cache, cached_property
from typing import Any

import mpmath
import numpy as np
import sympy

from ...core.arrays import FloatArray, whole_number
from ...core.errors import SgenError
from ...core.exact import Number, exact
from ...core.precision import to_mpf, working_precision
from ...core.records import Record
from ...model.families import linear
from ...model.network import Model
from ..polynomials.multipliers import leading_multiplier
from .integration import MAX_ORDER, on_levels, z

MOST_LAGS = 100_000
MOST_LAGS_FOR_COVARIANCES = 3_000

d = sympy.Symbol("d", real=True)
n = sympy.Symbol("n", integer=True, nonnegative=True)


@cache
def coefficient_ratio() -> sympy.Expr:
    """Return pi[n+1] / pi[n] for the Taylor coefficients of (1 - z)^d.

    It follows from the powers z^n of the differential equation that the function satisfies.

    >>> coefficient_ratio()
    (-d + n)/(n + 1)
    """
    function, ratio = (1 - z) ** d, sympy.Dummy()
    factor = sympy.simplify((1 - z) * function.diff(z) / function)
    terms = z**n + ratio * z ** (n + 1)
    residual = sympy.expand(((1 - z) * terms.diff(z) - factor * terms) / z**n)
    return sympy.solve(sympy.powsimp(residual).coeff(z, 0), ratio)[0]


@cache
def coefficient() -> sympy.Expr:
    """Return pi[n], the weight of x[t-n] in the d-th difference: the paper's eq. 13.

    >>> coefficient()
    gamma(-d + n)/(gamma(-d)*gamma(n + 1))
    """
    k = sympy.Dummy("k", integer=True)
    product = sympy.product(coefficient_ratio().subs(n, k), (k, 0, n - 1))
    return product.rewrite(sympy.gamma, piecewise=False).replace(
        sympy.Piecewise, lambda first, *_: first[0]
    )


@cache
def _ratio() -> Callable[..., Any]:
    return sympy.lambdify((d, n), coefficient_ratio(), "mpmath")  # type: ignore[no-any-return]


def _series(order: sympy.Expr, last: int) -> FloatArray:
    """Return pi[0..last], correctly rounded."""
    with working_precision(20):
        power, terms = to_mpf(order), [mpmath.mpf(1)]
        for index in range(last):
            terms.append(terms[-1] * _ratio()(power, index))
        return np.array([float(term) for term in terms])


class FractionalDifference(Record):
    """``(1 - z)^order`` as exact differences times a series that is cut off.

    Memory, variance and autocorrelation describe the series after the whole differences.

    Attributes:
        order: The order of the difference.
        whole: The number of exact differences.
        terms: The lags after which the series is cut.
        truncation_error: The sum of the sizes of the dropped coefficients, which bounds the
            filter's error at every frequency; infinite for a negative order.
        rms_error: The root of the sum of their squares; infinite from -1/2 down.
        coefficients: Those of the cut series, from lag 0.
    """

    order: sympy.Expr
    whole: int
    terms: int
    truncation_error: float
    rms_error: float
    coefficients: FloatArray = field(repr=False)

    @property
    def fraction(self) -> sympy.Expr:
        """The order of the series, in [-1, 1)."""
        return self.order - self.whole

    def model(self, inner: Model | None = None, **fields: Any) -> Model:
        """Return a model with the filter as its shortcuts, by default a linear one.

        Args:
            inner: A model of ``terms`` lags without shortcuts, whose network is added to the series
                after the whole differences.
            **fields: Those of ``on_levels``.

        Examples:
            >>> fractional_difference(1.5, 2).model().shortcut
            (1.5, -0.5)
        """
        shortcut = np.append(0.0 - self.coefficients[1:], [0.0] * (not self.terms))
        if inner is not None and not (isinstance(inner, Model) and inner.shortcut is None):
            raise SgenError("inner must be a model without shortcuts; the filter supplies them")
        base = linear(shortcut) if inner is None else inner.replace(shortcut=shortcut)
        return on_levels(base, self.whole, **fields)

    @cached_property
    def memory(self) -> float:
        """The steps in which a shock's effect falls by e. Uncut, it falls only as a power."""
        if self.fraction == -1:
            return math.inf
        size = abs(leading_multiplier(-self.coefficients[1:])) if self.fraction != 0 else 0.0
        return -1 / math.log(size) if size else 0.0

    @property
    def variance(self) -> float:
        """The stationary variance under noise of variance 1."""
        return float(self._covariances[0])

    @property
    def uncut_variance(self) -> float:
        """The variance without truncation, which is infinite from order 1/2 up."""
        return _sum_of_squares(-self.fraction)

    def autocorrelation(self, lags: int) -> FloatArray:
        """Return the autocorrelations at lags 0..``lags``. They end by decaying exponentially.

        Args:
            lags: The longest lag.

        Examples:
            >>> fractional_difference(0.4, 1).autocorrelation(2).round(9).tolist()
            [1.0, 0.4, 0.16]
        """
        lags = whole_number(lags, "lags", 0, 10 * MOST_LAGS)
        values = np.append(self._covariances, np.zeros(lags))
        for lag in range(self.terms + 1, lags + 1):
            values[lag] = -self.coefficients[:0:-1] @ values[lag - self.terms : lag]
        return np.asarray(values[: lags + 1] / values[0])

    def uncut_autocorrelation(self, lags: int) -> FloatArray:
        """Return the autocorrelations without truncation, which decay as lag^(2d - 1).

        Args:
            lags: The longest lag.

        Examples:
            >>> fractional_difference(0.2, 5).uncut_autocorrelation(1).round(9).tolist()
            [1.0, 0.25]
        """
        lags = whole_number(lags, "lags", 0, MOST_LAGS)
        if math.isinf(self.uncut_variance):
            raise SgenError("from order 1/2 up the uncut process is not stationary; use less")
        # Hosking's formula, (d)_k / (1 - d)_k, is the ratio of two series' coefficients.
        return _series(-self.fraction, lags) / _series(self.fraction - 1, lags)

    @cached_property
    def _covariances(self) -> FloatArray:
        """Solve the Yule-Walker equations for lags 0..terms."""
        if self.fraction == -1:
            raise SgenError("order -1, cut, has roots on the circle and no variance; use more")
        whole_number(self.terms, "the number of lags", 0, MOST_LAGS_FOR_COVARIANCES)
        lags = np.arange(self.terms + 1)
        equations = np.zeros((len(lags), len(lags)))
        for lag, weight in enumerate(self.coefficients):
            equations[lags, np.abs(lags - lag)] += weight
        return np.linalg.solve(equations, np.eye(1, len(lags))[0])


def fractional_difference(order: Number, lags: int) -> FractionalDifference:
    """Return the difference ``(1 - z)^order`` of any real order, as a finite filter.

    Whole differences are factored out first, since cutting the series of an order above 1 gives an
    explosive filter. For orders strictly between -1 and 1 every truncation is stationary with short
    memory: the long memory exists only in the limit of infinitely many lags.

    Args:
        order: From -1 to 100.
        lags: The filter's length, from the order up to 100,000.

    Examples:
        >>> fractional_difference(0.4, 3).model().shortcut
        (0.4, 0.12, 0.064)
    """
    order, lags = exact(order, "order"), whole_number(lags, "lags", 1, MOST_LAGS)
    if not -1 <= order <= MAX_ORDER:
        raise SgenError(f"order must be between -1 and {MAX_ORDER}, not {float(order):g}")
    whole = max(int(sympy.floor(order)), 0)
    fraction = order - whole
    if lags < sympy.ceiling(order):
        raise SgenError(f"order {float(order):g} needs {sympy.ceiling(order)} lags; give more")
    terms = lags - whole
    coefficients = _series(fraction, terms)
    # The dropped terms share one sign, and the partial sums are the coefficients of order d - 1.
    dropped = math.inf if fraction < 0 else float(_series(fraction - 1, terms)[-1]) * bool(fraction)
    return FractionalDifference(
        order, whole, terms, dropped, _rms_error(fraction, terms), coefficients
    )


def _sum_of_squares(order: sympy.Expr) -> float:
    """Return the sum of pi[n]^2, by Parseval the mean of |1 - z|^(2 order) on the circle."""
    return float(sympy.binomial(2 * order, order).evalf(20)) if 2 * order > -1 else math.inf


def _rms_error(order: sympy.Expr, terms: int) -> float:
    if 2 * order <= -1:
        return math.inf
    with working_precision(40):  # the tail is a small difference
        power, term = to_mpf(order), mpmath.mpf(1)
        left = mpmath.binomial(2 * power, power) - 1
        for index in range(terms):
            term *= _ratio()(power, index)
            left -= term**2
        return float(mpmath.sqrt(max(left, 0)))
