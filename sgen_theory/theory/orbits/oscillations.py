"""The oscillating branches of a diagram, grown from the changes of its fixed points."""

import math
from collections.abc import Iterator

import numpy as np

from ...core.errors import SgenError
from ..bifurcations.atlas import Atlas
from ..bifurcations.local import Local
from ..bifurcations.parameter import is_gain
from ..bifurcations.walk import Change
from .continuation.bifurcation import Bifurcation, in_parameter
from .continuation.branch import Branch, solve_roughly
from .continuation.onward import OSCILLATING, birth_behind, born_at, unstable_side
from .continuation.route import Leg, Route
from .continuation.thresholds import threshold, turning_point
from .continuation.windows import Windows
from .curves import Curve, oscillating_curves
from .solver.filter_bank import Axis, FilterBank
from .solver.floquet import Floquet
from .solver.series import FourierSeries, constant

_STEP = 0.1
_EFFORT_PER_BRANCH = 3.0
# A birth within the first share of the range of its end is followed beyond it by the second, since
# a subcritical one grows back into the range.
_AT_THE_END, _PAST_THE_END = 1e-9, 1e-3
MOST_ROUTES = 8


class Oscillations:
    """Gathers the ``curves`` that grow from the changes of fixed points, within a ``span``."""

    def __init__(self, local: Local, changes: list[Change], span: list[float]) -> None:
        self.local, self.span, self.curves = local, span, list[Curve]()
        self.routes = MOST_ROUTES  # that may still be followed
        self.every_window = True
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
            folds = _folds_to_stability(bank, leg)
            if leg.stable[-1:] == [False] and leg.branch.wave.dimension < 2 and not leg.solved:
                folds += _carry_on(bank, leg)
            events = folds + events if leg is route.legs[0] else events + folds
            images.append(leg.mirrored())
            if self._closes(bank, leg, change.kind) and leg is route.legs[-1]:
                events = [event for event in events if event.kind != "end"]
            self.curves += oscillating_curves(bank, leg, self.span)
        self._images.append((change, bank, images))
        named = (in_parameter(event, bank) for event in events)
        low, high = self.span + _AT_THE_END * np.ptp(self.span) * np.array([-1, 1])
        return [event for event in named if low <= event.critical <= high]

    def _mirrored(self, change: Change) -> bool:
        """Add the mirror image of a route that is known, if an odd model has one; say if so."""
        for other, bank, legs in self._images:
            (level, value), twin = change.point, other.point
            alike = abs(value - twin[1]) <= change.error and math.isclose(
                level, -twin[0], rel_tol=1e-6
            )
            if alike and all(_is_odd_along(bank, wave) for leg in legs for wave in leg.waves):
                for leg in legs:
                    self._closes(bank, leg, change.kind)
                    self.curves += oscillating_curves(bank, leg, self.span)
                return True
        return False

    def from_outside(self, end: float, fixed: list[Curve]) -> list[Bifurcation]:
        """Add what is born beyond an end that has neither a stable point nor an oscillation."""
        if self._reach(end, fixed, stable=True) or self._reach(end, self.curves, stable=False):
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

    def _reach(self, end: float, curves: list[Curve], stable: bool) -> bool:
        """Say whether any of some curves is at an end; if asked, it must be stable there."""
        near = _AT_THE_END * (self.span[1] - self.span[0])
        at_end = (
            (abs(c.parameter_values - end) < near) & (c.stable | (not stable)) for c in curves
        )
        return any(each.any() for each in at_end)

    def windows(
        self, end: float, atlas: Atlas, known: list[Curve]
    ) -> tuple[list[Curve], list[Bifurcation]]:
        """Return short cycles that are stable somewhere, and their events, if none is at an end."""
        levels = [min(c.points, key=lambda point: abs(point[1] - end))[0] for c in atlas.curves]
        levels = [level for level in levels if abs(level) < atlas.walk.far]
        if not levels or self._reach(end, known, stable=True):
            return [], []
        model, (name,), other = self.local.model, self.local.names, self.span[end == self.span[0]]
        size, gain = max(atlas.walk.units[0], float(np.ptp(levels))), is_gain(model, name)
        bank = FilterBank(model, axis=None if gain else Axis(name, end, end - other, size))
        search = Windows(bank, bank.gain_at(end), levels, size)
        added, events = list[Curve](), list[Bifurcation]()
        for cycles in search.curves(bank.gain_at(other or gain * _AT_THE_END * end)):
            last = cycles.waves[-1]
            leg = Leg(
                Branch(bank, last, last.gain), cycles.waves, cycles.stable, None, cycles.ending
            )
            curves = list(oscillating_curves(bank, leg, self.span))
            if not any(_share_stability(new, old) for new in curves for old in known):
                added += curves
                events += [in_parameter(c.unfollowed().event, bank) for c in cycles.changes]
        self.every_window &= search.complete
        return added, sorted(events, key=lambda event: abs(event.critical - other))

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


def _is_odd_along(bank: FilterBank, wave: FourierSeries) -> bool:
    """Say whether g(-x) = -g(x) all along a wave, which a graph's structure need not show."""
    rows = wave.harmonics.to_grid(bank.filtered(wave)).reshape(len(bank.filters), -1)
    with np.errstate(all="ignore"):
        own, mirrored = (bank.output(sign * rows, wave.gain) for sign in (1, -1))
    return bool(np.abs(own + mirrored).max() <= 1e-13 * np.abs(own).max())


def _share_stability(first: Curve, second: Curve) -> bool:
    """Say whether two branches have one period, and are stable over a common stretch."""
    a, b = (curve.parameter_values[curve.stable] for curve in (first, second))
    alike = first.period == second.period and len(a) and len(b)
    return bool(alike and a.min() <= b.max() and b.min() <= a.max())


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


def _carry_on(bank: FilterBank, leg: Leg) -> list[Bifurcation]:
    """Follow a leg's branch to its limit, stable or not, marking where that changes.

    Return the folds at which a cycle turns stable. A circle also seems to turn at resonances.
    """
    bank.allow(_EFFORT_PER_BRANCH)
    branch, folds = leg.branch, list[Bifurcation]()
    if branch.wave.gain == branch.limit:
        return folds
    with bank.attempt():
        before, way = (branch.wave, 0.0), branch.heading.gain
        for wave in branch.steps(_STEP, _STEP):
            if _has_come_round(leg, wave):
                break
            mode, was_stable = Floquet(bank, wave), leg.stable[-1]
            leg.waves.append(wave)
            leg.stable.append(mode.stable)
            now = wave, mode.exponent
            # Round a fold, one gain has two cycles, so the change cannot be sought by the gain.
            if way * branch.heading.gain < 0 and not wave.dimension and mode.stable != was_stable:
                tip, error = turning_point(bank, before[0], wave, before[0], way)
                leg.insert(tip, stable=True)
                folds += [Bifurcation(tip.gain, "fold", error, tip.period)] * mode.stable
            elif before[1] * now[1] < 0 and before[0].period == wave.period:
                pair = sorted([before, now], key=lambda each: each[1])
                leg.insert(threshold(bank, *pair), stable=True)
            before, way = now, branch.heading.gain
        return folds
    leg.ending = bank.failure
    return folds
