"""A function evaluated over a grid of parameters, on threads or on a cluster."""

import inspect
import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence, Set
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Seed, seed_sequence, whole_number
from ..core.errors import SgenError, brief
from ..core.files import FilePath
from .sweeps.checkpoint import Checkpoint
from .sweeps.fingerprint import fingerprint
from .sweeps.outputs import Outputs, column, named_outputs, object_array
from .sweeps.result import Failure, Sweep
from .workers import Workers, completed, progress_bar, worker_count

MAX_POINTS = 2_000_000
MAX_PARAMETERS = 16
# Quick points are handed out in batches of about this long; an interruption loses no more.
BATCH_SECONDS = 0.1


class _Batch(NamedTuple):
    finished: dict[int, Outputs]
    failed: dict[int, tuple[str, str]]
    seconds: float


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

    Give the values as keywords, or as a dict. The function returns a number, text, an array, or a
    dict or record of them; numbers are kept in float64. If it has a parameter ``seed`` that is not
    swept, each point gets an integer of its own, fixed by ``seed`` and the point's place. A point
    that raises is listed in ``.failures``, and the rest go on.

    ``workers`` is a number of threads, ``None`` for all cores, or a ``distributed.Client``. With a
    ``checkpoint`` folder, a later call computes only what is missing or failed; it is refused if
    the grid, the seed or the function differs. ``version`` is a label to compare in the
    function's stead. ``progress=None`` shows a bar in a terminal or Jupyter, after 2 s.

    >>> result = sweep(lambda a, b: a / b, a=[1, 2], b=[0, 4])
    >>> result.values
    array([[ nan, 0.25],
           [ nan, 0.5 ]])
    >>> result.point(result.failures[0].index), result.failures[0].error
    ({'a': np.int64(1), 'b': np.int64(0)}, 'ZeroDivisionError')
    """
    values = _checked_grid(grid, axes)
    seeded = _takes_seed(function, list(values))
    count, root = worker_count(workers), seed_sequence(seed)
    entropy = int.from_bytes(root.generate_state(4).astype("<u4").tobytes())
    store, finished = None, {}
    if checkpoint is not None:
        identity = {
            "grid": fingerprint(values),
            "function": _identity(function if version is None else str(version)),
            "seed": str(entropy if seeded and seed is not None else None),
        }
        store = Checkpoint(checkpoint, identity, entropy)
        entropy, finished = store.entropy, store.load()
    job = _Job(function, values, entropy if seeded else None)
    size = math.prod(job.shape)
    failed: dict[int, tuple[str, str]] = {}
    missing = [number for number in range(size) if number not in finished]
    with (
        progress_bar(size, progress, "sweep", "point", size - len(missing)) as bar,
        closing(_batches(job, missing, workers, count)) as batches,
    ):
        for batch in batches:
            if store is not None and batch.finished:
                store.save(batch.finished)
            finished |= batch.finished
            failed |= batch.failed
            bar.update(len(batch.finished) + len(batch.failed))
    return _assembled(job, [finished.get(number, {}) for number in range(size)], failed)


@dataclass(frozen=True)
class _Job:
    """Evaluates points, which are numbered with the last parameter changing fastest."""

    function: Callable[..., Any]
    values: dict[str, list[Any]]
    entropy: int | None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.values.values()))

    def index(self, number: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(number, self.shape)))

    def __call__(self, numbers: Sequence[int]) -> _Batch:
        start, finished, failed = time.perf_counter(), {}, {}
        for number in numbers:
            index = self.index(number)
            point = {n: axis[i] for (n, axis), i in zip(self.values.items(), index, strict=True)}
            if self.entropy is not None:
                own = np.random.SeedSequence(self.entropy, spawn_key=index)
                point["seed"] = int(own.generate_state(1, np.uint64)[0]) >> 1
            try:
                finished[number] = named_outputs(self.function(**point))
            except Exception as error:
                failed[number] = type(error).__name__, str(error)
        return _Batch(finished, failed, time.perf_counter() - start)


def _batches(
    job: _Job, numbers: list[int], workers: Workers, count: int
) -> Generator[_Batch, None, None]:
    """Time a few points from all over the grid, then run the rest in batches."""
    suspects: list[int] = []

    def lost(batch: Sequence[int], error: Exception) -> _Batch:
        """A batch took its workers down, so find out which of its points does."""
        if len(batch) == 1:
            return _Batch({}, {batch[0]: (type(error).__name__, str(error))}, BATCH_SECONDS)
        suspects.extend(batch)
        return _Batch({}, {}, BATCH_SECONDS)

    def run(points: list[int], size: int) -> Iterator[_Batch]:
        tasks = [points[start : start + size] for start in range(0, len(points), size)]
        with closing(completed(job, tasks, workers, lost)) as results:
            yield from (batch for _, batch in results)

    stride = len(numbers) // (8 * count)
    seconds = []
    if stride >= 2:
        for batch in run(numbers[::stride], 1):
            seconds.append(batch.seconds)
            yield batch
        numbers = [number for place, number in enumerate(numbers) if place % stride]
    # The upper quartile: the slowest points include those that compiled the kernels.
    quick = int(BATCH_SECONDS / max(np.quantile(seconds, 0.75), 1e-6)) if seconds else 1
    yield from run(numbers, max(1, min(quick, stride)))
    yield from run(suspects, 1)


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


def _identity(function: Any) -> str:
    try:
        return fingerprint(function)
    except RecursionError:
        raise SgenError(
            "the function refers to objects too deeply nested to compare with a checkpoint; "
            'label it yourself, as in version="1"'
        ) from None


def _axis(values: list[Any]) -> NDArray[Any]:
    simple = all(type(value) in (bool, int, float) for value in values)
    return np.array(values) if simple else object_array(values)


def _assembled(job: _Job, points: list[Outputs], failed: dict[int, tuple[str, str]]) -> Sweep:
    names = tuple(dict.fromkeys(name for outputs in points for name in outputs))
    return Sweep(
        tuple(job.values),
        tuple(map(_axis, job.values.values())),
        names,
        tuple(column([outputs.get(name) for outputs in points], job.shape) for name in names),
        tuple(Failure(job.index(number), *failed[number]) for number in sorted(failed)),
    )
