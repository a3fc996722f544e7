"""Several Fourier components and a bias (Priel & Kanter, eq. 16-17 and 21-22).

With the input u = b + B + sum_i A_i cos t_i and phases t_i that are not in resonance,
A_i = g_i 2 <F(u) cos t_i>/F'(b) and B = g_0 <F(u)>/F'(b). Here b is the unit's own bias, and each g
is the gain over the one at which that state's loop gain at the input b is 1.
"""

import math
from typing import Any

import numpy as np
import sympy

from ...core.arrays import FloatArray, flag, float_series, whole_number
from ...core.errors import SgenError
from ...core.exact import Number, exact, to_float
from ...core.records import Record
from ...model.activations import SIN, TANH, Activation
from ..amplitude import AmplitudeEquation, amplitude_equation, cosine_moment

B, g0 = sympy.Symbol("B", real=True), sympy.Symbol("g_0", positive=True)

_MOST_TERMS = 20_000
_MOST_POINTS = 2**24
# Doubling the points squares the error, so after such a change only rounding is left.
_SETTLED = 1e-10


class CoupledEquations(Record):
    """The equations of several amplitudes in one unit.

    Attributes:
        modes: The number of amplitudes.
        bias: Whether the mean B is an unknown too. It comes last.
        activation: F.
        unit_bias: The constant added to the unit's input.
    """

    modes: int
    bias: bool
    activation: Activation
    unit_bias: sympy.Expr = sympy.S.Zero

    @property
    def _single(self) -> AmplitudeEquation:
        return AmplitudeEquation(self.activation, self.unit_bias)

    @property
    def unknowns(self) -> tuple[sympy.Symbol, ...]:
        """A_1, A_2, ... and B."""
        return (*sympy.symbols(f"A_1:{self.modes + 1}", positive=True), *[B] * self.bias)

    @property
    def gains(self) -> tuple[sympy.Symbol, ...]:
        """g_1, g_2, ... and g_0."""
        return (*sympy.symbols(f"g_1:{self.modes + 1}", positive=True), *[g0] * self.bias)

    @property
    def resummed(self) -> tuple[sympy.Eq, ...]:
        """The equations as averages over the phases, which hold for all amplitudes."""
        phases = sympy.symbols(f"t_1:{self.modes + 1}", real=True)
        shapes = [*map(sympy.cos, phases), *[1] * self.bias]
        drive = sympy.Add(self.unit_bias, *map(sympy.Mul, self.unknowns, shapes))
        output = self.activation(drive) / self._single.slope

        def mean(formula: sympy.Expr) -> sympy.Expr:
            limits = [(phase, 0, sympy.pi) for phase in phases]
            return sympy.Integral(formula, *limits) / sympy.pi**self.modes if limits else formula

        return self._equations([mean(output * shape) for shape in shapes])

    def series(self, order: int) -> tuple[sympy.Eq, ...]:
        """Return the equations expanded up to and including this total order.

        Each average is a derivative of the one potential <integral of F>, whose terms are moments
        of independent cosines. For tanh they converge while |B| + sum A_i < pi/2.

        Args:
            order: The highest total power of the unknowns, up to 201 and about 20,000 terms.

        Examples:
            >>> coupled_equations(2).series(3)[0]
            Eq(A_1, g_1*(-A_1**3/4 - A_1*A_2**2/2 + A_1))
        """
        order, count = whole_number(order, "order", maximum=201), len(self.unknowns)
        odd = self.activation.odd and self.unit_bias == 0
        step = 2 if odd or not self.bias else 1  # of the powers of B
        if math.comb((order + 1) // 2 + count, count) > _MOST_TERMS * step / 2:
            raise SgenError(f"the series has more than {_MOST_TERMS:,} terms; lower the order")
        taylor, terms = self._single.coefficients(order), []
        amplitudes = self.unknowns[: self.modes]
        for powers in sympy.itermonomials(amplitudes, (order + 1) // 2) if amplitudes else [1]:
            halves = [int(sympy.degree(powers, amplitude)) for amplitude in amplitudes]
            share = sympy.prod(cosine_moment(n) / sympy.factorial(2 * n) for n in halves)
            for n in range(0, order + 2 - 2 * sum(halves) if self.bias else 1, step):
                if total := n + 2 * sum(halves):
                    factor = taylor[total - 1] * sympy.factorial(total - 1) / sympy.factorial(n)
                    terms.append(factor * share * powers**2 * B**n)
        return self._equations([sympy.Add(*terms).diff(unknown) for unknown in self.unknowns])

    def _equations(self, averages: list[sympy.Expr]) -> tuple[sympy.Eq, ...]:
        return tuple(
            sympy.Eq(unknown, gain * (mean if unknown == B else 2 * mean), evaluate=False)
            for unknown, gain, mean in zip(self.unknowns, self.gains, averages, strict=True)
        )

    def returned(self, state: Any) -> FloatArray:
        """Return the right-hand sides, less their factors g, for values of ``unknowns``.

        Args:
            state: One number for each unknown.

        Examples:
            >>> coupled_equations(1, activation="sin").returned([1]).round(6)  # 2 J_1(1)
            array([0.880101])
        """
        values = float_series(state, "the state")
        if len(values) != len(self.unknowns):
            raise SgenError(
                f"the state has {len(values)} values; give one for each of the unknowns"
            )
        # The midpoint rule's error falls like exp(-pi points/A), from the poles of tanh.
        counts = [16 + math.ceil(12 * abs(size)) for size in values[: self.modes]]
        found = self._averages(values, counts)
        while self.activation not in (TANH, SIN):  # others may vary faster
            coarse, found = found, self._averages(values, counts := [2 * n for n in counts])
            if np.abs(found - coarse).max() <= _SETTLED * max(1, *np.abs(found)):
                break
        return found / to_float(self._single.slope)

    def _averages(self, values: FloatArray, counts: list[int]) -> FloatArray:
        if math.prod(counts) > _MOST_POINTS:
            raise SgenError("too many modes, or too large amplitudes, to average over; use fewer")
        waves = (np.cos((np.arange(count) + 0.5) * math.pi / count) for count in counts)
        shapes = [*np.ix_(*waves), *[np.ones(1)] * self.bias]
        drive = sum(x * s for x, s in zip(values, shapes, strict=True))
        output = self.activation.function(drive + to_float(exact(self.unit_bias, "unit_bias")))
        if not np.isfinite(output).all():
            raise SgenError("the input leaves the activation's domain; use a smaller state")
        factors = [2] * self.modes + [1] * self.bias
        return np.array([n * np.mean(output * s) for n, s in zip(factors, shapes, strict=True)])

    def rows(self) -> list[tuple[str, Any]]:
        return [(str(equation.lhs), equation) for equation in self.series(3)]


def coupled_equations(
    modes: int, bias: bool = False, activation: Any = "tanh", unit_bias: Number = 0
) -> CoupledEquations:
    """Return the coupled amplitude equations of eq. 22; with one mode and a bias, of eq. 17.

    They hold for weights without phases, unless a small odd multiple of one wave number is plus or
    minus another, modulo N. If F is not odd about its bias, even multiples and sums of two wave
    numbers resonate too.

    Args:
        modes: The number of Fourier components, up to 20.
        bias: Whether the weights have an offset, which adds the mean B as an unknown.
        activation: F: a name, or a smooth formula in ``u``.
        unit_bias: A constant added to the unit's input: a number or a symbol.

    Examples:
        >>> coupled_equations(1, bias=True).series(3)[1]
        Eq(B, g_0*(-A_1**2*B/2 - B**3/3 + B))
    """
    modes = whole_number(modes, "modes", 0 if flag(bias, "bias") else 1, 20)
    single = amplitude_equation(activation, unit_bias)
    return CoupledEquations(modes, bool(bias), single.activation, single.bias)
