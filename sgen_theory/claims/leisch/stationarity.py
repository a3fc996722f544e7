"""Sections 2, 3 and 5: when an AR-NN process is stationary."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, generator
from ...measure.batches import batch_mean
from ...measure.ensembles import autocorrelation, law_distance, variance_growth
from ...model.families import linear, network, perceptron, radial, two_layer
from ...model.layers import layer
from ...model.network import Model
from ...model.noise import Gaussian
from ...simulation.paths import ensemble, simulate
from ...theory.stationarity.verdict import stationarity
from ..ledger import LEISCH, Claim

NOISE = Gaussian(1)
PULLED_BACK = two_layer([[1]], [-0.5], shortcut=[1])
PLAIN = two_layer([[1, -0.5], [0.3, 0.8]], [1.5, -1], bias=[0.2, -0.4], output_bias=0.3)
_PLAIN = "0.3 + 1.5 tanh(0.2 + x1 - 0.5 x2) - tanh(0.3 x1 + 0.8 x2 - 0.4)"
_RADIAL = "exp(-|x - (0, 1)|^2) - exp(-|x - (1, -1)|^2)"

claim = partial(Claim, paper=LEISCH, notebook="12_stationarity")


def claims(seed: int) -> Iterator[Claim]:
    """Yield the claims, each measured on paths of its own."""
    rng = generator(seed)
    for group in (_invariant_law, _lemma, _theorem, _shortcuts, _summary):
        yield from group(rng)


def _invariant_law(rng: np.random.Generator) -> Iterator[Claim]:
    ends = ensemble(PLAIN, 3, 100_000, [5, 5], NOISE, rng, burn_in=120)
    implied = PLAIN.evaluate(ends[:, 1::-1]) ** 2 + 1
    law = partial(claim, where="section 2.2", parameters=f"{_PLAIN} + e, with standard normal e")
    yield law(
        id="invariant-law",
        says="The limiting law of a geometrically ergodic chain solves the invariance equation.",
        quantity="mean square across settled paths, against the equation's E g(x)^2 + 1",
        printed=implied.mean(),
        measured=(ends[:, 1] ** 2).mean(),
        error=batch_mean(implied - ends[:, 1] ** 2)[1],
    )
    first, second = (ensemble(PLAIN, 8, 5000, x, NOISE, rng) for x in np.split(ends[:10_000], 2))
    # A value plus the next one also probes the joint law of a window.
    sums = first[:, 1:] + first[:, :-1]
    apart = law_distance(sums, np.repeat(second[:, -2:].sum(axis=1, keepdims=True), 7, axis=1))
    yield law(
        id="strictly-stationary",
        says="Started from that law, the series is strictly stationary.",
        quantity="law of the sum of two successive values, at each of the first steps and later",
        printed="the same",
        measured="the same" if apart.distances.max() < 1.2 * apart.floor else "different",
    )
    # The wells at +-1 mirror each other, so the laws differ by twice the excess in one of them.
    above = ensemble(perceptron([2]), 16, 200_000, [1], Gaussian(0.6), rng)[:, [3, 9, 15]] > 0
    early, middle, late = np.log(abs(2 * above.reshape(32, -1, 3).mean(axis=1) - 1)).T
    ratio, error = batch_mean((early - middle) / (middle - late))
    yield claim(
        id="geometric-rate",
        where="section 2.2, Theorem 1",
        says="The distance of the law from its limit falls geometrically.",
        quantity="decay rate of the excess in the starting well over steps 4-10, divided by that "
        "over steps 10-16",
        parameters="tanh(2 x1) + 0.6 e, from 1",
        printed=1,
        measured=ratio,
        error=error,
        tolerance=0.03,
    )


def _lemma(rng: np.random.Generator) -> Iterator[Claim]:
    paths = 10_000
    for name, weight, says, quantity in (
        ("irreducible", 3, "every region can be reached", "the other well"),
        ("aperiodic", -3, "the chain has no lasting cycle", "the other phase of the 2-cycle"),
    ):
        ends = ensemble(perceptron([weight]), 1, paths, [1], Gaussian(0.6), rng, burn_in=299)
        yield claim(
            id=f"lemma-{name}",
            where="Lemma 1",
            says=f"If the noise has a mean and a density that is positive everywhere, {says}.",
            quantity=f"share of paths from 1 that end in {quantity}, which is 1/2 by symmetry",
            parameters=f"tanh({weight} x1) + 0.6 e, 300 steps",
            printed=0.5,
            measured=(ends < 0).mean(),
            error=0.5 / math.sqrt(paths),
        )


def forgetting(model: Model, seed: int) -> float:
    """Return the steps in which a gap falls from 1e-7 to 1e-12, over those from 1e-2 to 1e-7.

    The gap is the upper decile between paths from two starts under the same noise. The ratio is 1
    for a geometric decay, and 10^(5/k) for one like t^-k.
    """
    up, down = (ensemble(model, 500, 1000, [x, x], NOISE, seed) for x in (1, -1))
    gaps = np.quantile(abs(up - down), 0.9, axis=0)
    start, middle, end = (int((gaps > level).sum()) for level in (1e-2, 1e-7, 1e-12))
    return (end - middle) / (middle - start) if start < middle < end < len(gaps) else math.nan


def _theorem(rng: np.random.Generator) -> Iterator[Claim]:
    deep = [layer([[1, -0.5], [0.3, 0.8]], None, "tanh"), layer([[1.5, -1]], None, "tanh")]
    bumps = radial([[0, 1], [1, -1]], [1, -1])
    cases = [
        ("perceptron", "eq. 7, Theorem 1", "a perceptron without shortcuts", _PLAIN, PLAIN),
        (
            "shortcuts",
            "eq. 8, Theorem 1",
            "a perceptron whose shortcut polynomial has no root in the closed unit disc",
            f"0.9 x1 - 0.4 x2 + {_PLAIN}",
            PLAIN.replace(shortcut=[0.9, -0.4]),
        ),
        ("radial", "eq. 9, Theorem 1", "a radial basis network", _RADIAL, bumps),
        (
            "radial-shortcuts",
            "appendix",
            "a radial basis network with stable shortcuts",
            f"0.9 x1 - 0.4 x2 + {_RADIAL}",
            bumps.replace(shortcut=[0.9, -0.4]),
        ),
        (
            "deep",
            "section 3",
            "a network with more layers or a non-linear output, if its range is bounded,",
            "tanh(1.5 tanh(x1 - 0.5 x2) - tanh(0.3 x1 + 0.8 x2))",
            network(deep),
        ),
        (
            "homogeneous",
            "Theorem 2",
            "a stable homogeneous map plus a bounded one",
            "1.2 x1 - 0.8 x2 - 1.2 relu(x1 - 1)",
            two_layer([[1, 0]], [-1.2], activation="relu", bias=[-1], shortcut=[1.2, -0.8]),
        ),
    ]
    for name, where, subject, formula, model in cases:
        yield claim(
            id=f"ergodic-{name}",
            where=where,
            says=f"Under Lemma 1's noise, {subject} is geometrically ergodic.",
            quantity="steps for two starts under the same noise to close from 1e-7 to 1e-12, over "
            "those from 1e-2 to 1e-7",
            parameters=f"{formula} + e",
            printed=1,
            measured=forgetting(model, int(rng.integers(2**62))),
            tolerance=0.3,  # the slowest tenth still lags at first; a decay like t^-10 gives 3.2
        )


def _shortcuts(rng: np.random.Generator) -> Iterator[Claim]:
    path = simulate(two_layer([[1]], [-1], shortcut=[1.2]), 150, [30], NOISE, rng)
    yield claim(
        id="shortcuts-decide-off-the-circle",
        where="section 3",
        says="With shortcuts, the usual test for the stability of a linear system applies.",
        quantity="growth per step, with the root 1/1.2 inside the circle",
        parameters="1.2 x1 - tanh(x1) + e, from 30",
        printed=1.2,
        measured=path[-1] / path[-2],
        tolerance=1e-6,
    )
    walk, pulled = (variance_power(model, rng) for model in (linear([1]), PULLED_BACK))
    yield claim(
        id="shortcuts-alone-decide",
        where="abstract, sections 3 and 5",
        says="With shortcuts, their weights alone determine whether the process is stationary.",
        quantity="whether two networks with the same shortcut agree in having a growing variance",
        parameters="x1 + e and x1 - 0.5 tanh(x1) + e",
        printed="yes",
        corrected="no" if stationarity(PULLED_BACK).integration_order == 0 else "yes",
        correction="Theorem 1 is untouched, but the summary goes further: with a root exactly at "
        "1, as in section 4's models, the hidden units can make the process stationary.",
        measured="no" if walk["measured"] > 0.9 and abs(pulled["measured"]) < 0.1 else "yes",
    )
    growth = partial(claim, quantity="power of time at which the variance grows", tolerance=0.02)
    yield growth(
        id="fluctuations-about-a-walk",
        where="section 3",
        says="The network part can model non-linear fluctuations around a random walk.",
        parameters="x1 + 0.5 tanh(x1 - x2) + e",
        printed=1,
        **variance_power(two_layer([[1, -1]], [0.5], shortcut=[1, 0]), rng),
    )
    yield growth(
        id="no-growing-variance",
        where="section 5",
        says="An asymptotically stationary network does not explode or grow in variance.",
        parameters=f"{_PLAIN} + e",
        printed=0,
        **variance_power(PLAIN, rng),
    )


def variance_power(
    model: Model, rng: np.random.Generator, steps: int = 400, paths: int = 4000
) -> dict[str, Any]:
    """Return the fields of a claim about the power of time at which the variance grows."""
    spread = variance_growth(ensemble(model, steps, paths, np.zeros(model.lags), NOISE, rng))
    return {"measured": spread.exponent, "error": spread.error}


def _summary(rng: np.random.Generator) -> Iterator[Claim]:
    along = batch_mean(simulate(PLAIN, 10**6, [0, 0], NOISE, rng) ** 2)
    across = batch_mean(ensemble(PLAIN, 1, 50_000, [0, 0], NOISE, rng, burn_in=120) ** 2)
    yield claim(
        id="one-path-shows-the-law",
        where="section 5",
        says="For a stationary process, averages along one long path estimate the whole law.",
        quantity="mean square along one path, against that across paths",
        parameters=f"{_PLAIN} + e, 1e6 steps",
        printed=across[0],
        measured=along[0],
        error=math.hypot(along[1], across[1]),
    )
    paths = ensemble(perceptron([2]), 100_000, 32, [0], Gaussian(0.45), rng)
    for name, says, series, subject in (
        ("strong-mixing", "the process is strongly mixing", np.sign(paths), "the events x > 0"),
        ("autocorrelation-decays-exponentially", "autocorrelations vanish", paths, "the values"),
    ):
        ratio, error = batch_mean(np.array([_rate_ratio(row) for row in series]))
        yield claim(
            id=name,
            where="section 5",
            says=f"Work in progress can show that {says}, at an exponential rate.",
            quantity=f"decay rate of the correlation of {subject} over lags 5-15, divided by that "
            "over lags 15-25",
            parameters="tanh(2 x1) + 0.45 e",
            printed=1,
            measured=ratio,
            error=error,
            tolerance=0.03,
        )


def _rate_ratio(series: FloatArray) -> float:
    early, middle, late = np.log(autocorrelation(series, 25)[[5, 15, 25]])
    return float((early - middle) / (middle - late))
