"""The activation functions: a formula each, and what is known about it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import combinations, pairwise, product
from typing import Any

import numpy as np
import sympy

from ..core.arrays import listed, one_of
from ..core.errors import SgenError, brief
from ..core.exact import exact
from .formulas.algebra import rebuilt
from .formulas.effort import bounded_effort
from .formulas.text import formula as read_formula
from .formulas.text import text_of

u = sympy.Symbol("u", real=True)
# Roots of higher polynomials are slow to isolate and to compare.
_MOST_SWITCH_DEGREE = 6
SWITCHES = (sympy.Max, sympy.Min, sympy.Abs, sympy.sign)


@dataclass(frozen=True)
class Activation:
    """One activation F, a formula in ``u``. Its name is only a label.

    A property that is not declared is unknown, and no method relies on it. ``kinks`` alone must
    be given: it lists, ascending, the inputs at which F is not real-analytic.

    ``bounds`` encloses the range. Between consecutive ``turns``, and beyond them, F and F' are both
    monotone; with a ``period`` the turns repeat. ``slopes`` are the limits of F(u)/u at minus and
    plus infinity, where F differs from those lines by a bounded amount. That amount tends to
    ``offsets``, and exponentially fast if F ``saturates``. A ``radial`` activation takes a squared
    distance, and its properties hold for u >= 0. Outside its ``domain`` F is NaN, and at ``poles``
    it is infinite.
    """

    name: str
    formula: sympy.Expr
    kinks: tuple[Any, ...]
    bounds: tuple[float, float] = (-math.inf, math.inf)
    turns: tuple[float, ...] | None = None
    period: float | None = None
    slopes: tuple[Any, Any] | None = None
    offsets: tuple[Any, Any] | None = None
    saturates: bool = False
    odd: bool = False
    monotonic: bool = False
    radial: bool = False
    domain: tuple[float, float] = (-math.inf, math.inf)
    poles: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("kinks", "slopes", "offsets"):  # these are worked with exactly
            if (given := getattr(self, name)) is not None:
                numbers = (x if type(x) is int else exact(x, name) for x in listed(given, name))
                vars(self)[name] = tuple(numbers)

    @cached_property
    def function(self) -> Callable[[Any], Any]:
        """F on arrays of floats."""
        return _numeric(self.formula)[0]

    @cached_property
    def derivative(self) -> Callable[[Any], Any]:
        """F' on arrays of floats."""
        return _numeric(self.formula)[1]

    @cached_property
    def is_identity(self) -> bool:
        """Say whether F(u) = u."""
        return bool(self.formula == u)

    @property
    def smooth(self) -> bool:
        """Say whether F is real-analytic."""
        return not self.kinks

    @property
    def bounded(self) -> bool:
        """Say whether the range is bounded on both sides."""
        return all(map(math.isfinite, self.bounds))

    @property
    def limits(self) -> tuple[Any, Any] | None:
        """The limits of F at minus and plus infinity, if both are finite."""
        return self.offsets if self.slopes == (0, 0) and not self.radial else None

    @cached_property
    def pieces(self) -> tuple[sympy.Expr, ...]:
        """The analytic formulas of F before, between and after its kinks."""
        if self.smooth:  # a switch may never be thrown, as in max(u^2, -1)
            unthrown = self.formula.has(*SWITCHES)
            return (_near(self.formula, sympy.S.One) if unthrown else self.formula,)
        ends = [sympy.S(end) for end in (self.kinks[0] - 2, *self.kinks, self.kinks[-1] + 2)]
        return tuple(_near(self.formula, (a + b) / 2) for a, b in pairwise(ends))

    @cached_property
    def jumps(self) -> tuple[Any, ...]:
        """The kinks at which F is discontinuous."""
        sides = zip(self.kinks, self.pieces, self.pieces[1:], strict=False)
        return tuple(at for at, left, right in sides if (left - right).subs(u, at) != 0)

    @cached_property
    def bends(self) -> bool:
        """Say whether F is anything but piecewise linear."""
        return any(piece.diff(u, 2) != 0 for piece in self.pieces)

    def __call__(self, argument: sympy.Expr) -> sympy.Expr:
        return self.formula.subs(u, argument)

    def __hash__(self) -> int:
        return hash(self.name)  # quick, since it is asked for at every unit

    def __reduce__(self) -> tuple[Any, ...]:
        return Activation, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return self.name


