"""All fixed points of any network, with their stability."""

import cmath
import math
from dataclasses import field
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
from flint import arb

from ...core import display
from ...core.arrays import FloatArray, float_series, read_only
from ...core.errors import SgenError, brief
from ...core.precision import checked_digits, midpoint, to_ball, working_precision
from ...core.records import Plottable
from ...model.network import Model, checked_model
from ..arithmetic.diagonal import BallNetwork, Diagonal, in_balls
from ..arithmetic.formulas import from_mpf, has_digits
from ..arithmetic.roots import Unresolved
from ..polynomials import multipliers as roots
from .kinks import on_a_kink
from .search import fixed_levels
from .stability import Linearisation, Stability, judge, linearise, pushes_away

_FLOAT_DIGITS = 17
_TRIFLE = 1e-13
# Up to here, finding all multipliers is quick enough to do unasked.
_FEW_LAGS = 256
_UNRESOLVED = (
    "the fixed points could not be told apart: over a wide range g(x, ..., x) is too close to "
    "x, or crosses it too often; remove units that cancel each other, lower the gain, "
    "or give a range as within="
)


class FixedPoint(Plottable):
    """A constant solution. Its multipliers are computed when first asked for.

    Attributes:
        value: The solution in the data's units.
        level: The same on the network's scale.
        stable: True, False, or ``None`` if marginal or undecided.
        stability: ``"stable"``, ``"unstable"``, ``"marginal"`` (the largest multiplier is on the
            unit circle) or ``"undecided"`` (on a kink).
        slopes: The derivatives of g by lag. On a kink or a jump, or beyond float64, there are none,
            and no multipliers.
        model: The model that it belongs to.
        enclosure: Proven bounds on the level.
    """

    value: Any
    level: Any
    stable: bool | None
    stability: Stability
    slopes: FloatArray | None = field(repr=False)
    model: Model = field(repr=False)
    enclosure: tuple[mpmath.mpf, mpmath.mpf] = field(repr=False)
    digits: int | None = field(default=None, repr=False)

    @property
    def _few_lags(self) -> bool:
        return self.slopes is not None and len(np.trim_zeros(self.slopes, "b")) <= _FEW_LAGS

    @cached_property
    def multipliers(self) -> Any:
        """The N eigenvalues of the Jacobian, largest first: an array, or with digits a tuple."""
        if self.slopes is None:
            return read_only(np.empty(0, complex))
        if self.digits is not None:
            return self._precise_multipliers(self.digits)
        found, accurate = roots.float_multipliers(self.slopes)
        if not accurate and self._few_lags:
            found = np.array(self._precise_multipliers(_FLOAT_DIGITS), dtype=complex)
        return read_only(found)

    def _precise_multipliers(self, digits: int) -> tuple[mpmath.mpc, ...]:
        diagonal = Diagonal(self.model)
        with working_precision(diagonal.resolution + 2 * digits):
            network = BallNetwork(diagonal)
            level = from_mpf(self.enclosure[0]).union(from_mpf(self.enclosure[1]))
            balls = roots.ball_multipliers(network.slopes(level, network.gain), digits)
        with working_precision(digits):
            found = [mpmath.mpc(midpoint(ball.real), midpoint(ball.imag)) for ball in balls]
        return tuple(found[index] for index in roots.sorting(np.array(found, dtype=complex)))

    @cached_property
    def leading_multiplier(self) -> complex | None:
        """The largest multiplier, in float64, for any N."""
        if self.slopes is None:
            return None
        if not self._few_lags:
            return roots.leading_multiplier(self.slopes)
        return complex(
            self.replace(digits=None).multipliers[0] if self.digits else self.multipliers[0]
        )

    @property
    def half_life(self) -> float | None:
        """The steps in which a small disturbance of a stable point halves."""
        leading = self.leading_multiplier if self.stable else None
        if leading is None:
            return None
        size = abs(leading)
        if size > 1 - 1e-9 and self._few_lags:
            digits = Diagonal(self.model).resolution // 2
            with working_precision(digits):
                return float(-1 / mpmath.log(max(map(abs, self._precise_multipliers(digits))), 2))
        return 0.0 if size == 0 else -1 / math.log2(size) if size < 1 else math.inf

    @property
    def period(self) -> float | None:
        """The period in steps at which a small disturbance rings; ``None`` if it does not."""
        angle = abs(cmath.phase(self.leading_multiplier or 1))
        return 2 * math.pi / angle if angle > 1e-12 else None

    def rows(self) -> list[tuple[str, Any]]:
        derived = [("leading multiplier", self.leading_multiplier), ("half-life", self.half_life)]
        rows = [("value", self.value), ("stability", self.stability), *derived]
        return [row for row in [*rows, ("period", self.period)] if row[1] is not None]

    def to_dict(self) -> dict[str, Any]:
        names = ("leading_multiplier", "half_life", "period")
        listed = self.multipliers if self.model.lags <= 2 * _FEW_LAGS else None
        derived = {name: getattr(self, name) for name in names} | {"multipliers": listed}
        return super().to_dict() | display.plain(derived)


