"""A function evaluated over a grid of parameters, on threads or on a cluster."""

import inspect
import math
from collections.abc import Callable, Mapping, Set
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Seed, flag, seed_sequence, whole_number
from ...core.errors import SgenError, brief
from ...core.files import FilePath
from ..engine.workers import Workers, progress_bar, worker_count
from .job import Job, batches
from .outputs import Outputs, column, object_array
from .result import Failure, Sweep
from .resume import Resumed

MAX_POINTS = 2_000_000
MAX_PARAMETERS = 16


def sweep(
    function: Callable[..., Any],
    grid: Mapping[str, Any] | None = None,
    /,
    *,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: FilePath | None = None,
    version: str | None = None,
    progress: bool | None = None,
    **axes: Any,
) -> Sweep:
    """Return ``function(**point)`` at every combination of the parameters' values.

    A point that raises is listed in ``.failures``, and the rest go on. There may be 2,000,000
    points, over 16 parameters.

    Args:
        function: Returns a number, text, an array, or a dict or record of them. Numbers are kept in
            float64.
        grid: The parameters' values by name, as needed for one that is named like an option.
        seed: If the function has a parameter ``seed`` that is not swept, each point gets an integer
            of its own, fixed by this and by the point's place.
        workers: A number of threads, ``None`` for all cores, or a ``distributed.Client``. The
            results do not depend on it.
        checkpoint: A folder for finished points. A later call computes only what is missing or
            failed; it is refused if the grid or the seed differs, or if stored points that are
            computed again do.
        version: A label to compare with the checkpoint's, in place of the function's code.
        progress: Whether to show a bar; by default in a terminal or Jupyter, after 2 s.
        **axes: The parameters' values, as keywords.

    Examples:
        >>> result = sweep(lambda a, b: a / b, a=[1, 2], b=[0, 4])
        >>> result.values
        array([[ nan, 0.25],
               [ nan, 0.5 ]])
        >>> result.point(result.failures[0].index), result.failures[0].error
        ({'a': np.int64(1), 'b': np.int64(0)}, 'ZeroDivisionError')
    """
    values = _checked_grid(grid, axes)
    seeded = _takes_seed(function, list(values))
    worker_count(workers)
    progress = None if progress is None else flag(progress, "progress")
    entropy = int.from_bytes(seed_sequence(seed).generate_state(4).astype("<u4").tobytes())
    job, store = Job(function, values, entropy if seeded else None), None
    if checkpoint is not None:
        chosen = str(entropy if seeded and seed is not None else None)
        try:
            store = Resumed(checkpoint, job, chosen, version, entropy)
        except RecursionError:
            raise SgenError(
                "the function refers to objects too deeply nested to compare with a checkpoint; "
                'label it yourself, as in version="1"'
            ) from None
        store.check(workers, progress)
        job = store.job
    size, finished = math.prod(job.shape), dict(store.points if store else {})
    failed: dict[int, tuple[str, str]] = {}
    missing = [number for number in range(size) if number not in finished]
    try:
        with (
            progress_bar(size, progress, "sweep", "point", len(finished)) as bar,
            closing(batches(job, missing, workers, finished)) as results,
        ):
            for batch in results:
                finished |= batch.finished
                failed |= batch.failed
                if store is not None:
                    store.save(batch.finished)
                bar.update(len(batch.finished) + len(batch.failed))
    except KeyboardInterrupt:
        if store is not None:
            store.save(finished.copy())  # with the points of batches that were cut short
        raise
    return _assembled(job, [finished.get(number, {}) for number in range(size)], failed)


def _checked_grid(grid: Any, axes: dict[str, Any]) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping | None):
        raise SgenError(f'the grid must be a dict such as {{"gain": [1, 2]}}, not {brief(grid)}')
    if repeated := set(grid or ()) & set(axes):
        raise SgenError(f"{min(repeated)} is both in the grid and a keyword; give it once")
    given, size = {**(grid or {}), **axes}, 1
    if not given:
        raise SgenError("there is nothing to sweep; give values, such as gain=[1, 2]")
    whole_number(len(given), "the number of parameters", maximum=MAX_PARAMETERS)
    for name, axis in given.items():
        if not isinstance(name, str):
            raise SgenError(f"a parameter's name must be text, not {brief(name)}")
        ordered = np.iterable(axis) and not isinstance(axis, str | bytes | Mapping | Set)
        if not ordered or not hasattr(axis, "__len__"):
            raise SgenError(f"{name} must be a list or an array of values, not {brief(axis)}")
        size *= whole_number(len(axis), f"the number of values of {name}")
    whole_number(size, "the number of points", maximum=MAX_POINTS)
    # As Python's numbers: NumPy's would divide by zero with a mere warning.
    return {
        name: [v.item() if isinstance(v, np.float64 | np.integer | np.bool_) else v for v in axis]
        for name, axis in given.items()
    }


def _takes_seed(function: Any, names: list[str]) -> bool:
    """Check that the function takes the parameters, and say if it wants a seed as well."""
    if not callable(function):
        raise SgenError(f"sweep needs a function of the parameters, not {brief(function)}")
    try:
        signature = inspect.signature(function)
    except ValueError:  # some compiled functions do not say
        return False
    fixed = isinstance(function, partial) and "seed" in function.keywords
    seeded = "seed" in signature.parameters and "seed" not in names and not fixed
    try:
        signature.bind(**dict.fromkeys(names + ["seed"] * seeded))
    except TypeError as error:
        raise SgenError(
            f"the function cannot be called with {', '.join(names)}: {error}; "
            "name its parameters as in the grid"
        ) from None
    return seeded


def _axis(values: list[Any]) -> NDArray[Any]:
    simple = all(type(value) in (bool, int, float) for value in values)
    return np.array(values) if simple else object_array(values)


def _assembled(job: Job, points: list[Outputs], failed: dict[int, tuple[str, str]]) -> Sweep:
    names = tuple(dict.fromkeys(name for outputs in points for name in outputs))
    return Sweep(
        tuple(job.values),
        tuple(map(_axis, job.values.values())),
        names,
        tuple(column([outputs.get(name) for outputs in points], job.shape) for name in names),
        tuple(Failure(job.index(number), *failed[number]) for number in sorted(failed)),
    )
