"""Continuation in one parameter: the bifurcation diagram."""

import math
from collections.abc import Iterator
from dataclasses import field
from typing import Any

import numpy as np

from ...core.arrays import whole_number
from ...core.errors import SgenError
from ...core.exact import Number, exact, to_float
from ...core.records import Plottable
from ...model.network import Model
from ...model.structure import is_odd
from ..bifurcations.atlas import MOST_CURVES, Atlas
from ..bifurcations.local import Local
from ..bifurcations.parameter import as_leaf, is_gain, varied
from ..bifurcations.starts import near_history, own_value
from ..bifurcations.walk import Change
from .continuation.bifurcation import Bifurcation, in_parameter
from .continuation.branch import Branch, solve_roughly
from .continuation.onward import OSCILLATING, birth_behind, born_at, event_of, unstable_side
from .continuation.route import Leg, Route
from .continuation.start import smooth_model
from .continuation.thresholds import threshold, turning_point
from .curves import Curve, fixed_curve, oscillating_curves
from .solver.filter_bank import FilterBank
from .solver.floquet import Floquet
from .solver.series import FourierSeries, constant

_STEP = 0.1
_EFFORT_PER_BRANCH = 3.0
# A birth within the first share of the range of its end is followed beyond it by the second, since
# a subcritical one grows back into the range.
_AT_THE_END, _PAST_THE_END = 1e-9, 1e-3
_MOST_ROUTES = 8


class BifurcationDiagram(Plottable):
    """Branches of fixed points and oscillations over a range of ``parameter``, and their events.

    ``plot(quantity="range" or "amplitude", simulated=(gains, values))`` draws stable parts solid
    and unstable ones dashed. ``values`` has a series, or one number, for each simulated gain.
    ``remark`` names what a limit on work has left out, or says why there is no branch.
    """

    branches: tuple[Curve, ...] = field(repr=False)
    events: tuple[Bifurcation, ...]
    remark: str | None = None
    parameter: str = field(default="gain", repr=False)

    def rows(self) -> list[tuple[str, Any]]:
        listed = [(event.kind, event.critical) for event in self.events]
        return [("branches", len(self.branches)), *listed] + [("remark", self.remark)] * bool(
            self.remark
        )

    def to_dict(self) -> dict[str, Any]:
        curves = [curve.to_dict() for curve in self.branches]
        if self.parameter == "gain":
            curves = [curve | {"gains": curve["parameter_values"]} for curve in curves]
        return super().to_dict() | {"parameter": self.parameter, "branches": curves}


