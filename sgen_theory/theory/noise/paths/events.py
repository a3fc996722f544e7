"""What ends a passage, as a test on every step of many paths."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.arrays import FloatArray
from .attractors import Attractor

# 95% of the way. A target amid the states of a cycle can never be overshot.
_ARRIVED = 0.9


class Event:
    """The end of a passage. ``target`` is the attractor that it stands for, if there is one."""

    target: Attractor | None

    def holds(self, paths: FloatArray, lags: int) -> Any:
        """Say for each step after the history, and each path, whether the event holds."""
        raise NotImplementedError

    def times(self, paths: FloatArray, lags: int) -> Any:
        """Return the number of steps to each path's first event, or 0 if it has none."""
        with np.errstate(all="ignore"):
            holds = self.holds(paths, lags)
        return np.where(holds.any(axis=0), holds.argmax(axis=0) + 1, 0)


@dataclass(frozen=True)
class Threshold(Event):
    """The mean of the last ``span`` values is beyond ``level``, on the side of ``sign``."""

    span: int
    level: float
    sign: float
    target: Attractor | None = None

    def holds(self, paths: FloatArray, lags: int) -> Any:
        sums = _moving_sums(paths[lags + 1 - self.span :], self.span)
        return (np.greater if self.sign > 0 else np.less)(sums, self.span * self.level)


def _moving_sums(rows: FloatArray, span: int) -> FloatArray:
    """Return the sums of ``span`` rows, by doubling: rounding does not pile up along the path."""
    if span == 1:
        return rows
    halves = _moving_sums(rows, span // 2)
    sums = halves[: -(span // 2)] + halves[span // 2 :]
    return sums[:-1] + rows[span - 1 :] if span % 2 else sums


@dataclass(frozen=True)
class Divergence(Event):
    """The path is further than ``reach`` from ``centre``, or has left the formula's domain."""

    centre: float
    reach: float
    target: Attractor

    def holds(self, paths: FloatArray, lags: int) -> Any:
        return ~(np.abs(paths[lags:] - self.centre) < self.reach)


@dataclass(frozen=True)
class Arrival(Event):
    """The window is level with the target, on the line between the attractors' nearest states."""

    start: Attractor
    target: Attractor

    def holds(self, paths: FloatArray, lags: int) -> Any:
        centre = self.start.values.mean()
        ends = [end.states - centre for end in (self.start, self.target)]
        gaps = np.array([((ends[1] - state) ** 2).sum(axis=1) for state in ends[0]])
        states, first = np.vstack(ends), len(ends[0])
        halves, paths = (states**2).sum(axis=1) / 2, paths - centre
        holds = np.zeros((len(paths) - lags, paths.shape[1]), bool)
        # The window changes little in an eighth of its length.
        for t in range(0, len(holds), 1 + lags // 8):
            scores = halves - paths[t + 1 : t + 1 + lags].T @ states.T
            here, there = scores[:, :first], scores[:, first:]
            i, j, each = here.argmin(axis=1), there.argmin(axis=1), np.arange(len(scores))
            holds[t] = 2 * (here[each, i] - there[each, j]) >= _ARRIVED * gaps[i, j]
        return holds
