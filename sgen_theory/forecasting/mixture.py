"""Noisy runs of a fit's plausible draws, each on its own scale, in the data's units."""

import math

import numpy as np

from ..core.arrays import FloatArray, allocate
from ..core.jit import REORDER, kernel
from ..model.network import Model
from ..model.noise import Gaussian
from ..model.uncertainty import Draws, Uncertainty
from .gap_filter import OPEN_GAPS, filter_step, oldest_open

# Growth on the log scale counts as shown up to what all but this share of its runs reach.
DOUBTFUL_RUNS = 0.1
LEAST_TRUSTED_GROWTH = math.log(4)
# One run in this many trusts sure growth for several times the history's span, so that the interval
# holds growth that simply goes on.
BOLD_RUNS, BOLD_SPANS = 5, 3
_LARGEST_LOG = 690.0
_FEWER = "ask for fewer steps or paths"


def mixed_runs(
    uncertainty: Uncertainty,
    past: FloatArray,
    seen: FloatArray,
    steps: int,
    paths: int,
    rng: np.random.Generator,
) -> tuple[FloatArray, float]:
    """Return runs after ``past``, a row for each step, spread evenly over the draws.

    Also return the share of their values that a transform could not undo. ``seen`` has all the
    levels that the series is known to have had.
    """
    runs, on_logs = allocate((steps, paths), _FEWER), np.zeros(paths, bool)
    owners = ((np.arange(paths) + rng.random()) * uncertainty.count / paths).astype(int)
    counts, done, lost = np.bincount(owners, minlength=uncertainty.count), 0, 0
    for group in uncertainty.groups:
        own, counts = counts[: group.count], counts[group.count :]
        if not own.any():
            continue
        values, columns = _runs(group, own, past, steps, rng), slice(done, done + own.sum())
        if (transform := group.transform) is not None:
            on_logs[columns] = transform.power == 0
            lost += np.sum(~transform.has_inverse(values))
            values = values if transform.power == 0 else transform.inverse(values)
        runs[:, columns], done = values, columns.stop
    if on_logs.any():
        logs = runs[:, on_logs]
        rank = int(DOUBTFUL_RUNS * logs.shape[1])
        sure = np.partition(logs, rank)[:, rank, None]
        values, bold = tamed_exp(logs, sure, seen), np.s_[:, BOLD_RUNS - 1 :: BOLD_RUNS]
        limit = np.exp(_trusted_logs(seen, BOLD_SPANS)[1])
        further = np.minimum(tamed_exp(logs[bold], sure, seen, BOLD_SPANS), limit)
        values[bold] = np.maximum(values[bold], further)
        runs[:, on_logs] = values
    return runs, float(lost / runs.size)


def tamed_exp(logs: FloatArray, sure: FloatArray, seen: FloatArray, spans: int = 1) -> FloatArray:
    """Undo the logarithm, but flatten out above the highest value seen and any ``sure`` growth.

    A history shows that changes are in proportion to the level only for the levels that it has
    seen. Beyond them, a random walk of logarithms would carry the mean away exponentially. Even
    sure growth is trusted only for as large a factor as the history spans, ``spans`` times over.
    """
    ceiling = np.clip(sure, *_trusted_logs(seen, spans))
    return np.exp(np.minimum(logs, ceiling)) * (1 + np.arcsinh(np.maximum(logs - ceiling, 0)))


def steps_of_trusted_growth(logs: FloatArray, seen: FloatArray) -> int | None:
    """Return after how many steps a path's growth is tamed, if it ever is."""
    beyond = np.flatnonzero(logs > _trusted_logs(seen, 1)[1])
    return int(beyond[0]) if beyond.size else None


def _trusted_logs(seen: FloatArray, spans: int) -> tuple[float, float]:
    positive = seen[seen > 0]
    lowest, highest = math.log(positive.min()), math.log(positive.max())
    growth = spans * max(highest - lowest, LEAST_TRUSTED_GROWTH)
    return highest, min(highest + growth, _LARGEST_LOG)


def corrected_window(model: Model, past: FloatArray) -> FloatArray:
    """Return a linear model's last window, with each gap's mean given all the values around it."""
    zeros = np.zeros((1, model.lags))
    weights, constants = model.gradient(zeros), model.evaluate(zeros)
    alone = Draws(model.transform, Gaussian(1), weights, constants, np.zeros(1), [0])
    given = model.from_data(alone.last_stretch(past))
    runs = np.zeros((len(given) - model.lags, 1))
    _follow(alone, np.ones(1, int), given, runs)
    return np.r_[given[: model.lags], runs[:, 0]][-model.lags :]


