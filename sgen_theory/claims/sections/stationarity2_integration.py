"""Leisch, Trapletti & Hornik, section 4: integrated and fractionally integrated models."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import sympy

from ...core.arrays import generator
from ...measure.batches import batch_mean
from ...measure.ensembles import autocorrelation, variance_growth
from ...model.families import linear, two_layer
from ...model.noise import Gaussian
from ...simulation.drift import simulated_drift
from ...simulation.paths import ensemble, simulate
from ...theory.stationarity import fractional
from ...theory.stationarity.integration import difference_terms, on_levels
from ...theory.stationarity.verdict import stationarity
from ..ledger import LEISCH, Claim, Limit

NOISE = Gaussian(1)

claim = partial(Claim, paper=LEISCH, notebook="12_integration")


def claims(seed: int) -> Iterator[Claim]:
    """Yield the claims, each measured on paths of its own."""
    rng = generator(seed)
    for group in (_differences, _levels, _fractional):
        yield from group(rng)


def _differences(rng: np.random.Generator) -> Iterator[Claim]:
    for order, where in ((1, "eq. 10"), (2, "eq. 11"), (3, "eq. 12")):
        model = on_levels(linear([0]), order)
        paths = ensemble(model, 200, 1_000, np.zeros(model.lags), NOISE, rng)
        terms = difference_terms(order).items()
        filtered = np.sum([c * np.roll(paths, j, 1)[:, order:] for j, c in terms], axis=0)
        square, error = batch_mean(filtered**2)
        yield claim(
            id=f"difference-of-order-{order}",
            where=where,
            says=f"The difference of order {order} turns a {order}-fold sum of noise into noise.",
            quantity="mean square of the differences",
            parameters="standard normal noise",
            printed=1,
            measured=square,
            error=error,
            tolerance=0.002,
        )
    spread = variance_growth(ensemble(linear([2, -1]), 400, 2_000, [0, 0], NOISE, rng))
    yield claim(
        id="order-up-to-p",
        where="section 4",
        says="A model of p lags can be integrated of order p, with a growing variance.",
        quantity="power of time at which the variance grows, 2p - 1",
        parameters="2 x1 - x2 + e",
        printed=3,
        measured=spread.exponent,
        error=spread.error,
        tolerance=0.03,
    )


def _levels(rng: np.random.Generator) -> Iterator[Claim]:
    inner = two_layer([[1, -0.5], [0.3, 0.8]], [0.7, -0.4], bias=[0.2, -0.4])
    start = rng.normal(size=4)
    stream = int(rng.integers(2**62))
    levels = simulate(on_levels(inner, 2), 100, start, NOISE, stream)
    differences = simulate(inner, 100, np.diff(start, 2), NOISE, stream)
    yield claim(
        id="level-form-exists",
        where="section 4",
        says="A network on k-th differences is a network on p + k levels with fixed shortcuts.",
        quantity="largest gap between the differences of the one and the path of the other",
        parameters="two tanh units on two lags, k = 2, 100 steps, the same noise",
        printed=0,
        measured=np.abs(np.diff(np.append(start[2:], levels), 2) - differences).max(),
        tolerance=1e-8,
    )
    added = two_layer([[1 + 1]], [0.5], shortcut=[1])
    drifts, far = stationarity(added).drifts, simulated_drift(added, NOISE, rng).above
    yield claim(
        id="level-form-by-adding",
        where="section 4",
        says="The level form can basically be obtained by adding c to the first layer's weights.",
        quantity="mean step far above the origin; that of the network on differences is zero",
        parameters="0.5 tanh(w1) + e on first differences w, with c added to the weight",
        printed=0,
        corrected=drifts[0][0] if drifts else math.nan,
        measured=far.outward or math.nan,
        error=far.error or math.nan,
        tolerance=0.01,
        correction="Each row must be convolved with the coefficients of (1 - z)^k, not added to.",
    )
    pulled = two_layer([[1]], [-0.5], shortcut=[1])
    exponent = variance_growth(ensemble(pulled, 400, 2_000, [0], NOISE, rng)).exponent
    yield claim(
        id="roots-give-the-order",
        where="section 4",
        says="The roots of the trained shortcuts show the order of integration.",
        quantity="order of integration k, from a variance that grows as t^(2k - 1)",
        parameters="x1 - 0.5 tanh(x1) + e, which has one root at 1",
        printed=1,
        corrected=stationarity(pulled).integration_order,
        measured=0 if exponent < 0.5 else round((exponent + 1) / 2),
        correction="Only if the hidden units see nothing but differences; else they can undo it.",
    )


def _fractional(rng: np.random.Generator) -> Iterator[Claim]:
    d, n = fractional.d, fractional.n
    printed = sympy.gamma(n - d) / (sympy.gamma(-d) * sympy.gamma(n + 1))
    shock = simulate(fractional.fractional_difference(0.4, 20).model(), 20, np.eye(20)[-1])
    yield claim(
        id="fractional-series",
        where="eq. 13",
        says="The fractional difference of order k has the Taylor coefficients of (1 - z)^k.",
        quantity="response at lag 20 to a shock under order 0.4: the coefficient of order -0.4",
        parameters="20 lags",
        printed=float(printed.subs({d: sympy.Rational(-2, 5), n: 20})),
        measured=shock[-1],
        tolerance=1e-12,
    )
    model = fractional.fractional_difference(0.9, 200).model()
    spread = variance_growth(ensemble(model, 200, 8_000, np.zeros(200), NOISE, rng))
    yield claim(
        id="fractional-self-similar",
        where="section 4.1",
        says="A series of order k between 0.5 and 1 is self-similar.",
        quantity="power of time at which the variance grows, 2k - 1",
        parameters="k = 0.9, over as many steps as there are lags, 200",
        printed=2 * 0.9 - 1,
        measured=spread.exponent,
        error=spread.error,
        tolerance=0.03,
    )
    sizes = (10, 40, 160, 640)
    cuts = [fractional.fractional_difference(0.3, lags) for lags in sizes]
    uncut = cuts[0].uncut_autocorrelation(1)[1]
    paths = ensemble(cuts[0].model(), 50_000, 32, np.zeros(10), NOISE, rng)
    measured, error = batch_mean(np.array([autocorrelation(path, 1)[1] for path in paths]))
    errors = tuple(float(cut.autocorrelation(1)[1] - uncut) for cut in cuts)
    yield claim(
        id="fractional-by-shortcuts",
        where="section 4.1",
        says="Shortcuts that hold the series' first p terms approximate fractional integration.",
        quantity="autocorrelation at lag 1",
        parameters="k = 0.3, p = 10",
        printed=uncut,
        corrected=uncut + errors[0],
        measured=measured,
        error=error,
        tolerance=0.001,
        correction="Every truncation has short memory; the error falls only as p^(2k - 1).",
        limit=Limit("p", sizes, errors, 1 - 2 * 0.3),
    )
    cut = fractional.fractional_difference(1.4, 11)
    steps = np.diff(simulate(cut.model(), 400_000, np.zeros(11), NOISE, rng))
    square, error = batch_mean(steps**2)
    yield claim(
        id="fractional-above-one",
        where="section 4.1",
        says="Above order 1, take whole differences first and the series for the remainder.",
        quantity="variance of the first differences, against that of order 0.4",
        parameters="k = 1.4, p = 11",
        printed=cut.variance,
        measured=square,
        error=error,
        tolerance=0.002,
    )
