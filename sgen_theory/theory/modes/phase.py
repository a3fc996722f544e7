"""The onset of weights with a phase (Priel & Kanter, eq. 18-20), as an expansion in 1/N."""

import math
from dataclasses import field
from functools import cache
from typing import NamedTuple

import mpmath
import sympy
from flint import arb

from ...core.errors import SgenError, brief
from ...core.precision import checked_digits, to_ball, working_precision
from ...core.records import Record, Table
from ...model.weights import Fourier
from ..amplitude import rounded
from ..arithmetic.roots import Unresolved, enclosed_solution
from ..arithmetic.transfer import BallTransfer
from ..arithmetic.weights import weight_balls, weight_digits

N, a = sympy.symbols("N a", positive=True)
b, phi, omega = sympy.symbols("b phi omega_K", real=True)


class Expansion(NamedTuple):
    """The gain is leading (1 + relative/N), the frequency omega_K + shift/N + next_shift/N^2."""

    leading: sympy.Expr
    relative: sympy.Expr
    shift: sympy.Expr
    next_shift: sympy.Expr


@cache
def expansion() -> Expansion:
    """Return the onset of ``a cos(omega_K j - pi phi) + b`` to two orders in 1/N, at fixed K/N.

    At w = omega_K + y/N the three geometric sums in G share the factor 1 - exp(-i y), and one has
    a pole. Im G = 0 then fixes y order by order, and the gain is 1/G.

    >>> expansion().leading, expansion().shift
    (2*pi*phi/(N*a*sin(pi*phi)), -2*pi*phi)
    """
    y, x, p = sympy.symbols("y x p", real=True)
    cotangents = {sympy.Dummy(real=True): sympy.cot(angle) for angle in (omega, omega / 2)}
    # sum_{j >= 1} exp(-i x j) = -(1 + i cot(x/2))/2, at x = 2 omega_K, omega_K and near 0.
    mirror, mean = (-(1 + sympy.I * cotangent) / 2 for cotangent in cotangents)
    near = sympy.series(-(1 + sympy.I * sympy.cot(x / 2)) / 2, x, 0, 1).removeO()
    turn = sympy.cos(p) + sympy.I * sympy.sin(p)
    pole = a / 2 * turn.conjugate() * near.coeff(x, -1) / y
    rest = a / 2 * (turn.conjugate() * near.coeff(x, 0) + turn * mirror) + b * mean
    window = 2 * sympy.I * sympy.sin(y / 2) * sympy.exp(-sympy.I * y / 2)
    first, second = window * pole, window * rest
    (shift,) = sympy.solve(y / 2 + p, y)  # ``first`` is real times exp(-i (y/2 + p))

    def reduced(formula: sympy.Expr) -> sympy.Expr:
        circle = sympy.cos(p) ** 2 + sympy.sin(p) ** 2 - 1
        return sympy.factor(sympy.rem(sympy.expand(formula), circle, sympy.cos(p)))

    def parts(formula: sympy.Expr) -> tuple[sympy.Expr, ...]:
        there = formula.subs(y, shift).subs(sympy.exp(sympy.I * p), turn)
        return tuple(map(reduced, sympy.expand(there).as_real_imag()))

    height, slope, correction = parts(first)[0], parts(first.diff(y)), parts(second)
    next_shift = -correction[1] / slope[1]
    relative = -(correction[0] + slope[0] * next_shift) / height
    tidy = [
        sympy.collect(sympy.expand(reduced(f)), [b, *cotangents]) for f in (relative, next_shift)
    ]
    found = 1 / (N * height), tidy[0], shift, tidy[1]
    return Expansion(*(f.subs(cotangents).subs(p, sympy.pi * phi) for f in found))


class Estimate(Record):
    """One estimate of an onset.

    Attributes:
        gain: The gain at the onset.
        frequency: The frequency there, in radians per step.
    """

    gain: mpmath.mpf
    frequency: mpmath.mpf


