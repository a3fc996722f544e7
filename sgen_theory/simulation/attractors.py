"""The distinct attractors that many starts lead to, and the share of each."""

from collections.abc import Collection
from dataclasses import field
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed, generator, instance, listed, whole_number
from ..core.budget import OutOfTime
from ..core.records import Record
from ..measure.cloud import Cloud
from ..measure.oscillation import smooth_moments
from ..model.network import Model, runnable_model
from .engine.free_run import round_off, run_from
from .outcomes.classifier import TAIL, classify, step_limit
from .outcomes.landings import is_repeller, off_repellers
from .outcomes.result import LongRun
from .outcomes.stage import shortest_stage

# Below this exponent a disturbance of a point or a cycle is not pulled back in any likely run.
NEUTRAL = 1e-9
_PROBES = 64


class Attractor(Record):
    """One attractor, and the starts that reach it.

    Attributes:
        long_run: Its kind, size and exponents.
        share: The share of the starts.
        starts: Their indices.
    """

    long_run: LongRun
    share: float
    starts: tuple[int, ...] = field(repr=False)


class Recogniser:
    """Says whether a noise-free path has arrived on an attractor that is already classified.

    Shifts of phase are the same attractor; mirror images are different ones. No path is recognised
    as diverging or undecided, nor as on an unstable orbit unless it is exactly there.
    """

    def __init__(self, model: Model, found: LongRun) -> None:
        self.model, self.found = model, found
        self._tail = np.zeros(1) if found.network_tail is None else found.network_tail
        self._exponent = found.lyapunov or 0.0
        self._noise, self._cloud = 0.0, None
        if found.dimension is not None or found.kind == "chaotic":
            self._noise = 64 * round_off(model, self._tail)
        if found.kind in ("periodic", "quasi_periodic", "chaotic"):
            self._cloud = Cloud(self._tail, model.lags, found.period or TAIL)

    def holds(self, run: FloatArray) -> bool:
        """Say whether a run ends on the attractor. It is on the network's scale, start included."""
        lags = self.model.lags
        end = run[-max(len(run) // 2, lags + 1) :]
        if not np.abs(end).max() < 1e150:
            return False
        if self.found.kind == "fixed_point":
            return self._holds_point(np.abs(run - self._tail[-1]))
        if self._cloud is None:
            return False
        ends = np.linspace(lags - 1, len(end) - 1, _PROBES).astype(int)
        distances = self._cloud.distances(end, ends)
        if self.found.kind == "periodic" and abs(self._exponent) > 1e-6:
            return bool(distances.max() < (1e-3 if self._exponent < 0 else 1e-7))
        shares = [0.5, 0.9]
        reach = 2 * np.quantile(self._cloud.spacing, shares) + 1e-4
        if (np.quantile(distances, shares) > reach).any():
            return False
        ours, theirs = smooth_moments(self._tail), smooth_moments(end)
        return bool(
            np.abs(ours - theirs).max() < (0.25 if self.found.kind == "chaotic" else 2e-3) * ours[1]
        )

    def _holds_point(self, distances: FloatArray) -> bool:
        earlier, later = (part.max() for part in np.array_split(distances, 4)[2:])
        if later <= self._noise:
            return True
        if self._exponent > -NEUTRAL:
            return False
        # Small beside the start is not enough: the path must also still be closing in.
        closing = later < earlier * max(np.exp(self._exponent * len(distances) / 8), 1e-3)
        return bool(later < 1e-3 * distances.max() and (closing or later < 1e3 * self._noise))


def attracts(model: Model, run: LongRun) -> bool:
    """Say whether a path ends on an attractor, rather than on one of a neutral family."""
    if run.kind in ("fixed_point", "periodic"):
        return run.lyapunov is None or run.lyapunov < -NEUTRAL
    return run.kind in ("quasi_periodic", "chaotic") and not model.is_linear


def observed_levels(model: Model) -> FloatArray:
    """Return the history on the network's scale, without its gaps: where to look for attractors."""
    levels = np.empty(0) if model.history is None else model.from_data(model.history)
    return levels[~np.isnan(levels)]


def same_attractor(model: Model, first: LongRun, second: LongRun) -> bool:
    """Say whether two results of ``long_run`` for one model are the same attractor.

    All diverging paths count as one outcome, as do all that leave the domain, and all other
    undecided ones.
    """
    if first.kind != second.kind or first.period != second.period:
        return False
    if first.kind in ("diverges", "undecided"):
        return (first.undefined is None) == (second.undefined is None)
    assert first.network_tail is not None and second.network_tail is not None
    if first.kind == "fixed_point":
        gap = abs(first.network_tail[-1] - second.network_tail[-1])
        weakest = min(1.0, -first.lyapunov) if first.lyapunov and first.lyapunov < -NEUTRAL else 1
        return bool(gap <= 256 * round_off(model, first.network_tail) / weakest)
    if first.kind == "quasi_periodic" and first.frequencies is not None:
        if first.dimension != second.dimension:
            return False
        # A torus near a resonance is covered too slowly for a cloud, but its lines are exact.
        same_lines = np.allclose(first.frequencies, np.asarray(second.frequencies), 0, 1e-6)
        ranges = np.array([[found.minimum, found.maximum] for found in (first, second)], float)
        if same_lines and np.abs(ranges[0] - ranges[1]).max() < 1e-4 * np.ptp(ranges[0]):
            return True
    return Recogniser(model, first).holds(second.network_tail)


def attractors(
    model: Model,
    histories: Any,
    seed: Seed = 0,
    *,
    known: tuple[LongRun, ...] = (),
    max_steps: int | None = None,
) -> tuple[Attractor, ...]:
    """Return the attractors reached from the rows of ``histories``, the commonest first.

    A path is classified only if it does not arrive on an attractor that is already known. Diverging
    and undecided paths each make one entry. Each path counts where it ends, even if rounding
    decides that, where ``long_run`` says "undecided". A landing on an unstable orbit is treated as
    it is there.

    Args:
        model: Any model with numbers for its parameters.
        histories: One start in each row, oldest value first.
        seed: For the random draws of the tests.
        known: Results of ``long_run`` to recognise, which saves classifying them again.
        max_steps: The most steps for one path, as in ``long_run``.

    Examples:
        >>> from sgen_theory import perceptron
        >>> found = attractors(perceptron([2]), [[0.1], [3], [-1], [2]])
        >>> [(round(a.long_run.value, 4), a.share) for a in found]
        [(0.9575, 0.75), (-0.9575, 0.25)]
    """
    histories = listed(histories, "histories, with one history in each row,")
    known = tuple(instance(run, "known", LongRun, "long runs") for run in listed(known, "known"))
    whole_number(len(histories), "the number of histories")
    windows = [runnable_model(model).window(history) for history in histories]
    limit = step_limit(model, max_steps)
    members: dict[Recogniser, list[int]] = {Recogniser(model, one): [] for one in known}
    for index, window in enumerate(windows):
        try:
            if (end := _arrival(model, window, members, limit)) is None:
                found = _judged(model, window, generator(seed), members, limit)
                same = (one for one in members if same_attractor(model, one.found, found))
                end = next(same, None) or Recogniser(model, found)
        except OutOfTime:  # within an analysis, the starts so far stand
            if not (windows := windows[:index]):
                raise
            break
        members.setdefault(end, []).append(index)
    groups = sorted(members.items(), key=lambda group: -len(group[1]))
    return tuple(Attractor(one.found, len(m) / len(windows), tuple(m)) for one, m in groups if m)


def _judged(
    model: Model,
    window: FloatArray,
    rng: np.random.Generator,
    known: Collection[Recogniser],
    limit: int,
) -> LongRun:
    def judge(network: Model, start: FloatArray) -> LongRun:
        arrived = _arrival(
            network, start, [one for one in known if one.found.kind == "chaotic"], limit
        )
        return arrived.found if arrived else classify(network, start, rng, limit)

    with np.errstate(all="ignore"):  # kicks may overflow
        return off_repellers(classify(model, window, rng, limit), model, window, rng, judge)


def _arrival(
    model: Model, run: FloatArray, known: Collection[Recogniser], limit: int
) -> Recogniser | None:
    """Return the known attractor that a path arrives on within a few stages."""
    # Chaos is cheap to recognise and dear to classify; the other kinds are cheap either way.
    doublings = 5 if any(one.found.kind == "chaotic" for one in known) else 2
    doublings = min(doublings, (limit // shortest_stage(model)).bit_length())
    for doubling in range(doublings if known else 0):
        run = run_from(model, run, shortest_stage(model) << doubling)
        for one in known:
            if not is_repeller(one.found) and one.holds(run):
                return one
    return None
