"""Which attractors of a tanh perceptron are stable at which gain.

A state saturates the unit, which scales every rival's loop gain by the mean slope <F'(u)>. The
rival dies out if its own g times that mean is below 1. So the state with the later onset is born
unstable, and Priel & Kanter's third regime starts only at a higher gain.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb

from ...core.arrays import FloatArray, float_series, one_of
from ...core.digits import with_digits
from ...core.errors import SgenError, brief
from ...core.exact import Number, exact
from ...core.precision import checked_digits, to_ball, to_mpf, working_precision
from ...core.records import Plottable
from ...model.families import perceptron
from ...model.weights import Fourier
from ..amplitude import A, amplitude_equation, falling_root, rounded
from ..arithmetic.balls import activation_taylor
from ..arithmetic.formulas import ball_function, from_mpf
from ..arithmetic.weights import written_digits
from ..fixed_points import fixed_points
from .first_resonance import resonance_height

STATES = ("fixed_point", "cycle")
h, r = sympy.Function("h"), sympy.Symbol("r", positive=True)


def mean_slope(state: str) -> sympy.Expr:
    """Return <F'(u)> on a state of size A whose own equation is A = g h(A).

    On a fixed point h is F itself. On a cycle h' = 2 <F' cos^2> and, by parts, h/A = 2 <F' sin^2>.
    """
    slope = h(A).diff(A)
    return slope if one_of(state, "state", STATES) == "fixed_point" else (slope + h(A) / A) / 2


def threshold_equation(later: str) -> sympy.Eq:
    """Return the condition for a rival with r times the state's own g to be just neutral.

    Args:
        later: The state whose stability is in question: ``"fixed_point"`` or ``"cycle"``.

    Examples:
        >>> threshold_equation("cycle").rhs, threshold_equation("cycle").has(r)
        (1, True)
    """
    return sympy.Eq(r * A / h(A) * mean_slope(later), 1)


@cache
def _rival_gain(state: str, derivative: int) -> Callable[..., Any]:
    """Return the left side of ``threshold_equation`` over r, as a function of A, h, h', h''."""
    values = sympy.symbols("h0:3")
    formula = (threshold_equation(state).lhs / r).diff(A, derivative)
    plain = formula.subs([(h(A).diff(A, n), values[n]) for n in (2, 1, 0)])
    return ball_function(plain, A, *values)


def _response(state: str, size: arb) -> list[arb]:
    equation = amplitude_equation()
    if state == "cycle":
        return [equation.harmonic(size, n) for n in range(3)]
    value, slope, half_curvature = activation_taylor(equation.activation, size, 2)
    return [value, slope, 2 * half_curvature]


def mean_input(g: Number, digits: int = 30) -> mpmath.mpf:
    """Return B of eq. 17, the root of B = g tanh B with g = gain N b; 0 up to g = 1.

    Args:
        g: The gain times the sum of the weights.
        digits: The correct digits.

    Examples:
        >>> mpmath.nstr(mean_input(2), 12)
        '1.91500804815'
    """
    ratio = exact(g, "g")
    level = fixed_points(perceptron([ratio]), checked_digits(digits) + 2)[-1].level
    with working_precision(digits):
        return with_digits(level * to_mpf(ratio), digits)


def stability_threshold(ratio: Number, later: str, digits: int = 30) -> mpmath.mpf | None:
    """Return the gain, in units of its own onset, above which the later state is stable.

    A cycle with a ratio of 2 or more never becomes stable, which gives ``None``. It holds for tanh,
    no phase, and wave numbers that are not in resonance.

    Args:
        ratio: The later onset over the earlier one, from 1 up.
        later: The state with the later onset: ``"fixed_point"`` or ``"cycle"``.
        digits: The correct digits, up to 2,000.

    Examples:
        >>> [mpmath.nstr(stability_threshold(1.5, later), 6) for later in STATES]
        ['1.21022', '1.65191']
    """
    number, digits = exact(ratio, "ratio"), checked_digits(digits)
    one_of(later, "state", STATES)
    if number < 1:
        raise SgenError(f"ratio is the later onset over the earlier, so at least 1, not {number}")
    if number == 1:
        return mpmath.mpf(1)
    if later == "cycle" and number >= 2:
        return None
    with working_precision(digits + 5 + 3 * written_digits(number)):
        factor = to_ball(number)

        def excess(size: arb) -> tuple[arb, arb]:
            response = _response(later, size)
            value, slope = (factor * _rival_gain(later, n)(size, *response) for n in (0, 1))
            return value - 1, slope

        size = falling_root(excess, 1.7 * factor.log().sqrt())
        return rounded(size / _response(later, size)[0], digits)


