"""From a fixed point's bifurcation to a route: the axis that it runs along, and its first step."""

import math
from collections.abc import Iterator
from contextlib import suppress
from heapq import merge
from itertools import islice
from typing import Any

import numpy as np

from ....core.errors import SgenError
from ....model.network import Model
from ...bifurcations.arclength import Lost
from ...bifurcations.local import Local
from ...bifurcations.parameter import is_gain
from ...bifurcations.starts import nearest_first, open_end, own_value, walk_from
from ...bifurcations.walk import Change, Station
from ..solver.filter_bank import Axis, FilterBank
from ..solver.series import constant
from .bifurcation import Bifurcation
from .birth import Birth, at_fixed_point

OSCILLATING = ("hopf", "flip")
# The search for an onset looks at this many fixed points, and takes this many steps each way.
_MOST_POINTS, _MOST_STEPS = 8, 400
_MOST_CROSSINGS = 8
_STRIDE = 0.3013  # nothing is drawn on the way, so a step may be as long as is safe
_HOPELESS = 1e6  # slopes that add up to this are far from any stable point
_SIMULTANEOUS = "several multipliers cross together; only the lowest frequency is followed"


def event_of(change: Change, name: str) -> Bifurcation:
    """Return a fixed point's change as an event."""
    value = float(change.point[1]) if abs(change.point[1]) > change.error else 0.0
    remark = _SIMULTANEOUS if change.cause == "simultaneous" else None
    return Bifurcation(value, change.kind, change.error, 1, remark, name)


def unstable_side(change: Change) -> float:
    """Return the direction of the parameter, 1 or -1, in which a change loses stability."""
    return math.copysign(1, change.along[1]) * (1 if change.before else -1)


def born_at(local: Local, change: Change, way: float) -> tuple[FilterBank, Birth]:
    """Return a bank whose gain grows as the parameter goes one way, and the birth on it."""
    model, (name,), (level, value) = local.model, local.names, change.point.tolist()
    axis = None if is_gain(model, name) else _axis(local, change, way)
    fixed = constant(level, value if axis is None else 1.0)
    return FilterBank(model, axis=axis), at_fixed_point(fixed, change.frequency / (2 * math.pi))


def _axis(local: Local, change: Change, way: float) -> Axis:
    """Return units in which the oscillation develops as it would in a perceptron's gain.

    There, doubling the gain adds 1 to the loop gain, and so does a wave of the size of a bend.
    """
    place = local.at(change.point)
    d, tangent = place.characteristic(change.frequency), change.along / change.along[1]
    moved = abs((place.by_filter_gradient @ tangent) @ local.graph.bank.values)
    lag = moved @ np.arange(1, len(moved) + 1) / moved.sum()
    strength = min(1.0, abs(d.by_frequency) / lag)
    unit = min(strength / abs(d.gradient @ tangent), 10 / moved.max())
    waves = place.numbers.transfers(change.frequency, 0)[0]
    filtered = np.zeros((len(waves), 6, 4))
    filtered[:, 1] = np.outer(waves, 1j ** (np.arange(4) / 2)).real
    orders, terms = np.arange(2, 6), abs(place.walk(filtered)[-1][0, 2:]).max(axis=1)
    with np.errstate(divide="ignore"):
        size = float(((strength / (orders * terms)) ** (1 / (orders - 1))).min())
    origin = float(change.point[1])
    return Axis(local.names[0], origin, way * float(unit), size if size < math.inf else 1.0)


def through_crossings(local: Local, start: Any, limit: float) -> Iterator[Change]:
    """Yield the losses of stability towards a limit, changing curve where another crosses."""
    walk, heading, singular = walk_from(local, start, limit), np.array([0, limit - start[1]]), False
    for _ in range(_MOST_CROSSINGS):
        change, ways = None, [heading, -heading][: 1 + singular]
        for way in sorted(ways, key=lambda each: -round(each[1] / (limit - start[1]), 9)):
            with suppress(Lost):
                changes = (station.change for station in walk.stations(start, way, singular))
                change = next((each for each in changes if each and each.before), None)
                break
        if change is None:
            return
        yield change
        if change.across is None:
            return
        start, heading, singular = change.point, change.across, True


def birth_behind(model: Model, name: str) -> tuple[Local, Change]:
    """Return the nearest birth of an oscillation that has left a fixed point unstable.

    With a history, the fixed points are tried in turn, and otherwise all at once.
    """
    local, value, points = Local(model, [name]), own_value(model, name), nearest_first(model)
    unstable = [p for p in points if p.stability == "unstable" and p.slopes is not None]
    starts = [(point.level, value) for point in unstable[:_MOST_POINTS]]
    for group in [starts] if model.history is None else [[start] for start in starts]:
        walks = (_towards_stability(local, start, way) for start in group for way in (-1, 1))
        # Rounded, so that of two mirror images the upper one is taken.
        for station in merge(*walks, key=lambda each: np.float32(abs(each.point[1] - value))):
            change = station.change
            born = change and change.after and change.kind in OSCILLATING
            if change and born and (value - change.point[1]) * unstable_side(change) > 0:
                return local, change
    listed = ", ".join(f"{point.value:.6g} is {point.stability}" for point in points[:4])
    raise SgenError(
        f"at {name} = {value:.9g} no fixed point has lost its stability to an oscillation "
        f"({listed or 'there is none'}); see onset for where one is born, or for an oscillation "
        "that exists anyway, give a stretch of it as guess="
    )


def _towards_stability(local: Local, start: Any, way: float) -> Iterator[Station]:
    """Yield an unstable point's curve in one direction, until it is stable or hopeless."""
    walk = walk_from(local, start, open_end(start[1], way), depth=2)
    walk.longest = _STRIDE
    with suppress(Lost):
        for station in islice(walk.stations(start, [0, way]), _MOST_STEPS):
            yield station
            if station.outside == 0 or abs(local.at(station.point).slopes).sum() > _HOPELESS:
                return
