"""Which two attractors a passage joins, found by noise-free runs."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, generator
from ...core.errors import SgenError
from ...measure.oscillation import local_maxima
from ...model.precedence import by_onset
from ...model.structure import is_odd
from ..attractors import observed_levels
from .ends import Diverges, End, settle
from .events import Event
from .updates import Sequential, Update

MOST_WAVES = 6
# Sizes of the further starts that only tell whether a path can blow up.
FAR_STARTS = (-1e4, -100, 100, 1e4)


class Attractors:
    """The ``start`` and the ``target``. One that is not given is the earliest among those left.

    ``target`` is ``None`` if the start is wanted ``alone``, or has no rival but infinity.
    """

    def __init__(self, update: Update, start: Any, target: Any, alone: bool = False) -> None:
        self.update, self.patterns = update, _patterns(update)
        first = None if start is None else _given(update, start, "start", self.patterns)
        second = None if target is None else _given(update, target, "target", self.patterns)
        if first and second and first.matches(second):
            raise SgenError(
                f"start and target lead to the same attractor, {first.describe(update)}; "
                "give histories in different basins"
            )
        self.target: End | None = None
        if alone:
            self.start = first or self._own()
        elif first and second:
            self.start, self.target = first, second
        else:
            self.start, self.target = self._fill(first, second)

    @cached_property
    def _surveyed(self) -> tuple[list[End], bool]:
        return _survey(self.update, self.patterns)

    @property
    def found(self) -> list[End]:
        """The attractors that runs from many histories lead to, earliest onset first."""
        return self._surveyed[0]

    @property
    def blows_up(self) -> bool:
        """Whether some of those runs diverge."""
        return self._surveyed[1]

    def others(self, ignore_sign: bool) -> list[End]:
        """Return the attractors besides the two ends; of mirror images, optionally only one."""
        kept = [self.start, self.target or self.start]
        for end in self.found:
            same = end.images(self.update) if ignore_sign else (end,)
            if not any(one.matches(other) for one in same for other in kept):
                kept.append(end)
        return kept[2:]

    def stopovers(self, event: Event) -> list[End]:
        """Return the other attractors at which a path may wait. One beyond an edge has passed."""
        others = self.others(event.ignores_sign)
        if event.is_edge:
            return [end for end in others if event.coordinate.margin(end.states, 1).max() < 0]
        return others

    def _own(self) -> End:
        """Return the attractor of the model's history, or else the earliest."""
        if (history := self.update.model.history) is not None:
            return _given(self.update, history, "the model's history", self.patterns)
        if not self.found:
            raise SgenError("noise-free runs found no attractor; give start= if you know of one")
        return _attracting(self.update, self.found[0], "a noise-free run", self.patterns, math.inf)

    def _fill(self, first: End | None, second: End | None) -> tuple[End, End | None]:
        given = first or second
        rest = [end for end in self.found if not (given and given.matches(end))]
        if len(rest) < (1 if given else 2):
            only = given or (rest[0] if rest else None)
            if only and second is None and self.blows_up and isinstance(self.update, Sequential):
                return only, None
            seen = f"only one attractor, {only.describe(self.update)}" if only else "no attractor"
            raise SgenError(
                f"noise-free runs found {seen}, and a passage needs two; raise the gain, or give "
                "start= and target= if you know of others, or a level="
            )
        if first is None:
            first = rest[0] if second is None or rest[0] is self.found[0] else _rival(second, rest)
        return first, second or _rival(first, [end for end in rest if end is not first])


def _rival(end: End, others: list[End]) -> End:
    """Return the earliest of the others, but the mirror image only if there is nothing else."""
    return min(others, key=end.mirrored().matches)


def _patterns(update: Update) -> FloatArray:
    """Return states of size 1: a constant, the waves that the weights amplify most, and noise."""
    rows = update.model.graph.bank.values
    strongest = rows[np.argsort(-np.abs(rows).sum(axis=1))[:16]]
    heights = np.abs(np.fft.rfft(strongest, 8 * update.size)).max(axis=0)
    peaks = local_maxima(heights)
    peaks = peaks[(peaks > 0) & (heights[peaks] > 0.3 * heights.max())]
    turns = 2 * math.pi * peaks[np.argsort(-heights[peaks])[:MOST_WAVES]] / (8 * update.size)
    waves = np.cos(np.outer(turns, np.arange(update.size)) + 0.5)
    # The ends must not depend on the caller's seed.
    return np.vstack([np.ones(update.size), waves, generator(0).uniform(-1, 1, update.size)])


def _given(update: Update, history: Any, name: str, patterns: FloatArray) -> End:
    try:
        state = update.state(history)
    except SgenError as error:
        raise SgenError(f"{name}: {error}") from None
    end = settle(update, state, name)
    return _attracting(update, end, name, patterns, float(np.abs(state).max()))


def _attracting(update: Update, end: End, name: str, patterns: FloatArray, scale: float) -> End:
    at_zero = abs(end.mean) <= end.radius
    size = float(end.states.std()) if end.lines else 0.01 if at_zero else 0.1 * abs(end.mean)
    nudged = end.states[0] + 0.003 * min(size, scale or size) * patterns.sum(axis=0)
    if not end.matches(settle(update, nudged, f"a history next to {name}")):
        raise SgenError(
            f"{name} leads to {end.describe(update)}, which is unstable or, as in a random walk, "
            "neutral; give a history in the basin of an attractor"
        )
    return end


def _survey(update: Update, patterns: FloatArray) -> tuple[list[End], bool]:
    model, known = update.model, observed_levels(update.model)
    centre, scale = 0.0, 1.0
    if len(known) > (model.lags if is_odd(model.body) else 0):
        centre, scale = float(known.mean()), float(known.std()) or 1.0
    # A little of every pattern keeps a run from staying on a pure but unstable mode.
    blend = 0.02 * patterns.sum(axis=0)
    trials = [*(patterns + blend), *(size * patterns[0] + blend for size in (-1, 0.1, -0.1, 8, -8))]
    if len(model.body.bank.rows) > 1 or len(model.body.units) > 1 or update.size < 32:
        sizes = np.repeat([0.3, 1.5, 5], 3)[:, None]
        trials += list(sizes * generator(1).normal(size=(len(sizes), update.size)))
    found: list[End] = []
    blows_up = False
    for trial in trials:
        try:
            for one in settle(update, centre + scale * trial, "a run").images(update):
                if not any(one.matches(other) for other in found):
                    found.append(one)
        except SgenError as error:  # a run that diverges or drifts finds no attractor
            blows_up |= isinstance(error, Diverges)
    far = np.vstack([size * scale * patterns for size in FAR_STARTS])
    blows_up |= not np.abs(update.last(update.run(far, 256 * update.memory))).max() < 1e100
    order = by_onset(model, [end.frequency for end in found], [end.mean for end in found])
    return [found[index] for index in order], blows_up