def bifurcation_diagram(
    model: Model,
    up_to: Number | None = None,
    parameter: str | None = None,
    *,
    rivals: int = 2,
    within: Any = None,
) -> BifurcationDiagram:
    """Return the branches over a range of ``parameter``: by default the gain, or a map's own.

    The gain goes from 0 to ``up_to``, of either sign, or to the model's own. Another parameter
    goes from its own value to ``up_to``. The branches are: every fixed point, or those that pass
    through a range ``within``; the chains of orbits born where one loses stability, with their
    cycles and circles carried on after they lose theirs; and up to ``rivals`` orbits that are born
    from an unstable fixed point. Events of fixed points and cycles are solved for, and each event
    has its ``error``.

    >>> import sgen_theory as sg
    >>> bifurcation_diagram(sg.perceptron([0.5, -1]), up_to=1.2).events
    (hopf at 1,)
    >>> bifurcation_diagram(sg.delay_map("r*x1*(1 - x1)", r=0.5), up_to=3.5).events
    (transcritical at 1, flip at 3, flip at 3.449)
    """
    name, rivals = varied(model, parameter), whole_number(rivals, "rivals", 0, 50)
    model, gain = smooth_model(model, "bifurcation_diagram"), is_gain(model, name)
    start, stop = _range(model, name, up_to)
    local = Local(as_leaf(model, name), [name])
    left_out = []
    try:
        atlas = Atlas(local, start, stop, 2 * rivals, within)
    except SgenError:  # the fixed points cannot all be listed
        if within is not None or model.history is None:
            raise
        low, high = near_history(model)
        atlas = Atlas(local, start, stop, 2 * rivals, (low, high))
        left_out.append(f"only the fixed points from {low:.3g} to {high:.3g} are followed")
    changes = [change for curve in atlas.curves for change in curve.changes]
    changes = [change for change in changes if change.point[1] or not gain]  # no network at gain 0
    changes.sort(key=lambda change: abs(change.point[1] - start))
    growth, events = _Oscillations(local, changes, sorted([start, stop])), list[Bifurcation]()
    for change in changes:
        stable = change.before or change.after
        if stable or change.kind == "fold" or (change.kind not in OSCILLATING and not gain):
            events.append(event_of(change, name))
        if stable and change.kind in OSCILLATING and (unstable_side(change) * stop > 0 or not gain):
            events += growth.route(change)
    fixed = [fixed_curve(model, curve) for curve in atlas.curves]
    if not gain:
        events = growth.from_outside(start, fixed) + events + growth.from_outside(stop, fixed)
    branches = [*fixed[:1], *growth.curves, *fixed[1:]]
    later = [c for curve in atlas.curves[:1] for c in curve.changes] if gain else changes
    for change in [c for c in later if not (c.before or c.after or c.kind == "fold")][:rivals]:
        if change.kind == "flip" and not gain:
            curves, found = growth.rival_cycles(change)
            branches, events = branches + curves, events + found
        elif change.kind in OSCILLATING:
            branches += growth.rival(change, stop - start)
    left_out += [f"only {MOST_CURVES} curves of fixed points are followed"] * (not atlas.complete)
    left_out += [f"only {_MOST_ROUTES} births of oscillations are followed"] * (growth.routes < 0)
    remark = f"{' and '.join(left_out)}; choose others by up_to= or within=" if left_out else None
    remark = remark if branches else "no fixed point is found in this range"
    return BifurcationDiagram(tuple(branches), _distinct(events), remark, name)


def _range(model: Model, name: str, up_to: Number | None) -> tuple[float, float]:
    own = own_value(model, name)
    stop = own if up_to is None else to_float(exact(up_to, "up_to"))
    if is_gain(model, name):
        if stop == 0:
            raise SgenError("the diagram starts at gain 0; give a negative or a positive up_to")
        return 0.0, stop
    if stop == own:
        raise SgenError(
            f"the diagram starts at the model's own {name}, {own:g}; give another value as up_to"
        )
    return own, stop


def _distinct(events: list[Bifurcation]) -> tuple[Bifurcation, ...]:
    """Return events without repeats, as from both curves of a crossing or of a mirror pair."""
    kept: list[Bifurcation] = []
    for event in events:
        alike = (old for old in kept if (old.kind, old.period) == (event.kind, event.period))
        if not any(abs(old.critical - event.critical) <= old.error + event.error for old in alike):
            kept.append(event)
    return tuple(kept)