class _FormulaActivation(Activation):
    """An activation of which only the formula is given. Its ends are found when first needed."""

    def __init__(self, formula: sympy.Expr) -> None:
        odd = formula.xreplace({u: -u}) == -formula
        vars(self).update(name=text_of(formula), formula=formula, kinks=_kinks(formula), odd=odd)

    @cached_property
    def _lines(self) -> tuple[Any, Any]:
        from .formulas.asymptotes import asymptotes  # which is written in activations

        return asymptotes(self)

    slopes = property(lambda self: self._lines[0])  # type: ignore[assignment]
    offsets = property(lambda self: self._lines[1])  # type: ignore[assignment]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _FormulaActivation) and self.formula == other.formula

    __hash__ = Activation.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return activation, (self.name,)


def _logistic(x: Any) -> Any:
    return np.exp(np.minimum(x, 0.0)) / (1 + np.exp(-np.abs(x)))


def _logistic_slope(x: Any) -> Any:
    small = np.exp(-np.abs(x))
    return small / (1 + small) ** 2


def _normal_cdf(x: Any) -> Any:
    from scipy.special import ndtr  # deferred: a slow import that only GELU needs

    return ndtr(x)


def _normal_density(x: Any) -> Any:
    return np.exp(-0.5 * np.minimum(np.abs(x), 40.0) ** 2) / math.sqrt(2 * math.pi)


_LOGISTIC = 1 / (1 + sympy.exp(-u))
_UNIT, _SIGNED, _POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)
_SIGMOID: dict[str, Any] = {"turns": (0.0,), "slopes": (0, 0), "saturates": True, "monotonic": True}
_RAMP: dict[str, Any] = {"slopes": (0, 1), "saturates": True}
_WAVE: dict[str, Any] = {"turns": tuple(np.arange(4) * math.pi / 2), "period": 2 * math.pi}
_PROFILE: dict[str, Any] = _SIGMOID | {"offsets": (0, 0), "saturates": False, "radial": True}

