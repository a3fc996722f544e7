"""A model in words and as typeset mathematics."""

from typing import TYPE_CHECKING

import sympy

from ..core.display import SHOWN_DIGITS
from ..core.exact import is_float
from .layers import Layer
from .weights import Fourier

if TYPE_CHECKING:
    from .network import Model

_MOST_WEIGHTS_WRITTEN_OUT = 9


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
    parts += [f"{layer.units} {layer.activation}" for layer in model.layers]
    line = " -> ".join(parts) + ("" if model.shortcut is None else ", with shortcuts")
    if model.shortcut is not None and model.is_linear and len(model.layers) <= 1:
        line = f"{parts[0]}, linear"
    if model.gain != 1:
        line += f", gain {_rounded(model.gain)}"
    if model.transform is not None:
        line += f", Box-Cox power {_rounded(model.transform.power)}"
    if model.noise is not None:
        line += f", {type(model.noise).__name__} noise of sd {model.noise.std:.3g}"
    return line


def latex_equation(model: "Model") -> str:
    """Return the process as LaTeX: written out if it is small, else in matrix form."""
    layers = [layer for layer in model.layers if isinstance(layer, Layer)]
    right = _written_out(model, layers) if len(layers) == len(model.layers) else None
    noise = "" if model.noise is None else r" + \varepsilon_t"
    if right is not None:
        return f"x_t = {right}{noise}"
    window = rf"\mathbf{{x}} = (x_{{t-1}}, \dots, x_{{t-{sympy.latex(model.order)}}})"
    return rf"x_t = {_in_matrices(model)}{noise}, \quad {window}"


def _written_out(model: "Model", layers: list[Layer]) -> str | None:
    rows = [row for layer in layers for row in layer.weights]
    count = sum(3 * len(r.components) if isinstance(r, Fourier) else r.size for r in rows)
    if count + len(model.shortcut or ()) > _MOST_WEIGHTS_WRITTEN_OUT:
        return None
    j = sympy.Symbol("j")

    def lagged(size: int) -> list[sympy.Expr]:
        return [sympy.Symbol(f"x_{{t-{lag}}}") for lag in range(1, size + 1)]

    def dot(weights: tuple[sympy.Expr, ...], inputs: list[sympy.Expr]) -> sympy.Expr:
        return sympy.Add(*(_decimal(w) * x for w, x in zip(weights, inputs, strict=True)))

    # As a name of its own, the gain stays in front instead of being multiplied in.
    gain = 1 if model.gain == 1 else sympy.Symbol(sympy.latex(_rounded(model.gain)))
    if model.gain.is_Add or model.gain.is_negative:
        gain = sympy.Symbol(rf"\left({gain}\right)")

    signal: list[sympy.Expr] = []
    for layer in layers:
        if signal:
            sums = [dot(row.exact, signal) for row in layer.weights]
        else:
            sums = [
                gain * sympy.Sum(_wave(row, j) * sympy.Symbol("x_{t-j}"), (j, 1, row.N))
                if isinstance(row, Fourier)
                else gain * dot(row.exact, lagged(row.size))
                for row in layer.weights
            ]
        function = layer.activation.name
        shown = (lambda v: v) if function == "identity" else sympy.Function(function)
        signal = [shown(s + _decimal(b)) for s, b in zip(sums, layer.bias.exact, strict=True)]
    if model.shortcut is not None:
        signal.append(dot(model.shortcut.exact, lagged(model.shortcut.size)))
    return str(sympy.latex(_rounded(sympy.Add(*signal))))


def _in_matrices(model: "Model") -> str:
    gain = "" if model.gain == 1 else sympy.latex(_rounded(model.gain)) + r"\,"
    formula = gain + r"\mathbf{x}"
    for index, layer in enumerate(model.layers, start=1):
        if isinstance(layer, Layer):
            formula = rf"W_{{{index}}}\,{formula} + \mathbf{{b}}_{{{index}}}"
        else:
            formula = rf"\|{formula} - \mathbf{{m}}_i\|^2 / w_i^2"
        name = layer.activation.name.replace("_", " ")
        if name != "identity":
            formula = rf"\mathrm{{{name}}}\left({formula}\right)"
        elif index < len(model.layers):
            formula = rf"\left({formula}\right)"
    terms = [formula] if model.layers else []
    terms += [] if model.shortcut is None else [r"\mathbf{c} \cdot \mathbf{x}"]
    return " + ".join(terms)
