"""Periodic windows: short cycles that are born in a fold, and from no fixed point.

Such a cycle outlives its stability. So it is found where the dynamics are richest, at an end of the
range, and followed back from there.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....core.arrays import FloatArray, generator
from ..solver.filter_bank import FilterBank
from .cycles import CycleCurve, Cycles, as_point

# The cycles of a chaotic map multiply with their period, and each takes a branch to follow.
LONGEST_WINDOW, MOST_WINDOWS = 5, 12
_STARTS, _NEWTON_STEPS = 400, 25
# Shares of the size: a Newton step that has converged, and the gap between values that are one.
_CONVERGED, _SAME = 1e-10, 1e-7


@dataclass
class Windows:
    """A search at the gain ``end``, among cycles within about ``size`` of one of some ``levels``.

    It is not ``complete`` if there were more cycles than it follows.
    """

    bank: FilterBank
    end: float
    levels: list[float]
    size: float
    complete: bool = True

    def curves(self, other_end: float) -> Iterator[CycleCurve]:
        """Yield the branches that are stable somewhere between both ends, shortest cycles first."""
        followed = 0
        for period in range(2, LONGEST_WINDOW + 1):
            cycles = Cycles(self.bank, period, (1,), self.size)
            heading = np.r_[np.zeros(period), other_end - self.end]
            waiting = self._solutions(cycles)
            while len(waiting):
                if (followed := followed + 1) > MOST_WINDOWS:
                    self.complete = False
                    return
                start = np.r_[waiting[0], self.end]
                curve = cycles.curve(start, heading, [self.end, other_end], born=False)
                for met in (start, *map(as_point, curve.waves[-1:])):  # a fold leads to a second
                    waiting = self._without(waiting, met[:-1])
                if any(curve.stable):
                    yield curve

    def _solutions(self, cycles: Cycles) -> FloatArray:
        """Return rows of values that have this least period, by Newton's method on many starts."""
        rng, period = generator(0), cycles.period
        spread = self.size * 2 ** rng.uniform(-2, 2, (_STARTS, 1))
        moving = rng.choice(self.levels, (_STARTS, 1)) + spread * rng.uniform(
            -1, 1, (_STARTS, period)
        )
        found = []
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                residuals, matrices = cycles.at_gain(moving, self.end)
                kept = abs(np.nan_to_num(np.linalg.det(matrices), posinf=0, neginf=0)) > 0
                steps = np.linalg.solve(matrices[kept], residuals[kept, :, None])[..., 0]
                lengths = abs(steps).max(axis=1) / self.size
                moving = moving[kept] - steps / np.maximum(1, lengths)[:, None]
                found.append(moving[lengths < _CONVERGED])
                if not len(moving := moving[lengths >= _CONVERGED]):
                    break
        rows = np.concatenate(found)
        gaps = [abs(rows - np.roll(rows, shift, axis=1)).max(axis=1) for shift in range(1, period)]
        return np.asarray(rows[np.min(gaps, axis=0) > _SAME * self.size])

    def _without(self, rows: FloatArray, cycle: FloatArray) -> FloatArray:
        """Return the rows that are not this cycle, from whichever time they start."""
        gaps = [abs(rows - np.roll(cycle, shift)).max(axis=1) for shift in range(len(cycle))]
        return np.asarray(rows[np.min(gaps, axis=0) > _SAME * self.size])