# Each row: an activation, and forms of F and F' that cannot overflow on the way to a finite value.
# fmt: off
_TABLE: tuple[tuple[Activation, Callable[[Any], Any], Callable[[Any], Any]], ...] = (
    (Activation("identity", u, (), turns=(), slopes=(1, 1), offsets=(0, 0), odd=True,
                monotonic=True), lambda x: x, np.ones_like),
    (Activation("tanh", sympy.tanh(u), (), _SIGNED, offsets=(-1, 1), odd=True, **_SIGMOID),
     np.tanh, lambda x: 4 * _logistic_slope(2 * np.clip(x, -400, 400))),
    (Activation("logistic", _LOGISTIC, (), _UNIT, offsets=(0, 1), **_SIGMOID),
     _logistic, _logistic_slope),
    (Activation("sin", sympy.sin(u), (), _SIGNED, slopes=(0, 0), odd=True, **_WAVE),
     np.sin, np.cos),
    (Activation("cos", sympy.cos(u), (), _SIGNED, slopes=(0, 0), **_WAVE),
     np.cos, lambda x: -np.sin(x)),
    (Activation("sign", sympy.sign(u), (0,), _SIGNED, offsets=(-1, 1), odd=True, **_SIGMOID),
     np.sign, np.zeros_like),
    (Activation("hardtanh", sympy.Min(sympy.Max(u, -1), 1), (-1, 1), _SIGNED, offsets=(-1, 1),
                odd=True, **_SIGMOID), lambda x: np.clip(x, -1.0, 1.0),
     lambda x: np.heaviside(1 - np.abs(x), 0)),
    (Activation("relu", sympy.Max(u, 0), (0,), _POSITIVE, (0.0,), offsets=(0, 0), monotonic=True,
                **_RAMP), lambda x: np.maximum(x, 0.0), lambda x: np.heaviside(x, 0)),
    (Activation("softplus", sympy.log(1 + sympy.exp(u)), (), _POSITIVE, (0.0,), offsets=(0, 0),
                monotonic=True, **_RAMP),
     lambda x: np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x))), _logistic),
    (Activation("elu", sympy.Max(u, 0) + sympy.exp(sympy.Min(u, 0)) - 1, (0,), (-1.0, math.inf),
                (0.0,), offsets=(-1, 0), monotonic=True, **_RAMP),
     lambda x: np.maximum(x, 0.0) + np.expm1(np.minimum(x, 0.0)),
     lambda x: np.exp(np.minimum(x, 0.0))),
    (Activation("silu", u * _LOGISTIC, (), (-0.28, math.inf),
                (-2.3993572805154675, -1.278464542761074, 2.3993572805154675), offsets=(0, 0),
                **_RAMP),
     lambda x: x * _logistic(x), lambda x: _logistic(x) + x * _logistic_slope(x)),
    (Activation("gelu", u * sympy.erfc(-u / sympy.sqrt(2)) / 2, (), (-0.17, math.inf),
                (-math.sqrt(2), -0.7517915246935645, math.sqrt(2)), offsets=(0, 0), **_RAMP),
     lambda x: x * _normal_cdf(x), lambda x: _normal_cdf(x) + x * _normal_density(x)),
    (Activation("square", u**2, (), _POSITIVE, (0.0,)), np.square, lambda x: 2 * x),
    (Activation("gaussian", sympy.exp(-u), (), _UNIT, **_PROFILE),
     lambda x: np.exp(-x), lambda x: -np.exp(-x)),
    (Activation("inverse_quadratic", 1 / (1 + u), (), _UNIT, **_PROFILE),
     lambda x: 1 / (1 + x), lambda x: -np.square(1 / (1 + x))),
)
# fmt: on

ACTIVATIONS = {row.name: row for row, _, _ in _TABLE}
TANH, SIN = ACTIVATIONS["tanh"], ACTIVATIONS["sin"]
_CAREFUL_FORMS = {row.formula: forms for row, *forms in _TABLE}


# Left to itself, sympy solves each step's inequality, which can take minutes.
_STEPS = {"Heaviside": lambda x, at_zero=0.5: np.heaviside(x, at_zero), "DiracDelta": lambda *_: 0}


@cache
def _numeric(formula: sympy.Expr) -> list[Callable[[Any], Any]]:
    def on_arrays(form: sympy.Expr) -> Callable[[Any], Any]:
        steps = form.atoms(sympy.Derivative, sympy.Subs)  # sympy leaves those of floor undone
        if not all(step.has(sympy.floor, sympy.ceiling) for step in steps):
            raise SgenError(f"the slope of {formula} is unknown; write it in the real symbol u")
        form = form.xreplace(dict.fromkeys(steps, sympy.S.Zero))
        long = (n for n in form.atoms(sympy.Rational) if max(abs(n.p), n.q) > 2**53)
        form = form.xreplace({n: sympy.Float(n, 17) for n in long})  # NumPy has no such integers
        function = sympy.lambdify(u, form, [_STEPS, "scipy"])
        quiet = np.errstate(all="ignore")  # outside the domain the value is NaN, as it should be
        return quiet(lambda x: function(x) + np.zeros_like(x))  # a constant takes the shape of x

    return _CAREFUL_FORMS.get(formula) or [on_arrays(formula), on_arrays(formula.diff(u))]


