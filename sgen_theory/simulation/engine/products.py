"""The kernel's operations for a block of windows, with the weighted sums left to BLAS."""

from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ...core.budget import check_budget
from ...core.jit import kernel
from ...model.network import Model
from .kernels.calls import call, pointer
from .kernels.forms import array_routine
from .kernels.layout import CACHED_WEIGHTS, Builder, aligned
from .kernels.operations import PAIRWISE, Lowering, Map, Operation, Slots
from .kernels.plan import STRIP_LAGS

# A strip beats BLAS while each matrix stays in the cache. Past that, or without strips, BLAS is
# faster from so many weights in a node on average, if half of them are needed.
_WEIGHTS_A_NODE = 128
# The kernel sums a longer window by convolution, which is faster unless the head has the weights.
_LONGEST_WINDOW = 512


def suits_blas(model: Model) -> bool:
    """Say whether many paths are stepped faster by matrix products than by the kernel."""
    body = model.body
    bank, *head = (len(part.rows) * int(part.inputs) for part in body.matrices)
    if body.black_boxes or (model.lags > _LONGEST_WINDOW and 4 * sum(head) < bank):
        return False
    if model.lags <= STRIP_LAGS and max([bank, *head]) <= CACHED_WEIGHTS:
        return False
    needed = sum(head) + len(body.bank.rows) * int(body.bank.values.any(axis=0).sum())
    return needed >= max(_WEIGHTS_A_NODE * len(body.nodes), (bank + sum(head)) / 2)


class Products:
    """A plan for blocks, as matrix products. It serves any thread, but this process only."""

    def __init__(self, model: Model) -> None:
        builder = Builder()
        lowered = Lowering(model.graph, builder)
        self.lags, self._slots, self._terms = model.lags, builder.slots, lowered.terms
        self._steps = [_Step(slot, part) for slot, part in lowered.operations.items()]

    @np.errstate(all="ignore")  # an overflow shows in the path
    def advance(self, block: FloatArray) -> None:
        """Step a block ``(N + steps, paths)`` in place."""
        work = aligned(self._slots * block.shape[1]).reshape(self._slots, -1)
        for t in range(len(block) - self.lags):
            check_budget()
            for step in self._steps:
                step.take(block[t : t + self.lags], work)
            block[t + self.lags] += work[self._terms[0]] + work[self._terms[1]]

    @np.errstate(all="ignore")
    def gradient(self, windows: FloatArray) -> FloatArray:
        """Return the slopes of g at windows ``(N, count)``, oldest lag first, in that shape.

        Unlike a walk of the graph, it copies nothing for the nodes that take and join units.
        """
        check_budget()
        work, pulls = np.zeros((2, self._slots, windows.shape[1]))
        slopes = [step.take(windows, work, with_slopes=True) for step in self._steps]
        found = np.zeros(windows.shape)
        for term in self._terms:
            pulls[term] += 1.0
        for step, slope in zip(self._steps[::-1], slopes[::-1], strict=True):
            step.pull_back(pulls[step.out] * slope, work, pulls, found)
        return found


class _Step:
    """One operation. A row of ``work`` is a slot."""

    def __init__(self, slot: int, part: Operation) -> None:
        self.part, self.out, activation = part, slice(slot, slot + part.units), part.activation
        self.function = 0 if activation.is_identity else array_routine(activation.formula).address
        self.scale, self.bias = 1.0, np.zeros(part.units)
        if not isinstance(part, Map):
            self.inputs = list(map(_rows, part.pairs.T))
            return
        on_window = part.inputs is None
        self.matrix = np.ascontiguousarray(part.matrix[:, ::-1] if on_window else part.matrix)
        self.inputs, self.scale = [] if part.inputs is None else [_rows(part.inputs)], part.scale
        self.bias += 0.0 if part.bias is None else part.bias

    def take(self, window: FloatArray, work: FloatArray, with_slopes: bool = False) -> Any:
        """Write the units. ``with_slopes``, return the activation's slopes there."""
        out, inputs = work[self.out], [work[rows] for rows in self.inputs] or [window]
        if isinstance(self.part, Map):
            np.matmul(self.matrix, inputs[0], out=out)
        else:
            out[:] = PAIRWISE[self.part.kind].value(*inputs)
        if not (with_slopes and self.function):
            _finish(out, self.scale, self.bias, self.function)
            return 1.0
        sums = self.scale * out + self.bias[:, None]
        out[:] = self.part.activation.function(sums)
        return self.part.activation.derivative(sums)

    def pull_back(
        self, pull: FloatArray, work: FloatArray, pulls: FloatArray, by_window: FloatArray
    ) -> None:
        """Given the slopes of g by this operation's sums, add to those by its inputs."""
        if not isinstance(part := self.part, Map):
            for own, other in zip(part.pairs.T, self.inputs[::-1], strict=True):
                _add_to_rows(pulls, own.copy(), pull * PAIRWISE[part.kind].slope(work[other]))
        elif part.inputs is None:
            by_window += self.matrix.T @ (self.scale * pull)
        else:
            _add_to_rows(pulls, part.inputs, self.matrix.T @ (self.scale * pull))


def _rows(slots: Slots) -> Slots | slice:
    """Return slots that lie in a row as a slice, which needs no copy."""
    in_a_row = len(slots) and (np.diff(slots) == 1).all()
    return slice(slots[0], slots[-1] + 1) if in_a_row else slots


@kernel()
def _finish(sums: FloatArray, scale: float, bias: FloatArray, function: int) -> None:
    """Apply the scale, the bias and the activation, a unit at a time while it is in the cache."""
    for unit in range(len(sums)):
        row, shift = sums[unit], bias[unit]
        for path in range(len(row)):
            row[path] = scale * row[path] + shift
        if function:
            call(function, (pointer(row), pointer(row), len(row)))


@kernel()
def _add_to_rows(table: FloatArray, rows: Slots, values: FloatArray) -> None:
    """Like ``np.add.at``, which takes ten times as long."""
    for k in range(len(rows)):
        row, added = table[rows[k]], values[k]
        for column in range(len(row)):
            row[column] += added[column]
