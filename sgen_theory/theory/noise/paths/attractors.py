"""The attractors of any model, as the limits of its iteration, and the default pair among them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....core.arrays import FloatArray, generator
from ....core.errors import SgenError
from ....model.network import Model
from ....model.precedence import by_onset
from ....model.structure import is_odd
from ..validity import MEASURE_IT
from .stepping import coasted

LONGEST_PERIOD = 48
_MOST_STEPS = 2**16
# Shares of a run's size: below the first it repeats, and above the second it has diverged.
_REPEATS, _DIVERGED = 1e-7, 1e12
# Two runs whose mean and spread agree to this share of the spread are on one aperiodic attractor.
_ALIKE = 0.04


@dataclass(frozen=True, eq=False)
class Attractor:
    """One ``period`` of ``values``; with period 0, a stretch of an aperiodic run, or infinity."""

    model: Model
    values: FloatArray
    period: int

    @property
    def is_infinity(self) -> bool:
        return not len(self.values)

    @cached_property
    def states(self) -> FloatArray:
        """Windows on the attractor, one a row. The first is where every path starts."""
        lags = self.model.lags
        run = np.resize(self.values, lags + self.period - 1) if self.period else self.values
        return sliding_window_view(run, lags)[-LONGEST_PERIOD:].copy()

    @cached_property
    def frequency(self) -> float:
        """That of the strongest line."""
        if self.period == 1:
            return 0.0
        size = self.period or 8 * len(self.values)
        heights = np.abs(np.fft.rfft(self.values - self.values.mean(), size))
        return 2 * math.pi * int(heights.argmax()) / size

    @cached_property
    def multiplier(self) -> complex:
        """The largest multiplier of a fixed point or a cycle, per step."""
        product = np.eye(self.model.lags)
        for slopes in self.model.gradient(self.states[:, ::-1]):
            product = np.vstack([slopes @ product, product[:-1]])
        found = np.linalg.eigvals(np.nan_to_num(product))
        return complex(complex(found[np.abs(found).argmax()]) ** (1 / self.period))

    @property
    def relaxation(self) -> float:
        """The steps in which a small disturbance falls by e."""
        return relaxation_time(abs(self.multiplier))

    def distances(self, windows: FloatArray) -> Any:
        """Return the rms distance of each column from the nearest of ``states``."""
        centre = self.values.mean()
        states, windows = self.states - centre, windows.astype(float) - centre
        with np.errstate(all="ignore"):
            nearest = ((states**2).sum(axis=1)[:, None] - 2 * states @ windows).min(axis=0)
            return np.sqrt(np.maximum(nearest + (windows**2).sum(axis=0), 0) / len(windows))

    def matches(self, other: "Attractor") -> bool:
        if self.is_infinity or other.is_infinity or self.period != other.period:
            return self.is_infinity and other.is_infinity
        a, b = self.values, other.values
        if self.period:
            return bool(np.abs(np.sort(a) - np.sort(b)).max() <= 1e-4 * max(abs(a).max(), 1e-3))
        return bool(abs(a.mean() - b.mean()) + abs(a.std() - b.std()) < 4 * _ALIKE * a.std())

    def __str__(self) -> str:
        if self.is_infinity:
            return "infinity"
        values = self.model.to_data(self.values)
        if self.period == 1:
            return f"the fixed point {values[0]:.6g}"
        kind = f"cycle of period {self.period}" if self.period else "aperiodic oscillation"
        return f"the {kind} between {values.min():.3g} and {values.max():.3g}"


def relaxation_time(multiplier: float) -> float:
    """Return the steps in which a disturbance falls by e, at this factor a step."""
    return -1 / math.log(min(max(multiplier, 0.1), 1 - 1e-12))


def infinity(model: Model) -> Attractor:
    """Return the end of all paths that diverge, or leave the formula's domain."""
    return Attractor(model, np.empty(0), 0)


