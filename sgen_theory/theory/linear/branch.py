"""A fixed point followed in the gain until a multiplier reaches the unit circle, in float64.

The layers see a constant window only through the drive p = gain * x. So the branch is explicit:
x = -layers(p)/leak and gain = p/x, and following p takes it round a fold without a solver.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...core.exact import to_float
from ...model.activations import Activation
from ...model.layers import Layer
from ..intervals import activation_range, weighted_range
from ..precise.formulas import branch_formula, jumps, oscillates
from ..precise.network import Diagonal
from .circle import Curve, count_outside
from .crossings import Crossing, crossings, frequency_of

_MOST_STEPS = 20_000
_INPUT_STEP = 0.3
_SATURATED = 40
_HOP = 1e-12
_FAR = 1e12
_HIGHEST_GAIN = 1e250
_UNDERFLOW = 1e-290


class Place(NamedTuple):
    """A point of the branch, with each layer's inputs and their rates of change with the drive."""

    drive: float
    level: float
    gain: float
    slopes: FloatArray
    per_gain: FloatArray
    inputs: list[FloatArray]
    rates: list[FloatArray]


class Event(NamedTuple):
    """How a branch ends: a multiplier crosses, a unit meets its kink, or the point runs away.

    ``frequencies`` are in radians per step; there are several if they cross together. ``unit`` is
    the layer and index of the unit at a kink.
    """

    cause: Literal["crossing", "kink", "escape", "merger"]
    place: Place
    frequencies: tuple[float, ...] = (0.0,)
    unit: tuple[int, int] = (0, 0)


@cache
def _bends(activation: Activation) -> bool:
    return not all(branch_formula(activation, side).is_polynomial() for side in (-1, 1))


def _heard(stack: tuple[Layer, ...]) -> list[Any]:
    """Say which units have a path of weights to the output, through units that can ever be on."""
    high = np.full(stack[0].matrix.shape[1], np.inf)
    low, alive = -high, []
    for layer in stack:
        low, high = (end + layer.bias.values for end in weighted_range(layer.matrix, low, high))
        alive.append((high >= 0) | (layer.activation.name != "relu"))
        low, high = activation_range(layer.activation, low, high)
    heard = [alive.pop()]
    for layer in stack[:0:-1]:
        heard.insert(0, layer.matrix[heard[0]].any(axis=0) & alive.pop())
    return heard


def _apex(here: Place, middle: Place, there: Place) -> FloatArray:
    centre = (here.slopes + there.slopes) / 2
    return centre + 4 * (middle.slopes - centre)


def _on_chord(point: FloatArray, chord: FloatArray) -> bool:
    share = point @ chord / (chord @ chord)
    return bool(0 <= share <= 1 and abs(point - share * chord).sum() <= 1e-13 * abs(chord).sum())


