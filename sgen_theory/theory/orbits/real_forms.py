"""Normal forms at a real multiplier: the flip, the fold, and the crossings of two curves."""

from typing import Any

from flint import arb, ctx

from ..arithmetic.formulas import from_mpf, sign, snapped
from ..arithmetic.roots import Unresolved
from ..bifurcations import coefficients, conditions
from ..bifurcations.arclength import Lost, polished
from ..bifurcations.local import Local
from ..onset import Onset
from .expansion import Linear, Point, unit_of


def real_form(local: Local, first: Onset, start: float) -> dict[str, arb]:
    """Return the ``coefficient`` and the ``unfolding`` at an onset that is reached from a start."""
    flips, crossing = first.kind == "flip", first.kind in ("pitchfork", "transcritical")
    equations = conditions.saddle(local) if crossing else conditions.real_crossing(local, flips)
    rough = [from_mpf(first.level), from_mpf(first.critical)]
    try:
        scale = [abs(float(each)) or 1.0 for each in rough]
        level, value = map(snapped, polished(equations, rough, scale, ctx.dps // 2))
    except Lost:
        raise Unresolved from None
    place, unit = local.at([level, value]), unit_of(value)
    if flips:
        linear = Linear(local, Point(level, value, arb(1)))
        cubic, quintic = coefficients.flip(place, 2)
        found = {"lyapunov_coefficient": cubic, "second_lyapunov_coefficient": quintic}
        return found | {"coefficient": cubic, "unfolding": (linear.drive / linear.delay).real}
    delay = place.characteristic(arb(0)).by_frequency.imag
    square, cubic = coefficients.fold(place, 2)
    (by_level, mixed), (_, by_value) = place.curvature
    rate: Any = mixed / delay if first.kind == "pitchfork" else place.gradient[1] / delay
    if first.kind == "transcritical":  # on the curve that loses its stability
        rate = (mixed**2 - by_level * by_value).sqrt() / abs(delay) * sign(value - start)
    return {"coefficient": cubic if first.kind == "pitchfork" else square, "unfolding": rate * unit}