def stable_states(weights: Fourier, gain: Number) -> tuple[int | None, ...]:
    """Return the stable states of a tanh perceptron on Fourier weights without phases.

    Each is the wave number of a cycle, 0 for the pair of fixed points +-B, or ``None`` for the
    origin. A later cycle that is in resonance with N or with a stronger state is an ``SgenError``.

    Args:
        weights: A sum of ``fourier(...)`` with distinct whole K in (0, N/2), positive amplitudes
            and an offset from 0 up.
        gain: The perceptron's gain, from 0 up.

    Examples:
        >>> from sgen_theory import fourier
        >>> [stable_states(fourier(100, 17, offset="1/3"), g) for g in (0.01, 0.033, 0.04)]
        [(None,), (17,), (0, 17)]
    """
    if not isinstance(weights, Fourier) or weights.free_symbols:
        raise SgenError(f"expected Fourier weights with numbers, not {brief(weights)}")
    size, factor, waves = weights.N, exact(gain, "gain"), weights.components
    plain = all(c.K.is_integer and 0 < 2 * c.K < size and c.a > 0 and c.phi == 0 for c in waves)
    if not plain or len({c.K for c in waves}) < len(waves) or weights.offset < 0 or factor < 0:
        raise SgenError(
            "the regimes are known for distinct whole K in (0, N/2) without phases, and for a, "
            "the offset and the gain not negative; use orbit or long_run for other weights"
        )
    ratios = {int(c.K): factor * resonance_height()(size, c.a) for c in waves}
    ratios[0] = factor * size * weights.offset
    if max(ratios.values()) <= 1:
        return (None,)
    for number, own in ratios.items():
        stronger = [rival for rival, ratio in ratios.items() if ratio > own]
        if number and own > 1 and any(_resonates(number, rival, int(size)) for rival in stronger):
            raise SgenError(
                f"the cycle K = {number} is in resonance with N or with a stronger state, which "
                "moves the gain from which it is stable; use long_run from a history on that wave"
            )
    return tuple(
        number
        for number, own in sorted(ratios.items())
        if own > 1 and _withstands(STATES[number > 0], own, max(ratios.values()))
    )


def _resonates(number: int, rival: int, size: int) -> bool:
    """Say whether a cycle's low harmonics drive a rival, pump it, or lock the cycle itself."""
    driven = [k * number + sign * rival for k in (3, 5) for sign in (1, -1)]
    pumped = [k * number + twice for k in (2, 4, 6) for twice in (2 * rival, -2 * rival, 0)]
    return any(wave % size == 0 for wave in driven + pumped)


def _withstands(state: str, own: sympy.Expr, strongest: sympy.Expr) -> bool:
    if own == strongest:
        return True
    digits = 15 + written_digits(own)
    size = amplitude_equation().solve(own, digits) if state == "cycle" else mean_input(own, digits)
    with working_precision(2 * digits):
        rival = _rival_gain(state, 0)(from_mpf(size), *_response(state, from_mpf(size)))
        return bool(to_ball(strongest / own) * rival < 1)


class RegimeDiagram(Plottable):
    """Where a cycle and a fixed point are stable, against the ratio of their onsets.

    Attributes:
        ratios: The fixed point's onset over the cycle's, a/(2b).
        cycle: The gains, in units of the cycle's onset, above which it is stable; infinite for
            never.
        fixed_point: The same for the fixed point, in the same units.
    """

    ratios: FloatArray
    cycle: FloatArray
    fixed_point: FloatArray


def regime_diagram(ratios: Any = None) -> RegimeDiagram:
    """Return the gains at which the cycle and the fixed point of eq. 17 are stable.

    Args:
        ratios: Positive ratios a/(2b) of the fixed point's onset to the cycle's; by default 42 from
            0.4 to 2.5.

    Examples:
        >>> regime_diagram([1.5]).fixed_point.round(4)
        array([1.8153])
    """
    default = np.r_[0.4, np.linspace(0.5, 1, 26), np.linspace(1.1, 2.5, 15)].round(2)
    values = np.sort(float_series(default if ratios is None else ratios, "ratios"))
    if not len(values) or values[0] <= 0:
        raise SgenError("ratios must be one or more positive numbers")
    cycle, fixed = [], []
    for ratio in values.tolist():
        number = exact(ratio, "ratio")
        cycle.append(stability_threshold(max(1 / number, 1), "cycle", 15) or np.inf)
        fixed.append(stability_threshold(max(number, 1), "fixed_point", 15))
    return RegimeDiagram(values, np.array(cycle, float), values * np.array(fixed, float))