class Branch:
    """The fixed points of one network at all gains, for a shortcut that does not sum to 1."""

    def __init__(self, diagonal: Diagonal) -> None:
        self.model, self.stack = diagonal.model, diagonal.model.stack
        self.sums, self.leak = diagonal.sum_values, to_float(diagonal.leak)
        self.heard = _heard(self.stack)

    def at(self, drive: float) -> Place:
        """Return the point of the branch with this drive."""
        inputs, rates, slopes = [], [], []
        signal, speed = np.array([drive]), np.ones(1)
        for index, layer in enumerate(self.stack):
            matrix = layer.matrix if index else self.sums[:, None]
            inputs.append(matrix @ signal + layer.bias.values)
            rates.append(matrix @ speed)
            slopes.append(layer.activation.derivative(inputs[-1]))
            signal, speed = layer.activation.function(inputs[-1]), slopes[-1] * rates[-1]
        back = np.ones(1)
        for layer, slope in zip(self.stack[::-1], slopes[::-1], strict=True):
            back = (back * slope) @ layer.matrix
        level = -signal[0] / self.leak
        gain = drive / level
        total = gain * back + self.model.shortcut_values
        return Place(drive, float(level), float(gain), total, back, inputs, rates)

    def follow(self, drive: float, rising: bool) -> Event | None:
        """Return the first event as the gain rises or falls, stopping at gain 0."""
        with np.errstate(all="ignore"):
            start = self.at(drive)
            # d(gain)/d(drive) = (1 - sum of slopes) / (-leak x)
            way = np.sign((1 - start.slopes.sum()) / (-self.leak * start.level)) * (2 * rising - 1)
            return self._walk(start, float(way))

    def _walk(self, here: Place, way: float) -> Event | None:
        first_sizes = abs(self.stack[0].matrix).sum(axis=1)
        natural = abs(here.level) / max(first_sizes.max(), abs(here.per_gain).sum())
        felt = abs(self.sums) > 1e-9 * abs(self.sums).max()
        zones = (1 + abs(self.stack[0].bias.values[felt])) / abs(self.sums[felt])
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
            there = self.at(here.drive + way * step)
            if step <= hop:
                if not (self._switched(here, there) or abs(there.level / here.level - 1) < 0.01):
                    return None  # the level vanishes: the gain has reached infinity
                if event := self._hop(here, there):
                    return event
                here, step = there, abs(there.drive) / 10
                continue
            share, found = self._first_trouble(here, there)
            if share is None:
                here, step = there, 2 * step
            elif found and self._straight(here, there):
                place = self._part_way(here, there, share)
                return Event("crossing", place, tuple(map(frequency_of, found)))
            else:
                step *= 0.95 * share
                if found and self._first_trouble(here, self.at(here.drive + way * step))[0] is None:
                    here, step = self.at(here.drive + way * step), step / 8
        raise SgenError(
            f"the fixed point was followed to gain {here.gain:.6g} in {_MOST_STEPS:,} steps "
            "without a change of stability; use fixed_points at the gains of interest"
        )

    def _ending(self, here: Place, way: float, far: float) -> Event | None:
        """Recognise a multiplier that tends to 1 as the drive tends to infinity or to zero."""
        if abs(1 - here.slopes.sum()) > 1e-9:
            return None
        outwards = way * here.drive > 0
        beyond = self.at(way * 1e6 * far if outwards else here.drive / 10)
        if abs(beyond.gain / here.gain - 1) < 1e-6:
            return Event("escape" if outwards else "merger", beyond)
        return None

    def _step_limits(self, here: Place, way: float) -> Iterator[float]:
        """Keep each unit from passing its bend, or its kink, unseen."""
        for index, layer in enumerate(self.stack):
            inputs, rates = here.inputs[index], here.rates[index] * self.heard[index]
            activation, size = layer.activation, abs(inputs)
            leaving = way * rates * inputs >= 0
            if not activation.smooth:
                yield float((size / abs(rates))[~leaving].min(initial=math.inf)) * (1 - 1e-7)
            if oscillates(activation):
                yield _INPUT_STEP / abs(rates).max()
            elif _bends(activation):
                room = np.maximum(_INPUT_STEP, size / 4) / abs(rates)
                yield float(room[~leaving | (size < _SATURATED)].min(initial=math.inf))

    def _switched(self, here: Place, there: Place) -> list[tuple[int, int]]:
        return [
            (index, int(unit))
            for index, layer in enumerate(self.stack)
            if not layer.activation.smooth
            for unit in np.flatnonzero((here.inputs[index] > 0) != (there.inputs[index] > 0))
            if abs(here.inputs[index][unit] - there.inputs[index][unit]) > _UNDERFLOW
        ]

    def _first_trouble(self, here: Place, there: Place) -> tuple[float | None, list[Crossing]]:
        """Return the share of a step that may be safe, or ``None`` if all of it is.

        The path of the slopes is enclosed in a triangle twice as high as its bulge. If no side of
        it has a multiplier on the circle, neither has the path.
        """
        middle = self.at((here.drive + there.drive) / 2)
        for place in (middle, there):
            if not 0.5 < place.level / here.level < 2 or self._switched(here, place):
                return 0.5, []
        start, end, apex = here.slopes, there.slopes, _apex(here, middle, there)
        if not np.isfinite(apex).all():
            return 0.5, []
        moved = max(abs(end - start).sum(), abs(apex - start).sum())
        if moved + abs(start).sum() < 1:
            return None, []
        curve = Curve(np.r_[1.0, -start])
        if moved < (abs(curve.values) - curve.reach).min():  # Rouche's theorem
            return None, []
        if found := crossings(start, end - start, 1):
            return min(1.0, 1 / max(c.rate for c in found)), found
        if _on_chord(apex - start, end - start):  # as for every perceptron
            return None, []
        if crossings(start, apex - start, 1) or crossings(apex, end - apex, 1):
            return 0.5, []
        return None, []

    def _straight(self, here: Place, there: Place) -> bool:
        """Say whether the chord between two places can stand for the path of the slopes."""
        chord = there.slopes - here.slopes
        middle = self.at((here.drive + there.drive) / 2)
        return abs(chord).sum() < 1e-6 or _on_chord(_apex(here, middle, there) - here.slopes, chord)

    def _part_way(self, here: Place, there: Place, share: float) -> Place:
        """Return the place whose slopes have gone a share of the way along the chord."""
        start, chord = here.slopes, there.slopes - here.slopes
        for _ in range(52):
            middle = self.at((here.drive + there.drive) / 2)
            short = (middle.slopes - start) @ chord < share * (chord @ chord)
            here, there = (middle, there) if short else (here, middle)
        return middle

    def _hop(self, here: Place, there: Place) -> Event | None:
        """Judge the smallest step, over which only a kink can change the slopes."""
        switched = self._switched(here, there)
        found = crossings(here.slopes, there.slopes - here.slopes, 1)
        if not switched:
            return Event("crossing", here, tuple(map(frequency_of, found))) if found else None
        broken = [unit for unit in switched if jumps(self.stack[unit[0]].activation)]
        if broken and abs(there.level / here.level - 1) > 1e-9:
            return Event("kink", here, unit=broken[0])
        if not found or count_outside(here.slopes) == count_outside(there.slopes):
            return None
        signs = (-1.0) ** np.arange(1, len(here.slopes) + 1)
        for frequency, wave in ((0.0, abs(signs)), (math.pi, signs)):
            if (1 - here.slopes @ wave) * (1 - there.slopes @ wave) <= 0:
                return Event("kink", here, (frequency,), switched[0])
        return Event("kink", here, (frequency_of(found[0]),), switched[0])
