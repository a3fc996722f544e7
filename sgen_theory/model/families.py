"""Constructors for the networks of the two papers, and for any other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.arrays import whole_number
from ..core.errors import SgenError, brief
from ..core.exact import Number, exact
from ..core.limits import MAX_LAGS, MAX_WEIGHTS
from .activations import Activation
from .expression import Expression
from .family import Family, require_assumptions
from .formulas.graphs import lag_symbols
from .formulas.text import formula as read_formula
from .layers import Layer, RadialLayer, layer, radial_layer
from .network import Model
from .weights import Fourier, Vector, vector


def perceptron(
    weights: Any,
    gain: Number = 1,
    activation: str | Activation = "tanh",
    bias: Number = 0,
    **fields: Any,
) -> Model:
    """Return ``g = F(gain * W.x + bias)``, Priel & Kanter's eq. 3.

    Here and in the other constructors, a sympy symbol among the numbers becomes a parameter.

    Args:
        weights: W, as a sequence with lag 1 first, or ``fourier(...)``.
        gain: The factor on the weighted sum. It may be negative.
        activation: F, as a formula in ``u`` such as ``"erf(u)"``, a sympy expression in one symbol,
            or a name: tanh, logistic, sin, cos, sign, hardtanh, relu, softplus, elu, silu, gelu,
            square or identity.
        bias: A constant added to the unit's input.
        **fields: Other fields of ``Model``, such as ``shortcut``, ``noise``, ``history``,
            ``transform`` and ``name``.

    Examples:
        >>> perceptron([0.5, -1], gain="3/2")
        Model(2 lags -> 1 tanh, gain 3/2)
    """
    row = weights if isinstance(weights, Fourier) else vector(weights, "weights", symbols=True)
    return network([layer([row], [bias], activation)], gain=gain, **fields)


def two_layer(
    weights: Any,
    output: Any,
    gain: Number = 1,
    activation: str | Activation = "tanh",
    *,
    bias: Any = None,
    output_bias: Number = 0,
    output_gain: Number = 1,
    output_activation: str = "identity",
    **fields: Any,
) -> Model:
    """Return ``g = sum_m output[m] F(gain * weights[m].x + bias[m]) + output_bias``.

    This is Priel & Kanter's eq. 24, and Leisch, Trapletti & Hornik's eq. 7 (eq. 8 with a
    ``shortcut``). An output gain and activation give the former's eq. 4.

    Args:
        weights: One row for each hidden unit: a sequence with lag 1 first, or ``fourier(...)``.
        output: One output weight for each hidden unit.
        gain: The factor on the hidden units' weighted sums.
        activation: F, a name or a formula in ``u``, as in ``perceptron``.
        bias: One bias for each hidden unit; zeros by default.
        output_bias: A constant added to the sum.
        output_gain: A factor on the output weights.
        output_activation: A function that wraps the result.
        **fields: Other fields of ``Model``, such as ``shortcut``, ``noise`` and ``history``.

    Examples:
        >>> two_layer([[1, 0], [0, 1]], [0.5, -0.5])
        Model(2 lags -> 2 tanh -> 1 identity)
    """
    hidden = layer(weights, bias, activation)
    top = _output_layer(output, hidden.units, output_bias, output_activation, output_gain)
    return network([hidden, top], gain=gain, **fields)


def radial(
    centers: Any,
    output: Any,
    widths: Any = None,
    activation: str = "gaussian",
    output_bias: Number = 0,
    **fields: Any,
) -> Model:
    """Return ``g = output_bias + sum_i output[i] phi(|x - centers[i]| / widths[i])``.

    This is Leisch, Trapletti & Hornik's eq. 9.

    Args:
        centers: One row of numbers for each unit, lag 1 first.
        output: One output weight for each unit.
        widths: One positive number for each unit; ones by default.
        activation: phi: ``"gaussian"``, exp(-r^2), or ``"inverse_quadratic"``, 1/(1 + r^2).
        output_bias: A constant added to the sum.
        **fields: Other fields of ``Model``, such as ``shortcut``, ``noise`` and ``history``.

    Examples:
        >>> round(float(radial([[0, 1]], [2]).evaluate([1, 1])), 6)
        0.735759
    """
    hidden = radial_layer(centers, widths, activation)
    return network([hidden, _output_layer(output, hidden.units, output_bias)], **fields)


def linear(coefficients: Any, constant: Number = 0, **fields: Any) -> Model:
    """Return the linear autoregression ``g = constant + coefficients . x``.

    Args:
        coefficients: One for each lag, lag 1 first. They become the model's ``shortcut``.
        constant: The intercept.
        **fields: Other fields of ``Model``, such as ``noise`` and ``history``.

    Examples:
        >>> float(linear([0.5], constant=1).evaluate([4]))
        3.0
    """
    if "shortcut" in fields:
        raise SgenError("the coefficients are a linear model's shortcut; give them once")
    shortcut = vector(coefficients, "coefficients", symbols=True)
    offset = layer([np.zeros(shortcut.size)], [constant])
    return network([offset] if offset.bias.values.any() else [], shortcut=shortcut, **fields)


def network(
    layers: Sequence[Layer | RadialLayer] | Expression,
    lags: int | Sequence[int] | None = None,
    **fields: Any,
) -> Model:
    """Return a model of a stack of ``layer`` and ``radial_layer``, or of a graph on ``filters``.

    Args:
        layers: Up to 100 layers, the last of one unit; or an expression of one unit.
        lags: The lag of each input of a stack, such as ``[12, 24]``; the other lags get weight
            zero. By default the inputs are lags 1..N.
        **fields: Other fields of ``Model``, such as ``gain``, ``shortcut``, ``noise`` and
            ``history``.

    Examples:
        >>> network([layer([[0.5, 0.2]], activation="tanh")], lags=[12, 24]).lags
        24
    """
    if unknown := fields.keys() - Model.__dataclass_fields__:
        raise SgenError(f"a model has no field {min(unknown)!r}; correct its spelling")
    model = _network(layers, lags, fields)
    if model.free_symbols:
        Family(model.layers, model.gain, model.shortcut).require_clear_names()
    return model


def _network(layers: Any, lags: Any, fields: dict[str, Any]) -> Model:
    if lags is None:
        return Model(layers, **fields)
    if isinstance(lags, set | frozenset):
        raise SgenError("a set of lags has no order; list them as the weights are listed")
    inputs = checked_lags(lags)
    shortcut = fields.pop("shortcut", None)
    bare = Model(layers, shortcut=shortcut)
    if bare.order != len(inputs):
        raise SgenError(
            f"lags names {len(inputs)} inputs but the weights have {bare.order} in each row; "
            "give one weight for each lag"
        )
    if inputs == tuple(range(1, len(inputs) + 1)):
        return bare.replace(**fields)
    if not isinstance(bare.layers, tuple):
        raise SgenError("a graph's filters have a weight for every lag; leave lags out")
    spread = list(bare.layers)
    if spread:
        first = spread[0]
        if isinstance(first, RadialLayer):
            raise SgenError("a radial first layer needs the lags 1..N, without gaps")
        whole_number(first.units * max(inputs), "the number of weights", maximum=MAX_WEIGHTS)
        spread[0] = first.replace(weights=[_at_lags(row, inputs) for row in first.weights])
    shortcut = None if shortcut is None else _at_lags(shortcut, inputs)
    return Model(tuple(spread), shortcut=shortcut, **fields)


def delay_map(formula: Any, noise: Any = None, history: Any = None, **parameters: Number) -> Model:
    """Return the model ``x[t] = formula + noise``.

    Text is parsed, and never evaluated. It may have 50,000 characters, 50 levels of nesting and
    exponents up to 1,000. A sympy expression is taken as sympy has simplified it, so the
    parameters' values and the history must meet their symbols' assumptions. A path is not held to
    those of its lags: write ``abs(x1)`` with a real x1, since for a positive one it is x1.

    Args:
        formula: Text or a sympy expression, in which ``x1`` is lag 1, ``x2`` lag 2, and so on.
            Every other name that is not a function or ``pi`` is a parameter.
        noise: The model's own noise, such as ``Gaussian(0.1)``.
        history: Values to start from, oldest first. Without any, a path starts from random values
            between 0 and 0.1.
        **parameters: The parameters' values. One without a value stays a symbol.

    Examples:
        >>> model = delay_map("r*x1*(1 - x2)", r=2.5)
        >>> model, float(model.evaluate([0.5, 0.25]))
        (Model(x[t] = r*x1*(1 - x2), r 5/2), 0.9375)
    """
    fields = Family(read_formula(formula)).model_fields()
    model = Model(**fields, noise=noise, history=history).with_parameters(**parameters)
    if model.history is not None:
        for symbol, lag in lag_symbols(model.formula).items():
            if np.isfinite(value := model.history[-lag]):
                require_assumptions(symbol, exact(float(value), "the history"))
    return model


def checked_lags(lags: Any) -> tuple[int, ...]:
    """Return the lag of each input, from a count N (lags 1..N) or a list of distinct lags."""
    if isinstance(lags, str | bytes | Mapping) or not np.iterable(lags):
        return tuple(range(1, whole_number(lags, "lags", maximum=MAX_LAGS) + 1))
    given = tuple(whole_number(lag, "every lag", maximum=MAX_LAGS) for lag in lags)
    if not given:
        raise SgenError("lags is empty; give at least one lag")
    if len(set(given)) < len(given):
        raise SgenError(f"lags {brief(list(given))} has a repeated lag; name each once")
    return given


def _at_lags(row: Any, lags: tuple[int, ...]) -> Vector:
    given = vector(row, "weights", symbols=True)
    values = np.zeros(max(lags))
    values[np.array(lags) - 1] = given.values
    return Vector(values, tuple(sorted((lags[i] - 1, number) for i, number in given.overrides)))


def _output_layer(
    output: Any, units: int, bias: Number, activation: str = "identity", gain: Number = 1
) -> Layer:
    weights = vector(output, "output", symbols=True)
    if weights.size != units:
        raise SgenError(f"output has {weights.size} weights for {units} units; give one for each")
    (factor,) = vector([gain], "output_gain", symbols=True).exact
    return layer(
        [weights if factor == 1 else [factor * w for w in weights.exact]], [bias], activation
    )
