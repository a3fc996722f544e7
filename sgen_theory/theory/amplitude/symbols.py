"""The symbols of the amplitude equation, and the average of a cosine's powers."""

from functools import cache
from typing import Any

import sympy

from ...core.arrays import whole_number
from ...core.exact import expression

A, g = sympy.symbols("A g", positive=True)
rho = sympy.Symbol("rho", integer=True, positive=True)
k = sympy.Symbol("k", integer=True, nonnegative=True)

HIGHEST_ORDER = 2_001


@cache
def _constant_term() -> sympy.Lambda:
    """Return n -> the one binomial term of ((z + 1/z)/2)^(2n) that does not turn with z."""
    n, z = sympy.Dummy(integer=True, nonnegative=True), sympy.Dummy(positive=True)
    term = sympy.powsimp(z**k * (1 / z) ** (2 * n - k))
    (middle,) = sympy.roots(term.exp, k)
    ways = sympy.binomial(2 * n, k).subs(k, middle).rewrite(sympy.factorial)
    return sympy.Lambda(n, ways / 2 ** (2 * n))


def cosine_moment(half_power: Any) -> sympy.Expr:
    """Return <cos^(2n) t>, by the binomial theorem for cos t = (e^(it) + e^(-it))/2.

    Args:
        half_power: n: a whole number from 0 to 20,010, or a sympy expression.

    Examples:
        >>> [cosine_moment(n) for n in range(3)]
        [1, 1/2, 3/8]
    """
    if not expression(half_power, "half_power").free_symbols:
        half_power = whole_number(half_power, "half_power", 0, 10 * HIGHEST_ORDER)
    return _constant_term()(half_power)