def _near(formula: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    """Return a formula with its maxima, minima, signs and moduli as they fall at a point."""
    if isinstance(formula, sympy.Piecewise):
        return _near(
            next((f for f, holds in formula.args if holds.subs(u, point)), sympy.nan), point
        )
    parts = [_near(part, point) for part in formula.args]
    if isinstance(formula, sympy.Max | sympy.Min):
        return (max if formula.func is sympy.Max else min)(parts, key=lambda p: p.subs(u, point))
    if isinstance(formula, sympy.Abs):
        return parts[0] * sympy.sign(parts[0].subs(u, point))
    if isinstance(formula, sympy.sign | sympy.Heaviside | sympy.floor | sympy.ceiling):
        return formula.subs(u, point)
    return formula.func(*parts) if parts else formula


def activation(source: Any) -> Activation:
    """Return an activation from its name, from a formula in ``u``, or from one in any one symbol.

    >>> activation("max(u - 1, 0)").kinks, activation("tanh(u)") is activation("tanh")
    ((1,), True)
    """
    if isinstance(source, Activation):
        return source
    is_name = isinstance(source, str) and source.isidentifier() and source != "u"
    if is_name or not isinstance(source, str | sympy.Expr):
        return ACTIVATIONS[one_of(source, "activation", list(ACTIVATIONS))]
    written = read_formula(source)
    names = sorted(map(str, written.free_symbols))
    if len(names) != 1 or (isinstance(source, str) and names != ["u"]):
        raise SgenError(
            f"an activation is a formula in u alone, but {brief(str(written))} has "
            f"{', '.join(names) or 'no symbol'}; put a parameter into the weights or the bias"
        )
    with bounded_effort():
        return _from_formula(rebuilt(written, {names[0]: u}))


@cache
def _from_formula(formula: sympy.Expr) -> Activation:
    from .formulas.elementary import ELEMENTARY, power  # which is written in activations

    for known in (*ACTIVATIONS.values(), *ELEMENTARY.values()):
        if known.formula == formula and not known.radial:
            return known
    if formula.is_Pow and formula.base == u and formula.exp.is_Rational:
        return power(formula.exp)
    if not formula.has(u):
        raise SgenError(f"the activation is the constant {brief(formula)}; make it depend on u")
    found = _FormulaActivation(formula)
    _ = found.bends, found.jumps  # now, while the effort is bounded
    if formula.diff(u).has(sympy.I, sympy.nan, sympy.zoo):
        raise SgenError(f"{brief(formula)} has no real slope; give each power a positive base")
    return found


def _degree(formula: sympy.Expr) -> float:
    """Bound a polynomial's degree without multiplying it out; infinite for any other formula."""
    if formula.is_number or formula == u:
        return int(formula == u)
    if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
        return int(formula.exp) * _degree(formula.base)
    degrees = list(map(_degree, formula.args))
    return max(degrees) if formula.is_Add else sum(degrees) if formula.is_Mul else math.inf


def _kinks(formula: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """Return the inputs at which a maximum, a minimum, a sign or a modulus switches."""
    found: set[sympy.Expr] = set()
    for part in sympy.postorder_traversal(formula):  # inner switches first
        if isinstance(part, SWITCHES):
            sides = [*part.args, 0] if len(part.args) == 1 else part.args
            ends = [-sympy.oo, *sorted(found), sympy.oo]
            for (a, b), (low, high) in product(combinations(sides, 2), pairwise(ends)):
                inside = (
                    (low + high) / 2 if (low + high).is_finite else min(high - 1, max(low + 1, 0))
                )
                gap = _near(a - b, sympy.S(inside))
                if _degree(gap) > _MOST_SWITCH_DEGREE or not all(
                    c.is_Rational for c in gap.as_poly(u).coeffs()
                ):
                    raise SgenError(
                        f"the kinks of {brief(part)} cannot be located; switch on a low polynomial "
                        "in u with rational coefficients, or write the whole model with delay_map"
                    )
                roots = gap.as_poly(u).real_roots() if gap.has(u) else ()
                found |= {root for root in roots if low < root < high}
    return tuple(sorted(found))
