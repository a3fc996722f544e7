"""A function of the window, ``head(bank @ window; parameters)``, and the two walks over it."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import sympy

from ..core.budget import check_budget
from ..core.records import Record
from .activations import Activation
from .arithmetic import Arithmetic, Signal
from .black_box import BlackBox
from .extremes import forward_step
from .nodes import Apply, Constant, Filters, Linear, Node, Opaque, Parameter
from .normalisation import with_bounds
from .weights import Matrix, vector

_ONE = vector([1.0], "one")
# A walk holds every node's signal at once. It takes about so many values, or else a few columns.
_WALK_VALUES, _FEW_COLUMNS = 2**23, 64


class _Shapes(Arithmetic):
    """Signals without columns, which have only their number of units."""

    def linear(self, weights: Matrix, x: Signal, transposed: bool = False) -> Signal:
        return np.zeros((len(weights.rows), 0))

    def apply(self, activation: Activation, x: Signal) -> Signal:
        return x

    def black_box(self, box: BlackBox, x: Signal, slopes: bool = False) -> Signal:
        return x[:1]


class Graph(Record):
    """Nodes in the order of their evaluation; the last, of one unit, is the output.

    ``operands[i]`` lists the nodes that node i reads. The ``Filters`` nodes make up the *bank*, and
    all others the *head*, which has no memory.
    """

    nodes: tuple[Node, ...]
    operands: tuple[tuple[int, ...], ...]

    @cached_property
    def bank(self) -> Matrix:
        """All filters, one row each."""
        parts = [node.weights for node in self.nodes if isinstance(node, Filters)]
        return parts[0] if len(parts) == 1 else Matrix(sum((part.rows for part in parts), ()))

    @cached_property
    def matrices(self) -> tuple[Matrix, ...]:
        """The weights of the bank, and of each linear node of the head."""
        return self.bank, *(node.weights for node in self.nodes if isinstance(node, Linear))

    @cached_property
    def width(self) -> int:
        """The most units that a weighted sum makes."""
        return max(len(part.rows) for part in self.matrices)

    @cached_property
    def parameters(self) -> dict[str, sympy.Expr]:
        """The value of each named parameter."""
        return {node.name: node.value for node in self.nodes if isinstance(node, Parameter)}

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        """The symbols among the parameters, the weights and the constants."""
        parts = [row for part in self.matrices for row in part.rows]
        parts += [node.values for node in self.nodes if isinstance(node, Constant)]
        return frozenset().union(*(p.free_symbols for p in [*parts, *self.parameters.values()]))

    @cached_property
    def sizes(self) -> list[int]:
        """The number of units of each node."""
        filtered = np.zeros((len(self.bank.rows), 0))
        named = dict.fromkeys(self.parameters, np.zeros((1, 1)))
        return list(map(len, self.forward(_Shapes(), filtered, named)))

    @cached_property
    def units(self) -> dict[int, Activation]:
        """The activation of each ``Apply`` node, by its index."""
        return {i: node.activation for i, node in enumerate(self.nodes) if isinstance(node, Apply)}

    @cached_property
    def black_boxes(self) -> list[BlackBox]:
        """The parts that are known only by their values."""
        return [node.box for node in self.nodes if isinstance(node, Opaque)]

    @property
    def activations(self) -> list[Activation]:
        """The activations, in the order of ``unit_inputs``."""
        return list(self.units.values())

    def blocks(self, columns: int) -> list[slice]:
        """Split some columns into blocks, each of which a walk can hold in memory."""
        if columns <= _FEW_COLUMNS:
            return [slice(None)]
        most = max(_FEW_COLUMNS, _WALK_VALUES // sum(self.sizes))
        return [slice(first, first + most) for first in range(0, columns, most)]

    def forward(
        self, math: Arithmetic, filtered: Signal, parameters: Mapping[str, Signal] | None = None
    ) -> list[Signal]:
        """Return every node's signal, given the bank's, and any parameters at other values."""
        check_budget()
        signals: list[Signal] = []
        for node, operands, rows, name in self._forward_steps:
            if rows:
                signals.append(filtered[rows])
            elif parameters and name in parameters:
                signals.append(parameters[name])
            else:
                signals.append(node.forward(math, *map(signals.__getitem__, operands)))
        return signals

    def backward(
        self, math: Arithmetic, signals: list[Signal], parameter: str | None = None
    ) -> dict[int, Signal]:
        """Return the output's derivative by each node that the window or the parameter moves."""
        slopes = {len(signals) - 1: math.constant(_ONE)}
        for index, which, source in self._backward_steps(parameter)[1]:
            operands = map(signals.__getitem__, self.operands[index])
            part = self.nodes[index].backward(math, slopes[index], which, *operands)
            slopes[source] = math.add(slopes[source], part) if source in slopes else part
        return slopes

    def gradient(
        self, math: Arithmetic, signals: list[Signal], parameter: str | None = None
    ) -> Signal:
        """Return the output's derivative by each filter, and in a last row by the parameter."""
        slopes = self.backward(math, signals, parameter)
        return math.join([slopes[leaf] for leaf in self._backward_steps(parameter)[0]])

    def unit_inputs(self, signals: list[Signal]) -> list[Signal]:
        """Return the inputs of the activations, from the signals of a forward walk."""
        return [signals[self.operands[index][0]] for index in self.units]

    @cached_property
    def _forward_steps(self) -> list[tuple[Node, tuple[int, ...], slice | None, str]]:
        """Each node with its operands, its rows of the bank, and its name as a parameter."""
        steps, end = [], 0
        for index in range(len(self.nodes)):
            (node, operands), rows = forward_step(self.nodes, self.operands, index), None
            node = with_bounds(self.nodes, self.operands, index) or node
            if isinstance(node, Filters):
                rows = slice(end, end := end + len(node.weights.rows))
            steps.append((node, operands, rows, node.name if isinstance(node, Parameter) else ""))
        return steps

    def _backward_steps(self, parameter: str | None) -> tuple[list[int], list[tuple[int, ...]]]:
        """Return the leaves that vary, and the (node, position, operand) steps back to them."""
        known = vars(self).setdefault("_ways_back", {})
        if parameter not in known:
            forward = list(enumerate(self._forward_steps))
            leaves = [index for index, (_, _, rows, _) in forward if rows]
            leaves += [index for index, (*_, name) in forward if name == parameter]
            moving, steps = set(leaves), list[tuple[int, ...]]()
            for index, operands in enumerate(self.operands):
                if moved := [(index, k, i) for k, i in enumerate(operands) if i in moving]:
                    moving.add(index)
                    steps += moved
            known[parameter] = leaves, steps[::-1]
        return known[parameter]
