"""The amplitude of the oscillation above onset (Priel & Kanter, eq. 14), for any activation.

A unit whose input is b + A cos t puts out the first harmonic 2 <F(b + A cos t) cos t>. Divided by
F'(b) that is h(A), and the weights return it multiplied by g = gain/onset. So A = g h(A).
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, NamedTuple

import mpmath
import sympy
from flint import arb, ctx

from ...core.arrays import instance, whole_number
from ...core.errors import SgenError
from ...core.exact import Number, exact
from ...core.precision import checked_digits, midpoint, to_ball, working_precision
from ...core.records import Plottable
from ...model.activations import SIN, TANH, Activation, u
from ...model.activations import activation as look_up
from ...model.formulas.text import formula as read_formula
from ..arithmetic.algebra import Algebra, sign_of, vanishes
from ..arithmetic.formulas import ball_function, has_digits
from ..arithmetic.ratios import TooLarge, Undefined
from ..arithmetic.roots import Unresolved, monotone_root
from ..arithmetic.weights import written_digits
from .closed_forms import first_harmonic
from .curve import Curve
from .harmonic import pole_sum
from .radius import radius
from .symbols import HIGHEST_ORDER, A, cosine_moment, g, k, rho
from .taylor import Taylor
from .terms import odd_coefficient

__all__ = [
    "HIGHEST_ORDER",
    "A",
    "AmplitudeEquation",
    "amplitude_equation",
    "cosine_moment",
    "falling_root",
    "g",
    "k",
    "rho",
    "rounded",
    "taylor_coefficient",
]

_SHOWN_ORDER = 7


class Fold(NamedTuple):
    """The lowest ``g`` at which a subcritical oscillation exists, and its ``amplitude`` there."""

    g: mpmath.mpf
    amplitude: mpmath.mpf


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except TooLarge:
        raise SgenError("the exact terms grow too long; lower the order, or use solve") from None
    except Undefined:
        raise SgenError("the activation is not smooth at this bias; choose another bias") from None
    except Unresolved:
        raise SgenError("the amplitude could not be resolved; change g slightly") from None


def taylor_coefficient(activation: Any, bias: Number = 0) -> Any:
    """Return the coefficient of u^(2 rho - 1) in F(bias + u), or ``None`` without a formula.

    Args:
        activation: F: a name, or a smooth formula in ``u``.
        bias: A number or a symbol, at which F has a slope.

    Examples:
        >>> taylor_coefficient("tanh").subs(rho, 2)
        -1/3
    """
    equation = amplitude_equation(activation, bias)
    return odd_coefficient(equation.activation.formula, equation.bias)


@cache
def _slope(activation: Activation, bias: sympy.Expr) -> sympy.Expr:
    with _within_limits():
        algebra = Algebra(1e7)
        algebra.tidy(activation.formula, {u: bias})
        slope = algebra.derivative(activation.formula, u)
        return sympy.S.Zero if vanishes(algebra.tidy(slope, {u: bias})) else slope.subs(u, bias)


class AmplitudeEquation(Plottable):
    """``A = g h(A)`` for one activation and bias, in the symbols ``A`` and ``g`` of this module.

    A is the amplitude of the unit's input. The equation is exact for Fourier weights without a
    phase or an offset as long as no harmonic is aliased onto the first; for other weights, an odd
    activation and no bias it is the leading order in g - 1.

    Attributes:
        activation: F.
        bias: The constant part of the unit's input.
    """

    activation: Activation
    bias: sympy.Expr = sympy.S.Zero

    @property
    def slope(self) -> sympy.Expr:
        """F'(bias), by which h is divided."""
        return _slope(self.activation, self.bias)

    @property
    def general_term(self) -> sympy.Expr | None:
        """The term of h(A) in A^(2 rho - 1), for rho = 1, 2, ..., if a formula is found."""
        if (coefficient := odd_coefficient(self.activation.formula, self.bias)) is None:
            return None
        projection = 2 * cosine_moment(rho) / self.slope
        return coefficient * projection * A ** (2 * rho - 1)

    def coefficients(self, order: int) -> list[sympy.Expr]:
        """Return the Taylor coefficients of F(bias + u)/F'(bias), from u^0 to u^order.

        Args:
            order: From 1 to 2,001.

        Examples:
            >>> amplitude_equation("sin").coefficients(3)
            [0, 1, 0, -1/6]
        """
        order = whole_number(order, "order", maximum=HIGHEST_ORDER)
        with _within_limits():
            taylor = Taylor(self.activation.formula, self.bias)
            return [taylor.coefficient(n, relative=True) for n in range(order + 1)]

    def series(self, order: int) -> sympy.Eq:
        """Return the equation with h(A) expanded up to and including A^order.

        Args:
            order: From 1 to 2,001.

        Examples:
            >>> amplitude_equation("sin").series(3)
            Eq(A, g*(-A**3/8 + A))
        """
        count = (whole_number(order, "order", maximum=HIGHEST_ORDER) + 1) // 2
        term = self.general_term if self.bias == 0 else None
        if term is not None and not term.has(sympy.polylog):
            terms = [term.xreplace({rho: sympy.Integer(n)}) for n in range(1, count + 1)]
        else:
            odd = enumerate(self.coefficients(2 * count - 1)[1::2], start=1)
            terms = [2 * cosine_moment(n) * c * A ** (2 * n - 1) for n, c in odd]
        return sympy.Eq(A, g * sympy.Add(*terms), evaluate=False)

    @cached_property
    def radius(self) -> sympy.Expr | None:
        """The distance to F's nearest singularity, beyond which the series diverges, if found."""
        closed = first_harmonic(self.activation.formula, self.bias)
        if closed is not None and closed.is_polynomial(A):
            return sympy.oo
        return radius(self.activation.formula, self.bias)

    @property
    def resummed(self) -> sympy.Eq:
        """The equation for every real A: in closed form if one is found, else as an integral."""
        if (found := first_harmonic(self.activation.formula, self.bias)) is None:
            t = sympy.Symbol("t", real=True)
            output = self.activation.formula.xreplace({u: self.bias + A * sympy.cos(t)})
            found = 2 * sympy.Integral(output * sympy.cos(t), (t, 0, sympy.pi)) / sympy.pi
        return sympy.Eq(A, g * (found / self.slope), evaluate=False)

    @property
    def criticality(self) -> str | None:
        """``"supercritical"``, ``"subcritical"`` or ``"degenerate"``, by the sign of F'''/F'."""
        names = {-1: "supercritical", 1: "subcritical", 0: "degenerate", None: None}
        return names[sign_of(self.coefficients(3)[3])]

    @property
    def _classical(self) -> bool:
        """Whether h has a quick form, and h/A falls from the onset on."""
        return self.bias == 0 and self.activation in (TANH, SIN)

    @cached_property
    def _curve(self) -> Curve:
        return Curve(self.activation, exact(self.bias, "the bias"))

    def harmonic(self, amplitude: arb, derivative: int = 0) -> arb:
        """Return h, or a derivative of it, as a ball at the working precision.

        Args:
            amplitude: A, as a ``flint.arb``.
            derivative: The order of the derivative by A.

        Examples:
            >>> round(float(amplitude_equation("sin").harmonic(arb(1))), 6)  # 2 J_1(1)
            0.880101
        """
        instance(amplitude, "the amplitude", arb, "a flint.arb; for a number use gain_ratio")
        derivative = whole_number(derivative, "derivative", 0, HIGHEST_ORDER)
        if self._classical and self.activation == TANH:
            return pole_sum(amplitude, derivative)
        if self._classical:
            return _closed_form(self.activation, derivative)(amplitude)
        with _within_limits(), working_precision(ctx.dps):
            slopes = self._curve.slopes(amplitude, derivative)
        return amplitude * slopes[-1] + derivative * slopes[derivative - 1]

    def gain_ratio(self, amplitude: Number, digits: int = 30) -> mpmath.mpf:
        """Return the g at which the amplitude is the given one: A/h(A).

        Args:
            amplitude: A, above 0.
            digits: The correct digits, up to 2,000.

        Examples:
            >>> mpmath.nstr(amplitude_equation().gain_ratio(sympy.pi / 2), 11)
            '1.5243938629'
        """
        size, digits = exact(amplitude, "the amplitude"), checked_digits(digits)
        if not size > 0:
            raise SgenError(f"the amplitude must be positive, not {size}")
        if not self._classical:
            return rounded(self._curve.ratio_at(size, digits), digits)
        with working_precision(digits + 10 + 2 * written_digits(size)):
            ratio = to_ball(size) / self.harmonic(to_ball(size))
        return rounded(ratio, digits)

    def solve(self, g: Number, digits: int = 30) -> mpmath.mpf:
        """Return the amplitude A that grows from rest at g = gain/onset; up to the onset it is 0.

        That is the smallest root: for sin it tends to 3.8317. Below a subcritical onset a larger
        disturbance can start an oscillation too, which ``roots`` gives.

        Args:
            g: The gain over the onset's.
            digits: The correct digits, up to 2,000.

        Examples:
            >>> print(amplitude_equation("tanh").solve(2, digits=20))
            2.3163437341744984673
        """
        ratio, digits = _checked_ratio(g), checked_digits(digits)
        if ratio <= 1:
            return mpmath.mpf(0)
        if not self._classical:
            found, end = self._roots(ratio, digits)
            if end is not None:
                raise SgenError(
                    f"{self.activation} does not limit the amplitude at this g, as far as "
                    f"A = {float(end):.3g}; lower g, or use an activation that saturates"
                )
            return found[0]
        with working_precision(digits + 10 + 2 * _lost_digits(ratio)):
            factor = to_ball(ratio)

            def balance(size: arb) -> tuple[arb, arb]:
                value = self.harmonic(size) / size
                return factor * value - 1, factor * (self.harmonic(size, 1) - value) / size

            guess = (1 - 1 / factor).sqrt() * (factor if self.activation.limits else 1)
            return rounded(falling_root(balance, 2.3 * guess), digits)

    def roots(self, g: Number, digits: int = 30) -> tuple[mpmath.mpf, ...]:
        """Return the positive amplitudes at g, ascending, up to the first that is stable.

        Between the ``fold`` and a subcritical onset there are two: a threshold, and the
        oscillation that a disturbance beyond it leads to.

        Args:
            g: The gain over the onset's.
            digits: The correct digits, up to 2,000.

        Examples:
            >>> [mpmath.nstr(root, 6) for root in amplitude_equation("tanh", 1).roots(0.97)]
            ['0.423051', '2.33313']
        """
        ratio, digits = _checked_ratio(g), checked_digits(digits)
        if self._classical or ratio == 0:
            return (self.solve(ratio, digits),) if ratio > 1 else ()
        return self._roots(ratio, digits)[0]

    def _roots(self, ratio: sympy.Expr, digits: int) -> tuple[tuple[mpmath.mpf, ...], arb | None]:
        for extra in (0, 30 + digits):  # next to the fold half of the digits are lost
            with _within_limits():
                found, end = self._curve.roots(ratio, digits + extra + _lost_digits(ratio))
            if all(has_digits(root, digits) for root in found):
                break
        return tuple(rounded(root, digits) for root in found), end

    def fold(self, digits: int = 30) -> Fold | None:
        """Return where the two roots below a subcritical onset meet, or ``None`` if none do.

        Args:
            digits: The correct digits, up to 2,000.

        Examples:
            >>> amplitude_equation("tanh", 1).fold(6).g < 0.97, amplitude_equation("tanh").fold()
            (True, None)
        """
        with _within_limits():
            found = self._curve.fold(digits := checked_digits(digits))
        return found and Fold(*(rounded(ball, digits) for ball in found))

    def rows(self) -> list[tuple[str, Any]]:
        forms = [
            ("activation", self.activation),
            ("bias", self.bias or None),
            ("series", self.series(_SHOWN_ORDER)),
            ("radius", self.radius),
            ("resummed", self.resummed),
        ]
        return [row for row in forms if row[1] is not None]


