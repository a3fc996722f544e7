"""A curve of fixed points followed in one parameter, with every change on it solved for.

A step is taken only if what happens within it is clear. It is halved while a unit could pass its
bend unseen, while the slopes' path could touch the unit circle, or while it holds two changes.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy

from ...core.arrays import FloatArray
from ...model.graph import Graph
from ..arithmetic.roots import Unresolved
from ..polynomials.circle import count_outside, out_of_reach
from ..polynomials.crossings import crossings, frequency_of
from . import conditions
from .arclength import Lost, Step, follow, newton
from .local import Local

# Lengths of a step, in units of the scale: one that may hold a change, and one that is not split.
_NEAR, _SHORT = 2e-3, 1e-7
# A step moves a unit's input by this much at most, or far from its bend by half the distance.
_INPUT_STEP = 0.7
# Numbers of order 1 that are closer than this are equal but for rounding.
_ROUNDING = 1e-13
# With slopes that add up to this, an unstable point is not about to become stable.
_STEEP = 1e3
# A fixed point has run off to infinity at this multiple of the level's scale.
FAR = 1e9
_UNDERFLOW = 1e-290


class Change(NamedTuple):
    """A bifurcation of a fixed point, at a level and a value of the parameter.

    The walk goes ``along`` a tangent; ``before`` and ``after`` say whether the point is stable.
    ``error`` bounds the parameter's. ``cause`` is ``"kink"``, with the ``kink``'s activation, unit
    and input, or ``"simultaneous"``. Where curves cross, ``across`` is the other one's tangent.
    """

    kind: str
    point: FloatArray
    frequency: float
    error: float
    along: FloatArray
    before: bool = False
    after: bool = False
    cause: str = ""
    kink: tuple[int, int, Any] | None = None
    across: FloatArray | None = None


class Station(NamedTuple):
    """A point of the curve, its tangent, and how many multipliers are outside the unit circle.

    ``outside`` is infinite if one is on it. ``change`` lies between this station and the last.
    """

    point: FloatArray
    tangent: FloatArray
    outside: float
    change: Change | None = None


class _View:
    """What a step is judged by, at one of its ends."""

    def __init__(self, local: Local, step: Step, singular: bool = False) -> None:
        self.point, self.tangent, self.place = step.point, step.tangent, local.at(step.point)
        self.slopes = self.place.slopes
        if not np.isfinite(self.slopes).all():
            raise Lost("the model has no finite slopes there")
        count = None if singular else count_outside(self.slopes)
        self.outside = math.inf if count is None else count
        by_level, by_parameter = self.place.gradient
        self.restoring = 0 if singular or abs(by_level) < _ROUNDING else np.sign(by_level)
        # This changes its sign where another curve crosses, but not at a fold.
        turned = by_level * self.tangent[1] - by_parameter * self.tangent[0]
        self.orientation = 0 if singular else np.sign(turned)
        self.rates = (self.place.by_filter_gradient @ self.tangent) @ local.graph.bank.values
        self.inputs = [
            (each[:, 0, 0], (each[:, 1] * self.tangent).sum(axis=1))
            for each in self.place.unit_inputs
        ]


class Walk:
    """Follows fixed points while the parameter is within ``limits``.

    Steps are measured in ``units`` of the level and of the parameter, which grow with the distance
    from 0 and from ``origin``. Folds and crossings of curves are always found; other changes where
    at most ``depth`` multipliers are outside the circle on one side.
    """

    def __init__(
        self,
        local: Local,
        units: tuple[float, float],
        origin: float,
        limits: tuple[float, float],
        longest: float = 0.1013,
        depth: int = 0,
    ) -> None:
        self.local, self.units, self.origin, self.limits = local, units, origin, sorted(limits)
        self.longest, self.depth, self.far = longest, depth, FAR * units[0]
        self.equations = conditions.fixed(local)
        self._steps = list(map(_input_step, local.graph.activations))

    def scale(self, point: Any) -> FloatArray:
        """Return the units of the level and of the parameter at a point."""
        return np.maximum(self.units, [2 * abs(point[0]), abs(point[1] - self.origin)])

    def stations(self, start: Any, heading: Any, singular: bool = False) -> Iterator[Station]:
        """Yield the curve from a fixed point until it ends, or raise ``Lost``.

        At a ``singular`` start, where curves cross, ``heading`` is the tangent.
        """
        box = [-self.far, self.limits[0]], [self.far, self.limits[1]]
        views: list[_View] = []
        change: Change | None = None

        def accept(here: Step, there: Step) -> bool:
            nonlocal change
            view = _View(self.local, there)
            if view.outside == math.inf > views[-1].outside and _lands(here, there, self.scale):
                return False
            change = self._judged(views[-1], view)
            views[:] = [view]
            return True

        while True:
            steps = follow(
                self.equations, start, heading, self.scale, box, self.longest, accept, singular
            )
            try:
                first = next(steps)
                views[:] = [_View(self.local, first, singular)]
                yield Station(first.point, first.tangent, views[-1].outside, change)
                for step in steps:
                    yield Station(step.point, step.tangent, views[-1].outside, change)
                return
            except Lost:
                if not views or (hop := self._past_kink(views[-1])) is None:
                    raise
                (start, heading, change), singular = hop, False

    def _judged(self, here: _View, there: _View) -> Change | None:
        """Return the change within a step, if any, or raise ``Lost`` to have the step halved."""
        scale = self.scale(here.point)
        length = float(np.linalg.norm((there.point - here.point) / scale))
        low, high = sorted([here, there], key=lambda view: view.outside)
        watched, short = low.outside <= self.depth, length < _SHORT
        if self._switched(here, there) or not (short or self._gentle(here, there, length)):
            raise Lost("a unit's input changes too fast, or the model has a jump")
        crossed = here.orientation * there.orientation < 0
        real = crossed or here.restoring * there.restoring < 0
        if not real and (not watched or low.outside == high.outside):
            if watched and not short and _may_touch(here, there, length):
                raise Lost("a multiplier stays next to the unit circle")
            return None
        if length > _NEAR:
            raise Lost("the bifurcations are too close together")
        if not real and high.outside == math.inf:
            return None  # the walk starts or ends on a bifurcation
        middle = (here.point + there.point) / 2
        found = self._frequencies(low, high) if watched and low.outside != high.outside else [0.0]
        found = found or [0.0] * bool(real)
        several = len(found) > 1 or bool(real and found[0])
        if not found or (several and not short):
            raise Lost("the bifurcations are too close together")
        frequency = 0.0 if real else found[0]
        kind = "pitchfork" if crossed else kind_of(frequency)
        rough = Change(kind, middle, frequency, length * scale[1], here.tangent)
        try:
            change = self._solved(rough, scale, length)
        except Lost:
            if not short:
                raise
            change = rough
        before, after = here.outside == 0, there.outside == 0
        return change._replace(cause="simultaneous" * several, before=before, after=after)

    def _frequencies(self, low: _View, high: _View) -> list[float]:
        try:
            return list(map(frequency_of, crossings(low.slopes, high.slopes - low.slopes, 1.01)))
        except Unresolved:
            raise Lost("multipliers stay on the unit circle") from None

    def _solved(self, rough: Change, scale: FloatArray, length: float) -> Change:
        """Return a change as the solution of its equations, which must lie within the step."""
        local, change = self.local, rough._replace(error=_ROUNDING * scale[1])
        if rough.kind == "hopf":
            start, units = [*rough.point, rough.frequency], [*scale, 1 / local.model.lags]
            *point, frequency = newton(conditions.complex_crossing(local), start, units)
            change = change._replace(point=np.array(point), frequency=float(frequency))
        elif rough.kind == "pitchfork":
            change = self._crossing(change, scale)
        else:
            equations = conditions.real_crossing(local, rough.kind == "flip")
            change = change._replace(point=newton(equations, rough.point, scale))
        if np.linalg.norm((change.point - rough.point) / scale) > 0.6 * length:
            raise Lost("the bifurcations are too close together")
        return change

    def _crossing(self, rough: Change, scale: FloatArray) -> Change:
        """Return the point at which another curve crosses, and that curve's tangent."""
        point = newton(conditions.saddle(self.local), rough.point, scale)
        place = self.local.at(point)
        form = place.curvature * np.outer(scale, scale)
        if abs(place.excess) > _ROUNDING * scale[0]:
            raise Lost("two curves of fixed points nearly meet")
        (falling, rising), axes = np.linalg.eigh(form)
        if not falling < 0 < rising:
            raise Lost("curves of fixed points touch")
        ways = [axes @ [math.sqrt(rising), sign * math.sqrt(-falling)] for sign in (1, -1)]
        tangent = rough.along / scale
        other, own = sorted(ways, key=lambda way: abs(way @ tangent))
        size = math.sqrt(rising - falling)
        along = own * math.copysign(1 / size, own @ tangent) * scale
        across = other * math.copysign(1 / size, other[0]) * scale
        symmetric = abs(form[0, 0]) < 1e3 * _ROUNDING * abs(form[0, 1])
        kind = "pitchfork" if symmetric else "transcritical"
        return rough._replace(kind=kind, point=point, along=along, across=across)

    def _gentle(self, here: _View, there: _View, length: float) -> bool:
        for (least, share), *ends in zip(self._steps, here.inputs, there.inputs, strict=True):
            for values, rates in ends if least < math.inf else ():
                if (abs(rates) * length > np.maximum(least, share * abs(values))).any():
                    return False
        return True

    def _switched(self, here: _View, there: _View) -> list[tuple[int, int, Any]]:
        """Return the activation, the unit and the input of each kink between two points."""
        ends = ([values for values, _ in view.inputs] for view in (here, there))
        return passed_kinks(self.local.graph, *ends)

    def _past_kink(self, here: _View) -> tuple[FloatArray, FloatArray, Change | None] | None:
        """Return a start and a heading just beyond the kink at which a walk has stopped."""
        scale = self.scale(here.point)
        with suppress(Lost):
            beyond = _View(self.local, Step(here.point + _SHORT * here.tangent, here.tangent))
            for kink in self._switched(here, beyond)[:1]:
                index, unit, _ = kink
                rates = beyond.place.unit_inputs[index][unit, 1] * here.inputs[index][1][unit]
                way = beyond.place.gradient[::-1] * [1, -1]
                way *= math.copysign(1, rates @ way) / np.linalg.norm(way / scale)
                start = newton(self.equations, here.point + _SHORT * way, scale, way)
                if np.linalg.norm((start - here.point) / scale) > 10 * _SHORT:
                    return None
                there = _View(self.local, Step(start, way))
                if not self._switched(here, there):
                    return None
                return start, way, self._jump(here, there, kink)
        return None

    def _jump(self, here: _View, there: _View, kink: tuple[int, int, Any]) -> Change | None:
        """Return the change of stability at a kink, where the multipliers jump."""
        stable = here.outside == 0, there.outside == 0
        if stable[0] == stable[1]:
            return None
        frequency = (
            real_frequency(here.slopes, there.slopes) if here.restoring * there.restoring else 0.0
        )
        if frequency is None:
            frequency = self._frequencies(*sorted([here, there], key=lambda v: v.outside))[0]
        error = _SHORT * self.scale(here.point)[1]
        return Change(
            kind_of(frequency), here.point, frequency, error, here.tangent, *stable, "kink", kink
        )


