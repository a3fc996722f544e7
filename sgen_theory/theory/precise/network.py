"""Any network and its derivatives, in ball arithmetic, where all lags hold one value."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import sympy
from flint import arb, arb_mat

from ...core.arrays import FloatArray
from ...core.exact import to_float
from ...core.precision import to_ball
from ...model.network import Model
from .formulas import activation_taylor, branch, compose, line, sign
from .weights import weight_balls, weight_digits, weight_sum, written_digits

Series = list[arb]
Sides = list[list[int]]

_LEAST_RESOLUTION = 40


class Diagonal:
    """The exact numbers of ``g(x, ..., x) - x = layers(gain x sums) + leak x``."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.sums = [weight_sum(row) for row in model.stack[0].weights] if model.stack else []
        self.leak = (weight_sum(model.shortcut) if model.shortcut else sympy.Integer(0)) - 1

    @cached_property
    def sum_values(self) -> FloatArray:
        """The first layer's sums of weights in float64."""
        return np.array([to_float(total) for total in self.sums])

    @cached_property
    def resolution(self) -> int:
        """The digits at which a quantity that still looks like zero is taken to be zero.

        Longer parameters can come closer to a tangency, so this grows with their length.
        """
        stack = self.model.stack
        rows = [row for layer in stack for row in (*layer.weights, layer.bias)]
        sizes = np.abs(np.concatenate([[1.0], *(layer.bias.values for layer in stack)]))
        longest = max(
            written_digits(self.model.gain, self.leak, *self.sums),
            int(np.abs(np.log10(sizes[sizes > 0])).max()),
            *map(weight_digits, [*rows, *([self.model.shortcut] if self.model.shortcut else [])]),
        )
        return _LEAST_RESOLUTION + 2 * longest


class BallNetwork:
    """A network at the working precision. Build and use it inside ``working_precision``.

    The layers see a constant window x only through the drive ``gain * x``.
    """

    def __init__(self, diagonal: Diagonal) -> None:
        self.model = model = diagonal.model
        self.stack = model.stack
        self.gain, self.leak = to_ball(model.gain), to_ball(diagonal.leak)
        self.sums = [to_ball(total) for total in diagonal.sums]
        self.biases = [weight_balls(layer.bias) for layer in self.stack]
        self.matrices = [
            arb_mat([weight_balls(row) for row in layer.weights]) for layer in self.stack[1:]
        ]

    @cached_property
    def first_matrix(self) -> arb_mat:
        """The first layer's weights, one row for each unit."""
        return arb_mat([weight_balls(row) for row in self.stack[0].weights])

    @cached_property
    def shortcut(self) -> list[arb]:
        """The shortcut weights; zeros if there are none."""
        shortcut = self.model.shortcut
        return weight_balls(shortcut) if shortcut else [arb(0)] * self.model.lags

    def propagate(self, sums: list[Series], sides: Sides | None = None) -> list[list[Series]]:
        """Return each layer's inputs and then the output, as Taylor coefficients in any variable.

        ``sums`` are the first layer's weighted sums, gain included. ``sides`` says which branch of
        a kinked activation each unit follows; by default the one that its input is on.
        """
        layers = []
        for index, layer in enumerate(self.stack):
            if index:
                sums = (self.matrices[index - 1] * arb_mat(sums)).tolist()
            inputs = [[s[0] + b, *s[1:]] for s, b in zip(sums, self.biases[index], strict=True)]
            layers.append(inputs)
            chosen = sides[index] if sides else [sign(unit[0]) for unit in inputs]
            branches = {side: branch(layer.activation, side) for side in set(chosen)}
            sums = [compose(branches[s], unit) for s, unit in zip(chosen, inputs, strict=True)]
        return [*layers, sums]

    def expand(
        self, drive: arb, order: int, rate: arb | int = 1, sides: Sides | None = None
    ) -> list[list[Series]]:
        """Return ``propagate`` in powers of t, for the drive ``drive + rate t``."""
        if not self.stack:
            return [[line(arb(0), 0, order)]]
        return self.propagate([line(s * drive, s * rate, order) for s in self.sums], sides)

    def sides(self, drive: arb) -> Sides:
        """Return the sign of every unit's input."""
        return [[sign(unit[0]) for unit in layer] for layer in self.expand(drive, 0)[:-1]]

    def excess(self, level: arb, order: int, sides: Sides | None = None) -> Series:
        """Return the Taylor coefficients of g(x, ..., x) - x at x = level."""
        (output,) = self.expand(self.gain * level, order, self.gain, sides)[-1]
        linear = line(self.leak * level, self.leak, order)
        return [a + b for a, b in zip(output, linear, strict=True)]

    def sensitivities(self, drive: arb) -> tuple[list[arb], list[arb]]:
        """Return the output's derivative by each first-layer input, and its rate with the drive.

        Where a unit is on a kink, the balls cover the slopes of both sides.
        """
        back = [[arb(1), arb(0)]]
        for index, inputs in reversed(list(enumerate(self.expand(drive, 1)[:-1]))):
            activation = self.stack[index].activation
            for pair, (at, speed) in zip(back, inputs, strict=True):
                _, slope, half_curvature = activation_taylor(activation, at, 2)
                pair[:] = pair[0] * slope, pair[1] * slope + 2 * pair[0] * half_curvature * speed
            if index:
                back = (self.matrices[index - 1].transpose() * arb_mat(back)).tolist()
        return [pair[0] for pair in back], [pair[1] for pair in back]

    def by_lag(self, per_unit: Sequence[arb]) -> list[arb]:
        """Return the first layer's rows of weights, summed with one factor for each unit."""
        return list((arb_mat([list(per_unit)]) * self.first_matrix).entries())

    def slopes(self, level: arb, gain: arb) -> list[arb]:
        """Return the derivatives of g by lags 1..N, at any gain."""
        if not self.stack:
            return self.shortcut
        through = self.by_lag([gain * d for d in self.sensitivities(gain * level)[0]])
        return [a + c for a, c in zip(through, self.shortcut, strict=True)]
