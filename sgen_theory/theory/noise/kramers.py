"""Kramers and Langer's formula for a high barrier, on the full and on the cubic potential."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import sympy

from ...core.arrays import whole_number
from .escape import Escape
from .memory import window_rate
from .potential import N, N_eff, amplitudes, cubic_potential, shape_moment, sigma, tau

B, T = sympy.symbols("B T", positive=True)
_rate = sympy.Symbol("x_u", positive=True)


def _weight(
    radii: Sequence[sympy.Expr],
    curvatures: Sequence[sympy.Expr],
    determinant: sympy.Expr,
    dimensions: Sequence[int],
    signed: bool,
) -> sympy.Expr:
    """Return the integral of the Gaussian that fits exp(-V/T) at a stationary state.

    A cycle that is on has a ring of such states, and one that is off has a second direction. The
    mean has two signs, unless the passage is ``signed``, from one of them to the other.
    """
    weight = sympy.sqrt((2 * sympy.pi * T) ** len(radii) / determinant)
    for axis, (radius, curvature, d) in enumerate(zip(radii, curvatures, dimensions, strict=True)):
        if d == 2:
            weight *= 2 * sympy.pi * radius if radius else sympy.sqrt(2 * sympy.pi * T / curvature)
        elif radius and not (signed and axis == 0):
            weight *= 2
    return weight


def langer_time(well: sympy.Expr, saddle: sympy.Expr, rate: sympy.Expr) -> sympy.Expr:
    """Return the mean switching time from the weights of a well and a saddle, and its rate."""
    return 2 * sympy.pi / rate * well / saddle * sympy.exp(B)


def full_time(escape: Escape, variance: float) -> tuple[sympy.Expr, dict[sympy.Symbol, float]]:
    """Return the formula on the full potential, and the values of its symbols.

    H_w and H_s are the sizes of the Hessian's determinant in the well and at the saddle, k is a
    curvature and rho an amplitude there. Unequal modes get the one temperature that gives their
    barrier, which leaves an error in the prefactor only.
    """
    landscape = escape.landscape
    barrier = escape.action / variance
    values = {
        B: barrier,
        T: escape.height / barrier,
        N_eff: 2 / float(landscape.mobilities[[escape.origin, escape.goal]].mean()),
        _rate: window_rate(escape.unstable_slope).real,
    }

    def named(name: str, value: float) -> sympy.Expr:
        symbol = sympy.Symbol(name, positive=True)
        values[symbol] = max(abs(float(value)), 1e-100)  # a mode at its onset has no curvature
        return symbol

    weights = []
    for place, point in (("w", escape.start), ("s", escape.saddle)):
        hessian = landscape.gains[:, None] * (np.eye(len(point)) - landscape.slopes(point))
        radii = [
            named(f"rho_{place}{i + 1}", r) if r else sympy.S.Zero for i, r in enumerate(point)
        ]
        curvatures = [named(f"k_{place}{i + 1}", k) for i, k in enumerate(hessian.diagonal())]
        determinant = named(f"H_{place}", np.linalg.det(hessian))
        dimensions = landscape.dimensions.tolist()
        weights.append(_weight(radii, curvatures, determinant, dimensions, escape.mirrored))
    return langer_time(weights[0], weights[1], _rate / N_eff), values


def cubic_time(dimensions: tuple[int, ...], origin: int = 0) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the switching time and its barrier B in closed form, for modes of one gain.

    One mode means the passage between the two signs of the mean. It needs B >> 1 and tau B << 1.

    Args:
        dimensions: For each of one or two modes, 2 if it is a wave and 1 if it is the mean.
        origin: The index of the mode on which the passage starts.

    Examples:
        >>> cubic_time((2, 2))
        (3*sqrt(pi)*N*exp(B)/(4*sqrt(B)*tau), N*tau**2/(6*sigma**2))
    """
    origin = whole_number(origin, "origin", 0, len(amplitudes(dimensions)) - 1)
    return _cubic_time(tuple(map(int, dimensions)), origin)


@cache
def _cubic_time(dimensions: tuple[int, ...], origin: int) -> tuple[sympy.Expr, sympy.Expr]:
    radii = amplitudes(dimensions)
    rms = {r: r / sympy.sqrt(shape_moment(2, d)) for r, d in zip(radii, dimensions, strict=True)}
    # Amplitudes in units of sqrt(tau) and V in units of tau^2 leave only numbers to work with.
    potential = cubic_potential(dimensions, (sympy.S.One,) * len(radii)).xreplace(rms)

    def state(on: Sequence[sympy.Symbol]) -> tuple[sympy.Expr, sympy.Expr, sympy.Matrix]:
        squares = {r: sympy.sqrt(r) if r in on else 0 for r in radii}
        linear = potential.xreplace(squares)
        solved = sympy.solve([linear.diff(r) for r in on], on, dict=True)[0] if on else {}
        point = {r: sympy.sqrt(solved.get(r, 0)) for r in radii}
        hessian = sympy.hessian(potential, radii).xreplace(point)
        parts = list(point.values()), list(hessian.diagonal()), abs(hessian.det())
        return potential.xreplace(point), _weight(*parts, dimensions, len(radii) == 1), hessian

    bottom, well, _ = state([radii[origin]])
    top, saddle, hessian = state(radii if len(radii) == 2 else [])
    rate = -2 * tau * min(hessian.eigenvals()) / N
    time = langer_time(well, saddle, rate).subs(T, (top - bottom) / B)
    return time, (top - bottom) * tau**2 * N / sigma**2


def log_value(formula: sympy.Expr, values: dict[sympy.Symbol, float]) -> float:
    """Return the logarithm of a time that is a prefactor times exp(B)."""
    return math.log(float((formula / sympy.exp(B)).xreplace(values))) + values[B]
