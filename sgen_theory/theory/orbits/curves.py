"""The branches of a bifurcation diagram."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.records import Record
from ...model.network import Model
from ..bifurcations.atlas import FixedCurve
from .continuation.branch import solve_roughly
from .continuation.route import Leg
from .solver.extremes import extremes
from .solver.filter_bank import FilterBank
from .solver.resonance import rational_angles
from .solver.series import FourierSeries


class Curve(Record):
    """One branch, in the order in which it was followed.

    ``kind`` is ``"fixed_point"``, ``"cycle"``, ``"circle"`` or ``"torus"``. Where the gain varies,
    ``amplitudes`` is the largest amplitude of a first-layer input, and otherwise that of x.
    ``minima`` and ``maxima`` are in the data's units. If the branch stops within the range, and not
    where another takes over, ``ending`` says why.
    """

    kind: str
    period: int | None
    parameter_values: FloatArray
    amplitudes: FloatArray
    minima: FloatArray
    maxima: FloatArray
    stable: Any
    ending: str | None = None

    @property
    def gains(self) -> FloatArray:
        """``parameter_values``, under the name that suits the gain."""
        return self.parameter_values


def fixed_curve(model: Model, curve: FixedCurve) -> Curve:
    """Return a curve of fixed points as a branch."""
    levels, values = np.array(curve.points).T
    with np.errstate(all="ignore"):
        data = model.to_data(levels)
    still, stable = np.zeros(len(values)), np.array(curve.stable)
    return Curve("fixed_point", None, values, still, data, data, stable, curve.ending)


def _kind(wave: FourierSeries, lags: int) -> tuple[int, int]:
    """Return the dimension and the period, counting exactly resonant angles as a cycle."""
    ratios = rational_angles(wave, lags).values()
    if len(ratios) < wave.dimension:
        return wave.dimension, wave.period
    return 0, math.lcm(wave.period, *(ratio.denominator for ratio in ratios))


def _with_edges(bank: FilterBank, points: list[Any], span: list[float]) -> list[Any]:
    """Return waves and their stability, with one more wherever they pass an end of the span."""
    found = points[:1]
    for (before, was), (after, stable) in pairwise(points):
        alike = before.period == after.period and len(before.turns) == len(after.turns)
        for edge in map(bank.gain_at, span) if alike else ():
            if (before.gain - edge) * (after.gain - edge) < 0:
                guess = before.towards(after, (edge - before.gain) / (after.gain - before.gain))
                bank.allow(1.0)
                with bank.attempt():
                    wave = solve_roughly(bank, guess.replace(gain=edge)).wave
                    found += [(wave, was and stable)] if wave.alive else []
        found.append((after, stable))
    return found


def oscillating_curves(bank: FilterBank, leg: Leg, span: list[float]) -> Iterator[Curve]:
    """Yield the part of a leg within a span of the parameter: a curve for each kind of orbit."""
    points = list(zip(leg.waves, leg.stable, strict=True))
    if leg.birth is not None and points:
        points.insert(0, (leg.birth, points[0][1]))
    points = _with_edges(bank, points, span)
    kinds = [_kind(wave, bank.lags) for wave, _ in points]
    if len(kinds) > 1:
        kinds[0] = kinds[1]  # a birth counts as what is born there
    for dimension, period in dict.fromkeys(kinds):
        # One point of the next kind is included, so that the curves join.
        chosen = [i for i, kind in enumerate(kinds) if kind == (dimension, period)]
        waves, stable = zip(*points[chosen[0] : chosen[-1] + 2], strict=True)
        ranges = bank.model.to_data(np.array([extremes(wave) for wave in waves]))
        moving = [(bank.amplitudes(w) * w.harmonics.modes.any(axis=1)).max() for w in waves]
        values = np.array([bank.value(wave.gain) for wave in waves])
        inside = np.clip(values, span[0], span[1])
        kept = np.flatnonzero(abs(values - inside) <= 1e-12 * (span[1] - span[0]))
        name = ("cycle", "circle", "torus")[min(dimension, 2)]
        columns = np.array([inside, moving, *ranges.T])
        ending = leg.ending if chosen[-1] == len(points) - 1 else None
        for part in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1):
            if len(part) < min(2, len(waves)):
                continue  # it only touches the span
            along, sizes, lowest, highest = columns[:, part]
            numbers = along, sizes, lowest, highest, np.array(stable)[part]
            yield Curve(name, None if dimension else period, *numbers, ending)
