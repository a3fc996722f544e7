"""A fixed point followed in the gain until a multiplier reaches the unit circle, in float64.

The body sees a constant window only through the drive p = gain * x. So the branch is explicit:
x = -body(p)/leak and gain = p/x, and following p takes it round a fold without a solver.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...core.exact import to_float
from ...model.activations import Activation
from ...model.arithmetic import FLOAT64, Arithmetic, Signal
from ...model.graph import Graph
from ...model.intervals import INTERVALS, everywhere
from ...model.weights import Vector
from ..arithmetic.diagonal import Diagonal
from ..bifurcations.walk import passed_kinks, real_frequency
from ..polynomials.circle import count_outside, out_of_reach
from ..polynomials.crossings import Crossing, crossings, frequency_of

_MOST_STEPS = 20_000
_INPUT_STEP = 0.3
_SATURATED = 40
_HOP = 1e-12
_FAR = 1e12
_HIGHEST_GAIN = 1e250
_VALUE = np.array([1.0, 0.0])


class Place(NamedTuple):
    """A point of the branch, with the inputs of each activation's units."""

    drive: float
    level: float
    gain: float
    slopes: FloatArray
    per_gain: FloatArray
    inputs: list[FloatArray]


class Ending(NamedTuple):
    """How a branch ends: a multiplier crosses, a unit meets its kink, or the point runs away.

    ``frequencies`` are in radians per step; there are several if they cross together. ``unit`` is
    the layer and index of the unit at a kink.
    """

    cause: Literal["crossing", "kink", "escape", "merger"]
    place: Place
    frequencies: tuple[float, ...] = (0.0,)
    unit: tuple[int, int] = (0, 0)


class _Rates(Arithmetic):
    """A row is a unit's value, and its rate of change."""

    def constant(self, values: Vector) -> Signal:
        return values.values[:, None] * _VALUE

    def multiply(self, a: Signal, b: Signal) -> Signal:
        return a * b[:, :1] + a[:, :1] * b * (1 - _VALUE)

    def apply(self, activation: Activation, x: Signal) -> Signal:
        if activation.is_identity:
            return x
        return np.array([activation.function(x[:, 0]), activation.derivative(x[:, 0]) * x[:, 1]]).T


def _gaps(inputs: FloatArray, marks: Any) -> FloatArray:
    """Return how far each input lies beyond each of some marks, a row for each mark."""
    return inputs - np.array(marks, dtype=float)[:, None]


@cache
def _input_step(activation: Activation) -> float:
    """Return how far an input may move near the turns, so that it cannot pass two at once."""
    return float(np.diff(np.unique(activation.turns or ())).min(initial=_INPUT_STEP))


def _apex(here: Place, middle: Place, there: Place) -> FloatArray:
    centre = (here.slopes + there.slopes) / 2
    return centre + 4 * (middle.slopes - centre)


def _on_chord(point: FloatArray, chord: FloatArray) -> bool:
    share = point @ chord / (chord @ chord)
    return bool(0 <= share <= 1 and abs(point - share * chord).sum() <= 1e-13 * abs(chord).sum())


def _straight(here: Place, middle: Place, there: Place) -> bool:
    """Say whether the chord between two places can stand for the path of the slopes."""
    chord = there.slopes - here.slopes
    return abs(chord).sum() < 1e-6 or _on_chord(_apex(here, middle, there) - here.slopes, chord)


