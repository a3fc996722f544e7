"""The gain, or the value of another parameter, at which a fixed point loses stability, and how."""

import math
from functools import partial
from typing import Any

import mpmath
import numpy as np
from flint import arb, ctx

from ...core.errors import SgenError, brief
from ...core.exact import Number, exact
from ...core.precision import checked_digits, midpoint, to_mpf, working_precision
from ...core.records import Record
from ...model.network import Model, checked_model
from ..arithmetic.diagonal import BallNetwork, Diagonal, in_balls
from ..arithmetic.formulas import has_digits, sign, snapped
from ..arithmetic.roots import Unresolved
from ..bifurcations.local import Local
from ..bifurcations.parameter import as_leaf, is_gain, varied
from ..bifurcations.walk import kind_of
from ..characteristic import is_bent, resting_level, unit_slopes
from ..fixed_points import FixedPoint, in_data_units
from ..fixed_points.stability import judge, linearise
from ..modes.first_resonance import first_resonance
from ..polynomials.circle import count_outside
from ..polynomials.crossings import crossings, frequency_of
from .any_parameter import onset_along, onset_past_unit_root
from .branch import Branch
from .enclosures import CUSP_WIDTH, Enclosed, moving_onset, resting_onset
from .result import Kind, Onset, remark_on

_UNRESOLVED = (
    "the onset could not be enclosed: it is degenerate to rounding error, with multipliers "
    "that graze the circle or many that cross almost together; change a weight slightly"
)


def gain_side(model: Model) -> int:
    """Return -1 for a gain that is known to be negative, and otherwise 1."""
    return -1 if model.gain.is_nonpositive and not model.gain.is_zero else 1


