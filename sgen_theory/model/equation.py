"""A model in words and as typeset mathematics."""

from typing import TYPE_CHECKING

import numpy as np
import sympy

from ..core.display import SHOWN_DIGITS
from ..core.exact import is_float
from ..core.latex import mathematics
from .activations import Activation, u
from .arithmetic import Converting, Signal, entrywise
from .formulas.algebra import replaced
from .formulas.graphs import lag_symbols
from .graph import Graph
from .layers import Layer
from .weights import Fourier, Weights

if TYPE_CHECKING:
    from .network import Model

_MOST_WEIGHTS_WRITTEN_OUT, _MOST_NODES = 9, 48


def _rounded(formula: sympy.Expr) -> sympy.Expr:
    """Keep simple fractions, and round the decimals of fitted weights."""
    long = (n for n in formula.atoms(sympy.Rational) if n.q > 200)
    return formula.xreplace({n: sympy.Float(n, SHOWN_DIGITS) for n in long})


def _decimal(number: sympy.Expr) -> sympy.Expr:
    """Write a weight such as 3/10 as 0.3."""
    short = not number.is_Integer and is_float(number)
    return sympy.Float(number, SHOWN_DIGITS) if short else number


def _wave(row: Fourier, j: sympy.Symbol) -> sympy.Expr:
    """Return W_j with its cosines as given; sympy would turn one with a phase into a sine."""
    cosine = sympy.Function("cos")
    return sympy.Add(
        _decimal(row.offset),
        *(
            _decimal(c.a) * cosine(2 * sympy.pi * c.K * j / row.N - sympy.pi * _decimal(c.phi))
            for c in row.components
        ),
    )


def describe(model: "Model") -> str:
    """Return the architecture in one line."""
    parts = [f"{model.order} lag{'' if model.order == 1 else 's'}"]
    if model.formula is not None:
        parts = [f"x[t] = {model.formula}"]
    elif model.body.black_boxes:
        parts.append("a function known by its values")
    elif isinstance(model.layers, Graph):
        parts.append(f"a graph of {len(model.layers.nodes)} nodes")
    else:
        parts += [f"{layer.units} {layer.activation}" for layer in model.layers]
    line = " -> ".join(parts) + ("" if model.shortcut is None else ", with shortcuts")
    if model.shortcut is not None and model.is_linear and len(parts) <= 2:
        line = f"{parts[0]}, linear"
    for name, value in model.parameters.items():
        if value is not None and (name != "gain" or model.formula is not None):
            line += f", {name} {_rounded(value)}"
    if model.gain != 1:
        line += f", gain {_rounded(model.gain)}"
    if model.transform is not None:
        line += f", Box-Cox power {_rounded(model.transform.power)}"
    if model.noise is not None:
        line += f", {type(model.noise).__name__} noise of sd {model.noise.std:.3g}"
    return line


def latex_equation(model: "Model") -> str:
    """Return the process as LaTeX: written out if it is small, else in matrix form."""
    noise = "" if model.noise is None else r" + \varepsilon_t"
    if model.formula is not None:
        lags = {x: sympy.Symbol(f"x_{{t-{lag}}}") for x, lag in lag_symbols(model.formula).items()}
        return f"x_t = {mathematics(replaced(model.formula, lags))}{noise}"
    rows = [row for part in model.graph.matrices for row in part.rows]
    count = sum(3 * len(r.components) if isinstance(r, Fourier) else r.size for r in rows)
    radial = any(activation.radial for activation in model.body.activations)
    small = count <= _MOST_WEIGHTS_WRITTEN_OUT and len(model.graph.nodes) <= _MOST_NODES
    if small and not radial and not model.body.black_boxes:
        return f"x_t = {_written_out(model)}{noise}"
    window = rf"\mathbf{{x}} = (x_{{t-1}}, \dots, x_{{t-{mathematics(model.order)}}})"
    return rf"x_t = {_in_matrices(model)}{noise}, \quad {window}"


class _Typeset(Converting):
    """Formulas for the eye: weights as decimals, and activations by their names."""

    def numbers(self, weights: Weights) -> list[sympy.Expr]:
        return list(map(_decimal, weights.exact))

    def apply(self, activation: Activation, x: Signal) -> Signal:
        if activation.name.isidentifier() and not activation.is_identity:
            return entrywise(sympy.Function(activation.name), x)
        return entrywise(lambda at: replaced(activation.formula, {u: at}), x)


def _written_out(model: "Model") -> str:
    j, math = sympy.Symbol("j"), _Typeset()

    def weighted_sum(row: Weights) -> sympy.Expr:
        if isinstance(row, Fourier):
            return sympy.Sum(_wave(row, j) * sympy.Symbol("x_{t-j}"), (j, 1, row.N))
        terms = enumerate(math.numbers(row), start=1)
        return sympy.Add(*(w * sympy.Symbol(f"x_{{t-{lag}}}") for lag, w in terms))

    # As a name of its own, the gain stays in front instead of being multiplied in.
    shown = mathematics(_rounded(model.gain))
    if model.gain.is_Add or model.gain.is_negative:
        shown = rf"\left({shown}\right)"
    gain = 1 if model.gain == 1 else sympy.Symbol(shown)
    names = {name: sympy.Symbol(name) for name in model.body.parameters} | {"gain": gain}
    filtered = np.array([[weighted_sum(row)] for row in model.graph.bank.rows])
    signals = model.graph.forward(math, filtered, {k: np.array([[v]]) for k, v in names.items()})
    return mathematics(_rounded(signals[-1].item()), {gain: shown})


def _in_matrices(model: "Model") -> str:
    gain = "" if model.gain == 1 else mathematics(_rounded(model.gain)) + r"\,"
    formula = gain + r"\mathbf{x}"
    layers = () if isinstance(model.layers, Graph) else model.layers
    for index, layer in enumerate(layers, start=1):
        if isinstance(layer, Layer):
            formula = rf"W_{{{index}}}\,{formula} + \mathbf{{b}}_{{{index}}}"
        else:
            formula = rf"\|{formula} - \mathbf{{m}}_i\|^2 / w_i^2"
        if not layer.activation.is_identity:
            name = layer.activation.name if layer.activation.name.isidentifier() else f"F{index}"
            name = name.replace("_", " ")
            formula = rf"\mathrm{{{name}}}\left({formula}\right)"
        elif index < len(layers):
            formula = rf"\left({formula}\right)"
    terms = [formula] if layers else [] if model.is_stack else [rf"f\left({formula}\right)"]
    terms += [] if model.shortcut is None else [r"\mathbf{c} \cdot \mathbf{x}"]
    return " + ".join(terms)
