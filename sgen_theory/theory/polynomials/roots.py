"""The roots of the shortcut polynomial ``c(z) = 1 - c[1] z - ... - c[p] z^p``."""

from dataclasses import field
from typing import Any

import numpy as np
from flint import fmpq_poly

from ...core.arrays import ComplexArray, FloatArray
from ...core.precision import working_precision
from ...core.records import Plottable
from ...model.weights import vector
from .census import census, mirrored_factor, multiplicity
from .estimates import estimate_roots
from .rationals import are_rounded, floats, rationals, slack
from .rounding import near_circle

MOST_ESTIMATED = 2_000
_MOST_CERTIFIED = 60
_MARGIN_ACCURACY = 1e-4


class Roots(Plottable):
    """Exact counts of a polynomial's roots against the unit circle, with multiplicity.

    Attributes:
        inside: The number inside the circle.
        on: The number on it.
        outside: The number outside it.
        multiplicities: One entry for each distinct root on the circle.
        at_one: The multiplicity of +1.
        at_minus_one: That of -1.
        within_rounding: Whether 4 ulp in each float weight could move a further root onto the
            circle.
        explosive: Whether a root is inside by more than that.
        margin: The smallest modulus minus 1, to four digits; ``None`` if there is no root or it is
            not resolved.
        values: Estimates in float64, for figures.
    """

    inside: int
    on: int
    outside: int
    multiplicities: tuple[int, ...]
    at_one: int
    at_minus_one: int
    within_rounding: bool
    explosive: bool
    margin: float | None
    values: ComplexArray = field(repr=False)

    @property
    def summary(self) -> str:
        """The counts in words."""
        if not self.inside + self.on + self.outside:
            return "there is no linear part, so c(z) = 1 has no roots"
        named = [(self.at_one, "+1"), (self.at_minus_one, "-1")]
        ends = ", ".join(f"{count} at {place}" for count, place in named if count)
        return (
            f"the roots of c(z), counted exactly: {self.inside} inside the unit circle, "
            f"{self.on} on it{f' ({ends})' if ends else ''}, {self.outside} outside"
        )


def shortcut_roots(weights: Any) -> Roots:
    """Count the roots of the polynomial of these shortcut weights, lag 1 first.

    >>> shortcut_roots([1.9, -0.9]).summary
    'the roots of c(z), counted exactly: 0 inside the unit circle, 1 on it (1 at +1), 1 outside'
    """
    row = vector(weights, "weights")
    return locate(1 - fmpq_poly([0, *rationals(row)]), slack(row.values) * are_rounded([row]))


def locate(polynomial: fmpq_poly, leeway: FloatArray, *, estimate: bool = True) -> Roots:
    """Return the roots of a polynomial whose coefficients are uncertain by ``leeway``."""
    counts = census(polynomial)
    rest = polynomial
    if counts.repeats:
        rest = polynomial // mirrored_factor(polynomial)
        leeway = slack(floats(rest)[1:]) * leeway.any()
    near = near_circle(rest, leeway)
    values, errors = _estimates(polynomial if estimate else fmpq_poly([1]))
    well_inside = bool((np.abs(values) + 8 * errors < 1).any())
    explosive = counts.inside > 0 and (well_inside or not near)
    margin: float | None = None
    if (counts.repeats or near) and not explosive:
        margin = 0.0
    elif values.size:
        margin = _margin(polynomial, values, errors)
    return Roots(
        counts.inside,
        sum(counts.repeats),
        counts.outside,
        counts.repeats,
        multiplicity(polynomial, 1),
        multiplicity(polynomial, -1),
        near,
        explosive,
        margin,
        values,
    )


def _estimates(polynomial: fmpq_poly) -> tuple[ComplexArray, FloatArray]:
    """Return every root with its error; repeated factors are solved once, which is accurate."""
    values, errors = [np.empty(0, dtype=complex)], [np.empty(0)]
    if 0 < polynomial.degree() <= MOST_ESTIMATED:
        for factor, power in polynomial.numer().factor_squarefree()[1]:
            roots, error = estimate_roots(floats(fmpq_poly(factor) / factor[0]))
            values += [roots] * power
            errors += [error] * power
    return np.concatenate(values), np.concatenate(errors)


def _margin(polynomial: fmpq_poly, values: ComplexArray, errors: FloatArray) -> float | None:
    margin = float(np.abs(values).min()) - 1
    low, high = (np.abs(values) - errors).min(), (np.abs(values) + errors).min()
    if high - low < _MARGIN_ACCURACY * abs(margin):
        return margin
    if polynomial.degree() > _MOST_CERTIFIED:
        return None
    with working_precision(25):
        gaps = (abs(root) - 1 for root, _ in polynomial.numer().complex_roots())
        least = min(gaps, key=float)
        return float(least) if least.rad() < _MARGIN_ACCURACY * abs(least) else None
