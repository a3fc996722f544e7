"""The stochastic amplitude equations of a tanh perceptron and their potential, in sympy.

The last N values of the series carry each Fourier mode of the weights with an amplitude r, and
the mean with m. One step replaces one of the N values, so the amplitudes move slowly:

    dz = -(2/N) dU/dz dt + sqrt(4 T/N) dW        for each real component z of a mode.

The modes here are a tuple of dimensions: 2 for a cycle, which has a free phase, and 1 for the mean.
"""

import math
from functools import cache

import sympy
from sympy.polys import ring_series as rs

from ...core.arrays import listed, one_of, whole_number
from ...core.records import Record
from ...model.activations import activation, u
from ..amplitude import cosine_moment

N = sympy.Symbol("N", positive=True)
N_eff = sympy.Symbol("N_eff", positive=True)
sigma = sympy.Symbol("sigma", positive=True)
tau = sympy.Symbol("tau", positive=True)
G = sympy.Symbol("G", positive=True)

COMPETITIONS = {"two_modes": (2, 2), "bias": (1,), "bias_and_mode": (1, 2)}
MOST_ORDERS = 12


def shape_moment(power: int, dimension: int) -> sympy.Expr:
    """Return the average of a mode's shape to a power: of cos(theta) for a cycle, else of +-1."""
    if power % 2:
        return sympy.S.Zero
    return cosine_moment(power // 2) if dimension == 2 else sympy.S.One


def amplitudes(dimensions: tuple[int, ...]) -> tuple[sympy.Symbol, ...]:
    """Return the symbols of the modes' amplitudes.

    Args:
        dimensions: For each of one or two modes, 2 if it is a wave and 1 if it is the mean.

    Examples:
        >>> amplitudes((1, 2))
        (m, r)
    """
    dimensions = tuple(
        whole_number(d, "a dimension", 1, 2) for d in listed(dimensions, "dimensions")
    )
    whole_number(len(dimensions), "the number of modes", 1, 2)
    if dimensions in ((2, 2), (1, 1)):
        return tuple(sympy.symbols("r_1 r_2", nonnegative=True))
    return tuple(sympy.Symbol("m" if d == 1 else "r", nonnegative=True) for d in dimensions)


@cache
def _taylor(power: int) -> sympy.Expr:
    """Return the coefficient of u^power in the integral of tanh."""
    return sympy.diff(activation("tanh").formula, u, power - 1).subs(u, 0) / math.factorial(power)


def averaged_term(dimensions: tuple[int, ...], power: int) -> sympy.Expr:
    """Return the term of this power in <ln cosh(sum r cos(theta))>, averaged over the phases."""
    radii = amplitudes(dimensions)
    terms = sympy.multinomial_coefficients(len(radii), power).items()
    return _taylor(power) * sum(
        count
        * math.prod(
            r**k * shape_moment(k, d) for r, k, d in zip(radii, ks, dimensions, strict=True)
        )
        for ks, count in terms
    )


@cache
def cubic_potential(dimensions: tuple[int, ...], distances: tuple[sympy.Expr, ...]) -> sympy.Expr:
    """Return V to fourth order, for modes that are ``distances`` above their onsets.

    V is the potential whose temperature is sigma^2/N for every kind of mode.
    """
    modes = zip(amplitudes(dimensions), dimensions, distances, strict=True)
    growth = sum(distance * r**2 * shape_moment(2, d) / 2 for r, d, distance in modes)
    return sympy.expand(-growth - averaged_term(dimensions, 4))


def _depth(dimensions: tuple[int, ...], order: int) -> sympy.Expr:
    """Return V, through tau^order, where it is stationary with all these modes equally large."""
    square = sympy.Symbol("square")  # of the field amplitude, G r
    equal = dict.fromkeys(amplitudes(dimensions), sympy.sqrt(square))
    linear, *higher = (averaged_term(dimensions, 2 * n).subs(equal) for n in range(1, order + 1))
    # V = (linear/G - linear - higher)/G, so it is stationary where tau/G = -higher'/linear'.
    slope = sympy.Poly(-sympy.Add(*higher).diff(square) / linear.diff(square), square)
    ring, t = sympy.ring("t", sympy.QQ)

    def at(polynomial: sympy.Poly, value: sympy.Expr) -> sympy.Expr:
        total = ring(0)
        for coefficient in polynomial.all_coeffs():
            total = rs.rs_mul(total, value, t, order + 1) + ring(coefficient)
        return total

    inverse_gain = rs.rs_series_inversion(1 + t, t, order + 1)
    root = ring(0)
    for _ in range(order):
        root += (t * inverse_gain - at(slope, root)) * ring(1 / slope.nth(1))
    value = -t * inverse_gain * at(sympy.Poly(linear, square), root)
    value -= at(sympy.Poly(sum(higher), square), root)
    return rs.rs_mul(value, inverse_gain, t, order + 1).as_expr(tau)


class Potential(Record):
    """The potential U of modes with one common gain G = 1 + tau, and its temperature T.

    The stationary density is exp(-U/T), times r for each cycle. ``equations`` are the cubic
    stochastic equations of the amplitudes in Ito's form, with white noises xi of unit strength.
    ``competition`` names the case, ``full`` is U, ``cubic`` is U for the cubic equations, and
    ``temperature`` is T.
    """

    competition: str
    full: sympy.Expr
    cubic: sympy.Expr
    temperature: sympy.Expr
    equations: tuple[sympy.Eq, ...]

    def rows(self) -> list[tuple[str, object]]:
        shown = [("U", self.full), ("cubic U", self.cubic), ("T", self.temperature)]
        return shown + [("cubic equation", equation) for equation in self.equations]

    def barrier_series(self, order: int = 4) -> sympy.Expr:
        """Return U at the saddle minus U in the first mode's well, through tau^order.

        Args:
            order: The highest power of tau, from 2 up.

        Examples:
            >>> potential("two_modes").barrier_series(4)
            5531*tau**4/4374 - 187*tau**3/243 + tau**2/3
        """
        order = whole_number(order, "order", 2, MOST_ORDERS)
        dimensions = COMPETITIONS[one_of(self.competition, "symmetric case", ["two_modes", "bias"])]
        saddle = _depth(dimensions, order) if len(dimensions) == 2 else 0
        return sympy.expand(max(dimensions) * (saddle - _depth(dimensions[:1], order)))


def potential(competition: str = "two_modes") -> Potential:
    """Return the amplitudes' potential for ``"two_modes"``, ``"bias"`` or ``"bias_and_mode"``.

    It holds for a tanh perceptron whose weights are non-resonant Fourier modes without phases, as
    N grows; the cubic form also needs a small tau. With unequal gains each mode has a temperature
    of its own, and the drift is no longer a gradient.

    Args:
        competition: Which two attractors compete.

    Examples:
        >>> potential("bias").cubic
        m**4/12 - m**2*tau/2
    """
    dimensions = COMPETITIONS[one_of(competition, "competition", list(COMPETITIONS))]
    radii, scale = amplitudes(dimensions), max(dimensions)
    angles = [sympy.Symbol(f"theta_{index + 1}") for index in range(len(radii))]
    modes = list(zip(radii, dimensions, angles, strict=True))
    field = sum(r * (sympy.cos(angle) if d == 2 else 1) for r, d, angle in modes)
    average = sympy.log(sympy.cosh(G * field))
    turns = [(angle, 0, 2 * sympy.pi) for _, d, angle in modes if d == 2]
    if turns:
        average = sympy.Integral(average, *turns) / (2 * sympy.pi) ** len(turns)
    square = sum(r**2 * shape_moment(2, d) / 2 for r, d, _ in modes)
    cubic = cubic_potential(dimensions, (tau,) * len(radii))
    equations = []
    for r, d, _ in modes:
        mobility = 2 / (N * shape_moment(2, d))
        variance = 2 * mobility * sigma**2 / N
        drift = -mobility * sympy.factor(cubic.diff(r)) + (d - 1) * variance / (2 * r)
        push = sympy.sqrt(variance) * sympy.Symbol(f"xi_{r.name[-1]}")
        equations.append(sympy.Eq(sympy.Derivative(r, sympy.Symbol("t")), drift + push))
    return Potential(
        competition,
        scale * square - scale * average / G,
        sympy.expand(scale * cubic),
        scale * sigma**2 / N_eff,
        tuple(equations),
    )