def fixed_points(
    model: Model, digits: int | None = None, within: Any = None
) -> tuple[FixedPoint, ...]:
    """Return every solution of ``g(x, ..., x) = x``, ascending, each once.

    Interval bounds clear the real line of all but small ranges, and ball arithmetic isolates the
    roots in those, so that close pairs and multiple roots are not missed. A continuum, or more than
    10,000, is an ``SgenError``.

    Args:
        model: Any model whose inside is known, with numbers for its parameters.
        digits: The correct digits of mpmath values, up to 2,000; by default values are floats.
        within: ``(low, high)`` in the data's units, to search that range alone.

    Examples:
        >>> import sgen_theory as sg
        >>> [(round(p.value, 6), p.stable) for p in fixed_points(sg.perceptron([2]))]
        [(-0.957504, True), (0.0, False), (0.957504, True)]
        >>> round(fixed_points(sg.perceptron([0.8]))[0].half_life, 2)
        3.11
    """
    digits = None if digits is None else checked_digits(digits)
    wanted = digits or _FLOAT_DIGITS
    span = None if within is None else _widened(*checked_range(checked_model(model), within))

    def solve(network: BallNetwork) -> tuple[FixedPoint, ...]:
        levels = fixed_levels(network, span)
        if not all(has_digits(level, wanted) for level in levels):
            raise Unresolved
        return tuple(_fixed_point(network, level, digits) for level in levels)

    return in_balls(checked_model(model), 2 * wanted, solve, _UNRESOLVED)


def checked_range(model: Model, within: Any) -> tuple[float, float]:
    """Return a range in the data's units on the network's scale."""
    ends = float_series(within, "within")
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise SgenError(f"within must be (low, high), with low below high, not {brief(within)}")
    low, high = model.from_data(ends).tolist()
    return low, high


def _widened(low: float, high: float) -> tuple[float, float]:
    """Return a range a trifle wider, so that it holds its ends."""
    return low - _TRIFLE * (abs(low) or high), high + _TRIFLE * (abs(high) or -low)


def _fixed_point(network: BallNetwork, level: arb, digits: int | None) -> FixedPoint:
    linear = linearise(network, level, network.gain)
    if not np.isfinite(linear.slopes).all():  # beyond float64, or on the edge of the domain
        # With every multiplier in the unit disc, no slope exceeds 2^N. A larger one is as a jump.
        lags = network.model.lags
        steep = any(abs(slope) > arb(2) ** lags for slope in network.slopes(level, network.gain))
        linear = Linearisation(np.zeros(lags), np.full(lags, np.inf), steep)
    stability = judge(network, level, network.gain, linear)
    if stability in ("marginal", "undecided") and pushes_away(network, level, linear.exists):
        stability = "unstable"
    if stability == "undecided" and np.isfinite(linear.doubt).all():
        stability = on_a_kink(network, level)
    enclosure = midpoint(level.lower()), midpoint(level.upper())
    value = in_data_units(network.model, level)
    with working_precision(digits or _FLOAT_DIGITS):
        value, centre = [+x if digits else float(x) for x in (value, midpoint(level))]
    stable = {"stable": True, "unstable": False}.get(stability)
    slopes = linear.slopes if linear.exists else None
    return FixedPoint(value, centre, stable, stability, slopes, network.model, enclosure, digits)


def in_data_units(model: Model, level: arb) -> mpmath.mpf:
    """Return a level as ``model.to_data`` would, at the working precision."""
    if model.transform is None:
        return midpoint(level)
    power = to_ball(model.transform.power)
    if power.is_zero():
        return mpmath.exp(midpoint(level))
    base = 1 + power * level
    if base > 0 or (base < 0 and model.transform.signed):
        return midpoint(base.sgn() * abs(base) ** (1 / power))
    return mpmath.mpf(0 if power > 0 else "inf")