class PhaseOnset(Record):
    """The onset of the oscillation, in three ways.

    Attributes:
        asymptotic: As the paper has it.
        corrected: With the terms of order 1/N.
        exact: From the characteristic equation.
    """

    asymptotic: Estimate
    corrected: Estimate
    exact: Estimate
    digits: int = field(repr=False)

    def table(self) -> Table:
        """Return the three side by side."""
        rows = [
            (name, found.gain, found.frequency, f"{float(found.gain / self.exact.gain - 1):+.3%}")
            for name, found in self.rows()
        ]
        header = ("onset", "gain", "frequency", "error of the gain")
        return Table(header, tuple(rows), min(self.digits, 12))

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def phase_onset(weights: Fourier, digits: int = 30) -> PhaseOnset:
    """Return the gain at which one Fourier component with a phase starts to oscillate.

    The asymptotic value ``(2/aN) pi phi/sin(pi phi)`` is wrong by order 1/min(K, N/2 - K), which a
    large N alone does not remove. With an offset the fixed point may lose stability earlier, in
    another way: ``onset`` gives whichever comes first. It holds for an activation with slope 1 at
    zero.

    Args:
        weights: ``fourier(N, K, a, phi)`` with a whole K in (0, N/2), a > 0 and |phi| < 1.
        digits: The correct digits, up to 2,000.

    Examples:
        >>> from sgen_theory import fourier
        >>> found = phase_onset(fourier(100, 17, phi=0.471))
        >>> [mpmath.nstr(x.gain, 6) for x in (found.asymptotic, found.corrected, found.exact)]
        ['0.029717', '0.0295803', '0.0295755']
    """
    digits = checked_digits(digits)
    if not isinstance(weights, Fourier) or len(weights.components) != 1 or weights.free_symbols:
        raise SgenError(f"expected fourier(N, K, a, phi) with numbers, not {brief(weights)}")
    (wave,), size = weights.components, weights.N
    if not (wave.K.is_integer and 0 < 2 * wave.K < size and wave.a > 0 and abs(wave.phi) < 1):
        raise SgenError(
            "the expansion needs a whole K with 0 < K < N/2, a > 0 and |phi| < 1; "
            "use onset for other weights"
        )
    values = {N: size, a: wave.a, b: weights.offset, omega: 2 * sympy.pi * wave.K / size}
    leading, relative, shift, next_shift = (
        formula.subs(values).subs(phi, wave.phi)
        if wave.phi
        else sympy.limit(formula.subs(values), phi, 0)
        for formula in expansion()
    )
    frequency = values[omega] + shift / size
    with working_precision(digits + 20 + 2 * weight_digits(weights)):
        estimates = [
            (to_ball(leading), to_ball(frequency)),
            (to_ball(leading * (1 + relative / size)), to_ball(frequency + next_shift / size**2)),
            _exact(weights, float(frequency) / math.pi),
        ]
    first, second, exact = (Estimate(*(rounded(x, digits) for x in pair)) for pair in estimates)
    return PhaseOnset(first, second, exact, digits)


def _exact(weights: Fourier, guess: float) -> tuple[arb, arb]:
    transfer = BallTransfer(weight_balls(weights))

    def system(unknowns: list[arb]) -> tuple[list[arb], list[list[arb]]]:
        # The phase of G is nearly linear across its main lobe.
        value, slope = transfer.taylor(unknowns[0], 1)
        return [value.arg()], [[(slope / value).imag]]

    try:
        (place,) = enclosed_solution(system, [guess])
        if place > 0 and abs(place * weights.size / 2 - to_ball(weights.components[0].K)) < 1:
            return 1 / transfer.taylor(place, 0)[0].real, place * arb.pi()
    except Unresolved:
        pass
    raise SgenError(
        "the transfer function is not real within one wave number of K, so this component has no "
        "onset of its own; use onset for the first instability"
    )
