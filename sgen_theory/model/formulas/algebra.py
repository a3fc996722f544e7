"""The operations that a formula may hold, applied so that none can run away in time or memory."""

import copyreg
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import sympy

from ...core.errors import SgenError, brief
from ...core.exact import exact
from ...core.limits import MAX_FORMULA_DEPTH, MAX_FORMULA_PARTS, MAX_NUMBER_LENGTH, MAX_POWER

_SYMPY_FUNCTIONS = (
    *(sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.acos, sympy.atan),
    *(sympy.sinh, sympy.cosh, sympy.tanh, sympy.asinh, sympy.acosh, sympy.atanh),
    *(sympy.erf, sympy.erfc, sympy.sign, sympy.Abs, sympy.Max, sympy.Min),
)
_OPERATIONS = {sympy.Add, sympy.Mul, sympy.Pow, *_SYMPY_FUNCTIONS}
# What sympy brings in by itself, as in abs(exp(x)) = exp(re(x)). Here every part is real.
_REWRITTEN: dict[Any, Callable[[sympy.Expr], sympy.Expr]] = {
    sympy.re: lambda x: x,
    sympy.im: lambda x: sympy.S.Zero,
    sympy.conjugate: lambda x: x,
    sympy.cot: lambda x: 1 / sympy.tan(x),
}


def _as_written(extreme: sympy.Expr) -> tuple[Any, ...]:
    """Pickle a maximum or a minimum as it is. Sympy would simplify it, into an unequal model."""
    return partial(extreme.func, evaluate=False), extreme.args


copyreg.pickle(sympy.Max, _as_written)
copyreg.pickle(sympy.Min, _as_written)


def _logistic(x: sympy.Expr) -> sympy.Expr:
    return 1 / (1 + applied(sympy.exp, -x))


# What text may call, in lower case.
FUNCTIONS: dict[str, Callable[..., sympy.Expr]] = {
    **{function.__name__.lower(): function for function in _SYMPY_FUNCTIONS},
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
    "ln": sympy.log,
    "sqrt": lambda x: applied(sympy.Pow, x, sympy.S.Half),
    "logistic": _logistic,
    "sigmoid": _logistic,
    "softplus": lambda x: sympy.log(1 + applied(sympy.exp, x)),
    "relu": lambda x: applied(sympy.Max, x, sympy.S.Zero),
}


def applied(operation: Callable[..., sympy.Expr], *operands: sympy.Expr) -> sympy.Expr:
    """Return an operation's result. Sympy works powers out at once, so their size is checked."""
    if operation is sympy.Pow:
        _check_exponent(operands[1], operands[0])
    elif operation is sympy.exp:
        _check_exponent(operands[0], sympy.E)
    elif sum(_digits(part.as_coeff_Mul()[0]) for part in operands) > 10 * MAX_NUMBER_LENGTH:
        raise SgenError("the numbers in the formula are too long; round them")
    result = _built(operation, operands)
    if result.has(*_REWRITTEN):
        result = result.replace(
            lambda part: part.func in _REWRITTEN, lambda part: _REWRITTEN[part.func](*part.args)
        )
    if any(part.func not in _OPERATIONS for part in result.atoms(sympy.Function)):
        raise SgenError(
            f"sympy turns a part of the formula into {brief(result)}; write it otherwise"
        )
    if result.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
        raise SgenError("a part of the formula is infinite or not real, such as 1/0 or log(-1)")
    for part in sympy.Mul.make_args(result):
        if _digits(part) > MAX_NUMBER_LENGTH:
            raise SgenError(f"a number in the formula has over {MAX_NUMBER_LENGTH:,} digits")
        if part.is_Pow and part.exp.is_number and abs(part.exp) > MAX_POWER:
            raise _huge_power()
        if part.is_number:
            exact(part, "a constant in the formula")
    return result


def _built(operation: Callable[..., sympy.Expr], operands: Sequence[sympy.Expr]) -> sympy.Expr:
    # Sympy compares the operands of a maximum in pairs, which can take minutes.
    lazy = operation in (sympy.Max, sympy.Min) and not all(part.is_number for part in operands)
    return operation(*operands, evaluate=False) if lazy else operation(*operands)


def replaced(formula: sympy.Expr, parts: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """Return what ``xreplace`` does, but leave maxima and minima as they are written."""
    if not formula.has(sympy.Max, sympy.Min):
        return formula.xreplace(parts)
    return _built(formula.func, [replaced(operand, parts) for operand in formula.args])


def _digits(number: sympy.Expr) -> float:
    return math.log10(max(abs(number.p), number.q)) if number.is_Rational else 0.0


def _check_exponent(exponent: sympy.Expr, base: sympy.Expr) -> None:
    for term in sympy.Add.make_args(exponent):
        if base is sympy.E and term.is_Rational and not exponent.is_number:
            continue  # a threshold, as in logistic(x1 - 5000), is never worked out alone
        if term.is_number or term.has(sympy.log):  # exp(n log a) is worked out as a^n
            size = abs(term if term.is_number else term.as_coeff_Mul()[0])
            longest = max(map(_digits, base.atoms() | term.atoms()))
            if size > MAX_POWER or size * longest > 10 * MAX_NUMBER_LENGTH:
                raise _huge_power()


def _huge_power() -> SgenError:
    return SgenError(f"the formula has a huge power; exponents are limited to {MAX_POWER:,}")


def rebuilt(formula: Any, values: Mapping[str, sympy.Expr] | None = None) -> sympy.Expr:
    """Return a sympy expression, checked and with exact numbers, and with symbols at ``values``."""
    if not isinstance(formula, sympy.Expr):
        raise SgenError(f"a formula must be text or a sympy expression, not {brief(formula)}")
    budget = iter(range(MAX_FORMULA_PARTS))

    def visit(part: Any, depth: int) -> sympy.Expr:
        if depth > 3 * MAX_FORMULA_DEPTH or next(budget, None) is None:
            raise SgenError("the formula is too large or too deeply nested; shorten it")
        if part.is_Symbol:
            return (values or {}).get(part.name, part)
        if part.is_Number or part.is_NumberSymbol:
            return exact(part, "a number in the formula")
        if part.func not in _OPERATIONS:
            raise unknown_function(type(part).__name__)
        return applied(part.func, *(visit(operand, depth + 1) for operand in part.args))

    return visit(formula, 0)


def unknown_function(name: str) -> SgenError:
    """Return the error for a call that a formula may not make."""
    return SgenError(f"unknown function {brief(name)}; a formula may use {', '.join(FUNCTIONS)}")
