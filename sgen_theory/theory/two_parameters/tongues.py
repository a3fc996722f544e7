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
from .plane import NOISE, Plane
from .tracing import STEP, one_way

# The pull on the phase, per step, from which Newton's method can find it.
_FIRM = 1e-5
_PHASES = 24
# A central difference over this share of a unit errs as much by rounding as by its length.
_DIFFERENCE = 1e-5
# The least and the largest amplitude, in the unit in which the nonlinearity is felt.
_LEAST, _LARGEST = 1e-3, 1e3
_AMPLITUDE, _PHASE = -4, -3


class Edge(NamedTuple):
    """The mean level and both parameters along an edge, from the tip, and why it stops."""

    points: FloatArray
    ending: str


class Tongue:
    """The cycles of one rotation number, near a point at which the frequency has that value."""

    def __init__(self, plane: Plane, ratio: Fraction, tip: FloatArray) -> None:
        self.plane, self.tip, self.period = plane, tip, ratio.denominator
        times = np.arange(self.period)
        self._angles = 2 * math.pi * float(ratio) * times
        waves = np.array([np.cos(self._angles), np.sin(self._angles)])
        self._rest = np.linalg.svd(waves)[2][2:].T * math.sqrt(self.period)
        self._folded = np.zeros((self.period, len(plane.bank)))
        np.add.at(self._folded, np.arange(1, plane.lags + 1) % self.period, plane.bank.T)
        self._before = (times - times[:, None]) % self.period
        # Just off the resonance, since the coefficient has a pole at 1:3.
        near = coefficients.CentreManifold(plane.at(tip), tip[3] + 0.1 / plane.lags, 3)
        bend = abs(near.rates[2] * near.delay)
        self.unit = bend**-0.5 if NOISE < bend * plane.unit**2 < math.inf else plane.unit
        low = [*[-math.inf] * (self.period - 2), _LEAST * self.unit / 2, -math.inf, *plane.low]
        high = [*[math.inf] * (self.period - 2), _LARGEST * self.unit, math.inf, *plane.high]
        self._box = low, high

    def _scale(self, unknowns: FloatArray) -> FloatArray:
        size = 2 * max(self.unit, 2 * abs(unknowns[_AMPLITUDE]))
        return np.array([*[size] * (self.period - 1), math.pi, *self.plane.size])

    def _cycle(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the cycle, and its derivatives by the rest, r and the phase."""
        amplitude, angles = unknowns[_AMPLITUDE], self._angles + unknowns[_PHASE]
        basis = np.column_stack([self._rest, np.cos(angles), -amplitude * np.sin(angles)])
        return self.tip[0] + basis[:, :-1] @ unknowns[:_PHASE], basis

    def _maps(self, cycles: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return g - x at each time and its Jacobian, for rows of cycles and of parameters.

        A walk costs the same for a few more columns, so derivatives are differences within one.
        """
        count, times = len(cycles), np.arange(self.period)
        filtered = np.hstack(list(self._folded.T @ cycles[:, self._before]))
        g, slopes = self.plane.walk(filtered, np.repeat(values.T, self.period, axis=1), None)
        if not (np.isfinite(g).all() and np.isfinite(slopes).all()):
            raise Lost("the model is not finite there")
        by_lag = (self._folded @ slopes).reshape(self.period, count, -1).swapaxes(0, 1)
        matrices = np.tile(-np.eye(self.period), (count, 1, 1))
        matrices[:, times, self._before] += by_lag
        return g.reshape(count, -1) - cycles, matrices

    def _linearised(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return g - x, its derivatives, and the Jacobian with its rate in each parameter."""
        (cycle, basis), steps = self._cycle(unknowns), _DIFFERENCE * self.plane.size
        values = unknowns[-2:] + np.vstack([np.zeros(2), np.diag(steps), -np.diag(steps)])
        residuals, matrices = self._maps(np.tile(cycle, (len(values), 1)), values)
        by_values = (residuals[1:3] - residuals[3:]).T / (2 * steps)
        rates = (matrices[1:3] - matrices[3:]) / (2 * steps[:, None, None])
        whole = np.hstack([matrices[0] @ basis, by_values])
        return residuals[0], whole, np.concatenate([matrices[:1], rates])

    def _holding(self, *held: int) -> Any:
        """Return the equations of a cycle, with some unknowns kept where they start."""

        def equations(unknowns: FloatArray) -> Any:
            residual, matrix, _ = self._linearised(unknowns)
            rows = np.eye(len(unknowns))[list(held)]
            return np.append(residual, np.zeros(len(held))), np.vstack([matrix, rows])

        return equations

    def _fold(self, unknowns: FloatArray) -> Any:
        """The equations of a cycle whose Jacobian's least singular value is zero."""
        (cycle, basis), step = self._cycle(unknowns), _DIFFERENCE * self.unit
        residual, matrix, jacobians = self._linearised(unknowns)
        left, sizes, right = np.linalg.svd(jacobians[0])
        beside = cycle + np.outer([step, -step], right[-1])
        ahead, behind = self._maps(beside, np.tile(unknowns[-2:], (2, 1)))[1]
        by_cycle = left[:, -1] @ (ahead - behind) @ basis / (2 * step)
        row = np.append(by_cycle, jacobians[1:] @ right[-1] @ left[:, -1])
        return np.append(residual, sizes[-1]), np.vstack([matrix, row])

    def _jacobian(self, unknowns: FloatArray) -> FloatArray:
        return np.asarray(self._maps(self._cycle(unknowns)[0][None], unknowns[None, -2:])[1][0])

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
        low, high = list(self._box[0]), self._box[1]
        while line[-1][_AMPLITUDE] > 2 * _LEAST * self.unit:
            low[_AMPLITUDE] = line[-1][_AMPLITUDE] / 2
            part, ending = one_way(self._fold, line[-1], way, self._scale, (low, high))
            line, way = line + part[1:], -abs(way)
            if ending == "edge" and line[-1][_AMPLITUDE] > low[_AMPLITUDE]:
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
        for first, second in pairwise(ring):
            if test(first) * test(second) < 0:
                fold = located(self._holding(_AMPLITUDE), first, second, test, scale)
                if all(abs((fold - other) / scale)[-2:].max() > 1e-3 * width for other in found):
                    found.append(fold)
        return found

    def _edge(self, line: list[FloatArray], ending: str) -> Edge:
        rows = [self.tip[:3], *(np.r_[self._cycle(each)[0].mean(), each[-2:]] for each in line)]
        amplitude = line[-1][_AMPLITUDE] / self.unit
        if ending == "edge" and not 2 * _LEAST < amplitude < 0.999 * _LARGEST:
            ending = "tip" if amplitude < 1 else "the cycle grows without bound"
        return Edge(np.array(rows), ending)
