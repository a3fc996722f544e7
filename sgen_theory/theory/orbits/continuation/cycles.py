"""Cycles as their q values, followed through a cascade of flips with every change solved for.

The window wraps round the cycle, so the filters fold into q lags, and the equations have a q x q
Jacobian whatever N is. Its determinant vanishes with a multiplier 1; with a change of sign after
each period, it vanishes with a multiplier -1. With the times in the order 0, q - 1, 1, q - 2, ...,
the Jacobian is a band that reaches 2 N from the diagonal, so a determinant costs only q N^2.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from ....core.arrays import FloatArray
from ...bifurcations.arclength import Lost, Step, follow, located
from ..solver.filter_bank import FilterBank
from ..solver.floquet import Floquet
from ..solver.series import FourierSeries, harmonics, pack
from .bifurcation import Bifurcation

LONGEST_PERIOD = 256
# A cycle can be lost and regained many times. What is born at the later losses is followed only up
# to this period, and this number of branches.
_LONGEST_ASIDE, _MOST_ASIDE = 64, 12
# A step may turn the vector of the two determinants by a quarter of the way from a birth to a flip.
_LARGEST_TURN = 0.4
# Relative errors of a change's gain: one found by a determinant, and one by Arnoldi's method.
_SOLVED, _ESTIMATED = 1e-12, 1e-8
_REJOINS = "it shrinks into an orbit of a shorter period, or of more symmetry"


class CycleChange(NamedTuple):
    """A bifurcation of a cycle. A ``child`` is the start and heading of the cycle born there.

    ``remark`` says if that is not followed.
    """

    kind: str
    wave: FourierSeries
    error: float
    child: tuple[FloatArray, FloatArray] | None = None
    remark: str | None = None

    def unfollowed(self) -> "CycleChange":
        """Return the change with a remark that its child, if it has one, is left out."""
        if self.child is None:
            return self
        period = len(self.child[0]) - 1
        return self._replace(
            remark=f"the cycle of period {period} that is born here is not followed"
        )

    @property
    def event(self) -> Bifurcation:
        """The change as an event in the gain."""
        return Bifurcation(self.wave.gain, self.kind, self.error, self.wave.period, self.remark)


@dataclass
class CycleCurve:
    """The cycles on a branch, whether each is stable, and why it ends short of the limit."""

    waves: list[FourierSeries] = field(default_factory=list)
    stable: list[bool] = field(default_factory=list)
    changes: list[CycleChange] = field(default_factory=list)
    ending: str | None = None
    lost: bool = False


def is_firm(wave: FourierSeries) -> bool:
    """Say whether a wave is a cycle that is short enough, and has no phase that must be held."""
    return not (wave.dimension or wave.loose) and 1 < wave.period <= LONGEST_PERIOD


def as_point(wave: FourierSeries) -> FloatArray:
    """Return a cycle's values, followed by its gain."""
    return np.r_[wave.harmonics.to_grid(wave.coefficients), wave.gain]


