"""A graph as a list of operations. This is the one file of the kernel that knows the kinds of node.

A node's value is either an operation that is still *open*, so that the next node may be fused into
it, or the slots that hold its units. Taking and joining only rearrange slots, and cost nothing.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....core.exact import to_float
from ....model import nodes
from ....model.activations import ACTIVATIONS, Activation
from ....model.graph import Graph
from ....model.weights import Fourier
from .calls import INDEX, INDICES, REALS, Pointer, Routine
from .lanes import LANES, Lanes, Memory, loop, traced
from .layout import ZERO, Builder

Slots: TypeAlias = NDArray[np.int64]
_IDENTITY = ACTIVATIONS["identity"]
# In a smaller graph, looking for maps to join takes longer than it saves.
_FEW_OPERATIONS = 8
# A map of more units fills the registers by itself.
_NARROW = 4 * LANES


class Combination(NamedTuple):
    """A symmetric function of ``Lanes`` or arrays, and its slope by one side, given the other."""

    value: Callable[[Any, Any], Any]
    slope: Callable[[Any], Any]


# The nodes that combine two signals unit by unit.
PAIRWISE = {
    nodes.Add.__name__: Combination(operator.add, lambda _: 1.0),
    nodes.Multiply.__name__: Combination(operator.mul, lambda other: other),
}


class Map(NamedTuple):
    """``F(scale (matrix . inputs) + bias)``. ``inputs`` are slots, or ``None`` for the window.

    A constant is a map without inputs. ``matrix`` is ``factor`` times any ``waves``. If the map is
    ``exact``, a jump reads it, and a sum that is exactly on the jump has to come out so.
    """

    matrix: FloatArray
    inputs: Slots | None
    bias: FloatArray | None = None
    activation: Activation = _IDENTITY
    exact: bool = False
    waves: tuple[Fourier, ...] = ()
    scale: float = 1.0
    factor: float = 1.0

    @property
    def units(self) -> int:
        return len(self.matrix)

    @property
    def is_constant(self) -> bool:
        return not self.matrix.size

    @property
    def is_delicate(self) -> bool:
        """Say whether the sums must be taken directly, and of the weights as they are.

        A tie at a jump has to stay one, and rescaled weights may overflow.
        """
        grows = abs(self.scale) > 1
        return self.exact or (grows and math.isinf(self.scale * np.abs(self.matrix).max()))

    def rescaled(self) -> "Map":
        """Return the same map with the scale multiplied into the weights."""
        if self.scale == 1:
            return self
        return self._replace(matrix=self.scale * self.matrix, scale=1.0, factor=self.scale)


class Pairwise(NamedTuple):
    """``F(left[i] o right[i])``, for a kind in ``PAIRWISE``. A row of ``pairs`` is a unit."""

    kind: str
    pairs: Slots
    activation: Activation = _IDENTITY

    @property
    def units(self) -> int:
        return len(self.pairs)

    @property
    def is_in_vectors(self) -> bool:
        """Say whether each vector of units reads, on either side, a vector of slots or zeros."""
        lane = np.arange(self.units) % LANES
        first = self.pairs[np.arange(self.units) - lane]
        in_a_row = self.pairs == first + lane[:, None] * (first != ZERO)
        return self.units > 1 and bool(in_a_row.all()) and not (first % LANES).any()


Operation: TypeAlias = Map | Pairwise
Value: TypeAlias = Operation | Slots


class Lowering:
    """A graph's ``operations`` by their first output slot, and two slots that add up to g."""

    def __init__(self, graph: Graph, builder: Builder) -> None:
        self.builder = builder
        self.operations: dict[int, Operation] = {}
        readers = Counter(source for sources in graph.operands for source in sources)
        exact = _read_by_jumps(graph)
        values: list[Value] = []
        for index, (node, sources) in enumerate(zip(graph.nodes, graph.operands, strict=True)):
            value = self._lowered(node, [values[source] for source in sources], index in exact)
            # What several nodes read is computed once, so nothing may be fused into it.
            shared = readers[index] > 1 and _numbers(value) is None
            values.append(self._slots(value) if shared else value)
        # The step adds two terms anyway, so a shortcut costs no operation for its sum.
        last = values[-1]
        if isinstance(last, Pairwise) and last.kind == "Add" and last.activation.is_identity:
            self.terms = last.pairs[0].tolist()
        else:
            self.terms = [int(self._slots(last)[0]), ZERO]
        if len(self.operations) > _FEW_OPERATIONS:
            self._join_siblings()

    def _join_siblings(self) -> None:
        """Make one map of those that differ only in their weights, as a recurrence's gates do.

        A narrow map waits for its own sums and activations, where a wide one overlaps them.
        """
        families: dict[Any, list[int]] = {}
        for slot, part in self.operations.items():
            families.setdefault(_kinship(part) or slot, []).append(slot)
        moved, self.builder.slots = np.full(self.builder.slots, ZERO), min(self.operations)
        old, self.operations = self.operations, {}
        for family in families.values():
            first, *others = (old[slot] for slot in family)
            if isinstance(first, Pairwise):
                first = first._replace(pairs=moved[first.pairs])
            elif first.inputs is not None:
                first = first._replace(inputs=moved[first.inputs])
            units = np.concatenate([slot + np.arange(old[slot].units) for slot in family])
            moved[units] = self._slots(_stacked([first, *others]) if others else first)
        self.terms = moved[self.terms].tolist()

    def _lowered(self, node: nodes.Node, operands: list[Value], exact: bool) -> Value:
        match node:
            case nodes.Parameter():
                return _constant(np.array([to_float(node.value)]))
            case nodes.Constant():
                return _constant(node.values.values)
            case nodes.Filters():
                rows = node.weights.rows
                waves = tuple(row for row in rows if isinstance(row, Fourier))
                waves = waves if len(waves) == len(rows) else ()
                return Map(node.weights.values, None, exact=exact, waves=waves)
            case nodes.Linear():
                return Map(node.weights.values, self._slots(operands[0]), exact=exact)
            case nodes.Apply():
                return self._applied(node.activation, operands[0])
            case nodes.Take():
                return self._slots(operands[0])[list(node.units)]
            case nodes.Join():
                return np.concatenate([self._slots(operand) for operand in operands])
        if type(node).__name__ not in PAIRWISE:
            raise SgenError(f"the kernel cannot run a {type(node).__name__}; add it to {__name__}")
        for first, second in (operands, operands[::-1]):
            if (fused := _fused(node, first, second)) is not None:
                return fused
        return self._paired(type(node).__name__, *operands)

    def _applied(self, activation: Activation, value: Value) -> Value:
        if activation.is_identity:
            return value
        if isinstance(value, np.ndarray) or not value.activation.is_identity:
            value = self._paired("Add", value, np.array([ZERO]))
        return value._replace(activation=activation)

    def _paired(self, kind: str, left: Value, right: Value) -> Pairwise:
        sides = np.broadcast_arrays(self._slots(left), self._slots(right))
        return Pairwise(kind, np.column_stack(sides))

    def _slots(self, value: Value) -> Slots:
        """Close an open operation, and return where its units are."""
        if isinstance(value, np.ndarray):
            return value
        first = self.builder.reserve(value.units)
        self.operations[first] = value
        return np.arange(first, first + value.units)