def onset(
    model: Model, digits: int = 30, parameter: str | None = None, until: Number | None = None
) -> Onset:
    """Return the first gain at which the fixed point continued from gain 0 loses stability.

    For a perceptron at the origin, ``1/gain`` is the largest real value of
    ``F'(0) sum_j W_j exp(-i w j)`` (Priel & Kanter, eq. 10). The scan over w is bounded, so no
    window of instability is too narrow, and ball arithmetic encloses the result. Any network is
    allowed. Only the sign of the model's own gain counts: a negative one has a negative onset.
    Fourier weights with symbols give eq. 11, or with a phase the asymptotic onset of eq. 20,
    which ``remark`` then says.

    For another ``parameter``, and for a delay map's, the stable fixed point nearest the history's
    last value is followed from the parameter's own value, upward or as far as ``until``.

    Args:
        model: A network or a delay map.
        digits: The number of correct digits.
        parameter: The name or symbol that varies; by default the gain, or a map's only parameter.
        until: The value at which the search ends.

    Examples:
        >>> import sympy, sgen_theory as sg
        >>> onset(sg.perceptron([0.5, -1]), digits=12)
        Onset(gain=1.0, frequency=1.31811607165, kind=hopf, value=0.0, remark=None, conditions=None)
        >>> onset(sg.perceptron(sg.fourier(*sympy.symbols("N K a", positive=True)))).gain
        2/(N*a)
        >>> found = onset(sg.delay_map("r*x1*(1 - x1)", r=2), until=0)
        >>> float(found.critical), found.kind
        (1.0, 'transcritical')
    """
    digits, name = checked_digits(digits), varied(model, parameter)
    end = None if until is None else exact(until, "until")
    if not is_gain(model, name):
        return onset_along(checked_model(model), name, end, digits)
    if end is not None:
        return _gain_onset_until(checked_model(model.with_gain(1)), end, digits)
    if model.gain != gain_side(model):
        model = model.with_gain(gain_side(model))
    if model.free_symbols:
        return _symbolic_onset(model)
    neutral = model.shortcut is not None and count_outside(model.shortcut_values) is None
    if neutral and (found := onset_past_unit_root(model, digits)) is not None:
        return found
    return in_balls(model, 3 * digits // 2, partial(_numeric_onset, digits=digits), _UNRESOLVED)


def _gain_onset_until(model: Model, end: Any, digits: int) -> Onset:
    if end == 0:
        raise SgenError("the gain is followed from 0; give a negative or a positive until")
    found = onset(model.with_gain(end), digits)
    with working_precision(digits):
        if found.enclosure is None or min(map(abs, found.enclosure)) <= abs(to_mpf(end)):
            return found
    return Onset(None, None, "none", remark=f"the fixed point is stable up to gain {float(end):g}")


def _symbolic_onset(model: Model) -> Onset:
    level = resting_level(model)
    slopes = [model.gain * slope for slope in unit_slopes(model, level)]
    resonance, conditions = first_resonance(model, slopes)
    kind: Any = resonance.kind
    if resonance.frequency == 0 and is_bent(model, level):
        kind = "transcritical"
    waves = (wave for row in model.body.bank.rows for wave in getattr(row, "components", ()))
    causes = ["asymptotic" * resonance.asymptotic, "whole" * any(not w.K.is_integer for w in waves)]
    gain, value = model.gain / resonance.height, None if model.transform else level
    return Onset(gain, resonance.frequency, kind, value, remark_on(causes), conditions, level)


def _numeric_onset(network: BallNetwork, digits: int) -> Onset:
    level, rising = _start(network), network.gain > 0
    side = "positive" if rising else "negative"
    never = Onset(None, None, "none", remark=f"the fixed point is stable at every {side} gain")
    if level.is_zero() or not any(map(sign, network.sums)):
        found, cause = resting_onset(network, level), ""
        real_kind: Kind = "pitchfork"
        if found and found.half_turns.is_zero() and sign(network.excess(level, 2)[2]):
            cause = real_kind = "transcritical"
    else:
        branch, drive, found, cause = Branch(network.diagonal), 0.0, None, ""
        while found is None and (event := branch.follow(drive, rising=rising)):
            if abs(event.place.drive) < abs(drive):
                raise Unresolved
            found, cause = moving_onset(network, event), event.cause
            drive = event.place.drive * (1 + CUSP_WIDTH)
        real_kind = "fold"
    return never if found is None else _record(network.model, found, real_kind, cause, digits)


def _start(network: BallNetwork) -> arb:
    """Return the fixed point at gain 0, after checking that it can be continued."""
    zero = arb(0)
    if judge(network, zero, zero, linearise(network, zero, zero)) != "stable":
        raise SgenError(
            "there is no onset: the shortcut alone has a multiplier on or outside the unit circle, "
            "so no fixed point is stable at gain 0; use fixed_points for the model's own gain"
        )
    level = snapped(-network.excess(zero, 0)[0] / network.leak)
    small = network.gain * arb(10) ** (-ctx.dps // 4)
    moved = network.output(small * level, 0)[0] / network.leak + level
    if not linearise(network, level, small).exists or abs(moved) > abs(small).sqrt() * abs(level):
        raise SgenError(
            "there is no onset to compute: the fixed point starts on a kink or jump of an "
            "activation, where it has no multipliers; use fixed_points or long_run instead"
        )
    return level


def _record(model: Model, found: Enclosed, real_kind: Kind, cause: str, digits: int) -> Onset:
    frequency = found.half_turns * arb.pi()
    if not (has_digits(found.gain, digits) and has_digits(frequency, digits)):
        raise Unresolved
    causes = [cause, "simultaneous" * found.simultaneous, "tangent" * found.tangent]
    if found.level.is_finite():
        level, value = midpoint(found.level), in_data_units(model, found.level)
    else:
        level = mpmath.mpf(float(found.level))
        value = mpmath.mpf(float(model.to_data(float(level))))
    kind = kind_of(float(frequency), real_kind)
    with working_precision(digits):
        # Widened, so that it also holds the rounded gain.
        proven = found.proven * arb(1, arb(10) ** -(digits + 10))
        bounds = midpoint(proven.lower()), midpoint(proven.upper())
        numbers = midpoint(found.gain), midpoint(frequency), kind, +value
        return Onset(*numbers, remark_on(causes), None, +level, found.simultaneous, bounds, digits)


class Margins(Record):
    """The nearest bifurcations of a fixed point ``below`` and ``above`` the model's ``gain``.

    Each is ``None`` if there is none on that side.
    """

    gain: float
    below: Onset | None
    above: Onset | None

    @property
    def nearest(self) -> Onset | None:
        """The one that takes the smaller change of gain."""
        found = [side for side in (self.below, self.above) if side is not None]
        return min(found, key=lambda side: abs(side.gain - self.gain), default=None)


def gain_margins(point: FixedPoint) -> Margins:
    """Return the gains, in float64, at which a multiplier of this point next meets the circle.

    The point may be stable or not. It is followed in both directions, but not through gain 0.

    Args:
        point: One of ``fixed_points(model)``, for a network.

    Examples:
        >>> import sgen_theory as sg
        >>> margins = gain_margins(sg.fixed_points(sg.perceptron([0.5, -1], gain=0.8))[0])
        >>> margins.below, round(margins.above.gain, 9), margins.above.kind
        (None, 1.0, 'hopf')
    """
    if not isinstance(point, FixedPoint):
        raise SgenError(f"expected one of fixed_points(model), not {brief(point)}")
    if point.slopes is None:
        raise SgenError("the fixed point is on a kink or jump, so it has no multipliers to follow")
    model = point.model
    if model.formula is not None:
        raise SgenError("a delay map has no gain; use onset with parameter= and until=")
    if not model.body.bank.values.any():
        return Margins(model.gain_value, None, None)
    branch = Branch(Diagonal(model))
    try:
        return Margins(model.gain_value, *(_next(branch, point, way) for way in (-1, 1)))
    except Unresolved:
        raise SgenError(
            "multipliers stay on the unit circle over a range of gains; change a weight slightly"
        ) from None


def _next(branch: Branch, point: FixedPoint, way: int) -> Onset | None:
    model, level, gain = point.model, float(point.level), point.model.gain_value
    slopes = np.asarray(point.slopes)
    resting = level == 0 or branch.leak == 0 or not branch.sums.any()
    real_kind: Kind = "pitchfork" if resting else "fold"
    if (
        level == 0
        and Local(as_leaf(model, "gain"), ["gain"]).at([0, 1]).excess_series([[1], [0]], 2)[2, 0]
    ):
        real_kind = "transcritical"
    leading = point.leading_multiplier if abs(1 - slopes.sum()) > 1e-13 else 1
    if point.stability == "marginal" or leading == 1:
        frequency = abs(float(np.angle(leading or 1)))
        return _float_onset(model, gain, frequency, level, real_kind)
    if not resting:
        event = branch.follow(gain * level, rising=way > 0)
        if event is None:
            return None
        place, cause = event.place, event.cause
        level = {"escape": place.level * math.inf, "merger": 0.0}.get(cause, place.level)
        kind: Kind = "pitchfork" if cause == "merger" else "fold"
        found = _float_onset(model, place.gain, event.frequencies[0], level, kind)
        return found.replace(remark=remark_on([cause]))
    per_gain = model.with_gain(1).gradient(np.full(model.lags, gain * level))
    limit = abs(gain) if gain * way < 0 else math.inf
    ahead = crossings(slopes, way * (per_gain - model.shortcut_values), limit)
    if not ahead or 1 / ahead[0].rate > limit * (1 - 1e-6):
        return None
    critical = gain + way / ahead[0].rate
    level *= gain / critical if branch.leak == 0 else 1  # then the drive is what stays
    return _float_onset(model, critical, frequency_of(ahead[0]), level, real_kind)


def _float_onset(model: Model, gain: float, frequency: float, level: float, kind: Kind) -> Onset:
    return Onset(
        gain, frequency, kind_of(frequency, kind), float(model.to_data(level)), level=level
    )
