"""Noisy runs of a fit's plausible draws, each on its own scale, in the data's units."""

import math

import numpy as np

from ..core.arrays import FloatArray, allocate
from ..core.jit import REORDER, kernel
from ..model.gaps import runs_without_gaps
from ..model.uncertainty import Draws, Uncertainty

# Growth on the log scale counts as shown up to what all but this share of its runs reach.
DOUBTFUL_RUNS = 0.1
LEAST_TRUSTED_GROWTH = math.log(4)
_FEWER = "ask for fewer steps or paths"


def mixed_runs(
    uncertainty: Uncertainty, past: FloatArray, steps: int, paths: int, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """Return runs after ``past``, a row for each step, spread evenly over the draws.

    Also return the share of their values that a transform could not undo.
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
        runs[:, on_logs] = tamed_exp(logs, np.partition(logs, rank)[:, rank, None], past)
    return runs, float(lost / runs.size)


def tamed_exp(logs: FloatArray, sure: FloatArray, past: FloatArray) -> FloatArray:
    """Undo the logarithm, along its tangent above the past's highest value and any ``sure`` growth.

    A history shows that changes are in proportion to the level only for the levels that it has
    seen. Beyond them, a random walk of logarithms would carry the mean away exponentially. Even
    sure growth is trusted only for as large a factor as the history spans.
    """
    lowest, highest = np.log([np.nanmin(past), np.nanmax(past)])
    ceiling = np.clip(sure, highest, highest + max(highest - lowest, LEAST_TRUSTED_GROWTH))
    return np.exp(np.minimum(logs, ceiling)) * (1 + np.maximum(logs - ceiling, 0))


def _runs(
    group: Draws, counts: np.ndarray, past: FloatArray, steps: int, rng: np.random.Generator
) -> FloatArray:
    """Run from the last complete window. Gaps after it are steps too, in each run."""
    starts, lengths = runs_without_gaps(past)
    known = past[(starts + lengths)[lengths >= group.lags][-1] - group.lags :]
    known = known if group.transform is None else group.transform.forward(known)
    given = np.r_[known, np.full(steps, np.nan)]
    runs = allocate((len(given) - group.lags, int(counts.sum())), _FEWER)
    group.noise.fill(rng, runs)
    units = (group.hidden, group.biases, group.outputs)
    _advance(runs, given, counts, group.shortcuts, group.constants, group.noise_sizes, *units)
    return runs[-steps:]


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
    counts: np.ndarray,
    shortcuts: FloatArray,
    constants: FloatArray,
    noise_sizes: FloatArray,
    hidden: FloatArray,
    biases: FloatArray,
    outputs: FloatArray,
) -> None:
    """Overwrite the noise in ``runs`` with values: ``counts[k]`` columns follow draw k."""
    first, lags = 0, shortcuts.shape[1]
    for draw, count in enumerate(counts):
        values, inputs = np.empty(count), np.empty(count)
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
        first += count