def limits(model: Model, windows: FloatArray) -> list[Attractor]:
    """Return the attractor that each column leads to. A run that never settles is unbounded."""
    found = [infinity(model)] * windows.shape[1]
    sizes = np.nan_to_num(np.abs(windows).max(axis=0), posinf=0)
    scale = float(np.median(sizes)) or 1.0
    live, before = np.arange(len(found)), np.full((3, len(found)), np.inf)
    steps = 2 * LONGEST_PERIOD + 2 * model.lags
    while len(live) and steps <= _MOST_STEPS:
        run = coasted(model, windows, steps)
        bounded = np.abs(run[-1]) < _DIVERGED * scale
        run, live, before = run[:, bounded], live[bounded], before[:, bounded]
        span, late = model.lags + LONGEST_PERIOD // 2, run[len(run) // 2 :]
        shifts = range(1, LONGEST_PERIOD + 1)
        gaps = np.array([np.abs(run[-span:] - run[-span - p : -p]).max(axis=0) for p in shifts])
        size = np.maximum(np.abs(late).max(axis=0), 1e-3 * scale)
        now = np.array([late.mean(axis=0), late.std(axis=0), gaps.min(axis=0)])
        repeats = now[2] < _REPEATS * size
        steady = np.abs(now - before)[:2].sum(axis=0) < _ALIKE * now[1]
        steady &= (now[2] > 0.5 * before[2]) & (steps > max(500, 12 * model.lags))
        # A ringing that dies out repeats at a multiple of the period first.
        periods = 1 + (gaps < 1e3 * _REPEATS * size).argmax(axis=0)
        # A slow approach hardly moves in one period, and is still far from its limit.
        for shift in (periods, LONGEST_PERIOD // periods * periods):
            repeats &= gaps[shift - 1, np.arange(len(live))] < _REPEATS * size
        for i in np.flatnonzero(repeats | steady):
            period = int(periods[i]) if repeats[i] else 0
            values = late[-period:, i].copy()
            if period == 1 and abs(values[0]) < _REPEATS * scale:
                values *= model.evaluate(np.zeros(model.lags)) != 0  # zero, if that is the limit
            found[live[i]] = Attractor(model, values + 0.0, period)
        going = ~(repeats | steady)
        live, before, windows = live[going], now[:, going], run[-model.lags :, going]
        steps *= 2
    return found


def attractor_of(model: Model, history: Any, name: str) -> Attractor:
    """Return the attractor that a user's history leads to."""
    (found,) = limits(model, model.window(history)[:, None])
    if found.period and not abs(found.multiplier) < 1:
        raise SgenError(
            f"{name} leads to {found}, which is unstable; give a history in an attractor's basin"
        )
    return found


def survey(model: Model) -> list[Attractor]:
    """Return the attractors that constants, waves and noise lead to: by onset, infinity last."""
    lags, rng, odd = model.lags, generator(0), is_odd(model.body)
    centre, scale = 0.0, 1.0
    if model.history is not None and len(model.history) > (lags if odd else 0):
        known = model.from_data(model.history[~np.isnan(model.history)])
        centre, scale = float(known.mean()), float(known.std()) or 1.0
    heights = np.abs(np.fft.rfft(model.graph.bank.values, 4 * lags)).max(axis=0)
    waves = np.cos(np.outer(np.arange(lags), np.argsort(-heights)[:6]) * np.pi / 2 / lags + 0.5)
    constants = np.outer(np.ones(lags), [1, -1, 0.1, -0.1, 0.5, -0.5, 3, -3, 8, -8])
    noisy = rng.normal(size=(lags, 9)) * np.repeat([0.3, 1.5, 5], 3)
    trials = np.hstack([constants, waves, noisy]) + 0.02 * rng.normal(size=(lags, 1))
    found: list[Attractor] = []
    for one in limits(model, centre + scale * trials):
        for image in (one, Attractor(model, -one.values, one.period))[: 1 + odd]:
            if not any(map(image.matches, found)):
                found.append(image)
    finite = [a for a in found if not a.is_infinity and (not a.period or abs(a.multiplier) < 1)]
    order = by_onset(model, [a.frequency for a in finite], [a.values.mean() for a in finite])
    return [finite[index] for index in order] + [a for a in found if a.is_infinity]


def checked_start(found: Attractor) -> Attractor:
    """Return an attractor from which paths can be sought, or refuse."""
    if found.is_infinity:
        raise SgenError("the start leads to no attractor; give start=, a history that settles")
    if not found.period:
        raise SgenError(
            f"the start is {found}, and paths are derived from fixed points and from cycles of up "
            f"to {LONGEST_PERIOD} steps; {MEASURE_IT}"
        )
    return found


def rival_of(start: Attractor, found: list[Attractor]) -> Attractor:
    """Return the first other attractor, but the mirror image or infinity only for want of one."""
    mirror = Attractor(start.model, -start.values, start.period)
    others = [one for one in found if not start.matches(one)]
    if not others:
        raise SgenError(
            f"{start} is the only attractor that was found, and a passage needs two; give target= "
            "if you know of another, or level= for the time to an extreme value"
        )
    return min(others, key=lambda one: (one.is_infinity, mirror.matches(one)))