def used_columns(matrix: FloatArray) -> NDArray[np.int64]:
    """Return the columns that matter, last first: a sum should wait for its newest term only."""
    return np.nonzero(matrix.any(axis=0))[0][::-1]


def _kinship(part: Operation) -> Any:
    """Return what maps must share to be joined, or ``None``. Each must fill whole vectors."""
    if isinstance(part, Pairwise) or part.inputs is None or part.is_constant:
        return None
    if part.units % LANES or part.units > _NARROW:
        return None
    unused = (~part.matrix.any(axis=0)).tobytes()  # left out of the sums, even if not finite
    return part.inputs.tobytes(), unused, part.activation.formula, part.scale, part.exact


def _stacked(parts: list[Any]) -> Map:
    biases = [np.zeros(part.units) + (0.0 if part.bias is None else part.bias) for part in parts]
    matrix = np.concatenate([part.matrix for part in parts])
    return Map._make(parts[0])._replace(matrix=matrix, bias=np.concatenate(biases))


def _constant(numbers: FloatArray) -> Map:
    return Map(np.empty((len(numbers), 0)), np.empty(0, np.int64), numbers)


def _numbers(value: Value) -> FloatArray | None:
    """Return the numbers of a plain constant."""
    if isinstance(value, Map) and value.is_constant and value.activation.is_identity:
        return value.bias
    return None


def _fused(node: nodes.Node, sums: Value, other: Value) -> Value | None:
    """Return the sum or product of bare weighted sums and another value, if it is one operation."""
    if not isinstance(sums, Map) or sums.bias is not None or not sums.activation.is_identity:
        return None
    numbers = _numbers(other)
    if isinstance(node, nodes.Multiply) and numbers is not None:
        scales = len(numbers) == 1 and sums.scale == 1
        return sums._replace(scale=float(numbers[0])) if scales else None
    if isinstance(node, nodes.Add) and numbers is not None:
        return sums._replace(bias=numbers) if len(numbers) <= sums.units else None
    if isinstance(node, nodes.Add) and sums.units == 1 and not sums.matrix.any():
        return other
    return None


def _read_by_jumps(graph: Graph) -> set[int]:
    """Return the nodes whose value reaches a jump by piecewise linear steps, which keep ties."""
    found = {index for index, activation in graph.units.items() if activation.jumps}
    for index in reversed(range(max(found, default=-1) + 1)):
        activation = graph.units.get(index, _IDENTITY)
        if index in found and (activation.jumps or not activation.bends):
            found.update(graph.operands[index])
    return found


@traced
def _combine(kind: str, width: str, pairs: Memory, work: Memory, out: Memory, count: Lanes) -> None:
    lanes = int(width)
    for i in loop(0, (count + (lanes - 1)) >> (lanes.bit_length() - 1)):
        left, right = ((work + pairs[i * 2 + side]).load(lanes) for side in (0, 1))
        (out + i * lanes).store(PAIRWISE[kind].value(left, right))


@cache
def pairwise_routine(kind: str, lanes: int) -> Routine:
    """Return ``(pairs, work, out, count)``: ``count`` floats, ``lanes`` from a pair of offsets."""
    width = str(lanes)

    def combine(pairs: Pointer, work: Pointer, out: Pointer, count: int) -> None:
        _combine(kind, width, pairs, work, out, count)

    return Routine(combine, types.void(INDICES, REALS, REALS, INDEX), f"_{kind}_{width}")