class Branch:
    """The fixed points of one network at all gains, for a shortcut that does not sum to 1."""

    def __init__(self, diagonal: Diagonal) -> None:
        self.model, self.body = diagonal.model, diagonal.model.body
        self.sums, self.leak = diagonal.sum_values, to_float(diagonal.leak)
        last = max((i for i, one in self.body.units.items() if not one.is_identity), default=None)
        self._lower = Graph(self.body.nodes[:last], self.body.operands[:last])

    @cached_property
    def heard(self) -> list[Any]:
        """Which units' inputs can change the output, somewhere."""
        slopes = self.body.backward(INTERVALS, everywhere(self.body))
        inputs = (self.body.operands[index][0] for index in self.body.units)
        return [slopes[index].any(axis=(1, 2)) if index in slopes else False for index in inputs]

    def _places(self, *drives: float) -> Iterator[Place]:
        """Yield the points of the branch with these drives, from one walk."""
        signals = self.body.forward(FLOAT64, self.sums[:, None] * drives)
        backs = self.body.gradient(FLOAT64, signals).T @ self.body.bank.values
        units = self.body.unit_inputs(signals)
        for k, drive in enumerate(drives):
            # What does not vary with the drive has a single column.
            inputs = [signal[:, k % signal.shape[1]] for signal in units]
            level, back = -signals[-1][0, k] / self.leak, backs[k % len(backs)]
            gain = drive / level
            total = gain * back + self.model.shortcut_values
            yield Place(drive, float(level), float(gain), total, back, inputs)

    def at(self, drive: float) -> Place:
        """Return the point of the branch with this drive."""
        return next(self._places(drive))

    def _rates(self, drive: float) -> list[FloatArray]:
        """Return how fast the units' inputs change with the drive, up to the last that matter."""
        signals = self._lower.forward(_Rates(), self.sums[:, None] * (drive, 1.0))
        return [
            signals[self.body.operands[i][0]][:, 1] for i in self.body.units if i <= len(signals)
        ]

    @np.errstate(all="ignore")
    def follow(self, drive: float, rising: bool) -> Ending | None:
        """Return the first event as the gain rises or falls, stopping at gain 0."""
        here = self.at(drive)
        # d(gain)/d(drive) = (1 - sum of slopes) / (-leak x)
        way = np.sign((1 - here.slopes.sum()) / (-self.leak * here.level)) * (2 * rising - 1)
        first_sizes = abs(self.body.bank.values).sum(axis=1)
        natural = abs(here.level) / max(first_sizes.max(), abs(here.per_gain).sum())
        zones = self._zones
        far, near = _FAR * max(natural, abs(here.drive), zones.max()), abs(here.drive) / _FAR
        here = here if here.drive else self.at(way * _HOP * min(natural, zones.min()))
        step = 0.1 * max(natural, abs(here.drive))
        for _ in range(_MOST_STEPS):
            if ending := self._ending(here, way, far):
                return ending
            if not near < abs(here.drive) < far or abs(here.gain) > _HIGHEST_GAIN:
                return None
            hop = _HOP * abs(here.drive)
            inwards = [abs(here.drive) / 2] if way * here.drive < 0 else []
            step = max(hop, min([step, *inwards, *self._step_limits(here, way)]))
            middle, there = self._places(here.drive + way * step / 2, here.drive + way * step)
            if step <= hop:
                steady = abs(there.level / here.level - 1) < 0.01
                if not (steady or passed_kinks(self.body, here.inputs, there.inputs)):
                    return None  # the level vanishes: the gain has reached infinity
                if event := self._hop(here, there):
                    return event
                here, step = there, abs(there.drive) / 10
                continue
            share, found = self._first_trouble(here, middle, there)
            if share is None:
                here, step = there, 2 * step
            elif found and _straight(here, middle, there):
                place = self._part_way(here, there, share)
                return Ending("crossing", place, tuple(map(frequency_of, found)))
            else:
                step *= 0.95 * share
                if found:
                    middle, there = self._places(
                        here.drive + way * step / 2, here.drive + way * step
                    )
                    if self._first_trouble(here, middle, there)[0] is None:
                        here, step = there, step / 8
        raise SgenError(
            f"the fixed point was followed to gain {here.gain:.6g} in {_MOST_STEPS:,} steps "
            "without a change of stability; use fixed_points at the gains of interest"
        )

    @cached_property
    def _zones(self) -> FloatArray:
        """The drives over which the first units, and the filters, change by about 1."""
        sizes = np.concatenate([np.zeros_like(self.sums), *self.at(0.0).inputs[:1]])
        rates = abs(np.concatenate([self.sums, *self._rates(0.0)[:1]]))
        felt = rates > 1e-9 * rates.max()
        return (1 + abs(sizes[felt])) / rates[felt]

    def _ending(self, here: Place, way: float, far: float) -> Ending | None:
        """Recognise a multiplier that tends to 1 as the drive tends to infinity or to zero."""
        if abs(1 - here.slopes.sum()) > 1e-9:
            return None
        outwards = way * here.drive > 0
        beyond = self.at(way * 1e6 * far if outwards else here.drive / 10)
        if abs(beyond.gain / here.gain - 1) < 1e-6:
            return Ending("escape" if outwards else "merger", beyond)
        return None

    def _step_limits(self, here: Place, way: float) -> Iterator[float]:
        """Keep each unit from passing its bend, or its kink, unseen."""
        for activation, inputs, speeds, heard in zip(
            self.body.activations, here.inputs, self._rates(here.drive), self.heard, strict=False
        ):
            rates = way * speeds * heard
            if activation.kinks:
                ahead = -_gaps(inputs, activation.kinks) / rates
                yield float(ahead[ahead > 0].min(initial=math.inf)) - _HOP * abs(here.drive) / 2
            if activation.period or activation.turns is None:
                yield _input_step(activation) / abs(rates).max()
            elif activation.bends:
                gaps = _gaps(inputs, activation.turns)
                room = np.maximum(_input_step(activation), abs(gaps) / 4) / abs(rates)
                awake = (gaps * rates < 0) | (abs(gaps) < _SATURATED)
                yield float(room[awake].min(initial=math.inf))

    def _first_trouble(
        self, here: Place, middle: Place, there: Place
    ) -> tuple[float | None, list[Crossing]]:
        """Return the share of a step that may be safe, or ``None`` if all of it is.

        The path of the slopes is enclosed in a triangle twice as high as its bulge. If no side of
        it has a multiplier on the circle, neither has the path.
        """
        for place in (middle, there):
            steady = 0.5 < place.level / here.level < 2
            if not steady or passed_kinks(self.body, here.inputs, place.inputs):
                return 0.5, []
        start, end, apex = here.slopes, there.slopes, _apex(here, middle, there)
        if not np.isfinite(apex).all():
            return 0.5, []
        centre = (start + end) / 2
        if out_of_reach(centre, max(abs(end - centre).sum(), abs(apex - centre).sum())):
            return None, []
        if found := crossings(start, end - start, 1):
            return min(1.0, 1 / max(c.rate for c in found)), found
        if _on_chord(apex - start, end - start):  # as for every perceptron
            return None, []
        touched = crossings(start, apex - start, 1) or crossings(apex, end - apex, 1)
        return 0.5 if touched else None, []

    def _part_way(self, here: Place, there: Place, share: float) -> Place:
        """Return the place whose slopes have gone a share of the way along the chord."""
        start, chord = here.slopes, there.slopes - here.slopes
        while (drive := (here.drive + there.drive) / 2) not in (here.drive, there.drive):
            middle = self.at(drive)
            short = (middle.slopes - start) @ chord < share * (chord @ chord)
            here, there = (middle, there) if short else (here, middle)
        return there

    def _hop(self, here: Place, there: Place) -> Ending | None:
        """Judge the smallest step, over which only a kink can change the slopes."""
        switched = [kink[:2] for kink in passed_kinks(self.body, here.inputs, there.inputs)]
        chord = there.slopes - here.slopes
        safe = out_of_reach(here.slopes, abs(chord).sum())
        found = [] if safe else crossings(here.slopes, chord, 1)
        if not switched:
            return Ending("crossing", here, tuple(map(frequency_of, found))) if found else None
        broken = [unit for unit in switched if self.body.activations[unit[0]].jumps]
        if broken and abs(there.level / here.level - 1) > 1e-9:
            return Ending("kink", here, unit=broken[0])
        if not found or count_outside(here.slopes) == count_outside(there.slopes):
            return None
        frequency = real_frequency(here.slopes, there.slopes)
        frequency = frequency_of(found[0]) if frequency is None else frequency
        return Ending("kink", here, (frequency,), switched[0])