def passed_kinks(graph: Graph, before: list[Any], after: list[Any]) -> list[tuple[int, int, Any]]:
    """Return the activation, the unit and the input of each kink between two sets of inputs."""
    return [
        (index, int(unit), kink)
        for index, activation in enumerate(graph.activations)
        for kink in activation.kinks
        for unit in np.flatnonzero((before[index] > float(kink)) != (after[index] > float(kink)))
        if abs(before[index][unit] - after[index][unit]) > _UNDERFLOW
    ]


def real_frequency(before: FloatArray, after: FloatArray) -> float | None:
    """Return 0 or pi if a multiplier passes 1 or -1 between two sets of slopes."""
    passes = _real_gaps(before) * _real_gaps(after) <= 0
    return math.pi * int(passes.argmax()) if passes.any() else None


def _real_gaps(slopes: FloatArray) -> FloatArray:
    """Return D at the frequencies 0 and pi."""
    odd, even = slopes[::2].sum(), slopes[1::2].sum()
    return np.array([1 - even - odd, 1 - even + odd])


def _lands(here: Step, there: Step, scale: Any) -> bool:
    """Say whether a step that ends right on a bifurcation could as well end elsewhere."""
    return bool(
        not there.ending and np.linalg.norm((there.point - here.point) / scale(here.point)) > _SHORT
    )


