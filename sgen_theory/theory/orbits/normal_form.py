"""The normal form at an onset; above all, how an oscillation grows just past it."""

import cmath
import math
from contextlib import suppress
from dataclasses import field
from functools import cache, cached_property
from typing import Any, Literal

import mpmath
import sympy
from flint import acb, arb

from ...core import display
from ...core.errors import SgenError, brief
from ...core.exact import Number, exact
from ...core.precision import checked_digits, midpoint, to_mpf, working_precision
from ...model.network import Model
from ..arithmetic.diagonal import BallNetwork, in_balls
from ..arithmetic.formulas import has_digits, sign, snapped
from ..arithmetic.roots import Unresolved
from ..bifurcations.coefficients import neimark_sacker
from ..bifurcations.local import Local
from ..bifurcations.parameter import AtParameter, as_leaf, is_gain, varied
from ..bifurcations.starts import own_value
from ..fixed_points import FixedPoint
from ..onset import Onset, onset
from .continuation.start import smooth_model
from .expansion import Expansion, Point, critical_point, largest_unit
from .law_range import largest_excess
from .real_forms import real_form

A, epsilon = sympy.Symbol("A", positive=True), sympy.Symbol("epsilon", real=True)
Criticality = Literal["supercritical", "subcritical", "degenerate"]
_WITHHELD = "the generic amplitude formula does not hold; orbit gives the oscillation itself"
_NO_CROSSING = (
    "this fixed point's multiplier does not cross the unit circle near the parameter's value; "
    "give the model a value nearer to the crossing"
)
# The highest power of the amplitude that the laws need, and that their range needs.
_LAW_ORDER, _RANGE_ORDER = 5, 7


