"""From a model to the conditions under which its fixed points lose stability, step by step."""

from typing import Any

import sympy

from ...core.errors import SgenError
from ...model.network import Model
from ...model.weights import Fourier
from ..arithmetic.algebra import Algebra
from ..arithmetic.ratios import TooLarge, Undefined
from ..characteristic import any_model, resting_level
from .branches import Branch, branches
from .page import Page
from .result import Crossing, Derivation
from .stability import Stability, defining_equations
from .system import System, freed
from .ways import ways_in_general

# A few seconds of algebra. Whatever is not solved by then is given by its defining equations.
_WORK = 4e7


def derive(model: Model, parameter: str | sympy.Symbol | None = None) -> Derivation:
    """Derive where and how each fixed point loses stability as one parameter varies.

    The result shows its ``steps``, and lists the ``crossings``. What has no closed form, or would
    take more than a fixed amount of algebra, is given by the equations that define it. With kinks,
    only a level that is fixed at all parameters is solved, without a normal form.

    Args:
        model: A delay map or a network. Parameters keep their values, or stay symbols if they have
            none.
        parameter: The name or symbol of what varies; by default the gain, or a delay map's only
            parameter, or its only one without a value.

    Examples:
        >>> import sgen_theory as sg
        >>> last = derive(sg.delay_map("r*x1*(1 - x2)")).crossings[-1]
        >>> last.kind, last.critical, last.frequency, last.lyapunov_coefficient
        ('hopf', 2, pi/3, -2)
    """
    model, p = freed(any_model(model), parameter)
    page, algebra = Page(model.free_symbols | ({p} if p else set()), p), Algebra(_WORK)
    try:
        system = System(model, page, algebra)
    except TooLarge:
        crossings, complete = _in_general(model, page, p), False
    else:
        _write_map(system, page)
        crossings, complete = _written_out(system, page, p)
    for exponent in sorted(algebra.positive, key=str):
        page.heading = "Assumptions"
        page.write("We took {} to be positive, so that", sympy.Pow(0, exponent), 0, exponent)
    return Derivation(p, tuple(page.steps), tuple(crossings), page.used_symbols(), complete)


def _scale(model: Model) -> str:
    return "Without noise" + (", and on the transformed scale," if model.transform else "")


def _write_map(system: System, page: Page) -> None:
    page.write(f"{_scale(system.model)} the next value is", page.next, system.head)
    for symbol, row in system.sums.items():
        if isinstance(row, Fourier):
            j = page.name("j", "a lag")
            past = sympy.Function(page.name("past", "the value some steps back").name)(j)
            page.write(
                "with the weighted sum", symbol, sympy.Sum(row.term(j) * past, (j, 1, row.N))
            )
        elif system.model.formula is None:
            terms = (weight * page.lag(lag) for lag, weight in row.items())
            page.write("with the weighted sum", symbol, sympy.Add(*terms))


def _written_out(system: System, page: Page, p: Any) -> tuple[list[Crossing], bool]:
    page.method(system.model.order, p)
    page.heading = "Fixed points"
    page.write("With one value at every lag,", page.level, system.derivative())
    if not system.smooth:
        return _with_kinks(system, page, p), False
    try:
        found = branches(system)
    except (Undefined, TooLarge):
        words = "That is too long to solve. At any solution"
        return _left_open(system.model, page, p, words, system.derivative()), False
    if not found:
        page.write("This has no real solution for general parameters:", system.excess, 0)
    for branch in found:
        if branch.level is not None:
            words = "One solution is" if branch is found[0] else "Another is"
            page.write(words, page.level, branch.level)
        elif branch.equation == 0:
            page.write("Every level is fixed, so none is isolated or stable:", system.excess, 0)
            return [], True
        else:
            start = "Any others solve" if found[0].level is not None else "That is,"
            page.write(f"No closed form was found. {start}", branch.equation, 0)
    stability = Stability(system, page, p, found)
    return stability.crossings, stability.complete


def _with_kinks(system: System, page: Page, p: Any) -> list[Crossing]:
    """Solve a level that is fixed at all parameters, if it has slopes, and leave the rest open."""
    words = "The map has kinks, at which stability can also change by a jump. Away from them"
    try:
        system.linearise(level := resting_level(system.model))
    except SgenError:
        return _left_open(system.model, page, p, words, system.derivative())
    page.write("One solution is", page.level, level)
    found = Stability(system, page, p, [Branch(page.level - level, level)]).crossings
    page.heading = "Other fixed points"
    others = _left_open(system.model, page, p, words, system.derivative())
    return found or others


def _in_general(model: Model, page: Page, p: Any) -> list[Crossing]:
    g = sympy.Function(page.name("g", "the model's map").name)
    window = page.name("x", "the window of past values, lag 1 first")
    words = f"The model is too large to write out. {_scale(model)} the next value is"
    page.write(words, page.next, g(window))
    page.method(model.order, p)
    page.heading = "Fixed points"
    page.write("With one value at every lag,", page.level, g(page.level))
    return _left_open(model, page, p, "At any solution", g(page.level))


def _left_open(model: Model, page: Page, p: Any, words: str, output: sympy.Expr) -> list[Crossing]:
    lam = page.multiplier
    page.write(f"{words} the multipliers solve", page.lag_sum(model.order, lambda j: lam**-j), 1)
    if p is None:
        return []
    page.heading = "Crossings"
    ways = ways_in_general(model.order, page)
    return [defining_equations(way, page, page.level, output) for way in ways]
