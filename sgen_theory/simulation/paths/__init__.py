"""Paths of a model: one, many, or a long one in chunks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, Seed, allocate, float_series, generator, whole_number
from ...core.errors import SgenError
from ...core.limits import MAX_STEPS
from ...model.network import Model, runnable_model
from ...model.noise import Noise, checked_noise
from ...model.series.observations import is_dated_frame
from ..engine import starting_window
from ..engine.workers import Workers, worker_count
from .ensembles import Ensemble
from .runs import Diverged, checked_schedule, chunks, free_path, gather

__all__ = ["Diverged", "ensemble", "iterate", "simulate"]


def simulate(
    model: Model,
    steps: int,
    history: Any = None,
    noise: Noise | None = None,
    seed: Seed = None,
    *,
    burn_in: int = 0,
    thin: int = 1,
    on_divergence: str = "raise",
) -> FloatArray:
    """Return ``steps`` values of ``x[t] = g(x[t-1], ..., x[t-N]) + noise``, without the history.

    This is Priel & Kanter's eq. 3 and 4, for any model, in float64 and in the data's units.
    ``history=None`` means the model's own, or a small random one from ``seed``. There is noise only
    if ``noise`` is passed. The values are ``x[burn_in::thin]`` of the whole run, and only they take
    memory. A path that overflows or leaves a formula's domain raises ``Diverged``; with
    ``on_divergence="keep"`` its values are returned as they are.

    Args:
        model: The model to run.
        steps: The number of values to keep.
        history: The values before the first step, oldest first.
        noise: The noise added at each step; ``None`` for none.
        seed: The seed of the noise and of a random history.
        burn_in: The steps to drop at the start.
        thin: Keep every so many steps.
        on_divergence: ``"raise"`` or ``"keep"``.

    Examples:
        >>> from sgen_theory import linear
        >>> simulate(linear([0.5]), 3, history=[2])
        array([1.  , 0.5 , 0.25])
        >>> simulate(linear([2]), 3, history=[1], burn_in=1, thin=2)
        array([ 4., 16., 64.])
    """
    schedule = checked_schedule(steps, burn_in, thin, on_divergence)
    window, noise, rng = _started(model, history, noise, seed)
    if noise is None and (path := free_path(model, window, schedule)) is not None:
        return path
    out = allocate((schedule.steps,), "ask for fewer steps, thin them, or use iterate")
    gather(chunks(model, window, noise, rng, schedule), out)
    return out


def iterate(
    model: Model,
    steps: int,
    history: Any = None,
    noise: Noise | None = None,
    seed: Seed = None,
    *,
    chunk: int = 2**16,
    burn_in: int = 0,
    thin: int = 1,
    on_divergence: str = "raise",
) -> Iterator[FloatArray]:
    """Yield exactly the values of ``simulate``, in new arrays of ``chunk`` and then the rest.

    Memory does not grow with ``steps``. ``Diverged.path`` holds the values not yet yielded.

    Args:
        model: The model to run.
        steps: The number of values to keep.
        history: The values before the first step, oldest first.
        noise: The noise added at each step; ``None`` for none.
        seed: The seed of the noise and of a random history.
        chunk: The number of values in each array.
        burn_in: The steps to drop at the start.
        thin: Keep every so many steps.
        on_divergence: ``"raise"`` or ``"keep"``.

    Examples:
        >>> from sgen_theory import linear
        >>> list(iterate(linear([2]), 5, history=[1], chunk=3))
        [array([2., 4., 8.]), array([16., 32.])]
    """
    schedule = checked_schedule(steps, burn_in, thin, on_divergence)
    parts = chunks(model, *_started(model, history, noise, seed), schedule)
    return _regrouped(parts, schedule.steps, whole_number(chunk, "chunk"))


def ensemble(
    model: Model,
    steps: int,
    paths: int,
    history: Any = None,
    noise: Noise | None = None,
    seed: Seed = None,
    workers: Workers = None,
    *,
    burn_in: int = 0,
    thin: int = 1,
    on_divergence: str = "raise",
) -> FloatArray:
    """Return independent paths of ``simulate`` as the rows of an array ``(paths, steps)``.

    ``history`` is one for all paths, or a table with a row for each. ``workers`` is a number of
    threads, ``None`` for all cores, or a ``distributed.Client``; the numbers do not depend on it.

    Args:
        model: The model to run.
        steps: The number of values to keep.
        paths: The number of paths.
        history: The values before the first step, oldest first, or a row for each path.
        noise: The noise added at each step; ``None`` for none.
        seed: The seed of the noise and of a random history.
        workers: The threads or the cluster to run on.
        burn_in: The steps to drop at the start.
        thin: Keep every so many steps.
        on_divergence: ``"raise"`` or ``"keep"``.

    Examples:
        >>> from sgen_theory import Gaussian, linear
        >>> ensemble(linear([0.5]), 2, 2, history=[[2], [8]])
        array([[1. , 0.5],
               [4. , 2. ]])
        >>> paths = ensemble(linear([0.6]), 50, 10**5, noise=Gaussian(1), seed=0)
        >>> round(float(paths[:, -1].var()), 1)
        1.6
    """
    paths = whole_number(paths, "paths", maximum=MAX_STEPS)
    schedule = checked_schedule(steps, burn_in, thin, on_divergence, paths)
    noise = None if noise is None else checked_noise(noise)
    if workers is not None:
        worker_count(workers)
    rng = generator(seed)
    windows = _windows(runnable_model(model), history, paths, rng)
    out = allocate((paths, schedule.steps), "ask for fewer paths or steps, or thin them")
    if noise is None and len(windows) == 1:  # every path is the same
        gather(chunks(model, windows[0], None, None, schedule), out[0], index=0)
        out[1:] = out[0]
    elif out.size:
        Ensemble(model, noise, schedule, paths).run(windows, rng, workers, out)
    return out


def _started(
    model: Model, history: Any, noise: Noise | None, seed: Seed
) -> tuple[FloatArray, Noise | None, Any]:
    runnable_model(model)
    noise = None if noise is None else checked_noise(noise)
    # Making a generator takes as long as a short run.
    needed = noise is not None or seed is not None or (history is None and model.history is None)
    rng = generator(seed) if needed else None
    return starting_window(model, history, rng), noise, rng


def _regrouped(parts: Iterator[FloatArray], steps: int, size: int) -> Iterator[FloatArray]:
    left = np.empty(0)

    def taken(count: int) -> Iterator[FloatArray]:
        nonlocal left
        while count:
            left = left if len(left) else next(parts)
            part, left = left[:count], left[count:]
            count -= len(part)
            yield part

    for start in range(0, steps, size):
        out = allocate((min(size, steps - start),), "ask for a smaller chunk")
        gather(taken(len(out)), out)
        yield out


def _windows(model: Model, history: Any, paths: int, rng: np.random.Generator) -> FloatArray:
    """Return one starting window for all paths, or one for each, as rows."""
    try:
        table = np.asarray(history)
    except ValueError:
        raise SgenError("the rows of history differ in length; give them one length") from None
    if table.ndim != 2 or is_dated_frame(history):
        return starting_window(model, history, rng)[None]
    if len(table) != paths:
        raise SgenError(
            f"history has {len(table)} rows for {paths} paths; give one history, or one for each"
        )
    values = float_series(table.ravel(), "history", gaps=True).reshape(table.shape)
    if np.ma.isMaskedArray(history):
        values = np.where(np.ma.getmaskarray(history), np.nan, values)
    model.window(values[0])  # the checks and the messages of a single history
    last = model.from_data(values[:, -model.lags :]).copy()
    for row in np.unique(np.flatnonzero(np.isnan(last)) // model.lags):
        last[row] = model.window(values[row])
    return last
