"""What it costs that an amplitude is an average over a window, and so remembers its past."""

import math
from functools import cache
from typing import Any

import numpy as np
import sympy

from ...core.precision import working_precision

g, x = sympy.symbols("g x", real=True)

# A window mean wanders less, over short times, than the diffusion that describes it, so it first
# reaches a level as if that lay further off, by (MILNE_LENGTH + OVERSHOOT/sqrt(N)) sigma/sqrt(N).
# At a saddle with the slope g, that is less by a factor 1 + SADDLE_SHRINKING (g - 1). The numbers
# belong to the linear recursion y = g mean(last N values) + noise, and to no network;
# studies/milne_length.py computes them.
MILNE_LENGTH, OVERSHOOT, SADDLE_SHRINKING = 0.521, 0.61, 0.58


def boundary_shift(lags: int, slope: float = 1.0) -> float:
    """Return how far beyond its place a threshold on a window amplitude seems to lie, per sigma."""
    level = MILNE_LENGTH / math.sqrt(lags) + OVERSHOOT / lags
    return level / (1 + SADDLE_SHRINKING * (slope - 1))


@cache
def rate_equation() -> sympy.Eq:
    """Return the condition that exp(x t/N) is g times its own average over the last N steps.

    Examples:
        >>> rate_equation()
        Eq(g*(exp(x) - 1)*exp(-x)/x, 1)
    """
    age = sympy.Symbol("age", positive=True)
    growth = sympy.Symbol("x", positive=True)
    average = sympy.integrate(sympy.exp(-growth * age), (age, 0, 1)).subs(growth, x)
    return sympy.Eq(g * sympy.together(average), 1)


def rate_formula(branch: int) -> sympy.Expr:
    """Return a root x(g) of ``rate_equation``: (x - g) exp(x - g) = -g exp(-g) defines W."""
    return g + sympy.LambertW(-g * sympy.exp(-g), branch)


def window_rate(slope: float, branch: int | None = None) -> complex:
    """Return x, such that a direction with this slope g grows like exp(x t/N_eff).

    It is 2 (g - 1) near g = 1. ``branch`` picks a root other than the leading one.

    >>> round(window_rate(0.5).real, 6)
    -1.256431
    """
    if branch is None:
        branch = 0 if slope > 1 else -1
    with working_precision(25):
        return complex(rate_formula(branch).evalf(30, subs={g: sympy.Float(slope, 40)}))


@cache
def _speed_table() -> tuple[Any, Any]:
    rates = np.linspace(-6, 6, 1200)  # an even count steps over 0/0
    slopes = sympy.lambdify(x, g / rate_equation().lhs, "numpy")(rates)
    return slopes, rates / (2 * (slopes - 1))


def speed_factor(slopes: Any) -> Any:
    """Return x(g)/(2 (g - 1)): how much faster amplitudes move than they would without memory.

    Memory leaves the stationary law alone, and to first order multiplies drift and diffusion by
    this factor at the local slope g. At a saddle it is exact (Grote & Hynes's factor).
    """
    return np.interp(slopes, *_speed_table())