class _Oscillations:
    """Gathers the ``curves`` that grow from the changes of fixed points, within a ``span``."""

    def __init__(self, local: Local, changes: list[Change], span: list[float]) -> None:
        self.local, self.span, self.curves = local, span, list[Curve]()
        self.routes = _MOST_ROUTES  # that may still be followed
        self._open = [change for change in changes if change.kind in OSCILLATING]
        self._images: list[tuple[Change, FilterBank, list[Leg]]] = []

    def _ends(self, change: Change, way: float) -> list[float] | None:
        """Return the ends of the span behind and ahead, unless there is nothing left to follow."""
        behind, ahead = self.span[:: int(way)]
        left = [other for other in self._open if other is not change]
        followed, self._open = len(left) == len(self._open), left
        if abs(ahead - change.point[1]) < _AT_THE_END * abs(ahead - behind):
            ahead += _PAST_THE_END * (ahead - behind)
        return None if followed else [behind, ahead]

    def route(self, change: Change) -> list[Bifurcation]:
        """Add the chain of orbits born where a point loses stability, and return its events."""
        if (ends := self._ends(change, way := unstable_side(change))) is None:
            return []
        self.routes -= 1
        if self.routes < 0 or self._mirrored(change):
            return []
        bank, birth = born_at(self.local, change, way)
        behind, limit = map(bank.gain_at, ends)
        outside = not self.span[0] <= change.point[1] <= self.span[1]
        route = Route(bank, limit, _STEP, behind=None if outside else behind, insistent=False)
        events, images = list(route.travel(birth.start, birth.heading)), list[Leg]()
        for leg in route.legs:
            # A circle that is carried on also seems to turn at resonances, so it comes first.
            cycle = not leg.branch.wave.dimension
            folds = [] if cycle else _folds_to_stability(bank, leg)
            if leg.stable[-1:] == [False] and leg.branch.wave.dimension < 2 and not leg.solved:
                _carry_on(bank, leg)
            folds += _folds_to_stability(bank, leg) if cycle else []
            events = folds + events if leg is route.legs[0] else events + folds
            images += [leg.mirrored()] if is_odd(self.local.graph) else []
            if self._closes(bank, leg, change.kind) and leg is route.legs[-1]:
                events = [event for event in events if event.kind != "end"]
            self.curves += oscillating_curves(bank, leg, self.span)
        self._images += [(change, bank, images)] if images else []
        named = (in_parameter(event, bank) for event in events)
        return [event for event in named if self.span[0] <= event.critical <= self.span[1]]

    def _mirrored(self, change: Change) -> bool:
        """Add the mirror image of a route that is known, if an odd model has one; say if so."""
        for other, bank, legs in self._images:
            (level, value), twin = change.point, other.point
            if abs(value - twin[1]) <= change.error and math.isclose(level, -twin[0], rel_tol=1e-6):
                for leg in legs:
                    self._closes(bank, leg, change.kind)
                    self.curves += oscillating_curves(bank, leg, self.span)
                return True
        return False

    def from_outside(self, end: float, fixed: list[Curve]) -> list[Bifurcation]:
        """Add what is born beyond an end that has neither a stable point nor an oscillation."""
        near = _AT_THE_END * (self.span[1] - self.span[0])
        known = [curve.parameter_values[curve.stable] for curve in fixed]
        known += [curve.parameter_values for curve in self.curves]
        if any((abs(values - end) < near).any() for values in known):
            return []
        (name,), inwards = self.local.names, 1 if end == self.span[0] else -1
        try:
            change = birth_behind(self.local.model.with_parameters(**{name: end}), name)[1]
        except SgenError:  # there is none
            return []
        if unstable_side(change) != inwards:
            return []
        self._open.append(change)
        return self.route(change)

    def rival(self, change: Change, way: float) -> Iterator[Curve]:
        """Yield the branch born where an unstable fixed point has one more crossing."""
        if self._ends(change, math.copysign(1, way)) is None:
            return
        for side in (math.copysign(1, way), -math.copysign(1, way)):
            bank, (_, start, heading) = born_at(self.local, change, side)
            limit = bank.gain_at(self.span[side > 0])
            bank.allow(_EFFORT_PER_BRANCH)
            with bank.attempt():
                tiny = 1e-3 * bank.bend(start, heading)
                born = solve_roughly(
                    bank, start.with_vector(start.vector + tiny * heading.vector), heading
                ).wave
                if bank.axis is not None and born.gain < start.gain:
                    continue
                leg = Leg(Branch(bank, born, limit, heading.on(born.harmonics)), [born], [False])
                _carry_on(bank, leg)
                self._closes(bank, leg, change.kind)
                yield from oscillating_curves(bank, leg, self.span)
            return

    def rival_cycles(self, change: Change) -> tuple[list[Curve], list[Bifurcation]]:
        """Return the cycles born at a flip of an unstable fixed point, and their events."""
        known, spare, self.routes = len(self.curves), self.routes, 1  # rivals have their own limit
        events, self.routes = self.route(change), spare
        return self.curves[known:], events

    def _closes(self, bank: FilterBank, leg: Leg, kind: str) -> bool:
        """End a branch that has shrunk to a fixed point at that point's change; say if so."""
        if not leg.waves or leg.waves[-1].gain == leg.branch.limit:
            return False
        last, largest = leg.waves[-1], max(wave.size for wave in leg.waves)
        mean = last.packed[~last.harmonics.modes.any(axis=1)][0]
        gains = [wave.gain for wave in leg.waves]
        near = [
            (abs(bank.gain_at(other.point[1]) - last.gain), index)
            for index, other in enumerate(self._open)
            if other.kind == kind and abs(other.point[0] - mean) < largest
        ]
        simple = last.period == 2 if kind == "flip" else (last.dimension, last.period) == (1, 1)
        if not (simple and near and last.size < largest / 2 and min(near)[0] < np.ptp(gains) / 4):
            return False
        level, value = self._open.pop(min(near)[1]).point
        end = constant(level, bank.gain_at(value))
        packed = np.where(last.harmonics.modes.any(axis=1), 0.0, end.packed[0])
        leg.waves.append(last.replace(packed=packed, gain=end.gain))
        leg.stable.append(leg.stable[-1])
        leg.ending = None
        return True