class Cycles:
    """The cycles of one period. ``tones`` are the fundamentals that their waves are given."""

    def __init__(self, bank: FilterBank, period: int, tones: tuple[int, ...], size: float) -> None:
        self.bank, self.period, self.tones, self._size = bank, period, tones, size
        padded = np.pad(bank.filters, ((0, 0), (1, -(bank.lags + 1) % (2 * period))))
        early, late = np.split(padded.reshape(len(padded), -1, 2 * period).sum(axis=1), 2, axis=1)
        used = np.flatnonzero(early.any(axis=0) | late.any(axis=0))
        self._folded = {1: (early + late)[:, used], -1: (early - late)[:, used]}
        self._times = np.arange(period)[:, None]
        self._back, self._wraps = (self._times - used) % period, self._times < used
        self._harmonics = harmonics(self._times, period)
        place = np.minimum(2 * self._times[:, 0], 2 * (period - self._times[:, 0]) - 1)
        self._band_columns = place[self._back]
        self._band_offsets = place[:, None] - self._band_columns
        self._look = lru_cache(maxsize=4)(self._looked)

    def scale(self, point: FloatArray) -> FloatArray:
        """Return units in which a step is a relative change of the swing or of the gain."""
        swing = max(self._size, float(np.ptp(point[:-1]))) * math.sqrt(self.period)
        return np.r_[np.full(self.period, swing), max(abs(point[-1]), self.bank.least_gain)]

    def wave(self, point: FloatArray) -> FourierSeries:
        """Return a point as a wave."""
        packed = pack(np.fft.fft(point[:-1]) / self.period)
        return FourierSeries(self._harmonics, packed, np.zeros(0), float(point[-1]), self.tones)

    def _response(self, point: FloatArray) -> tuple[Any, Any, Any]:
        with np.errstate(all="ignore"):
            return self.bank.respond(self._folded[1] @ point[:-1][self._back.T], point[-1])

    def _weights(self, slopes: FloatArray, multiplier: int) -> FloatArray:
        """Return, by time and lag, the weights of a disturbance that each period multiplies so."""
        by_lag = slopes.T @ self._folded[multiplier]
        return np.where(self._wraps, multiplier * by_lag, by_lag)

    def _matrix(self, slopes: FloatArray, multiplier: int) -> FloatArray:
        """Return the linearised equations of such a disturbance."""
        matrix = np.eye(self.period)
        matrix[self._times, self._back] -= self._weights(slopes, multiplier)
        return matrix

    def _determinant(self, slopes: FloatArray, multiplier: int) -> tuple[float, float]:
        """Return the sign and the logarithm of that matrix's determinant."""
        reach = int(np.abs(self._band_offsets).max(initial=0))
        band, diagonal = np.zeros((3 * reach + 1, self.period), order="F"), 2 * reach  # LAPACK's
        band[diagonal] = 1
        band[diagonal + self._band_offsets, self._band_columns] -= self._weights(slopes, multiplier)
        factors, pivots, _ = lapack.dgbtrf(band, reach, reach, overwrite_ab=True)
        signs = np.sign(factors[diagonal]) * np.where(pivots == np.arange(self.period), 1, -1)
        with np.errstate(divide="ignore"):
            return signs.prod(), np.log(np.abs(factors[diagonal])).sum()

    def at_gain(self, rows: FloatArray, gain: float) -> tuple[FloatArray, FloatArray]:
        """Return x - g and its Jacobian for many rows of values at once."""
        filtered = np.hstack(self._folded[1] @ rows[:, self._back.T])
        output, slopes, _ = self.bank.respond(filtered, gain)
        by_lag = np.broadcast_to(slopes.T @ self._folded[1], (rows.size, self._back.shape[1]))
        matrices = np.tile(np.eye(self.period), (len(rows), 1, 1))
        matrices[:, self._times, self._back] -= by_lag.reshape(len(rows), *self._back.shape)
        return rows - output.reshape(rows.shape), matrices

    def equations(self, point: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return x - g at each time, and its derivatives."""
        output, slopes, by_gain = self._response(point)
        column = np.broadcast_to(-by_gain, self.period)
        return point[:-1] - output, np.column_stack([self._matrix(slopes, 1), column])

    def _looked(self, key: bytes) -> FloatArray:
        slopes = self._response(np.frombuffer(key))[1]
        signs, logs = np.transpose([self._determinant(slopes, m) for m in (1, -1)])
        pair = signs * np.exp(logs - logs.max())
        return np.asarray(pair / np.linalg.norm(pair))

    def determinants(self, point: FloatArray) -> FloatArray:
        """Return prod(1 - multiplier) and prod(1 + multiplier), as a vector of length 1."""
        return self._look(point.tobytes())

    def exponent(self, point: FloatArray) -> float:
        """Return the largest Lyapunov exponent."""
        return Floquet(self.bank, self.wave(point)).exponent

    def is_stable(self, point: FloatArray) -> bool:
        """Say whether all multipliers are inside the unit circle."""
        return bool((self.determinants(point) > 0).all() and self.exponent(point) < 0)

    def curve(
        self,
        start: FloatArray,
        heading: FloatArray,
        limits: list[float],
        born: bool = True,
        once: bool = False,
    ) -> CycleCurve:
        """Return the branch from a birth or from a cycle; if ``once``, up to its first change."""
        far = 1e6 * (abs(start[:-1]).max() + self._size)
        box = [
            np.r_[np.full(self.period, way * far), end]
            for way, end in zip((-1, 1), sorted(limits), strict=True)
        ]
        curve, before = CycleCurve(), Step(start, heading)

        def accept(here: Step, there: Step) -> bool:
            old, new = map(self.determinants, (here.point, there.point))
            # The determinant's sign at a birth is rounding, so the first step must stay close.
            return bool(old @ new > math.cos(_LARGEST_TURN / (1 + 3 * (len(curve.waves) == 1))))

        try:
            for step in follow(
                self.equations, start, heading, self.scale, (box[0], box[1]), 0.06, accept, born
            ):
                stable = self.is_stable(step.point)
                if len(curve.waves) > born:
                    if self._rejoins(before, step):
                        curve.ending = _REJOINS
                        return curve
                    if (change := self._change(before, step, curve.stable[-1], stable)) is not None:
                        curve.changes.append(change)
                        curve.waves.append(change.wave)
                        curve.stable.append(stable or curve.stable[-1])
                        if once:
                            return curve
                curve.waves.append(self.wave(step.point))
                curve.stable.append(stable)
                before = step
            if before.point[-1] not in limits:
                curve.ending = "the cycle runs off to infinity"
        except Lost as reason:
            curve.ending, curve.lost = str(reason), True
        return curve

    def _rejoins(self, here: Step, there: Step) -> bool:
        """Say whether the branch turns without a fold, as it does through the tip of its birth."""
        old, new = self.determinants(here.point)[0], self.determinants(there.point)[0]
        return bool(here.tangent[-1] * there.tangent[-1] < 0 < old * new)

    def _change(self, here: Step, there: Step, was: bool, now: bool) -> CycleChange | None:
        """Return the fold, or the change of stability, within a step."""
        crossed = self.determinants(here.point) * self.determinants(there.point) < 0
        folds = crossed[0] and here.tangent[-1] * there.tangent[-1] < 0
        if was == now and not folds:
            return None
        ends, scale = (here.point, there.point), self.scale(here.point)
        if not crossed.any():
            point = located(self.equations, *ends, self.exponent, scale)
            return CycleChange("torus", self.wave(point), _ESTIMATED * scale[-1])
        which = int(crossed.argmax())
        point = located(self.equations, *ends, lambda p: self.determinants(p)[which], scale)
        wave, error = self.wave(point), _SOLVED * scale[-1]
        if folds:
            return CycleChange("fold", wave, error)
        way = np.linalg.svd(self._matrix(self._response(point)[1], 1 - 2 * which))[2][-1]
        if which:
            doubled = np.r_[point[:-1], point], np.r_[way, -way, 0.0]
            return CycleChange("flip", wave, error, doubled)
        return CycleChange("pitchfork", wave, _ESTIMATED * scale[-1], (point, np.r_[way, 0.0]))


class _Birth(NamedTuple):
    """The start of a branch, which is ``first`` if it comes of first losses only."""

    point: FloatArray
    heading: FloatArray
    tones: tuple[int, ...]
    first: bool
    followed: bool


def cascade(
    bank: FilterBank, start: FourierSeries, heading: FourierSeries, limits: list[float]
) -> Iterator[CycleCurve]:
    """Yield the branch born at a flip or a pitchfork, and all that are born where one is lost."""
    size, aside = bank.bend(start, heading), 0
    waiting = [_Birth(as_point(start), as_point(heading), start.tones, True, True)]
    while (birth := next((each for each in waiting if each.followed), None)) is not None:
        waiting = [each for each in waiting if each is not birth]
        cycles = Cycles(bank, len(birth.point) - 1, birth.tones, size)
        curve = cycles.curve(birth.point, birth.heading, limits)
        alike = [each for each in waiting if len(each.point) == len(birth.point)]
        if curve.ending == _REJOINS and alike:
            end = min(alike, key=lambda each: abs(each.point[-1] - curve.waves[-1].gain))
            waiting = [each for each in waiting if each is not end]
            curve.waves.append(cycles.wave(end.point))
            curve.stable.append(curve.stable[-1])
            curve.ending = None
        first = birth.first
        for index, change in enumerate(curve.changes):
            if change.child is not None:
                period, aside = len(change.child[0]) - 1, aside + (not first)
                longest = LONGEST_PERIOD if first else _LONGEST_ASIDE * (aside <= _MOST_ASIDE)
                tones = tuple(period // cycles.period * tone for tone in birth.tones)
                waiting.append(_Birth(*change.child, tones, first, period <= longest))
                if period > longest:
                    curve.changes[index] = change.unfollowed()
                first = False
        yield curve


def first_change(bank: FilterBank, stable: FourierSeries, gain: float) -> CycleChange | None:
    """Return where a firm, stable cycle is lost on its way to a gain, if that can be solved for."""
    cycles, point = Cycles(bank, stable.period, stable.tones, stable.size), as_point(stable)
    heading = np.r_[np.zeros(stable.period), gain - stable.gain]
    with suppress(IndexError):
        limits = [2 * stable.gain - gain, gain]
        return cycles.curve(point, heading, limits, born=False, once=True).changes[0]
    return None