@cache
def _closed_form(activation: Activation, derivative: int) -> Callable[..., Any]:
    return ball_function((AmplitudeEquation(activation).resummed.rhs / g).diff(A, derivative), A)


def _checked_ratio(g: Number) -> sympy.Expr:
    if (ratio := exact(g, "g")).is_negative:
        raise SgenError(f"g = gain/onset must not be negative, but is {ratio}")
    return ratio


def _lost_digits(ratio: sympy.Expr) -> int:
    """Return the digits that cancel in g - 1."""
    if ratio == 1:
        return 0
    return max(0, -int(sympy.log(abs((ratio - 1).evalf(5, maxn=10_000)), 10).evalf()))


def falling_root(function: Callable[[arb], tuple[arb, arb]], guess: arb) -> arb:
    """Return the positive root, near a guess, of a function that falls through zero there."""
    low = high = guess.mid()
    while not function(low)[0] > 0:
        low, high = (low / 1.5).mid(), low if function(low)[0] < 0 else high
    while not function(high)[0] < 0:
        low, high = high if function(high)[0] > 0 else low, (high * 1.5).mid()
    return monotone_root(function, low, high, rising=False)


def rounded(ball: arb, digits: int) -> mpmath.mpf:
    """Return a ball's centre, if it is right to the digits asked for."""
    if not has_digits(ball, digits):
        raise SgenError(f"the result could not be found to {digits} digits; ask for fewer")
    with working_precision(digits):
        return midpoint(ball)


