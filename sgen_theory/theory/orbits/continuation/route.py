"""The chain of stable orbits that a network passes through as its gain moves slowly."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from ..solver.filter_bank import FilterBank
from ..solver.floquet import Floquet, decided
from ..solver.resonance import locked_if_resonant, on_cycle, rational_angles
from ..solver.series import FourierSeries, NotConverged
from .bifurcation import Bifurcation
from .birth import Birth, births
from .branch import MOST_MODES, MOST_MODES_OF_A_CIRCLE, TOLERANCES, Branch, solve_roughly
from .cycles import LONGEST_PERIOD, CycleChange, Cycles, cascade, first_change, is_firm
from .settle import DAMPINGS, candidates
from .thresholds import fold_after, threshold

_MOST_LEGS = 40
_MOST_ANGLES = 3
# Relative changes of the gain at which a stable orbit is looked for, past the end of a branch.
_LEAPS = (0.04, 0.01, 0.1, 0.002)
_PROBE = 3e-3
EFFORT = 15.0
# The relative error of a birth found by probing, and of one that is only bracketed by a step.
_PROBED, _STEPPED = 1e-4, 0.3


@dataclass
class Leg:
    """A branch, the waves met on it, and whether each is stable.

    ``ending`` says why it stops short. It is ``solved`` if all its events are known.
    """

    branch: Branch
    waves: list[FourierSeries] = field(default_factory=list)
    stable: list[bool] = field(default_factory=list)
    birth: FourierSeries | None = None
    ending: str | None = None
    solved: bool = False

    def insert(self, wave: FourierSeries, stable: bool) -> None:
        """Add a wave just before the last."""
        self.waves.insert(-1, wave)
        self.stable.insert(-1, stable)

    def mirrored(self) -> "Leg":
        """Return the leg with -x for x."""
        waves = [wave.replace(packed=-wave.packed) for wave in self.waves]
        birth = self.birth and self.birth.replace(packed=-self.birth.packed)
        return replace(self, waves=waves, stable=list(self.stable), birth=birth)


def _outgrows(before: FourierSeries, wave: FourierSeries) -> bool:
    """Say whether one more step like the last would take a circle past the limit on its modes."""
    old, new = len(before.packed), len(wave.packed)
    return wave.dimension == 1 and new > MOST_MODES[1] / 3 and new * new / old > MOST_MODES[1]


class Route:
    """Follows the stable orbit to the gain ``limit``, changing branch where it loses stability.

    A cycle that is born backwards is followed as far as the gain ``behind``. An ``insistent``
    route allows a circle at the limit many more harmonics than those on the way.
    """

    def __init__(
        self,
        bank: FilterBank,
        limit: float,
        longest: float = 0.3,
        effort: float | None = None,
        behind: float | None = None,
        insistent: bool = True,
    ) -> None:
        self.effort, self.behind, self.insistent = effort or EFFORT, behind, insistent
        self.bank, self.limit, self.longest = bank, limit, longest
        self.legs: list[Leg] = []
        self.events: list[Bifurcation] = []
        self.reached: FourierSeries | None = None
        self._sign, self._furthest, self._doubt = 1.0, 0.0, math.inf

    def travel(
        self, start: FourierSeries, heading: FourierSeries | None = None
    ) -> Iterator[Bifurcation]:
        """Go from a birth or a stable wave, yielding the events. ``reached`` is set on arrival."""
        self._sign, self._furthest = math.copysign(1, self.limit - start.gain), start.gain
        self.bank.allow(self.effort)
        branch: Branch | None = Branch(self.bank, start, self.limit, heading)
        while branch is not None and len(self.legs) < _MOST_LEGS:
            told = len(self.events)
            if branch.newborn and is_firm(branch.wave) and (solved := self._cascade(branch)):
                branch = self._past(solved)
            else:
                self.legs.append(Leg(branch, birth=branch.wave if branch.newborn else None))
                branch = self._follow(self.legs[-1])
            yield from self.events[told:]

    def _cascade(self, first: Branch) -> list[tuple[FourierSeries, CycleChange | None]]:
        """Follow a newborn cycle and its doublings, and return the stable ones with any change."""
        start, solved = first.wave, list[tuple[FourierSeries, CycleChange | None]]()
        behind = start.gain * (0.01 if abs(self.limit) > abs(start.gain) else 4)
        limits = [behind if self.behind is None else self.behind, self.limit]
        for curve in cascade(self.bank, start, first.heading, limits):
            birth, *waves = curve.waves
            if curve.lost and not solved and (not waves or curve.stable[-1]):
                break  # too near its birth, which harmonic balance is more patient with
            branch = Branch(
                self.bank, curve.waves[-1], self.limit, first.heading.on(curve.waves[-1].harmonics)
            )
            self.legs.append(Leg(branch, waves, curve.stable[1:], birth, curve.ending, True))
            self.events += [change.event for change in curve.changes]
            changes = {change.wave: change for change in curve.changes}
            solved += [
                (w, changes.get(w)) for w, ok in zip(waves, curve.stable[1:], strict=True) if ok
            ]
            solved = solved or [(birth, None)]
        return solved

    def _past(self, solved: list[tuple[FourierSeries, CycleChange | None]]) -> Branch | None:
        """Return the branch that takes over from the furthest stable cycle of a cascade."""
        wave, change = max(reversed(solved), key=lambda each: each[0].gain * self._sign)
        self._furthest = wave.gain
        if wave.gain == self.limit:
            self.reached = wave
        if change is None or change.kind not in ("torus", "fold"):
            return None
        if change.kind == "fold":
            return self._leap(wave, None)
        near = abs(self.limit / wave.gain - 1) < 200 * _PROBED
        with self.bank.attempt():
            # Just past the change, the disturbance that grows stands out from all others.
            past = wave.replace(gain=wave.gain + self._sign * _PROBED * abs(wave.gain))
            wave = solve_roughly(self.bank, past).wave
            beyond = solve_roughly(self.bank, wave.replace(gain=self.limit)).wave if near else wave
            told = len(self.events)
            event, child = self._born(wave, True, beyond.replace(gain=self.limit) if near else wave)
            del self.events[told:]  # the change is known better
            if event is None or child:
                return child
        return self._leap(wave, None)

    def _ahead(self, gain: float, other: float) -> bool:
        return (gain - other) * self._sign > 0

    def _advance(self, gain: float) -> None:
        if self._ahead(gain, self._furthest):
            self._furthest = gain

    def _follow(self, leg: Leg) -> Branch | None:
        """Go along one branch while that makes sense, and return the next."""
        branch, start, heading = leg.branch, leg.branch.wave, leg.branch.heading
        last: tuple[FourierSeries, float] | None = None
        before, lost, fold = start, "end", None
        if branch.newborn and start.alive and self._ahead(branch.heading.gain, 0):
            last = start, 0.0  # just past a supercritical birth: stable, but too weakly to measure
        with self.bank.attempt():
            for wave in self._checkpoints(branch):
                mode = (decided if wave.gain == self.limit else Floquet)(self.bank, wave)
                forward = self._ahead(branch.heading.gain, 0)
                forward = forward and not self._ahead(before.gain, wave.gain)
                stable = mode.stable and (forward or mode.exponent < -mode.error or wave is start)
                leg.waves.append(wave)
                leg.stable.append(stable)
                if stable:
                    last, lost, self._doubt = (wave, mode.exponent), "end", math.inf
                    self._advance(wave.gain)
                    if wave.gain == self.limit:
                        self.reached = wave
                        return None
                elif forward and (last or len(leg.waves) == 1):
                    return self._switch(leg, last, (wave, mode.exponent))
                elif last:
                    if fold is not None and abs(self._furthest / fold - 1) < 0.01:
                        return None  # round a closed loop, back at the same fold
                    shape, edge = last[0], last[0].gain
                    if len(shape.packed) < 150:
                        shape, edge, self._doubt = fold_after(self.bank, shape, self.limit)
                        leg.insert(shape, stable=True)
                    self._advance(edge)
                    lost, last, fold = "fold", None, self._furthest
                    if (landed := self._leap(shape, lost)) is not None:
                        return landed
                before = wave
        if lost == "fold":
            return None
        if start.dimension == 1 and not start.alive and last is None:
            with self.bank.attempt():  # born next to a resonance, and locked at once
                aim = min(self.limit, start.gain * 1.001, key=abs)
                return self._leap(Branch(self.bank, start, aim, heading, DAMPINGS[1]).end(), lost)
        return self._leap(last[0] if last else branch.wave, lost)

    def _checkpoints(self, branch: Branch) -> Iterator[FourierSeries]:
        """Yield the waves whose stability is checked: all of them, unless that is costly."""
        stride = 1 + min(self.bank.lags // 1500, 3)
        if not branch.newborn:
            yield branch.wave
        if branch.wave.gain != self.limit:
            before = branch.wave
            for count, wave in enumerate(branch.steps(min(0.1, self.longest), self.longest)):
                if count % stride == 0 or wave.gain == self.limit:
                    yield wave
                if _outgrows(before, wave):
                    raise NotConverged("the circle's harmonics multiply, as next to a resonance")
                before = wave

    def _switch(
        self,
        leg: Leg,
        stable: tuple[FourierSeries, float] | None,
        unstable: tuple[FourierSeries, float],
    ) -> Branch | None:
        """Return the branch that takes over from one that has lost its stability."""
        parent = unstable[0]
        firm = stable and stable[1] and is_firm(stable[0]) and is_firm(parent)
        if stable and firm and (change := first_change(self.bank, stable[0], parent.gain)):
            leg.insert(change.wave, stable=True)
            return self._after(change)
        if stable is not None and stable[0].period == parent.period:
            parent = threshold(self.bank, stable, unstable)
            if stable[1] == 0 and abs(parent.gain / stable[0].gain - 1) < 3e-4:
                parent, stable = unstable[0], None  # two births at one gain
        leg.insert(parent, stable=stable is not None)
        event, child = self._born(parent, stable is not None, unstable[0])
        if event is not None and event.kind == "pitchfork" and parent.dimension and child is None:
            # Nothing is born: a circle also turns neutral along itself at the edge of a tongue.
            self._furthest = parent.gain
            return self._leap(parent, "end")
        if event is not None:
            self.events.append(event)
            self._furthest = event.critical
            return child or self._leap(parent, None)
        return None

    def _after(self, change: CycleChange) -> Branch | None:
        """Return the branch that takes over where a cycle is lost."""
        self.events.append(change.event)
        wave = change.wave
        if change.child is None or len(change.child[0]) > LONGEST_PERIOD + 1:
            torus = change if change.kind == "fold" else change._replace(kind="torus")
            return self._past([(wave, torus)])
        period = len(change.child[0]) - 1
        tones = tuple(period // wave.period * tone for tone in wave.tones)
        start, heading = map(Cycles(self.bank, period, tones, wave.size).wave, change.child)
        return Branch(self.bank, start, self.limit, heading)

    def _born(
        self, parent: FourierSeries, neutral: bool, beyond: FourierSeries
    ) -> tuple[Bifurcation | None, Branch | None]:
        """Return the birth at a parent and its child; neither, if the route ends right there."""
        period = None if parent.dimension else parent.period
        ratios = rational_angles(parent, self.bank.lags)
        if len(ratios) == _MOST_ANGLES:
            parent = on_cycle(parent, ratios)  # phase-less units need no angle of their own
        options = births(self.bank, parent)
        share = 100 * _PROBED if neutral else _STEPPED
        event = Bifurcation(parent.gain, options[0].kind, share * abs(parent.gain), period)
        for birth in options:
            if birth.start.dimension > _MOST_ANGLES:
                continue
            child = self._probed(birth) if neutral else None
            if child is not None:
                # The branch is a parabola, whose tip is half as far back as its tangent says.
                gain = child.wave.gain - child.heading.gain * child.stride / 2
                error = abs(gain - parent.gain) + _PROBED * abs(gain)
                event = Bifurcation(gain, birth.kind, error, period)
                if not self._ahead(self.limit, child.wave.gain) and beyond.gain == self.limit:
                    self._arrive_at_birth(event, beyond, child.wave)
                    return None, None
            if (child := child or self._grown(birth)) is not None:
                return event.replace(kind=birth.kind), child
        return event, None

    def _arrive_at_birth(
        self, event: Bifurcation, parent: FourierSeries, child: FourierSeries
    ) -> None:
        """End the route with the parent or the tiny child, when the limit is next to a birth."""
        self.reached = parent
        if self._ahead(self.limit, event.critical):
            self.events.append(event)
            with self.bank.attempt():
                # Short steps, since a long one would pass through the tip to the mirror image.
                steps = Branch(self.bank, child, self.limit).steps(_PROBE / 16, _PROBE / 16)
                self.reached = next((w for w in islice(steps, 40) if w.gain == self.limit), parent)

    def _probed(self, birth: Birth) -> Branch | None:
        """Return the child's branch, at a tiny amplitude."""
        endless = math.copysign(math.inf, birth.start.gain)
        child = Branch(self.bank, birth.start, endless, birth.heading)
        with self.bank.attempt():
            if abs(next(child.steps(_PROBE)).gain / birth.start.gain - 1) < 0.02:
                child.limit = self.limit
                return child
        return None

    def _grown(self, birth: Birth) -> Branch | None:
        """Return the child at its parent's gain, for when two births are too close to separate."""
        shape = birth.heading.vector * birth.start.size / birth.heading.size
        for share in (1.5, 0.4):
            with self.bank.attempt():
                guess = birth.start.with_vector(birth.start.vector + share * shape)
                wave = solve_roughly(self.bank, guess).wave
                added = wave.on(guess.harmonics).packed - birth.start.packed
                least = 1e-3 * abs(shape @ birth.heading.vector)
                if wave.alive and abs(added @ birth.heading.packed) > least:
                    wave = locked_if_resonant(self.bank, wave, TOLERANCES[birth.start.dimension])
                    return Branch(self.bank, wave, self.limit)
        return None

    def _leap(self, shape: FourierSeries, ending: str | None) -> Branch | None:
        """Return a stable branch a little past the gain at which another ends, if there is one."""
        edge, kind, cause = self._furthest, shape.dimension, self.bank.failure
        gains = (edge + self._sign * leap * self.longest / 0.3 * abs(edge) for leap in _LEAPS)
        short = dict.fromkeys(g if self._ahead(self.limit, g) else self.limit for g in gains)
        for gain in list(short)[: 2 if kind > 1 else None]:
            arriving = self.insistent and gain == self.limit and kind < 2
            most = MOST_MODES_OF_A_CIRCLE if arriving else MOST_MODES[max(kind, 1)]
            tolerance = max(TOLERANCES[kind], self.bank.roughness)
            for wave in candidates(self.bank, shape, gain, tolerance, most):
                with self.bank.attempt():
                    if not wave.alive or wave.size < 1e-2 * shape.size:
                        continue
                    if not Floquet(self.bank, wave).stable:
                        continue
                    branch = Branch(self.bank, wave, self.limit)
                    if wave.period != shape.period:
                        ending = "lock" if wave.period > shape.period else "unlock"
                    elif ending == "end" and wave.dimension == kind:
                        ending = None  # only a narrow resonance was in the way
                    self._ended(shape, ending, abs(gain - edge))
                    return branch
        self._ended(shape, ending, self.longest * abs(edge), cause)
        return None

    def _ended(
        self, shape: FourierSeries, kind: str | None, gap: float, cause: str | None = None
    ) -> None:
        """Record how a branch has ended, somewhere in a gap beyond the furthest gain."""
        if kind is not None:
            error = min(gap, self._doubt) if kind == "fold" or not shape.dimension else gap
            period = None if shape.dimension else shape.period
            remark = cause if kind == "end" else None
            # A circle that has come round a fold may end short of its own birth.
            place = shape.gain if shape.dimension and kind != "fold" else self._furthest
            error += abs(place - self._furthest) * (kind != "end")
            self.events.append(Bifurcation(place, kind, error, period, remark))
            self.legs[-1].ending = remark

    def unstable_waves(self) -> Iterator[FourierSeries]:
        """Yield the cycles and circles of the route, last first, carried on to the limit."""
        simple = [leg for leg in self.legs if leg.branch.wave.dimension < 2]
        for leg in simple[::-1][:3] + simple[:-3][:1]:
            branch = leg.branch
            if branch.wave.alive and not (leg.solved and branch.wave.gain != self.limit):
                self.bank.allow(self.effort / 10)
                with self.bank.attempt():
                    yield branch.end()
                if branch.wave.dimension and leg.waves:
                    rough = (self.limit, TOLERANCES[1], MOST_MODES[1])
                    yield from candidates(self.bank, leg.waves[0], *rough)
