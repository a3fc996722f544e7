"""How an ensemble is shared out and stepped. Each strip of paths has random streams of its own."""

import math
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray
from ...core.threads import one_blas_thread
from ...model.domain import undefined_part
from ...model.network import Model
from ...model.noise import Noise
from ..engine import block_plan_for
from ..engine.cost import step_work
from ..engine.kernels import draws
from ..engine.kernels.layout import STRIP, STRIP_STEP, padded
from ..engine.kernels.plan import Plan
from ..engine.workers import Workers, completed, is_client, worker_count
from .runs import Diverged, Schedule, chunks, gather
from .steppers import Block, Strips, rows_a_call, stream_generator

# The step at which a path diverged, its row, and what was undefined there.
Divergence: TypeAlias = tuple[int, int, str | None]

# A strip costs as much as several single paths, however few of its lanes are wanted.
FEW_PATHS = 4
# The values in one task. A step counts as a value for every so many multiply-adds.
TASK_VALUES = 2**19
_VALUE_WORK = 256
# The paths in one matrix product: fewer leave it below full speed.
BLAS_PATHS = 256


@dataclass(frozen=True)
class _Task:
    """The rows ``first:last``. ``windows`` has one for each, or one for all."""

    first: int
    last: int
    windows: FloatArray
    streams: NDArray[np.int64]


@dataclass(frozen=True)
class Ensemble:
    """What all the paths have in common."""

    model: Model
    noise: Noise | None
    schedule: Schedule
    paths: int

    @cached_property
    def width(self) -> int:
        """The number of paths that are stepped together: a block, a strip, or one."""
        model = self.model
        if model.body.black_boxes:  # one call a step, and never from two threads
            return self.paths
        if self.paths <= FEW_PATHS:
            return 1
        if not isinstance(plan := block_plan_for(model), Plan):
            return BLAS_PATHS
        return STRIP if plan.program[STRIP_STEP] else 1

    @property
    def in_blocks(self) -> bool:
        """Say whether the steps are taken from Python, rather than by the kernel."""
        return self.width == BLAS_PATHS or bool(self.model.body.black_boxes)

    def run(self, windows: FloatArray, rng: Any, workers: Workers, out: FloatArray) -> None:
        """Fill ``out``, or raise ``Diverged`` for the path that diverges first."""
        tasks, stop, found = self._tasks(windows, rng, workers), threading.Event(), []
        try:
            if is_client(workers):
                for index, (rows, divergences) in completed(self._apart, tasks, workers):
                    out[tasks[index].first : tasks[index].last] = rows
                    found += divergences
            else:
                within = partial(self._within, out, stop)
                with one_blas_thread() if self.width == BLAS_PATHS else nullcontext():
                    for _, divergences in completed(within, tasks, workers):
                        found += divergences
        finally:
            stop.set()  # after an interrupt, the threads must not run on
        if found:
            step, row, undefined = min(found, key=lambda each: each[:2])
            raise Diverged(step, out[row, : self.schedule.kept_before(step)].copy(), row, undefined)

    def _tasks(self, windows: FloatArray, rng: Any, workers: Workers) -> list[_Task]:
        """Share the strips out evenly. Their streams are drawn in order, whatever the shares."""
        width = self.width
        values = self.schedule.total * max(1, step_work(self.model) // _VALUE_WORK)
        count = math.ceil(self.paths * (self.model.lags + values) / TASK_VALUES)
        if self.in_blocks:  # a step is dear, so even a short run is worth sharing
            count = math.ceil(self.paths / width)
        count = padded(count, worker_count(workers)) if count > 1 else 1
        size = padded(math.ceil(self.paths / count), width)
        tasks = []
        for first in range(0, self.paths, size):
            last = min(first + size, self.paths)
            words = rng.bit_generator.random_raw(
                (math.ceil((last - first) / width), draws.STATE_SIZE)
            )
            own = windows if len(windows) == 1 else windows[first:last]
            tasks.append(_Task(first, last, own, words.view(np.int64)))
        return tasks

    def _within(self, out: FloatArray, stop: threading.Event, task: _Task) -> list[Divergence]:
        return self._fill(task, out[task.first : task.last], stop)

    def _apart(self, task: _Task) -> tuple[FloatArray, list[Divergence]]:
        rows = np.zeros((task.last - task.first, self.schedule.steps))
        return rows, self._fill(task, rows, threading.Event())

    def _fill(self, task: _Task, out: FloatArray, stop: threading.Event) -> list[Divergence]:
        windows = np.broadcast_to(task.windows, (len(out), self.model.lags))
        width, strips, found = self.width, 1, []
        fill = self._fill_together if self.in_blocks or width == STRIP else self._fill_path
        if width == STRIP and not self.in_blocks:
            strips = max(1, rows_a_call(self.model) // (self.model.lags + self.schedule.total))
        with np.errstate(all="ignore"):
            for k in range(0, len(task.streams), strips):
                rows = slice(k * width, (k + strips) * width)
                own = fill(windows[rows], task.streams[k : k + strips].copy(), out[rows], stop)
                found += [(step, task.first + rows.start + row, why) for step, row, why in own]
        return found

    def _fill_path(
        self,
        windows: FloatArray,
        streams: NDArray[np.int64],
        out: FloatArray,
        stop: threading.Event,
    ) -> list[Divergence]:
        parts = chunks(
            self.model, windows[0], self.noise, stream_generator(streams[0]), self.schedule
        )
        try:
            gather(takewhile(lambda _: not stop.is_set(), parts), out[0])
        except Diverged as error:
            return [(error.step, 0, error.undefined)]
        return []

    def _fill_together(
        self,
        windows: FloatArray,
        streams: NDArray[np.int64],
        out: FloatArray,
        stop: threading.Event,
    ) -> list[Divergence]:
        """Step one block, or some strips, a chunk at a time. Each has a row of ``streams``."""
        lags, schedule = self.model.lags, self.schedule
        stepper = (Block if self.in_blocks else Strips)(
            self.model, self.noise, windows, streams, schedule.total
        )
        blocks, chunk = stepper.blocks, stepper.blocks.shape[1] - lags
        for start in range(0, schedule.total, chunk):
            if start:
                blocks[:, :lags] = blocks[:, -lags:]
            count, kept = min(chunk, schedule.total - start), schedule.kept_before(start)
            finite = stepper.step(count, out, schedule.step_of(kept) - start, schedule.thin, kept)
            runs = blocks[:, : lags + count].swapaxes(1, 2)
            overflowed = None if finite else runs.reshape(-1, lags + count)[: len(out)]
            if (found := self._finished(out, start, count, overflowed)) or stop.is_set():
                return found
        return []

    def _finished(
        self, out: FloatArray, start: int, count: int, overflowed: FloatArray | None
    ) -> list[Divergence]:
        """Put steps into the data's units. If one is not finite, ``overflowed`` has the runs."""
        schedule, found = self.schedule, []
        if schedule.checked and overflowed is not None:
            end, row = _first_not_finite(overflowed)
            undefined = undefined_part(self.model, overflowed[row, :end])
            found.append((start + end - self.model.lags, row, undefined))
        if self.model.transform is not None:
            kept = schedule.kept_before(start)
            part = out[:, kept : schedule.kept_before(start + count)]
            part[:] = self.model.to_data(part)
            if schedule.checked and not np.isfinite(part).all():
                column, row = _first_not_finite(part)
                found.append((schedule.step_of(kept + column), row, None))
        return found


def _first_not_finite(rows: FloatArray) -> tuple[int, int]:
    column, row = divmod(int(np.isfinite(rows.T).argmin()), len(rows))
    return column, row