def _runs(
    group: Draws, counts: np.ndarray, past: FloatArray, steps: int, rng: np.random.Generator
) -> FloatArray:
    """Run from the last complete window. Gaps after it are steps too, in each run."""
    known = group.last_stretch(past)
    known = known if group.transform is None else group.transform.forward(known)
    given = np.r_[known, np.full(steps, np.nan)]
    runs = allocate((len(given) - group.lags, int(counts.sum())), _FEWER)
    group.noise.fill(rng, runs)
    _follow(group, counts, given, runs)
    return runs[-steps:]


def _follow(group: Draws, counts: np.ndarray, given: FloatArray, runs: FloatArray) -> None:
    units = (group.hidden, group.biases, group.outputs)
    missing = np.isnan(given[group.lags :])
    # Only a linear draw's gaps are corrected, and only a later value can do that.
    corrected = 0 if group.outputs.any() else int(np.flatnonzero(~missing).max(initial=-1)) + 1
    linear = (group.shortcuts, group.constants, group.noise_sizes)
    _advance(runs, given, np.flatnonzero(missing[:corrected]), corrected, counts, *linear, *units)


@kernel(fastmath=REORDER)
def _add_filter(
    sums: FloatArray, weights: FloatArray, given: FloatArray, runs: FloatArray, now: int, first: int
) -> None:
    """Add ``weights . lags`` at step ``now`` to each of ``sums``, the runs from ``first`` on."""
    lags, shared = len(weights), 0.0
    for lag in range(now, lags):  # values before the start are the same in every run
        shared += weights[lag] * given[lags + now - 1 - lag]
    for path in range(len(sums)):
        sums[path] += shared
    for lag in range(min(now, lags)):
        weight, earlier = weights[lag], runs[now - 1 - lag, first:]
        if weight != 0:
            for path in range(len(sums)):
                sums[path] += weight * earlier[path]


@kernel(fastmath=REORDER)
def _advance(
    runs: FloatArray,
    given: FloatArray,
    gaps: np.ndarray,
    corrected: int,
    counts: np.ndarray,
    shortcuts: FloatArray,
    constants: FloatArray,
    noise_sizes: FloatArray,
    hidden: FloatArray,
    biases: FloatArray,
    outputs: FloatArray,
) -> None:
    """Overwrite the noise in ``runs`` with values: ``counts[k]`` columns follow draw k.

    In the first ``corrected`` rows, a known value corrects the rows ``gaps`` by its distance from
    each run's noisy prediction. That draws them from their law given all known values.
    """
    first, lags = 0, shortcuts.shape[1]
    covariance, gains = np.zeros((OPEN_GAPS, OPEN_GAPS)), np.empty(OPEN_GAPS)
    for draw, count in enumerate(counts):
        values, inputs = np.empty(count), np.empty(count)
        oldest = passed = 0
        for now in range(len(runs)):
            row = runs[now, first:]
            for path in range(count):
                values[path] = constants[draw] + noise_sizes[draw] * row[path]
            _add_filter(values, shortcuts[draw], given, runs, now, first)
            for unit in range(outputs.shape[1]):
                for path in range(count):
                    inputs[path] = biases[draw, unit]
                _add_filter(inputs, hidden[draw, unit], given, runs, now, first)
                for path in range(count):
                    values[path] += outputs[draw, unit] * np.tanh(inputs[path])
            seen = given[lags + now]
            for path in range(count):
                row[path] = values[path] if np.isnan(seen) else seen
            if now < corrected:
                is_gap, oldest = np.isnan(seen), oldest_open(gaps, oldest, passed, now - lags)
                for i in range(passed - oldest):
                    gains[i] = shortcuts[draw, now - gaps[oldest + i] - 1]
                filter_step(covariance, oldest, gains[: passed - oldest], 1.0, is_gap)
                for i in range(0 if is_gap else passed - oldest):
                    for path in range(count):
                        runs[gaps[oldest + i], first + path] += gains[i] * (seen - values[path])
                passed += is_gap
        first += count
