"""The edges of an Arnold tongue: the folds of the cycles that are born at its tip.

A cycle is written as a wave ``r cos(w t + phase)`` and the rest. The unknowns are the rest, r, the
phase and both parameters. Near the tip the phase is held so weakly that rounding would move it,
so there it is fixed instead, which shifts an edge by less than the tongue's width.
"""

import math
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import FloatArray
from ..bifurcations import coefficients
from ..bifurcations.arclength import Lost, follow, located, newton
from .attraction import attracts_at_fold
from .plane import NOISE, Plane, batches
from .tracing import STEP, one_way

# The pull on the phase, per step, from which Newton's method can find it.
_FIRM = 1e-5
_PHASES = 24
# A central difference over this share of a unit errs as much by rounding as by its length.
_DIFFERENCE = 1e-5
# The least and the largest amplitude, in the unit in which the nonlinearity is felt.
_LEAST, _LARGEST = 1e-3, 1e3
_AMPLITUDE, _PHASE = -4, -3
# So large a unit keeps a fold's neutral disturbance from setting the length of a step.
_NEUTRAL_UNIT = 10.0


class Edge(NamedTuple):
    """The mean level and both parameters along an edge, from the tip, and why it stops."""

    points: FloatArray
    attracts: Any
    ending: str


class Tongue:
    """The cycles of one rotation number, near a point at which the frequency has that value."""

    def __init__(self, plane: Plane, ratio: Fraction, tip: FloatArray) -> None:
        self.plane, self.tip, self.period = plane, tip, ratio.denominator
        times = np.arange(self.period)
        self._angles = 2 * math.pi * float(ratio) * times
        waves = np.array([np.cos(self._angles), np.sin(self._angles)])
        self._basis = np.roll(np.linalg.svd(waves)[2].T, -2, axis=1) * math.sqrt(self.period)
        self._folded = np.zeros((self.period, len(plane.bank)))
        np.add.at(self._folded, np.arange(1, plane.lags + 1) % self.period, plane.bank.T)
        self._times, self._back = times[:, None], (times[:, None] - times) % self.period
        # Just off the resonance, since the coefficient has a pole at 1:3.
        near = coefficients.CentreManifold(plane.at(tip), tip[3] + 0.1 / plane.lags, 3)
        bend = abs(near.rates[2] * near.delay)
        self.unit = bend**-0.5 if NOISE < bend * plane.unit**2 < math.inf else plane.unit
        low = [*[-math.inf] * (self.period - 2), _LEAST * self.unit / 2, -math.inf, *plane.low]
        high = [*[math.inf] * (self.period - 2), _LARGEST * self.unit, math.inf, *plane.high]
        self._box = low, high
        steps = _DIFFERENCE * np.r_[plane.size, self.unit]
        self._offsets = np.hstack([np.zeros((3, 1)), np.diag(steps), -np.diag(steps)])
        self._rates = np.column_stack([np.eye(7)[0], self._offsets.T / (2 * steps**2)])

    def _scale(self, unknowns: FloatArray) -> FloatArray:
        size = 2 * max(self.unit, 2 * abs(unknowns[_AMPLITUDE]))
        neutral = [_NEUTRAL_UNIT] * (len(unknowns) - self.period - 2)
        return np.array([*neutral, *[size] * (self.period - 1), math.pi, *self.plane.size])

    def _cycle(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the cycle, and its derivatives by the rest, r and the phase."""
        basis, angles = self._basis.copy(), self._angles + unknowns[_PHASE]
        basis[:, -2], basis[:, -1] = np.cos(angles), -unknowns[_AMPLITUDE] * np.sin(angles)
        return self.tip[0] + basis[:, :-1] @ unknowns[:_PHASE], basis

    def _walk(self, cycles: FloatArray, values: FloatArray) -> list[FloatArray]:
        """Return g and its slopes by filter, by time and then by column of cycle and parameters."""
        filtered = self._folded.T @ cycles[self._back.T].reshape(self.period, -1)
        return self.plane.walk(filtered, np.concatenate([values] * self.period, axis=1), None)

    def _maps(self, cycles: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return g - x at each time and its Jacobian, for columns of cycles and of parameters."""
        g, slopes = self._walk(cycles, values)
        by_lag = self._folded @ slopes
        if not math.isfinite(g.sum() + by_lag.sum()):
            raise Lost("the model is not finite there")
        by_lag[0] -= 1
        matrices = by_lag.reshape(self.period, *cycles.shape)[self._back, self._times]
        return g.reshape(cycles.shape) - cycles, matrices

    def _linearised(self, unknowns: FloatArray, way: Any = 0.0) -> tuple[FloatArray, ...]:
        """Return g - x, its derivatives, the cycle's, and the Jacobian with its three rates.

        Those are by each parameter and along a ``way``. A walk costs the same for a few more
        columns, so they are differences within one.
        """
        cycle, basis = self._cycle(unknowns)
        cycles = cycle[:, None] + np.multiply.outer(way, self._offsets[2])
        residuals, matrices = self._maps(cycles, unknowns[-2:, None] + self._offsets[:2])
        residuals, matrices = residuals @ self._rates, matrices @ self._rates
        whole = np.concatenate([matrices[..., 0] @ basis, residuals[:, 1:3]], axis=1)
        return residuals[:, 0], whole, basis, matrices

    def _holding(self, *held: int) -> Any:
        """Return the equations of a cycle, with some unknowns kept where they start."""
        zeros, rows = np.zeros(len(held)), np.eye(self.period + 2)[list(held)]

        def equations(unknowns: FloatArray) -> Any:
            residual, matrix, *_ = self._linearised(unknowns)
            return np.concatenate([residual, zeros]), np.concatenate([matrix, rows])

        return equations

    def _fold(self, unknowns: FloatArray) -> Any:
        """The equations of a neutral disturbance of length 1, followed by a cycle's unknowns."""
        q = self.period
        neutral = unknowns[:q]
        residual, whole, basis, jacobians = self._linearised(unknowns[q:], neutral)
        matrix, pulls = np.zeros((2 * q + 1, 2 * q + 2)), neutral @ jacobians
        matrix[:q, q:], matrix[q:-1, :q], matrix[-1, :q] = whole, jacobians[..., 0], 2 * neutral
        matrix[q:-1, q:-2], matrix[q:-1, -2:] = jacobians[..., 3] @ basis, pulls[:, 1:3]
        return np.concatenate([residual, pulls[:, 0], [neutral @ neutral - 1]]), matrix

    def _jacobian(self, unknowns: FloatArray) -> FloatArray:
        return self._maps(self._cycle(unknowns)[0][:, None], unknowns[-2:, None])[1][..., 0]

    def _along_fold(self, start: FloatArray, way: FloatArray, least: float) -> tuple[Any, str]:
        """Return the folds from a start on, down to the ``least`` amplitude, and the ending."""
        q, neutral = self.period, np.linalg.svd(self._jacobian(start))[2][-1]
        box = np.hstack([np.outer([-1, 1], np.full(q, math.inf)), self._box])
        box[0, _AMPLITUDE] = least
        start, way = np.r_[neutral, start], np.r_[np.zeros(q), way]
        points, ending = one_way(self._fold, start, way, self._scale, tuple(box))
        return [point[q:] for point in points], ending

    def edges(self) -> list[Edge]:
        """Return both edges, or one line if the tongue stays too narrow. May raise ``Lost``."""
        start = np.r_[np.zeros(self.period - 2), _LEAST * self.unit, 0.1, self.tip[1:3]]
        start = newton(self._holding(_AMPLITUDE, _PHASE), start, self._scale(start))
        outwards, spine = np.eye(len(start))[_AMPLITUDE], []
        if not self.plane.holds(np.r_[self.tip[0], start[-2:]]):
            raise Lost("it opens out of the box")
        for step in follow(self._holding(_PHASE), start, outwards, self._scale, self._box, STEP):
            spine.append(step.point)
            if self._pull(step.point) > _FIRM and not step.ending:
                break
        else:
            return [self._edge(spine, "edge")]
        edges = []
        for fold in self._folds(spine[-1]):
            inner, _ = one_way(self._holding(_PHASE), fold, -outwards, self._scale, self._box)
            outer, ending = self._onwards(fold)
            edges.append(self._edge(inner[:0:-1] + outer, ending))
        if not edges:
            raise Lost("its cycles do not fold near the tip, as at a strong resonance")
        return edges

    def _onwards(self, fold: FloatArray) -> tuple[list[FloatArray], str]:
        """Follow a fold away from the tip. If it runs into another tip, hold the phase again."""
        line, ending, way = [fold], "edge", np.eye(len(fold))[_AMPLITUDE]
        while line[-1][_AMPLITUDE] > 2 * _LEAST * self.unit:
            least = line[-1][_AMPLITUDE] / 2
            part, ending = self._along_fold(line[-1], way, least)
            line, way = line + part[1:], -abs(way)
            if ending == "edge" and line[-1][_AMPLITUDE] > least:
                break
            with suppress(Lost):
                aside = line[-1] + np.eye(len(fold))[_PHASE] * math.pi / (4 * self.period)
                aside = newton(self._holding(_AMPLITUDE, _PHASE), aside, self._scale(aside))
                if self._pull(aside) < _FIRM:
                    equations = self._holding(_PHASE)
                    part, ending = one_way(equations, line[-1], way, self._scale, self._box)
                    return line + part[1:], ending
            if ending != "edge":
                break
        return line, ending

    def _pull(self, unknowns: FloatArray) -> float:
        """Return the Jacobian's least singular value, which says how firmly the phase is held."""
        return float(np.linalg.svd(self._jacobian(unknowns))[1][-1])

    def _folds(self, start: FloatArray) -> list[FloatArray]:
        """Return the folds among the cycles of one amplitude; of symmetric twins, only one."""
        scale, ring = self._scale(start), [start]
        turn = np.eye(len(start))[_PHASE] * 2 * math.pi / (self.period * _PHASES)
        for _ in range(_PHASES):
            ring.append(newton(self._holding(_AMPLITUDE, _PHASE), ring[-1] + turn, scale))
        width = np.ptp(np.array(ring)[:, -2:] / scale[-2:], axis=0).max()

        def test(unknowns: FloatArray) -> float:
            matrix = self._jacobian(unknowns)
            return float(np.linalg.slogdet(matrix)[0] * np.linalg.svd(matrix)[1][-1])

        found: list[FloatArray] = []
        for (first, before), (second, after) in pairwise((each, test(each)) for each in ring):
            if before * after < 0:
                fold = located(self._holding(_AMPLITUDE), first, second, test, scale)
                if all(abs((fold - other) / scale)[-2:].max() > 1e-3 * width for other in found):
                    found.append(fold)
        return found

    def _edge(self, line: list[FloatArray], ending: str) -> Edge:
        cycles, values = np.array([self._cycle(each)[0] for each in line]).T, np.array(line).T[-2:]
        rows = np.vstack([self.tip[:3], np.column_stack([cycles.mean(axis=0), values.T])])
        attracts, width = [], self.plane.lags + 2 * self.period + self.plane.local.graph.width
        for part in batches(len(line), self.period * width):
            by_filter = self._walk(cycles[:, part], values[:, part])[1]
            slopes = (by_filter.T @ self.plane.bank).reshape(self.period, -1, self.plane.lags)
            attracts += attracts_at_fold(slopes.swapaxes(0, 1)).tolist()
        amplitude = line[-1][_AMPLITUDE] / self.unit
        if ending == "edge" and not 2 * _LEAST < amplitude < 0.999 * _LARGEST:
            ending = "tip" if amplitude < 1 else "the cycle grows without bound"
        return Edge(rows, np.array(attracts[:1] + attracts), ending)
