"""Maxima in a graph. They are written as ramps, which is the form that the theory knows.

As a sum, ``a + relu(b - a)`` would round b relative to a. So a walk is told where the maxima are,
and an arithmetic that can compare takes b itself.
"""

from collections.abc import Sequence

from .activations import ACTIVATIONS
from .arithmetic import Arithmetic, Signal
from .nodes import Add, Apply, Constant, Multiply, Node
from .weights import vector

_RAMP = Apply(ACTIVATIONS["relu"])
_MINUS_ONE = Constant(vector([-1], "minus one"))


class _Larger(Node):
    """The last sum of a maximum, given a, b and the ramp. It is a step of walks, in no graph."""

    def forward(self, math: Arithmetic, *operands: Signal) -> Signal:
        return math.larger(*operands)


def forward_step(
    nodes: Sequence[Node], operands: Sequence[tuple[int, ...]], index: int
) -> tuple[Node, tuple[int, ...]]:
    """Return what computes a node's signal, and from which others: for a maximum, a choice."""
    match nodes[index], operands[index]:
        case Add(), (a, ramp) if isinstance(nodes[ramp], Apply) and nodes[ramp] == _RAMP:
            (gap,) = operands[ramp]
            match nodes[gap], operands[gap]:
                case Add(), (b, minus_a) if isinstance(nodes[minus_a], Multiply):
                    source, factor = operands[minus_a]
                    if source == a and nodes[factor] == _MINUS_ONE:
                        return _Larger(), (a, b, ramp)
    return nodes[index], operands[index]