def _smooth_activation(activation: Any) -> Activation:
    """Return an ``activation`` argument that has a Taylor series."""
    chosen = look_up(activation)
    if not chosen.smooth or chosen.radial:
        reason = "is a radial profile" if chosen.radial else "has a kink or a jump"
        raise SgenError(
            f"{chosen} {reason}; the amplitude equation is for smooth activations such as tanh. "
            "Use long_run on the model instead"
        )
    return chosen


def amplitude_equation(activation: Any = "tanh", bias: Number = 0) -> AmplitudeEquation:
    """Return the amplitude equation A = g h(A) of Priel & Kanter's eq. 14.

    g is the gain over the onset's, and h the first harmonic of F(bias + A cos t) over F'(bias).

    Args:
        activation: F: a name, or a smooth formula in ``u``.
        bias: A number or a symbol, at which F has a slope.

    Examples:
        >>> equation = amplitude_equation("tanh")
        >>> equation.series(5), equation.radius
        (Eq(A, g*(A**5/12 - A**3/4 + A)), pi/2)
        >>> mpmath.nstr(equation.solve(2), 20)
        '2.3163437341744984673'
        >>> amplitude_equation("sin").resummed
        Eq(A, 2*g*besselj(1, A))
        >>> amplitude_equation("atan(u)").resummed
        Eq(A, 2*g*(sqrt(A**2 + 1) - 1)/A)
    """
    chosen, offset = _smooth_activation(activation), exact(bias, "bias", symbols=True)
    if clashes := {"A", "g", "rho", "t", "u"} & {symbol.name for symbol in offset.free_symbols}:
        raise SgenError(f"the equation has its own symbol {min(clashes)}; rename that of the bias")
    equation = AmplitudeEquation(chosen, read_formula(offset))
    if equation.slope == 0:
        raise SgenError(
            f"{chosen} has no slope at the bias {offset}, hence no onset to measure g from; give "
            "another bias, or an activation such as tanh"
        )
    return equation
