"""The transfer function as a formula; for Fourier weights, summed in closed form."""

from functools import cache

import sympy

from ...core.exact import expression
from ...model.weights import Fourier, Weights, vector

multiplier = sympy.Symbol("lambda")


@cache
def _wave_sum() -> sympy.Lambda:
    """Return (w, p, lambda) -> sum_{j >= 1} cos(w j - p) / lambda^j, for |lambda| > 1.

    Cosines obey c[j+1] - 2 cos(w) c[j] + c[j-1] = 0, so the sum telescopes on multiplying by
    lambda^2 - 2 cos(w) lambda + 1: only the first two terms leave anything.
    """
    step, phase, variable = (sympy.Dummy(name) for name in ("w", "p", "lambda"))
    annihilator = variable**2 - 2 * sympy.cos(step) * variable + 1
    head = sum(sympy.cos(step * j - phase) / variable**j for j in (1, 2))
    product = sympy.expand(annihilator * head)
    constant = sympy.expand(sympy.expand_trig(product.coeff(variable, 0)))
    top = product.coeff(variable, 1) * variable + constant
    return sympy.Lambda((step, phase, variable), top / annihilator)


def transfer_function(weights: Weights, variable: sympy.Expr = multiplier) -> sympy.Expr:
    """Return ``sum_j W_j / lambda^j``, which at lambda = exp(i w) is G(w).

    For Fourier weights it is the infinite sum less its tail beyond lag N. That has removable
    singularities at lambda = exp(+-2 pi i K/N), and with an offset at 1. It holds for any real
    K, and is shorter if K is declared an integer.

    Args:
        weights: A sequence with lag 1 first, or ``fourier(...)``. Either may have symbols.
        variable: A sympy expression or a number for lambda.

    Examples:
        >>> from sgen_theory.model.weights import fourier
        >>> transfer_function(fourier(4, 1))
        -(1 - 1/lambda**4)/(lambda**2 + 1)
    """
    variable = expression(variable, "variable")
    if not isinstance(weights, Fourier):
        weights = vector(weights, "weights", symbols=True)
        return sympy.Add(*(w / variable**lag for lag, w in enumerate(weights.exact, start=1)))
    endless, delay = _wave_sum(), variable**-weights.N
    total = weights.offset * (1 - delay) * sympy.cancel(endless(0, 0, multiplier))
    total = total.subs(multiplier, variable)
    for wave in weights.components:
        step, phase = 2 * sympy.pi * wave.K / weights.N, sympy.pi * wave.phi
        whole = endless(step, phase, variable)
        if wave.K.is_integer:
            total += wave.a * (1 - delay) * whole
        else:
            total += wave.a * (whole - delay * endless(step, phase - step * weights.N, variable))
    return total
