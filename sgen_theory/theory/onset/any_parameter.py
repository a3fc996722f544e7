"""The onset in any parameter: a walk in float64 finds it, and Newton's method gives its digits."""

import math
from contextlib import suppress
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, ctx

from ...core.errors import SgenError
from ...core.exact import to_float
from ...core.precision import midpoint, to_ball, working_precision
from ...model.family import require_range
from ...model.network import Model
from ..arithmetic.diagonal import BallNetwork, in_balls
from ..arithmetic.formulas import has_digits, sign, snapped
from ..arithmetic.roots import Unresolved
from ..bifurcations import conditions
from ..bifurcations.arclength import Lost, polished
from ..bifurcations.local import Local
from ..bifurcations.parameter import as_leaf
from ..bifurcations.starts import nearest_first, open_end, own_value, stable_start, walk_from
from ..bifurcations.walk import Change, Walk
from ..fixed_points import in_data_units
from .result import Onset, remark_on

# The walk goes this share further than asked, so that an onset at its very end is found.
_BEYOND = 1e-7
# A point that runs away with D(0) below this does so because a multiplier reaches 1.
_NEUTRAL = 1e-6
_DEGENERATE = (
    "the onset is too degenerate for Newton's method to give it these digits; ask for fewer, or "
    "change another parameter slightly"
)


def onset_along(model: Model, name: str, until: sympy.Expr | None, digits: int) -> Onset:
    """Return the first loss of stability from the parameter's own value, upward or to ``until``."""
    value = own_value(model, name)
    symbol = model.family and model.family.symbols.get(name)
    ceiling = 0.0 if symbol and symbol.is_nonpositive and value < 0 else open_end(value, 1)
    end = ceiling if until is None else to_float(until)
    if end == value:
        raise SgenError(f"until is the model's own {name}, {value:g}; give another value")
    require_range(model.family, name, value, end)
    start = stable_start(model, name).level, value
    return _first_loss(Local(model, [name]), start, end, digits)


def onset_past_unit_root(model: Model, digits: int) -> Onset | None:
    """Return the gain's onset if the shortcut alone is neutral, but a small gain stabilises it.

    The model's gain is 1 or -1.
    """
    plain = Model(model.layers, model.gain, model.shortcut, transform=model.transform)
    local, sizes = Local(as_leaf(plain, "gain"), ["gain"]), abs(model.body.bank.values)
    pull = float((sizes @ np.arange(1, model.lags + 1)).max())
    for share in (1e-3, 1e-6) if pull else ():
        gain = model.gain_value * share / pull
        with suppress(SgenError):
            stable = [point for point in nearest_first(plain.with_gain(gain)) if point.stable]
            if stable:
                break
    else:
        return None
    return _first_loss(local, (stable[0].level, gain), open_end(gain, model.gain_value), digits)


def _first_loss(local: Local, start: tuple[float, float], end: float, digits: int) -> Onset:
    (name,), way = local.names, end - start[1]
    walk, point = walk_from(local, start, end + _BEYOND * way), np.array(start)
    try:
        for station in walk.stations(start, [0, way]):
            point, change = station.point, station.change
            if change is not None:
                if (change.point[1] - end) / way > 1e-3 * _BEYOND:
                    break
                return _with_digits(walk, change, digits)
            if 0 < station.outside < math.inf:
                raise Lost("a multiplier lingers on the unit circle, and then leaves it")
    except Lost as reason:
        raise SgenError(
            f"the fixed point is stable as far as {name} = {point[1]:.9g}, where it is "
            f"{point[0]:.6g}, but cannot be followed further: {reason}; give an until short of that"
        ) from None
    remark = f"the fixed point is stable as far as {name} = {end:g}"
    if abs(point[0]) >= walk.far:
        if abs(local.at(point).gradient[0]) < _NEUTRAL:
            escape = Change("fold", point, 0.0, 0.0, station.tangent, cause="escape")
            return _with_digits(walk, escape, digits)
        remark = (
            f"the fixed point is stable until it passes {point[0]:.3g}, at {name} = {point[1]:g}"
        )
    return Onset(None, None, "none", remark=remark, parameter=name)


def _with_digits(walk: Walk, change: Change, digits: int) -> Onset:
    model, (name,) = walk.local.model, walk.local.names

    def solve(_: BallNetwork) -> Onset:
        try:
            level, critical, frequency = _solution(walk, change)
        except Lost:
            raise Unresolved from None
        if not all(has_digits(each, digits) for each in (critical, frequency)):
            raise Unresolved
        kind: Any = change.kind
        causes = [change.cause]
        if kind in ("pitchfork", "transcritical"):
            place = walk.local.at([level, critical])
            kind = "transcritical" if sign(place.curvature[0, 0]) else "pitchfork"
            causes.append("imperfect" * abs(sign(place.excess)))
        if change.cause == "escape":
            centre = mpmath.inf * sign(level)
            value = mpmath.mpf(float(model.to_data(float(centre))))
        elif has_digits(level, digits):
            centre, value = midpoint(level), in_data_units(model, level)
        else:
            raise Unresolved
        with working_precision(digits):
            wide = critical * arb(1, arb(10) ** -(digits + 10))
            numbers = midpoint(critical), midpoint(frequency), kind, +value, remark_on(causes)
            bounds = midpoint(wide.lower()), midpoint(wide.upper())
            together = change.cause == "simultaneous"
            return Onset(*numbers, None, +centre, together, bounds, digits, name)

    return in_balls(model, 2 * digits, solve, _DEGENERATE)


def _solution(walk: Walk, change: Change) -> list[arb]:
    """Return the level, the parameter and the frequency of a change, to half the working digits."""
    local, start, scale = walk.local, list(change.point), list(walk.scale(change.point))
    frequency, digits = arb.pi() * int(change.frequency == math.pi), ctx.dps // 2 - 5
    if change.cause == "escape":
        far = arb(start[0]) * arb(10) ** (digits + 5)
        crossing = conditions.real_crossing(local, 0)
        (critical,) = polished(
            lambda point: (crossing([far, *point])[0][1:], None), start[1:], scale[1:], digits
        )
        return [far, snapped(critical), frequency]
    if change.kink is not None:
        index, unit, kink = change.kink
        equations = conditions.on_kink(local, index, unit, to_ball(kink))
        frequency = arb(change.frequency) if change.kind == "hopf" else frequency
    elif change.kind == "hopf":
        equations = conditions.complex_crossing(local)
        start, scale = [*start, change.frequency], [*scale, 1.0]
    elif change.kind in ("fold", "flip"):
        equations = conditions.real_crossing(local, change.kind == "flip")
    else:
        equations = conditions.saddle(local)
    return [*map(snapped, polished(equations, start, scale, digits)), frequency][:3]
