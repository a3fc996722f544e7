"""Writing a graph with Python's operators."""

from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import sympy

from ..core.errors import SgenError, brief
from ..core.exact import Number, exact
from .activations import Activation, activation
from .graph import Graph
from .nodes import Add, Apply, Constant, Filters, Join, Linear, Multiply, Node, Parameter, Take
from .weights import matrix, vector


class Expression:
    """A vector of ``units`` that depends on the window. Start from ``filters``.

    ``+``, ``-`` and ``*`` work unit by unit, with numbers too. ``weights @ x`` gives weighted sums,
    and ``x[i]`` some of the units.
    """

    __array_ufunc__ = None  # so that an array on the left leaves the operator to this class

    def __init__(self, units: int, node: Node, *operands: "Expression") -> None:
        self.units, self.node, self.operands = units, node, operands

    def through(self, function: str | Activation) -> "Expression":
        """Return an activation of each unit."""
        if (function := activation(function)).radial:  # its properties fail for negative inputs
            raise SgenError(f"{function} is a radial profile; use radial_layer")
        return Expression(self.units, Apply(function), self)

    def join(self, *others: Any) -> "Expression":
        """Return these units followed by those of others."""
        parts = [self, *map(as_expression, others)]
        return Expression(sum(part.units for part in parts), Join(), *parts)

    def _combined(self, node: Node, other: Any) -> "Expression":
        other = as_expression(other)
        if len({1, self.units, other.units}) > 2:
            raise SgenError(f"{self.units} units do not combine with {other.units}; match them")
        return Expression(max(self.units, other.units), node, self, other)

    def __add__(self, other: Any) -> "Expression":
        return self._combined(Add(), other)

    def __mul__(self, other: Any) -> "Expression":
        return self._combined(Multiply(), other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Expression":
        return self * -1

    def __sub__(self, other: Any) -> "Expression":
        return self + -as_expression(other)

    def __rsub__(self, other: Any) -> "Expression":
        return -self + other

    def __rmatmul__(self, weights: Any) -> "Expression":
        table = matrix(weights, "weights")
        if table.inputs != self.units:
            raise SgenError(f"a row has {table.inputs} weights for {self.units} units; match them")
        return Expression(len(table.rows), Linear(table), self)

    def __getitem__(self, index: Any) -> "Expression":
        try:
            chosen = tuple(np.ravel(np.arange(self.units)[index]).tolist())
        except (IndexError, TypeError, ValueError):
            chosen = ()
        if not chosen:
            raise SgenError(f"{brief(index)} picks none of {self.units} units; count them from 0")
        return Expression(len(chosen), Take(chosen), self)

    def __iter__(self) -> Any:
        return (self[unit] for unit in range(self.units))

    def graph(self) -> Graph:
        """Return the graph whose output this is. Parameters of one name become one node."""
        if self.units != 1:
            raise SgenError(f"the output has {self.units} units; it must have one")
        reads: dict[Expression, tuple[Expression, ...]] = {}
        pending = [self]
        while pending:
            if (part := pending.pop()) not in reads:
                reads[part] = part.operands
                pending += part.operands[::-1]
        places: dict[Any, int] = {}
        nodes, operands = list[Node](), []
        for part in TopologicalSorter(reads).static_order():
            name = part.node.name if isinstance(part.node, Parameter) else part
            places[part] = places.setdefault(name, len(nodes))
            if places[part] == len(nodes):
                nodes.append(part.node)
                operands.append(tuple(places[operand] for operand in part.operands))
            elif nodes[places[part]] != part.node:
                raise SgenError(f"the parameter {name} has two values; give it one")
        if len({node.weights.inputs for node in nodes if isinstance(node, Filters)}) != 1:
            raise SgenError("a graph needs filters, and all of one length; pad them with zeros")
        return Graph(tuple(nodes), tuple(operands))


def as_expression(value: Any) -> Expression:
    """Return an expression as it is, and numbers as a constant."""
    if isinstance(value, Expression):
        return value
    many = np.iterable(value) and not isinstance(value, str)
    values = vector(value if many else [value], "term", symbols=True)
    return Expression(values.size, Constant(values))


def filters(weights: Any) -> Expression:
    """Return weighted sums of the window, from which a graph for ``network`` is built.

    The result takes ``+``, ``-`` and ``*`` unit by unit, ``weights @ x``, ``x[i]``,
    ``x.through(activation)`` and ``x.join(others)``.

    Args:
        weights: One row for each sum: a sequence with lag 1 first, or ``fourier(...)``.

    Examples:
        >>> import sgen_theory as sg
        >>> x1, x2 = filters([[1, 0], [0, 1]])
        >>> float(sg.network(parameter("r", 2) * x1 * (1 - x2)).evaluate([0.5, 0.25]))
        0.75
    """
    table = matrix(weights, "weights")
    return Expression(len(table.rows), Filters(table))


def parameter(name: str, value: Number | None = None) -> Expression:
    """Return a named number for a graph on ``filters``, which becomes a parameter of the model.

    Args:
        name: An identifier other than ``gain``.
        value: Its value; without one it is a symbol.

    Examples:
        >>> import sgen_theory as sg
        >>> sg.network(parameter("r", 0.5) * filters([[1]])).parameters
        {'gain': 1, 'r': 1/2}
    """
    if not isinstance(name, str) or not name.isidentifier() or name == "gain":
        raise SgenError(f"a parameter needs a name such as r, other than gain, not {brief(name)}")
    number = sympy.Symbol(name) if value is None else exact(value, name, symbols=True)
    return Expression(1, Parameter(name, number))
