"""Does rounding decide where a path ends?

Chaos makes round-off as large as the path itself. If the chaos then ends, the float64 path says no
more about the exact one than does a *twin*: the same path, rounded differently at every step.
"""

from collections import Counter

import numpy as np

from ...core.arrays import FloatArray
from ...model.network import Model
from ..attractors import Recogniser, same_attractor
from ..engine import advance, block_plan_for, plan_for
from ..engine.cost import BLOCK_SPEED, charge, step_seconds, step_work
from ..engine.free_run import VANISHED, run_from
from ..outcomes.classifier import LARGEST_START, PATIENCE, classify
from ..outcomes.escape import HUGE
from ..outcomes.result import FATES, LongRun, doubted, fate
from ..outcomes.stage import shortest_stage

# A rare end needs many twins to show, so further batches follow while they are cheap.
TWINS, _MOST_BATCHES = 32, 8
# A twin's error in one step, and the gap at which it has parted, as shares of the values.
_ROUNDING, _PARTED = 1e-14, 1e-4
# Multiply-adds that go into twins that have given no cause for doubt.
_WORK = 2 * 10**9
# Chaos stands if its twins leave it less often than once in this many steps.
_LASTING = 16 * PATIENCE
_CHUNK = 2**12
_CHAOS = FATES["chaotic"]


