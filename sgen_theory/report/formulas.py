"""The page's formulas, each with the meaning of its symbols."""

from typing import NamedTuple

import sympy

from ..analysis.result import Analysis
from ..model.equation import latex_equation
from ..model.layers import Layer
from ..model.network import Model
from ..theory.noise.diffusion import PhaseDiffusion
from ..theory.noise.results import BACKWARD, GAUSSIAN_TAIL, INTEGRAL, LEAST_ACTION, PassageTime


class Formula(NamedTuple):
    """LaTeX, and a sentence that defines its symbols."""

    latex: str
    legend: str


_BARRIER = "T is the mean time, d the length of the passage itself, and B the least cost of the "
_PASSAGES = {
    LEAST_ACTION: f"{_BARRIER}shocks that cause it. A counts the paths near the cheapest one.",
    GAUSSIAN_TAIL: f"{_BARRIER}shocks that cause it. 1/θ is the mean size of a cluster.",
    INTEGRAL: "t(x) is the mean time from the value x to the level c. The next value is y, g is "
    "the model, and p the density of its noise.",
}
_BY_BARRIER = Formula(
    r"T \propto e^{B}",
    "T is the mean time, and B the least cost of the shocks that cause the passage.",
)
_PHASE = (
    "D is the variance that the cycle's phase gains in a step, and \N{GREEK SMALL LETTER SIGMA}"
)
_RESPONSE = (
    f"{_PHASE} the noise's standard deviation. Z is the change of phase per unit of shock, and ⟨⟩ "
    "the mean over the cycle."
)
_DIFFUSIONS = {
    "adjoint": _RESPONSE,
    "adjoint with slips": f"{_RESPONSE} The factor f allows for the pull of locked phases.",
    "closed form": f"{_PHASE} the noise's standard deviation. a₁ is the cycle's amplitude, and "
    "N with the index eff the effective length of the window.",
}


def formulas(analysis: Analysis) -> dict[str, list[Formula]]:
    """Return the formulas of each section, by its title."""
    # The window's definition gets a line of its own, to fit a narrow screen.
    *lines, last = latex_equation(analysis.model).split(r", \quad ")
    legend = _model_legend(analysis.model)
    found = {"Model": [*(Formula(line, "") for line in lines), Formula(last, legend)]}
    if analysis.fixed_points:
        found["Fixed points"] = [
            Formula(
                r"g(x, \dots, x) = x",
                "The model g gives the next value from the last N; x is the fixed point.",
            ),
            Formula(
                r"\lambda^N = \sum_{j=1}^{N} g_j \, \lambda^{N-j}",
                "The N solutions λ are its multipliers; gⱼ is the slope of g there by lag j.",
            ),
        ]
    noisy = [_diffusion(analysis.coherence), _passage(analysis.switch), _passage(analysis.escape)]
    return found | {"With noise": list(dict.fromkeys(filter(None, noisy)))}


def _diffusion(phase: PhaseDiffusion | None) -> Formula | None:
    if phase is None or phase.method not in _DIFFUSIONS:
        return None
    return Formula(f"D = {sympy.latex(phase.formula)}", _DIFFUSIONS[phase.method])


def _passage(time: PassageTime | None) -> Formula | None:
    if time is not None and time.method in _PASSAGES:
        return Formula(sympy.latex(time.formula), _PASSAGES[time.method])
    return _BY_BARRIER if time is not None and time.method == BACKWARD else None


def _model_legend(model: Model) -> str:
    latex = latex_equation(model)
    scale = f" on the {model.transform.label} scale" if model.transform else ""
    stack = model.layers if isinstance(model.layers, tuple) else ()
    meanings = {
        r"\mathbf{x}": "bold x is the window of past values",
        r"W_{": "W and b are each layer's weights and biases",
        r"\mathbf{c}": "c holds the weights that act on the window directly",
        r"f\left": "f is the network",
        r"\sum": "j counts the lags",
        r"\varepsilon": "ε is the noise",
    }
    parts = [f"xₜ is the value at step t{scale}", *(m for s, m in meanings.items() if s in latex)]
    if not all(isinstance(layer, Layer) for layer in stack):
        parts.append("m and w are each unit's centre and width")
    if r"\mathrm{F" in latex:
        parts.append("F is each layer's activation")
    return "; ".join(parts) + "."