class NormalForm(AtParameter):
    """``z -> exp(i frequency) z (1 + (drive eps + cubic |z|^2) / delay)`` at a Hopf point.

    eps is the parameter over ``critical``, less 1; where ``critical`` is 0, it is the parameter.
    |z| is the amplitude A of a first-layer unit's input, in the unit where it is largest, or for a
    delay map that of x. On the circle, ``A^2 = amplitude_slope eps + O(eps^2)``, and the frequency
    is ``frequency + frequency_slope eps + frequency_curvature eps^2 + O(eps^3)``. A supercritical
    circle attracts within its plane; a subcritical one repels. What does not apply is ``None``, as
    ``remark`` explains; at a strong ``resonance`` (``"1:1"`` to ``"1:4"``) that is each of these.

    The Lyapunov coefficients are the rates of r^2 and r^4 in the growth of log r, where
    x = x* + z + conj(z) + ... and r = |z|. The second decides where the first is zero. At a real
    multiplier, ``map`` is the normal form, with its ``coefficient`` and ``unfolding``.

    The fields ``delay``, ``drive``, ``cubic``, ``amplitude_slope``, ``frequency_slope``,
    ``frequency_curvature``, ``lyapunov_coefficient`` and ``second_lyapunov_coefficient`` hold the
    numbers above. ``kind`` is the onset's, and ``criticality`` is "supercritical", "subcritical" or
    "degenerate".
    """

    frequency: mpmath.mpf
    resonance: str | None = None
    criticality: Criticality | None = None
    amplitude_slope: mpmath.mpf | None = None
    frequency_slope: mpmath.mpf | None = None
    frequency_curvature: mpmath.mpf | None = None
    delay: mpmath.mpc | None = None
    drive: mpmath.mpc | None = None
    cubic: mpmath.mpc | None = None
    remark: str | None = None
    kind: str = "hopf"
    lyapunov_coefficient: mpmath.mpf | None = None
    second_lyapunov_coefficient: mpmath.mpf | None = None
    coefficient: mpmath.mpf | None = None
    unfolding: mpmath.mpf | None = None
    parameter: str = field(default="gain", repr=False)
    digits: int = field(default=30, repr=False)
    model: Any = field(default=None, repr=False)
    level: Any = field(default=None, repr=False)

    @cached_property
    def parameter_range(self) -> tuple[mpmath.mpf, ...] | None:
        """The lowest and highest value at which the next orders leave the laws right to 10%.

        For a nearly linear network, or next to a resonance, they are very close together.
        """
        if self.amplitude_slope is None:
            return None
        local = Local(self.model, [self.parameter])

        def solve(_: BallNetwork) -> float:
            point = critical_point(local, self.level, self.critical, self.frequency)
            return largest_excess(Expansion(local, point, _RANGE_ORDER))

        excess = in_balls(self.model, 3 * self.digits // 2, solve, _NO_CROSSING)
        with working_precision(self.digits):
            return tuple(sorted([self.critical, self.critical + (self.critical or 1) * excess]))

    @property
    def gain_range(self) -> tuple[mpmath.mpf, ...] | None:
        """``parameter_range``, under the name that suits the gain."""
        return self.parameter_range

    def rows(self) -> list[tuple[str, Any]]:
        found = self.parameter_range
        return super().rows() + ([(f"{self.parameter} range", found)] if found else [])

    def to_dict(self) -> dict[str, Any]:
        names = ["parameter_range", *["gain_range"] * (self.parameter == "gain")]
        return super().to_dict() | dict.fromkeys(names, display.plain(self.parameter_range))

    @property
    def map(self) -> sympy.Expr | None:
        """At a real multiplier, the next z in terms of z and epsilon, where x = x* + z + ..."""
        if self.coefficient is None:
            return None
        z = sympy.Symbol("z", real=True)
        a, b = (sympy.Float(each, self.digits) for each in (self.coefficient, self.unfolding))
        if self.kind == "fold":
            return z + b * epsilon + a * z**2
        factor = 1 + b * epsilon + a * (z if self.kind == "transcritical" else z**2)
        return -z * factor if self.kind == "flip" else z * factor

    @property
    def formula(self) -> sympy.Eq | None:
        """The amplitude law, or ``None`` where there is none."""
        if self.amplitude_slope is None:
            return None
        return sympy.Eq(A**2, sympy.Float(self.amplitude_slope, self.digits) * epsilon)

    def amplitude(self, gain: Number) -> mpmath.mpf:
        """Return A at a value within ``parameter_range``, with a relative error of order eps.

        Args:
            gain: The parameter's value.

        Examples:
            >>> import sgen_theory as sg
            >>> round(float(normal_form(sg.perceptron([0.5, -1])).amplitude(1.0001)), 9)
            0.02
        """
        with working_precision(self.digits):
            return mpmath.sqrt(self._excess(gain) * self.amplitude_slope)

    def frequency_at(self, gain: Number) -> mpmath.mpf:
        """Return the circle's frequency at a value within ``parameter_range``.

        Args:
            gain: The parameter's value.

        Examples:
            >>> import sgen_theory as sg
            >>> round(float(normal_form(sg.perceptron([0.5, -1])).frequency_at(1.0001)), 4)
            1.3181
        """
        with working_precision(self.digits):
            excess, curvature = self._excess(gain), self.frequency_curvature or 0
            return self.frequency + excess * (self.frequency_slope + excess * curvature)

    def _excess(self, gain: Number) -> mpmath.mpf:
        """Return eps for a value of the parameter at which the laws hold."""
        if self.parameter_range is None or self.amplitude_slope is None:
            raise SgenError(f"there is no amplitude law here: {self.remark}")
        name, unit, (low, high) = self.parameter, self.critical or 1, self.parameter_range
        value = to_mpf(exact(gain, name))
        excess = (value - self.critical) / unit
        if excess * self.amplitude_slope < 0:
            side = "above" if self.amplitude_slope * unit > 0 else "below"
            raise SgenError(
                f"this {self.criticality} circle exists only {side} {name} = "
                f"{mpmath.nstr(self.critical, 6)}; choose a value on that side"
            )
        if not low <= value <= high:
            raise SgenError(
                f"the normal form holds only while {name} is within {float(high - low):.3g} of the "
                f"onset, and here it is {float(abs(excess * unit)):.3g} away; choose a value in "
                ".parameter_range, or use orbit for the oscillation itself"
            )
        return excess


def normal_form(
    model: Model,
    digits: int = 30,
    parameter: str | None = None,
    until: Number | None = None,
    *,
    at: FixedPoint | None = None,
) -> NormalForm:
    """Return the normal form of the bifurcation at the onset, for any smooth model, in O(N).

    ``parameter`` and ``until`` are those of ``onset``. ``at``, one of ``fixed_points(model)``,
    selects instead the value near the model's own at which that point's leading multiplier crosses
    the unit circle. The coefficients come from harmonic balance, order by order in the amplitude.
    For an odd activation at the origin they give ``A^2 = 4 eps`` (tanh) or ``8 eps`` (sin) for any
    weights: the first order of Priel & Kanter's eq. 14. The law holds within ``parameter_range``.

    Args:
        model: A network or a delay map, with smooth activations.
        digits: The number of correct digits.
        parameter: The name or symbol that varies; by default the gain, or a map's only parameter.
        until: The value at which the search ends.
        at: The fixed point whose nearest crossing is wanted, in the onset's place.

    Examples:
        >>> import sgen_theory as sg
        >>> form = normal_form(sg.perceptron([0.5, -1]), digits=6)
        >>> form.criticality, form.formula
        ('supercritical', Eq(A**2, 4.0*epsilon))
        >>> normal_form(sg.perceptron([0, -1])).resonance
        '1:4'
        >>> normal_form(sg.delay_map("r*x1*(1 - x1)", r=2), digits=6).map
        -z*(3.0*epsilon - 9.0*z**2 + 1)
    """
    model, digits = smooth_model(model, "normal_form"), checked_digits(digits)
    name = varied(model, parameter)
    local = Local(as_leaf(model, name), [name])

    def near(*start: Any) -> NormalForm:
        def solve(_: BallNetwork) -> NormalForm:
            return _form(local, critical_point(local, *start), digits)

        return in_balls(model, 3 * digits // 2, solve, _NO_CROSSING)

    if at is not None:
        if until is not None:
            raise SgenError("give either until, for the onset, or at, not both")
        return near(*_start_at(model, at, name))
    first = onset(model, digits, name, until)
    if first.kind == "none":
        raise SgenError(
            f"the fixed point never loses stability, so there is no normal form: {first.remark}"
        )
    bare = NormalForm(
        first.critical, first.frequency, kind=first.kind, parameter=name, digits=digits
    )
    if first.kind != "hopf":
        return _at_real_multiplier(local, first, bare)
    try:
        form = near(first.level, first.critical, first.frequency)
    except SgenError:
        return bare.replace(remark=f"the onset is degenerate, so {_WITHHELD}")
    if first.simultaneous and not form.resonance:
        return bare.replace(remark=f"several modes start at this {name}, so {_WITHHELD}")
    return form


def _at_real_multiplier(local: Local, first: Onset, bare: NormalForm) -> NormalForm:
    model, name = local.model, first.parameter
    remark = f"the onset is a {first.kind}, with a real multiplier: {_WITHHELD}"
    form = bare.replace(resonance="1:2" if first.kind == "flip" else "1:1", remark=remark)
    start = 0.0 if is_gain(model, name) else own_value(model, name)

    def solve(_: BallNetwork) -> dict[str, Any]:
        return _rounded(real_form(local, first, start), form.digits)

    with suppress(SgenError):
        if mpmath.isfinite(first.level) and not first.simultaneous:
            form = form.replace(**in_balls(model, 3 * form.digits, solve, _NO_CROSSING))
    if form.coefficient is None or first.kind not in ("flip", "pitchfork"):
        return form
    names = {-1: "supercritical", 0: "degenerate", 1: "subcritical"}
    return form.replace(criticality=names[int(mpmath.sign(form.coefficient))])


def _start_at(model: Model, at: Any, name: str) -> tuple[Any, float, float]:
    if not isinstance(at, FixedPoint) or at.model != model:
        raise SgenError(f"at must be one of fixed_points(model) for this model, not {brief(at)}")
    frequency = abs(cmath.phase(at.leading_multiplier or 1))
    if not 1e-9 < frequency < math.pi - 1e-9:
        raise SgenError(
            "this fixed point's leading multiplier is real, so no circle is born from it; "
            "choose another fixed point, or leave at out"
        )
    return at.level, own_value(model, name), frequency


def _form(local: Local, point: Point, digits: int) -> NormalForm:
    """Return the normal form at a critical point."""
    series = Expansion(local, point, _LAW_ORDER)
    numbers: dict[str, Any] = {"critical": point.critical, "frequency": point.half_turns * arb.pi()}
    words: dict[str, Any] = {"model": local.model, "level": midpoint(point.level)}
    period = next((q for q in range(3, 7) if (q * point.half_turns / 2).contains_integer()), None)
    if series.cubic is None or period == 4:
        strong = period in (3, 4)
        cause = f"the onset is at the 1:{period} resonance" if strong else "a harmonic resonates"
        words |= {"resonance": f"1:{period}" if strong else None, "remark": f"{cause}: {_WITHHELD}"}
    else:
        linear, (e2, e4), (w2, w4) = series.linear, series.gains[2::2], series.frequencies[2::2]
        scale = largest_unit(local, point) ** 2
        numbers |= {"delay": linear.delay, "drive": linear.drive, "cubic": series.cubic / scale}
        numbers["lyapunov_coefficient"] = 4 * (series.cubic / linear.delay).real  # r = 2 |z|
        if period is None and not series.resonant:
            second = neimark_sacker(linear.place, numbers["frequency"], 2)[1].real
            numbers |= {"second_lyapunov_coefficient": second} if second.is_finite() else {}
        if not sign(e2):
            words.update(criticality="degenerate", remark=f"the cubic term is neutral: {_WITHHELD}")
        else:
            attracts = (series.cubic / linear.delay).real < 0
            words["criticality"] = "supercritical" if attracts else "subcritical"
            numbers |= {"amplitude_slope": scale / e2, "frequency_slope": w2 / e2}
            if series.has_curvature:
                numbers["frequency_curvature"] = (w4 - w2 * e4 / e2) / e2**2
            if period is not None:
                words["remark"] = f"the 1:{period} resonance can lock the phase at a higher order"
    return NormalForm(**_rounded(numbers, digits), **words, parameter=local.names[0], digits=digits)


def _rounded(numbers: dict[str, Any], digits: int) -> dict[str, Any]:
    """Return balls as mpmath numbers, if each has its digits or is zero."""
    parts = [p for z in numbers.values() for p in (acb(z).real, acb(z).imag)]
    tiny = arb(10) ** -(digits + 5)
    if not all(has_digits(p, digits) if sign(p) else abs(p) < tiny for p in parts):
        raise Unresolved
    with working_precision(digits):
        return {name: _number(z) for name, z in numbers.items()}


def _number(ball: arb | acb) -> Any:
    if isinstance(ball, arb):
        return midpoint(snapped(ball))
    return mpmath.mpc(_number(ball.real), _number(ball.imag))


@cache
def perceptron_cubic() -> sympy.Expr:
    """Return a perceptron's ``cubic``, derived from the activation's derivatives f_1, f_2, f_3.

    H_n is L/(1 - L) for the loop gain L at n times the frequency.

    Examples:
        >>> perceptron_cubic()
        H_0*f_2**2/(4*f_1**2) + H_2*f_2**2/(8*f_1**2) + f_3/(8*f_1)
    """
    f1, f2, f3, h0, h2, z = sympy.symbols("f_1 f_2 f_3 H_0 H_2 z")

    def harmonic(u: sympy.Expr, n: int, order: int) -> sympy.Expr:
        response = sympy.expand((f2 * u**2 / 2 + f3 * u**3 / 6) / f1)
        return response.coeff(A, order).coeff(z, n)

    first = A * (z + 1 / z) / 2
    # Each harmonic that the square makes goes round the loop, which multiplies it by H_n.
    slaved = h0 * harmonic(first, 0, 2) + harmonic(first, 2, 2) * (
        h2 * z**2 + h2.conjugate() / z**2
    )
    return sympy.expand(2 * harmonic(first + A**2 * slaved, 1, 3))
