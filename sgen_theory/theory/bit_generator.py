"""The bit generator ``S[t] = sign(W . lags)``: the perceptron at infinite gain.

Its states are the 2^N sequences of +-1, so every path ends on a cycle. A periodic sequence is one
exactly if every bit agrees with its own input, ``S[t] (W . lags) > 0``. The least of these products
is the cycle's margin m, and a tanh perceptron of gain beta follows it to about 2 exp(-2 beta m).
"""

import math
from dataclasses import field
from functools import cache
from typing import Any

import numpy as np
import sympy

from ..core.arrays import FloatArray, whole_number
from ..core.errors import SgenError
from ..core.records import Record
from ..model.weights import Fourier, vector
from .amplitude import A, g

MOST_LAGS_FOR_ALL = 22
LONGEST_SQUARE_WAVE = 1024
# An input this small beside the weights is a tie: sign gives 0 there, which is not a bit.
_TIE = 1e-12


class BitCycle(Record):
    """A cycle of a bit generator, up to a shift in time.

    Attributes:
        period: Its length in steps.
        turns: The turns of its strongest Fourier component in a period.
        margin: The least distance of the weighted sum from 0.
        share: The share of all 2^N starts that end on it, where that is known.
        bits: One period, as -1 and 1.
    """

    period: int
    turns: int
    margin: float
    share: float | None
    bits: FloatArray = field(repr=False)

    @property
    def frequency(self) -> float:
        """The strongest frequency, in radians per step."""
        return 2 * math.pi * self.turns / self.period


@cache
def saturated_amplitude() -> sympy.Eq:
    """Return the amplitude equation at large gain, where the output is a square wave.

    Examples:
        >>> saturated_amplitude()
        Eq(A, 4*g/pi)
    """
    angle, large = sympy.Dummy(real=True), sympy.Dummy(positive=True)
    level = sympy.limit(sympy.tanh(large), large, sympy.oo)
    quarter = sympy.integrate(level * sympy.cos(angle), (angle, 0, sympy.pi / 2))
    return sympy.Eq(A, g * 2 * (4 * quarter) / (2 * sympy.pi))


def square_waves(weights: Any, longest: int | None = None) -> tuple[BitCycle, ...]:
    """Return the cycles ``sign(cos(2 pi turns t/period + theta))``, the widest margin first.

    A wave of odd period stands for its mirror image too. Cycles of other shapes may exist;
    ``all_cycles`` finds those for small N.

    Args:
        weights: W in ``x[t] = sign(W.x)``: a sequence with lag 1 first, or ``fourier(...)``.
        longest: The longest period to try, up to 1,024; by default 2N.

    Examples:
        >>> from sgen_theory import fourier
        >>> best = square_waves(fourier(20, 3))[0]
        >>> best.period, best.turns
        (20, 3)
    """
    values = _values(weights)
    longest = 2 * len(values) if longest is None else longest
    found = []
    for period in range(1, whole_number(longest, "longest", maximum=LONGEST_SQUARE_WAVE) + 1):
        time = np.arange(period)
        turns = time[(np.gcd(time, period) == 1) & (2 * time <= period)]
        waves = np.where(2 * (np.outer(turns, time) % period) < period, 1.0, -1.0)
        margins = _margins(values, waves)
        for index in np.flatnonzero(margins > _TIE * np.abs(values).sum()):
            cycle = BitCycle(period, int(turns[index]), float(margins[index]), None, waves[index])
            found.append(cycle)
    return tuple(sorted(found, key=lambda cycle: -cycle.margin))


def all_cycles(weights: Any) -> tuple[BitCycle, ...]:
    """Return every cycle of ``x[t] = sign(W.x)`` with its share of the 2^N starts, commonest first.

    The shares add up to less than 1 if some starts run into a tie.

    Args:
        weights: W, of up to 22 lags: a sequence with lag 1 first, or ``fourier(...)``.

    Examples:
        >>> [(cycle.period, cycle.share) for cycle in all_cycles([1, -2])]
        [(4, 1.0)]
    """
    values = _values(weights)
    if len(values) > MOST_LAGS_FOR_ALL:
        raise SgenError(
            f"{len(values)} lags make too many states to list, past the limit of "
            f"{MOST_LAGS_FOR_ALL}; use square_waves, or long_run with the sign activation"
        )
    inputs = np.zeros(1)
    for weight in values:  # bit j - 1 of a state is lag j
        inputs = np.concatenate([inputs - weight, inputs + weight])
    states = tie = len(inputs)
    successor = (2 * np.arange(states, dtype=np.int32) + (inputs > 0)) % states
    successor = np.append(np.where(abs(inputs) <= _TIE * abs(values).sum(), tie, successor), tie)
    # By repeated squaring: where each state is after 2^N steps, and the least state on the way.
    far, least = successor, np.arange(states + 1)
    for _ in values:
        far, least = far[far], np.minimum(least, least[far])
    names, counts = np.unique(least[far[:-1]], return_counts=True)
    found = []
    for name, count in zip(names[names != tie], counts, strict=False):
        members = [int(name)]
        while successor[members[-1]] != name:
            members.append(int(successor[members[-1]]))
        bits = np.sign(inputs[members])
        turns = int(np.abs(np.fft.rfft(bits)).round(9).argmax())
        margin = float(np.abs(inputs[members]).min())
        found.append(BitCycle(len(bits), turns, margin, int(count) / states, bits))
    return tuple(sorted(found, key=lambda cycle: -(cycle.share or 0)))


def _values(weights: Any) -> FloatArray:
    return (weights if isinstance(weights, Fourier) else vector(weights, "weights")).values


def _margins(weights: FloatArray, waves: FloatArray) -> FloatArray:
    """Return the least product of a bit and its input, for each row of periodic bits."""
    period = waves.shape[1]
    folded = np.bincount(np.arange(1, len(weights) + 1) % period, weights, period)
    inputs = np.fft.irfft(np.fft.rfft(waves) * np.fft.rfft(folded), period)
    return np.asarray((waves * inputs).min(axis=1))