def kind_of(frequency: float, real_kind: str = "fold") -> Any:
    """Return the name of a crossing, given what it is called at frequency 0."""
    return real_kind if frequency == 0 else "flip" if frequency == math.pi else "hopf"


def _input_step(activation: Any) -> tuple[float, float]:
    """Return how far a step may move a unit's input: a length, or a share of the input."""
    if not activation.bends or (activation.formula.is_Pow and activation.formula.base.is_Symbol):
        return (_INPUT_STEP, 0.5) if activation.poles else (math.inf, 0.0)
    return _INPUT_STEP, 0.0 if activation.formula.has(sympy.sin, sympy.cos, sympy.tan) else 0.5


def _may_touch(here: _View, there: _View, length: float) -> bool:
    """Say whether a multiplier may reach the circle within a step.

    The path of the slopes lies between its chord and the polygon along its tangents.
    """
    start, end = here.slopes, there.slopes
    # For an unstable point only a stable stretch is at stake, and the chord is guide enough.
    if here.outside and (abs(start).sum() > _STEEP or _never_stable(start, end)):
        return False
    inner = [start + here.rates * length / 2, end - there.rates * length / 2]
    centre = (start + end) / 2
    bulge = max(abs(corner - centre).sum() for corner in inner)
    if out_of_reach(centre, max(bulge, abs(end - centre).sum())):
        return False
    sides = [(start, end)]
    if not here.outside and bulge > _ROUNDING * abs(end - start).sum():
        sides += pairwise([start, *inner, end])
    try:
        return any(crossings(a, b - a, 1) for a, b in sides)
    except Unresolved:
        return True


def _never_stable(start: FloatArray, end: FloatArray) -> bool:
    """Say whether both ends of a chord fail the same one of Jury's linear conditions."""
    margins = np.array([[*_real_gaps(each), 1 - each[-1], 1 + each[-1]] for each in (start, end)])
    return bool((margins < 0).all(axis=0).any())
