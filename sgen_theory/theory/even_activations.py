"""Even activations about their non-zero fixed point (Priel & Kanter, section 3.2).

An even F has no slope at 0, but a perceptron rests where ``u = beta G(0) F(u)``, with G its
transfer function. There it has the slope F'(u), and a multiplier exp(i w) once
``beta F'(u) G(w) = 1``. ``onset`` and ``normal_form`` evaluate this for any network.
"""

import sympy

from ..model.activations import activation as look_up
from ..model.activations import u

beta, total, response = sympy.symbols("beta G_0 G_omega", real=True)


def onset_condition(activation: str = "cos") -> tuple[sympy.Eq, sympy.Eq]:
    """Return the equation for the unit's input u at the onset, and the gain in terms of u.

    ``G_0`` is the sum of the weights and ``G_omega`` a real value of G. If ``G_0`` is 0, the input
    stays at 0 and there is no onset: that is the case in which the paper's remark holds.

    Args:
        activation: A name, or a formula in ``u``.

    Examples:
        >>> onset_condition("cos")
        (Eq(-u*tan(u), G_0/G_omega), Eq(beta, u/(G_0*cos(u))))
    """
    output = look_up(activation).formula
    (gain,) = sympy.solve(u - beta * total * output, beta)
    loop = gain * output.diff(u) * response
    condition = sympy.Eq(sympy.simplify(loop * total / response), total / response)
    return condition, sympy.Eq(beta, gain)