def confirmed(
    found: LongRun, model: Model, window: FloatArray, rng: np.random.Generator, max_steps: int
) -> LongRun:
    """Return the verdict on the path from a window, or "undecided" if its twins end otherwise."""
    chaos = found.kind == "chaotic"
    # Exact arithmetic is taken at its word: a tie at a jump, or a path on an unstable orbit.
    exact = any(activation.jumps for activation in model.body.activations) or (
        found.dimension == 0 and not chaos and (found.lyapunov or 0) > 1e-6
    )
    exact = exact or any(box.flat for box in model.body.black_boxes)
    if exact or found.kind == "undecided" or not model.layers:
        return found
    least = shortest_stage(model)
    watched = min(found.steps, 64 * least, max(least, _WORK // step_work(model)))
    parting = _parting(model, window, min(watched, least), rng)
    if parting is None and watched > least:
        parting = _parting(model, window, watched, rng)
    work = max(step_work(model), model.body.bank.values.size)
    affordable = _WORK // (TWINS * (32 + work))
    first = min(affordable, PATIENCE, max_steps) if chaos else least
    if parting is None or (chaos and first < parting):
        return found

    path, ends = run_from(model, window, parting), _Ends(found, model, rng, max_steps)
    for _ in range(_MOST_BATCHES):
        twins = [_twin(model, path, rng)[-model.lags :].copy() for _ in range(TWINS)]
        if chaos:
            assert found.network_tail is not None
            twins[0] = found.network_tail[-model.lags :]
        done, horizon = 0, first
        # Twins are followed further only while they may yet all agree.
        while twins and len(ends.counts) < 2 and not ends.spent:
            twins = _advanced(model, twins, horizon - done)
            done, horizon = horizon, min(2 * horizon, max_steps * (1 if horizon < max_steps else 4))
            twins = ends.sift(twins, max(4 * parting, least // 4), done)
            if chaos and ends.ended() * _LASTING <= TWINS * done:
                return found
            # Lifetimes are exponential, so the last few twins need far longer than the rest.
            limits = {PATIENCE: TWINS // 2, max_steps: TWINS // 8, 4 * max_steps: 0}
            if any(done >= steps and len(twins) > most for steps, most in limits.items()):
                break
        verdict, affordable = ends.verdict(twins, done), affordable - done - 16 * parting
        if chaos or verdict.kind == "undecided" or affordable <= 0 or ends.spent:
            break
    return verdict


def _twin(model: Model, path: FloatArray, rng: np.random.Generator) -> FloatArray:
    charge((len(path) - model.lags) * step_seconds(model))
    twin = _ROUNDING * path * rng.uniform(-1, 1, len(path))
    twin[: model.lags] = path[: model.lags]
    advance(plan_for(model), twin)
    return twin


def _parting(model: Model, window: FloatArray, steps: int, rng: np.random.Generator) -> int | None:
    """Return within how many steps a twin parts from the path, or ``None`` if it keeps to it."""
    path = run_from(model, window, steps)
    path = path[: max(int(np.append(np.abs(path) < HUGE, False).argmin()), model.lags)]
    starts = np.arange(0, len(path), max(model.lags, 16))
    gaps = np.maximum.reduceat(np.abs(_twin(model, path, rng) - path), starts)
    highs, lows = np.maximum.reduceat(path, starts), np.minimum.reduceat(path, starts)
    sizes = np.maximum(highs, -lows)
    # Under a large offset, the whole range is a small share of the values.
    ranges = np.maximum.accumulate(highs) - np.minimum.accumulate(lows)
    allowed = np.clip(0.01 * ranges, 1e4 * _ROUNDING * sizes, _PARTED * sizes) + VANISHED
    parted = np.flatnonzero(~(gaps <= allowed))
    return int(np.append(starts, len(path))[parted[0] + 1]) - model.lags if parted.size else None


def _advanced(model: Model, twins: list[FloatArray], steps: int) -> list[FloatArray]:
    """Return the twins' windows that many steps later."""
    lags = model.lags
    charge(steps * len(twins) * step_seconds(model) / BLOCK_SPEED)
    block = np.empty((lags + _CHUNK, len(twins)))
    block[:lags] = np.transpose(twins)
    for start in range(0, steps, _CHUNK):
        part = block[: lags + steps - start]
        part[lags:] = 0
        advance(block_plan_for(model), part)
        block[:lags] = part[-lags:]
    return list(block[:lags].T.copy())


class _Ends:
    """The tally of where the twins end. Each attractor is classified once."""

    def __init__(
        self, own: LongRun, model: Model, rng: np.random.Generator, max_steps: int
    ) -> None:
        self.own, self.model, self.rng, self.max_steps = own, model, rng, max_steps
        self.known, self.counts = [Recogniser(model, own)], Counter[str]()
        self.examples = {fate(own): own}
        self.budget = 2 * max_steps

    @property
    def spent(self) -> bool:
        """Say whether the steps for classifying twins are used up."""
        return self.budget <= 0

    def ended(self) -> int:
        """Return how many twins have left the chaos."""
        return self.counts.total() - self.counts[_CHAOS]

    def sift(self, twins: list[FloatArray], steps: int, done: int) -> list[FloatArray]:
        """Count the twins that keep to their own twins for ``steps``, and return the others."""
        sensitive = []
        for twin in twins:
            if not np.abs(twin).max() < LARGEST_START:
                self.counts[FATES["diverges"]] += 1
            elif _parting(self.model, twin, steps, self.rng) is None:
                self._count(twin, done)
            else:
                sensitive.append(twin)
        return sensitive

    def verdict(self, sensitive: list[FloatArray], done: int) -> LongRun:
        """Return the end that all share, or else "undecided"."""
        for twin in sensitive:
            if _CHAOS in self.examples:
                self.counts[_CHAOS] += 1
            else:
                self._count(twin, done)
        own = fate(self.own)
        # The path itself is one more witness; if chaotic, it went on as the first twin.
        went_on = own == _CHAOS and self.counts.keys() & self.examples.keys()
        counts = self.counts + Counter([] if went_on else [own])
        if len(counts) == 1:
            return self.examples[next(iter(counts))]
        shares = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        reason = (
            f"rounding decides where the path ends: of {counts.total()} paths that differ only in "
            f"round-off, {shares}"
        )
        return doubted(self.own, reason)

    def _count(self, twin: FloatArray, done: int) -> None:
        run = run_from(self.model, twin, shortest_stage(self.model))
        found = next((one.found for one in self.known if one.holds(run)), None)
        if found is None:
            if self.spent:
                return
            found = classify(self.model, twin, self.rng, self.max_steps)
            self.budget -= found.steps
            same = (k.found for k in self.known if same_attractor(self.model, k.found, found))
            if (earlier := next(same, None)) is None:
                transient = None if found.transient is None else done + found.transient
                found = found.replace(steps=done + found.steps, transient=transient)
                self.known.append(Recogniser(self.model, found))
            found = earlier or found
        self.examples.setdefault(fate(found), found)
        self.counts[fate(found)] += 1