def _folds_to_stability(bank: FilterBank, leg: Leg) -> list[Bifurcation]:
    """Mark and return the folds at which an unstable branch turns into a stable one."""
    found: list[Bifurcation] = []
    first = [] if leg.birth is None else [leg.birth]
    waves, stable = first + leg.waves, [False] * len(first) + leg.stable
    for index in range(len(waves) - 2, 0, -1) if not leg.solved else ():
        before, middle, after = waves[index - 1 : index + 2]
        turns = (middle.gain - before.gain) * (after.gain - middle.gain) < 0
        if turns and stable[index + 1] and not stable[index - 1]:
            bank.allow(_EFFORT_PER_BRANCH)
            wave, error = turning_point(bank, before, after, middle)
            place = (
                index - len(first) + ((wave.size - middle.size) * (after.size - middle.size) > 0)
            )
            leg.waves.insert(place, wave)
            leg.stable.insert(place, True)
            found.append(
                Bifurcation(wave.gain, "fold", error, None if wave.dimension else wave.period)
            )
    return found


def _has_come_round(leg: Leg, wave: FourierSeries) -> bool:
    """Say whether a locked cycle is back at its start, by way of both edges of its tongue."""
    ways = np.sign(np.diff([*(each.gain for each in leg.waves), wave.gain]))
    turned = np.count_nonzero(np.diff(ways)) > 1 and leg.stable[-1] and not wave.dimension
    return bool(turned and leg.birth is None and (wave.gain - leg.waves[0].gain) * ways[0] > 0)


def _carry_on(bank: FilterBank, leg: Leg) -> None:
    """Follow a leg's branch to its limit, stable or not, marking where that changes."""
    bank.allow(_EFFORT_PER_BRANCH)
    before: tuple[FourierSeries, float] | None = None
    if leg.branch.wave.gain == leg.branch.limit:
        return
    with bank.attempt():
        for wave in leg.branch.steps(_STEP, _STEP):
            if _has_come_round(leg, wave):
                return
            mode = Floquet(bank, wave)
            leg.waves.append(wave)
            leg.stable.append(mode.stable)
            now = wave, mode.exponent
            if before and before[1] * now[1] < 0 and before[0].period == wave.period:
                pair = sorted([before, now], key=lambda each: each[1])
                leg.insert(threshold(bank, *pair), stable=True)
            before = now
        return
    leg.ending = bank.failure
