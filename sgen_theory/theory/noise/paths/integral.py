"""The rate of a passage: the integral of the noise's density over the tube around its routes.

Let L be the ratio of the noise's density, tilted towards a route, to its own; for Gaussian noise
ln L = r.(kicks)/sigma^2 - B. Every passage is shared among the routes and their shifts in time in
proportion to their L. The shares add up to one, so that the chance of a first passage at a given
step is exactly the tilted mean of 1/(sum of all L) over the paths that pass. That sum contains
exp(B), and what is left is the prefactor. It holds the determinant of the fluctuations, their
anharmonic corrections, the nearly free shift of the route, and any competing routes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import logsumexp, ndtri, softmax

from ....core.arrays import FloatArray, generator
from ....core.errors import SgenError
from ..validity import MEASURE_IT
from .attractors import relaxation_time
from .descent import Route
from .events import Event
from .search import Search, stacked
from .stepping import driven, rounding

# The relative standard error that is aimed at, and the most that is accepted.
_AIM, WORST_ERROR = 0.03, 0.08
# Limits on the values in one batch of nodes, and in all; and on the number of nodes.
_BATCH_VALUES, _MOST_VALUES, _FEWEST_NODES, _MOST_NODES = 1_000_000, 1_500_000, 2048, 32_768
_PILOT = 192
# The share of the passages that may still be on their way when the paths end.
_MOST_LATE = 0.03
_SHOWN = 20
# Up to this barrier, the pilot's paths linger at a saddle about as long as those that count.
_MODERATE = 9.0
# The nodes scatter least if about this share of them pass; a tilt is eased above the second.
_PASSING, _TOO_MANY = 0.42, 0.55
# The least cost of an eased tilt. Under less, paths pass when they will, and the delay is lost.
_WEAKEST_TILT = 4.0
# What rounding may change the barrier by at worst: a tenth of the error that is aimed at.
_MOST_ROUNDING = 0.003
# Steps of further rest for each step by which the noise changes the relaxation time.
_SETTLING = 8
# The cost in temperatures by which a route has set out, and the most nodes that share a trunk.
_SET_OUT, _MOST_BRANCHES = 0.05, 8


class Tube(NamedTuple):
    """``log_chance`` is that of a first passage at step ``step``, with a relative ``error``.

    Passages could have begun in ``waited`` of those steps. ``escapes`` are typical ones, as rows
    that end on the event.
    """

    log_chance: float
    error: float
    step: float
    waited: float
    escapes: FloatArray


def waited(costs: FloatArray) -> float:
    """Return how many of a route's first steps could be left out before its chance suffers.

    Without a share m of its kicks' cost, the others must make up for it: B becomes B/(1 - m).
    """
    barrier, before = costs.sum(), np.cumsum(costs)
    return float(np.exp(-barrier * before / np.maximum(barrier - before, 1e-12 * barrier)).sum())


def _settling(search: Search) -> int:
    """Return the further rest that paths need before the noise has filled the start's well.

    Strong noise feels the slopes averaged over the well, and may relax far more slowly than the
    fixed point does. Until it has, passages come below their steady rate.
    """
    model, memory = search.model, search.memory
    if search.start.period > 1:
        return 0
    paths, rng, change = search.start.states[:1].T, generator(1), 0.0
    # The second run goes on for as long as the first one says that it should.
    for _ in range(2):
        noise = search.law.draw(
            rng, np.zeros(int(2 * memory + 4 * change)), _PILOT, search.precision
        )
        paths = driven(model, paths[-model.lags :], noise)
        windows = np.hstack([paths[-model.lags :], paths[-model.lags - memory : -memory]])
        with np.errstate(all="ignore"):
            slopes = model.gradient(np.ascontiguousarray(windows[::-1].T))
            slopes = np.nan_to_num(slopes, posinf=0, neginf=0).mean(axis=0)
        noisy = relaxation_time(np.abs(np.roots(np.append(1, -slopes))).max())
        change = min(abs(noisy - search.start.relaxation), memory)
    return int(_SETTLING * change)


def _aligned(search: Search, routes: list[Route]) -> FloatArray:
    """Return the routes' kicks as columns with a common middle, and just enough rest before."""
    period, pulses, middles = search.start.period, [], []
    for route in routes:
        spent = np.cumsum(search.law.cost(route.kicks))
        faint = min(0.003, 1e-3 * spent[-1])
        first, middle, last = np.searchsorted(spent, [faint, spent[-1] / 2, spent[-1] - faint / 9])
        pulses.append(np.where(np.arange(last + 1) < first, 0, route.kicks[: last + 1]))
        middles.append(middle // period * period)
    lead = 2 * search.memory // period * period
    table = stacked(
        [np.pad(p, (lead + max(middles) - m, 0)) for p, m in zip(pulses, middles, strict=True)]
    )
    spent = search.law.cost(table).cumsum(axis=0).max(axis=1)
    first = min(np.argmax(table.any(axis=1)), np.argmax(spent > _SET_OUT) - 1.5 * search.memory)
    return table[max(int(first), 0) // period * period :]


class _Nodes:
    """Tilted noise, and the paths that it drives."""

    def __init__(self, search: Search, routes: list[Route]) -> None:
        self.search, self.law, self.rng = search, search.law, generator(0)
        self.kicks = np.pad(_aligned(search, routes), ((_settling(search), 0), (0, 0)))
        self.barrier = routes[0].barrier
        self.tilt_towards(self.kicks)
        # Dearer routes get more than their due, since their prefactors are not yet known.
        shares = softmax([-route.barrier / 3 for route in routes])
        self.counts = np.ceil(32 * shares).astype(int)
        self.precision = search.precision

    def tilt_towards(self, kicks: FloatArray) -> None:
        self.tilts = np.where(kicks != 0, self.law.tilt(kicks), 0)
        self.cumulants = [self.law.cumulant(tilts) for tilts in self.tilts.T]

    def ease(self, passing: float) -> None:
        """Weaken a tilt under which this share of the paths pass, so that fewer than half do.

        Noise that is not faint lowers the barrier, and the routes then push too hard: the few paths
        that only just pass carry all the weight. The push scatters by 1/sqrt(2B) of itself.
        """
        excess = ndtri(min(passing, 0.98)) - ndtri(_PASSING)
        weakest = math.sqrt(_WEAKEST_TILT / self.barrier)
        self.tilt_towards(self.kicks * max(1 - excess / math.sqrt(2 * self.barrier), weakest))

    def draw(self, steps: int, count: int, first: int = 0) -> FloatArray:
        tilts = np.pad(self.tilts, ((0, max(steps - len(self.tilts), 0)), (0, 0)))[first:steps]
        counts = self.counts * math.ceil(count / self.counts.sum())
        shares = zip(tilts.T, counts, strict=True)
        return np.hstack([self.law.draw(self.rng, *share, self.precision) for share in shares])

    def branching(self, length: int, span: range) -> tuple[int, int]:
        """Return the steps that several nodes share as their trunk, and how many nodes do.

        Most of a slow model's path only fills the well, and says little about who will pass.
        """
        spent = self.law.cost(self.kicks).cumsum(axis=0).max(axis=1)
        fork = min(int(np.argmax(spent > _SET_OUT)), span[0] - 1)
        branches = min(length // (length - fork), _MOST_BRANCHES)
        return fork * (branches > 1), branches

    def choose_precision(self, paths: FloatArray, times: FloatArray) -> None:
        """Go on in float32, which is thrice as fast, if its rounding is too faint to matter.

        Rounding acts as further kicks. Their size is measured on some passages, and if they all
        pushed one way, they would change the barrier by that size times the sum of the tilts.
        """
        model, lags = self.search.model, self.search.model.lags
        passages = [paths[: lags + times[i], i] for i in np.flatnonzero(times)[:8]]
        windows = np.vstack([sliding_window_view(path[:-1], lags) for path in passages]).T
        change = rounding(model, windows) * np.abs(self.tilts).sum(axis=0).max()
        self.precision = np.float32 if change < _MOST_ROUNDING else np.float64

    def log_weights(self, noise: FloatArray, times: FloatArray, span: range) -> FloatArray:
        """Return -ln of the sum of L over the routes, and the shifts that keep a time in span."""
        period, rest = self.search.start.period, int(self.tilts.any(axis=1).argmax())
        # Each path has shifts of its own, from the one that moves its passage to the span's end.
        firsts, width = times - span[-1], len(span) + len(self.tilts) - rest - 1
        starts = firsts.astype(int) + rest
        # Shifted routes reach past both ends of the paths, where the noise is its plain self.
        early, late = (
            self.law.draw(self.rng, np.zeros(max(rows, 0)), len(times), self.precision)
            for rows in (-starts.min(), starts.max() + width - len(noise))
        )
        rows = sliding_window_view(np.vstack([early, noise, late]), width, axis=0)
        size = fft.next_fast_len(width, real=True)
        spectra = fft.rfft(rows[starts + len(early), np.arange(len(times))], size)
        sums = []
        for tilts, cumulant, count in zip(self.tilts.T, self.cumulants, self.counts, strict=True):
            response = fft.rfft(tilts[rest:], size).conj().astype(spectra.dtype)
            logs = fft.irfft(spectra * response, size)[:, : len(span)]
            if period > 1:
                logs[(firsts[:, None] + np.arange(len(span))) % period > 0] = -np.inf
            top = logs.max(axis=1)
            total = np.exp((logs - top[:, None]).astype(np.float32, copy=False)).sum(axis=1)
            sums.append(top + np.log(total * count / self.counts.sum(), dtype=float) - cumulant)
        return np.asarray(-np.logaddexp.reduce(sums, axis=0))


def _pilot(nodes: _Nodes, event: Event) -> tuple[FloatArray, FloatArray]:
    """Return a few paths and the steps of their passages, or refuse if they do not end."""
    search, lags = nodes.search, nodes.search.model.lags
    steps = len(nodes.kicks) + (4 * search.memory + 10 if event.target else search.memory)
    paths = search.paths(nodes.draw(steps, _PILOT))
    for _ in range(5):
        times = event.times(paths, lags)
        passed, late = np.count_nonzero(times), search.leave(paths[-lags:, times == 0]).sum()
        if passed >= 8 and late <= _MOST_LATE * passed:
            return paths, times
        if not late:
            break
        more = nodes.law.draw(nodes.rng, np.zeros(len(paths) // 2), len(times), nodes.precision)
        paths = np.vstack([paths, driven(search.model, paths[-lags:], more)[lags:]])
    raise SgenError(
        "the paths near the most probable one do not get there: they turn back, or wait at "
        f"another attractor on the way; {MEASURE_IT}"
    )


def _span(search: Search, passed: FloatArray, barrier: float) -> range:
    """Return the steps at which passages end, from some of them.

    The higher the ``barrier`` of a saddle, the more narrowly the paths that count clear it, and the
    longer they linger there: as the logarithm.
    """
    early, lower, middle, upper, last = np.quantile(passed, [0.02, 0.25, 0.5, 0.75, 0.97])
    # Paths that pass by themselves, long before or after the kicks, are no reason to look there.
    early = max(early, middle - 5 * (middle - lower) - search.memory)
    last = min(last, middle + 5 * (upper - middle) + search.memory)
    first = max(1, int(early - (middle - early) / 2))
    lingering = (last - middle) / 2 * (1 + math.log(max(barrier / _MODERATE, 1)))
    return range(first, int(last + lingering) + search.start.period + 1)


def tube(search: Search, routes: list[Route], event: Event) -> Tube:
    """Integrate over the paths near the routes, on nodes that are the same in every call."""
    nodes, lags = _Nodes(search, routes), search.model.lags
    paths, times = _pilot(nodes, event)
    nodes.choose_precision(paths, times)
    passing = float(np.mean(times > 0))
    if event.target and passing > _TOO_MANY and nodes.barrier > 1.2 * _WEAKEST_TILT:
        nodes.ease(passing)
        times = _pilot(nodes, event)[1]
    span = _span(search, times[times > 0], nodes.barrier)
    length = max(span[-1], len(nodes.kicks))
    logs, steps, count, escapes = np.empty(0), np.empty(0), 0, np.empty((0, 0))
    most = min(max(_MOST_VALUES // length, _FEWEST_NODES), _MOST_NODES)
    fork, branches = nodes.branching(length, span)
    trunks, error = np.empty(0, int), math.inf
    width = min(max(_BATCH_VALUES // length, 256), _FEWEST_NODES // branches)
    # Past the usual limit only for as long as that may avert a refusal.
    while count < most * (6 if 0.6 * WORST_ERROR < error < 2 * WORST_ERROR else 1):
        shared = nodes.draw(fork, width)
        before, own = search.paths(shared), nodes.draw(length, branches * shared.shape[1], fork)
        trunk = np.arange(own.shape[1]) // branches
        after = driven(search.model, before[-lags:, trunk], own[: span[-1] - fork])
        times = fork + event.times(after, lags)
        waiting = event.times(before, lags)[trunk] == 0 if fork else True
        passed = np.flatnonzero(waiting & (times >= span[0]))
        trunks, count = np.append(trunks, count // branches + trunk[passed]), count + len(trunk)
        if not len(passed):
            break
        noise = np.vstack([shared[:, trunk[passed]], own[:, passed]])
        new = nodes.log_weights(noise, times[passed], span)
        if not escapes.size:
            chosen = nodes.rng.choice(passed, _SHOWN, p=softmax(new))
            paths = np.vstack([before[:-lags, trunk[chosen]], after[:, chosen]])
            escapes = ending_at(paths, times[chosen] + lags)
        logs, steps = np.append(logs, new), np.append(steps, times[passed])
        # Only the trunks are independent, so each counts as one draw.
        shares = np.bincount(trunks, softmax(logs))
        error = math.sqrt(max(float(shares @ shares) - branches / count, 0))
        if error < _AIM and count >= _FEWEST_NODES:
            break
    if not error <= WORST_ERROR:
        raise SgenError(
            "the passages do not keep close to the most probable paths, so their prefactor is "
            f"not known to {WORST_ERROR:.0%}; {MEASURE_IT}"
        )
    log_chance = float(logsumexp(logs)) - math.log(count * search.start.period)
    rest = waited(search.law.cost(nodes.kicks[:, 0]))
    return Tube(log_chance, error, float(softmax(logs) @ steps), rest, escapes)


def ending_at(paths: FloatArray, lengths: FloatArray) -> FloatArray:
    """Return columns, cut to these lengths, as rows that end together; NaN fills their starts."""
    rows = np.full((len(lengths), int(lengths.max())), np.nan)
    for row, path, length in zip(rows, paths.T, lengths.astype(int), strict=True):
        row[-length:] = path[:length]
    return rows
