"""Exact weights as balls, their exact sums, and the precision that a model's numbers call for."""

import decimal
import math

import numpy as np
import sympy
from flint import arb

from ...core.precision import to_ball
from ...model.weights import Fourier, Weights, is_whole


def weight_balls(weights: Weights) -> list[arb]:
    """Return balls around exact weights, at the working precision."""
    if isinstance(weights, Fourier):
        balls = [to_ball(weights.offset)] * weights.size
        for wave in weights.components:
            a, phi = to_ball(wave.a), to_ball(wave.phi % 2)
            rate = to_ball(2 * wave.K / weights.N % 2)
            balls = [w + a * (rate * j - phi).cos_pi() for j, w in enumerate(balls, start=1)]
        return balls
    balls, used = [arb(0)] * weights.size, np.flatnonzero(weights.values)
    for index, value in zip(used.tolist(), weights.values[used].tolist(), strict=True):
        top, bottom = decimal.Decimal(repr(value)).as_integer_ratio()
        balls[index] = arb(top) / bottom
    for index, number in weights.overrides:
        balls[index] = to_ball(number)
    return balls


def weight_sum(weights: Weights) -> sympy.Expr:
    """Return the exact sum of a unit's weights.

    >>> from sgen_theory.model.weights import fourier, vector
    >>> weight_sum(vector([0.7, 0.2, 0.1], "W")), weight_sum(fourier(100, 17, offset=0.3))
    (1, 30)
    """
    if isinstance(weights, Fourier):
        total = weights.N * weights.offset
        for wave in weights.components:
            step = sympy.pi * wave.K / weights.N
            if (wave.K / weights.N).is_integer:
                total += weights.N * wave.a * sympy.cos(sympy.pi * wave.phi)
            elif not is_whole(wave.K):
                middle = sympy.cos(step * (weights.N + 1) - sympy.pi * wave.phi)
                total += wave.a * middle * sympy.sin(step * weights.N) / sympy.sin(step)
        return total
    return weights.total


def written_digits(*numbers: sympy.Expr) -> int:
    """Return the length of the longest numerator or denominator in some exact numbers."""
    parts = (
        max(abs(int(ratio.p)), int(ratio.q))
        for number in numbers
        for ratio in ([number] if number.is_Rational else number.atoms(sympy.Rational))
    )
    return math.ceil(math.log10(max(parts, default=1)))


def weight_digits(weights: Weights) -> int:
    """Return ``written_digits`` of the exact entries of some weights that are not floats."""
    if isinstance(weights, Fourier):
        waves = weights.components
        return written_digits(weights.offset, *(n for w in waves for n in (w.K, w.a, w.phi)))
    return written_digits(*(number for _, number in weights.overrides))
