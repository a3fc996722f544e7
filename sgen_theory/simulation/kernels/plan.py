"""A model laid out for the kernels."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ...model.network import Model
from ..activations import apply, value_address
from .calls import INDEX, INDICES, REALS, routine

LAGS, PATH, BLOCK = 0, 1, 2


class Plan(NamedTuple):
    """``program`` is all that the kernels need. ``chunk`` is an efficient number of steps a call."""

    lags: int
    program: NDArray[np.int64]
    chunk: int


@routine(INDICES, REALS, INDEX, INDEX)
def _block(program, data, steps, paths):  # type: ignore[no-untyped-def]
    lags, depth, gain = program[0], program[3], program[4]
    numbers = numba.carray(program, program[5]).view(np.float64)
    x = numba.carray(data, (lags + steps, paths))
    signal, sums = np.empty(gain), np.empty(gain)
    for p in range(paths):
        for t in range(lags, lags + steps):
            at, total, inputs = 6 + 2 * depth, 0.0, lags
            for j in range(lags):
                signal[j] = x[t - 1 - j, p]
                total += numbers[at + j] * signal[j]
            at += lags
            for k in range(depth):
                units = program[6 + 2 * k]
                for u in range(units):
                    s = 0.0
                    for j in range(inputs):
                        s += numbers[at + j] * signal[j]
                    sums[u] = s + numbers[at + inputs]
                    at += inputs + 1
                apply(program[7 + 2 * k], sums[:units], signal)
                inputs = units
            x[t, p] += total + (signal[0] if depth else 0.0)


def make_plan(model: Model) -> Plan:
    """Lay a model out."""
    head = [model.lags, _block.address, _block.address, len(model.stack)]
    head += [max([model.lags] + [layer.units for layer in model.stack]), 0]
    parts = [model.shortcut_values]
    for k, layer in enumerate(model.stack):
        head += [layer.units, value_address(layer.activation)]
        scaled = layer.matrix * (1.0 if k else model.gain_value)
        parts.append(np.column_stack([scaled, layer.bias.values]).ravel())
    program = np.concatenate([head, np.concatenate(parts).view(np.int64)])
    program[5] = len(program)
    return Plan(model.lags, program, max(2**14, 4 * model.lags))
