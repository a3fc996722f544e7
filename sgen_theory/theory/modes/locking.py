"""Resonant wave numbers: the aliased amplitude equation, and the phase that it locks.

With the period q = N/gcd(N, K), the input A cos(2 pi K t/N + theta) takes only q phases, so the
average of eq. 14 becomes a sum. The harmonic L - 1, with L = lcm(2, q), folds onto the first.
"""

import math
from dataclasses import field

import mpmath
import sympy
from flint import arb, fmpq

from ...core.arrays import whole_number
from ...core.exact import Number, exact
from ...core.limits import MAX_LAGS
from ...core.precision import checked_digits, to_ball, working_precision
from ...core.records import Record
from ...model.activations import TANH, u
from ..amplitude import A, amplitude_equation, falling_root, g, k, rho, rounded, taylor_coefficient
from ..arithmetic.formulas import ball_function, from_mpf
from ..arithmetic.weights import written_digits

theta = sympy.Symbol("theta", real=True)


def aliased_equation(period: int) -> sympy.Eq:
    """Return the exact complex equation for A and theta of a tanh cycle of this period.

    Args:
        period: The cycle's length in steps, up to 1,000,000.

    Examples:
        >>> aliased_equation(2).doit().subs(theta, 0)
        Eq(A, g*tanh(A))
    """
    period = whole_number(period, "period", maximum=MAX_LAGS)
    phase = theta + 2 * sympy.pi * k / period
    term = TANH(A * sympy.cos(phase)) * sympy.exp(-sympy.I * phase)
    return sympy.Eq(A, g * _weight(period) * sympy.Sum(term, (k, 0, period - 1)))


def _weight(period: int) -> sympy.Rational:
    """Return the factor that makes a sum over a period the amplitude of its first harmonic."""
    return sympy.Rational(2 if period > 2 else 1, period)


class LockedCycle(Record):
    """A cycle whose input is ``amplitude cos(2 pi K t/N + phase)``.

    Attributes:
        period: Its length in steps.
        amplitude: The amplitude of the unit's input.
        phase: One phase at which it is stable.
        spacing: The distance between such phases.
    """

    period: int
    amplitude: mpmath.mpf
    phase: sympy.Expr
    spacing: sympy.Expr
    digits: int = field(repr=False)


def locked_cycle(N: int, K: int, g: Number, digits: int = 30) -> LockedCycle:
    """Return the stable cycle of a tanh perceptron on ``fourier(N, K)`` at g = gain/onset.

    The folded harmonic adds to the first at theta = 0 if its coefficient is positive, and at
    pi/L otherwise; the cycle settles there. The pull weakens exponentially with L, and the
    amplitude tends to that of eq. 14. Up to g = 1 the amplitude is 0.

    Args:
        N: The number of lags.
        K: The whole wave number.
        g: The gain over the onset's.
        digits: The correct digits, up to 2,000.

    Examples:
        >>> locked_cycle(60, 15, 2, digits=6)
        LockedCycle(period=4, amplitude=2.70823, phase=pi/4, spacing=pi/2)
    """
    size = whole_number(N, "N", maximum=MAX_LAGS)
    period = size // math.gcd(size, whole_number(K, "K", 0))
    ratio, digits, folds = exact(g, "g"), checked_digits(digits), math.lcm(2, period)
    # The signs of tanh's coefficients repeat with period 2 in rho.
    adds = taylor_coefficient(TANH).subs(rho, 2 - folds // 2 % 2) > 0
    half_turns = sympy.Rational(0 if adds else 1, folds)
    amplitude = amplitude_equation().solve(ratio, 3)
    if amplitude:
        with working_precision(digits + 5 + 2 * written_digits(ratio)):
            places = (fmpq(2 * n, period) + fmpq(half_turns.p, half_turns.q) for n in range(period))
            cosines, factor = list(map(arb.cos_pi_fmpq, places)), to_ball(ratio * _weight(period))
            forms = [ball_function(TANH.formula.diff(u, order), u) for order in (0, 1)]

            def balance(x: arb) -> tuple[arb, arb]:
                terms = [(c, forms[0](x * c), forms[1](x * c)) for c in cosines]
                value = factor * sum(c * output for c, output, _ in terms) / x
                return value - 1, (factor * sum(c * c * slope for c, _, slope in terms) - value) / x

            amplitude = rounded(falling_root(balance, 1.2 * from_mpf(amplitude)), digits)
    return LockedCycle(period, amplitude, sympy.pi * half_turns, 2 * sympy.pi / folds, digits)
