"""The ladder of passage times between the wells of competing modes."""

import math
from collections.abc import Iterator

import numpy as np
import sympy

from . import backward, kramers
from .escape import Escape
from .memory import g, x
from .potential import N, N_eff, amplitudes, sigma, tau
from .results import BACKWARD, CUBIC, FULL, PUBLISHED, Rung, steps_from
from .update import Sequential

# Past this the corrections to Kramers-Langer have stopped changing, and no grid is needed.
_HIGHEST_GRID_BARRIER = 1e4


def published_law() -> sympy.Expr:
    """Return Priel & Kanter's law, exponential in sqrt(N). The constants a and b are not given."""
    a, b = sympy.symbols("a b", positive=True)
    return a * N * sympy.exp(b * sympy.sqrt(N))


def backward_equation(dimensions: tuple[int, ...]) -> sympy.Eq:
    """Return the equation of the mean time t, which is zero on the event's boundary.

    h is the amplitude of the output. The right side is the memory factor at h's largest slope g.

    Args:
        dimensions: For each of one or two modes, 2 if it is a wave and 1 if it is the mean.

    Examples:
        >>> backward_equation((1,)).rhs
        (2 - 2*g)/x(g)
    """
    radii = amplitudes(dimensions)
    time = sympy.Function("t")(*radii)
    generator = sympy.S.Zero
    for r, d in zip(radii, dimensions, strict=True):
        force = sympy.Function(f"h_{r.name[-1]}")(*radii) - r
        spread = time.diff(r, 2) + (d - 1) * time.diff(r) / r
        generator += 2 / N_eff * force * time.diff(r) + 2 * d * sigma**2 / N_eff**2 * spread
    return sympy.Eq(generator, -2 * (g - 1) / sympy.Function(x.name)(g))


def backward_rung(
    escape: Escape, rule: Sequential, variance: float, event: str, change: float
) -> Rung:
    """Return the top of the ladder. ``change`` is added to the barrier."""
    loud = max(variance, escape.action / _HIGHEST_GRID_BARRIER)
    time = backward.log_time(escape, loud, event, rule)
    well, saddle = (rule.occupancy(escape.landscape, p) for p in (escape.start, escape.saddle))
    time += math.log(well / saddle / rule.duration) + change
    if loud > variance:
        quiet_time, loud_time = (kramers.full_time(escape, v) for v in (variance, loud))
        time += kramers.log_value(*quiet_time) - kramers.log_value(*loud_time)
    formula = backward_equation(tuple(escape.landscape.dimensions.tolist()))
    return Rung(BACKWARD, steps_from(time), escape.action / variance + change, formula)


def rungs(
    escape: Escape, rule: Sequential, variance: float, event: str, change: float
) -> Iterator[Rung]:
    """Yield the ladder, crudest first. ``change`` is added to the barrier of the last two rungs.

    Kramers-Langer reaches the separatrix in half the time of a switch.
    """
    landscape = escape.landscape
    share = sympy.Rational(1, 2 if event == "separatrix" else 1)
    dimensions = tuple(landscape.dimensions.tolist())
    barrier = escape.action / variance + change

    def rung(method: str, log_time: float, height: float, formula: sympy.Basic) -> Rung:
        return Rung(method, steps_from(log_time - math.log(rule.duration)), height, formula)

    yield Rung(PUBLISHED, None, None, published_law())
    if np.ptp(landscape.gains) < 1e-6:
        time, height = kramers.cubic_time(dimensions, escape.origin)
        values = {N: rule.size, tau: float(landscape.gains[0] - 1), sigma: math.sqrt(variance)}
        values[kramers.B] = float(height.xreplace(values))
        log_time = kramers.log_value(share * time, values)
        yield rung(CUBIC, log_time, values[kramers.B], share * time.subs(kramers.B, height))
    time, values = kramers.full_time(escape, variance)
    if np.abs(landscape.principal_slopes(escape.saddle) - 1).min() > 1e-9:
        yield rung(FULL, kramers.log_value(share * time, values) + change, barrier, share * time)
    yield backward_rung(escape, rule, variance, event, change)
