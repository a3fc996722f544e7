"""Leisch, Trapletti & Hornik, sections 1 to 3 and 5: when an AR-NN process is stationary."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import generator
from ...measure.batches import batch_mean
from ...measure.ensembles import autocorrelation, law_distance, variance_growth
from ...model.families import linear, network, perceptron, radial, two_layer
from ...model.layers import layer
from ...model.network import Model
from ...model.noise import Gaussian, Uniform
from ...simulation.paths import ensemble, simulate
from ...theory.stationarity.transfer import stationary_density
from ...theory.stationarity.verdict import stationarity
from ..ledger import LEISCH, Claim

NOISE = Gaussian(1)
PULLED_BACK = two_layer([[1]], [-0.5], shortcut=[1])
PLAIN = two_layer([[1, -0.5], [0.3, 0.8]], [1.5, -1], bias=[0.2, -0.4], output_bias=0.3)
_PLAIN = "0.3 + 1.5 tanh(0.2 + x1 - 0.5 x2) - tanh(0.3 x1 + 0.8 x2 - 0.4)"

claim = partial(Claim, paper=LEISCH, notebook="11_stationarity")


def claims(seed: int) -> Iterator[Claim]:
    """Yield the claims, each measured on paths of its own."""
    rng = generator(seed)
    for group in (_definitions, _irreducibility, _theorem, _shortcuts, _ergodicity):
        yield from group(rng)


def _definitions(rng: np.random.Generator) -> Iterator[Claim]:
    path = simulate(PLAIN, 200_000, [0, 0], NOISE, rng)
    errors = path[2:] - PLAIN.evaluate(np.column_stack([path[1:-1], path[:-2]]))
    square, error = batch_mean(errors**2)
    yield claim(
        id="ar-nn-prediction",
        where="eq. 1",
        says="g is the best prediction: what it leaves is the noise.",
        quantity="mean square of the one-step error",
        parameters=f"{_PLAIN} + e, with standard normal e",
        printed=1,
        measured=square,
        error=error,
    )
    a, b = 0.5, -0.3
    square, error = batch_mean(simulate(linear([a, b]), 200_000, [0, 0], NOISE, rng) ** 2)
    yield claim(
        id="ar-nn-linear-case",
        where="eq. 2",
        says="A network of shortcuts alone is the linear AR(p) process.",
        quantity="stationary variance, by Yule and Walker",
        parameters=f"{a} x1 - {-b} x2 + e",
        printed=(1 - b) / ((1 + b) * ((1 - b) ** 2 - a**2)),
        measured=square,
        error=error,
    )
    state = rng.normal(size=2)
    scalar = simulate(PLAIN, 10, state[::-1])
    for _ in scalar:
        state = np.array([PLAIN.evaluate(state), state[0]])
    yield claim(
        id="ar-nn-vector-form",
        where="eq. 3-6",
        says="The process is the first coordinate of a first-order recursion on p lags.",
        quantity="gap between the two forms after ten steps",
        parameters=_PLAIN,
        printed=0,
        measured=abs(state[0] - scalar[-1]),
        tolerance=1e-10,
    )


def _irreducibility(rng: np.random.Generator) -> Iterator[Claim]:
    wells, paths = perceptron([3]), 2_000
    ends = ensemble(wells, 1, paths, [1], Gaussian(0.6), rng, burn_in=300)
    yield claim(
        id="lemma-irreducible",
        where="Lemma 1",
        says="With a noise density that is positive everywhere, every region can be reached.",
        quantity="share of paths from 1 that end in the negative well",
        parameters="tanh(3 x1) + 0.6 e, 300 steps",
        printed=0.5,
        measured=(ends < 0).mean(),
        error=0.5 / math.sqrt(paths),
    )
    ((low, high),) = (stationarity(wells, Uniform(0.4)).closed_classes or ())[-1]
    path = simulate(wells, 10**6, [1], Uniform(0.4), rng)
    yield claim(
        id="lemma-needs-unbounded-noise",
        where="Lemma 1",
        says="It is the unbounded noise that prevents a chain that stays positive for ever.",
        quantity=f"steps of 1e6 that a path from 1 spends outside [{low:.2f}, {high:.2f}]",
        parameters="tanh(3 x1) + uniform noise within 0.4",
        printed=0,
        measured=((path < low) | (path > high)).sum(),
    )


def _theorem(rng: np.random.Generator) -> Iterator[Claim]:
    deep = [layer([[1, -0.5], [0.3, 0.8]], None, "relu"), layer([[1.5, -1]], None, "tanh")]
    cases = [
        ("perceptron", "eq. 7, Theorem 1", "A perceptron without shortcuts", _PLAIN, PLAIN),
        (
            "shortcuts",
            "eq. 8, Theorem 1",
            "A perceptron whose shortcut polynomial has no root in the closed unit disc",
            f"0.9 x1 - 0.4 x2 + {_PLAIN}",
            PLAIN.replace(shortcut=[0.9, -0.4]),
        ),
        (
            "radial",
            "eq. 9, Theorem 1",
            "A radial basis network",
            "2 exp(-|x - (0, 1)|^2) - 3 exp(-|x - (1, -1)|^2)",
            radial([[0, 1], [1, -1]], [2, -3]),
        ),
        (
            "deep",
            "section 3",
            "A deeper network with a bounded output unit",
            "tanh(1.5 relu(x1 - 0.5 x2) - relu(0.3 x1 + 0.8 x2))",
            network(deep),
        ),
        (
            "homogeneous",
            "Theorem 2",
            "A stable homogeneous map plus a bounded one",
            "1.2 x1 - 0.8 x2 - 1.2 relu(x1 - 1)",
            two_layer([[1, 0]], [-1.2], activation="relu", bias=[-1], shortcut=[1.2, -0.8]),
        ),
    ]
    for name, where, subject, formula, model in cases:
        yield claim(
            id=f"ergodic-{name}",
            where=where,
            says=f"{subject} is geometrically ergodic, so its law forgets the start.",
            quantity="verdict, by the laws after 400 steps from +50 and from -50",
            parameters=f"{formula} + e",
            printed="stationary",
            corrected=_other_verdict(model, "stationary"),
            measured=_simulated_verdict(model, rng),
        )
    growing = perceptron([1.1], activation="relu")
    path = simulate(growing, 200, [1e3], NOISE, rng)
    yield claim(
        id="theorem-needs-bounded-range",
        where="section 3",
        says="The result needs a bounded range: ReLU units without shortcuts can explode.",
        quantity="growth per step",
        parameters="1.1 relu(x1) + e",
        printed=stationarity(growing).growth or math.nan,
        measured=path[-1] / path[-2],
        tolerance=1e-6,
    )


def _other_verdict(model: Model, printed: str) -> str | None:
    verdict = stationarity(model, NOISE).verdict
    return None if verdict == printed else verdict


def _simulated_verdict(model: Model, rng: np.random.Generator) -> str:
    ends = (ensemble(model, 1, 1_000, [x, x], NOISE, rng, burn_in=400) for x in (50, -50))
    apart = law_distance(*ends)
    return "stationary" if apart.distances[0] < 1.2 * apart.floor else "non_stationary"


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
    spread = variance_growth(ensemble(PULLED_BACK, 400, 2_000, [0], NOISE, rng))
    yield claim(
        id="shortcuts-alone-decide",
        where="abstract, section 3",
        says="Only the shortcut weights determine whether the process is stationary.",
        quantity="power of time at which the variance grows; 1 for the shortcuts' random walk",
        parameters="x1 - 0.5 tanh(x1) + e",
        printed=1,
        corrected=stationarity(PULLED_BACK).integration_order,
        measured=spread.exponent,
        error=spread.error,
        tolerance=0.05,
        correction="True off the unit circle. With a root at 1 the bounded part decides.",
    )
    riding = two_layer([[1, -1]], [0.5], shortcut=[1, 0])
    spread = variance_growth(ensemble(riding, 400, 4_000, [0, 0], NOISE, rng))
    yield claim(
        id="fluctuations-about-a-walk",
        where="section 3",
        says="The network part can model non-linear fluctuations around a random walk.",
        quantity="power of time at which the variance grows",
        parameters="x1 + 0.5 tanh(x1 - x2) + e",
        printed=1,
        measured=spread.exponent,
        error=spread.error,
        tolerance=0.02,
    )


def _ergodicity(rng: np.random.Generator) -> Iterator[Claim]:
    variance = stationary_density(PULLED_BACK).variance or math.nan
    square, error = batch_mean(ensemble(PULLED_BACK, 1, 10_000, [5], NOISE, rng, burn_in=200) ** 2)
    yield claim(
        id="invariant-law",
        where="section 2",
        says="The law of an ergodic chain converges to the solution of the invariance equation.",
        quantity="mean square across paths at step 200, against the transfer operator",
        parameters="x1 - 0.5 tanh(x1) + e, from 5",
        printed=variance,
        measured=square,
        error=error,
        tolerance=0.05,
    )
    square, error = batch_mean(simulate(PULLED_BACK, 10**6, [0], NOISE, rng) ** 2)
    yield claim(
        id="one-path-shows-the-law",
        where="section 5",
        says="One long path displays the whole stationary law.",
        quantity="mean square along one path, against the transfer operator",
        parameters="x1 - 0.5 tanh(x1) + e, 1e6 steps",
        printed=variance,
        measured=square,
        error=error,
        tolerance=0.01,
    )
    spread = variance_growth(ensemble(PLAIN, 200, 2_000, [0, 0], NOISE, rng))
    yield claim(
        id="no-growing-variance",
        where="section 5",
        says="A network without shortcuts shows no growing variance.",
        quantity="power of time at which the variance grows",
        parameters=f"{_PLAIN} + e",
        printed=0,
        measured=spread.exponent,
        error=spread.error,
        tolerance=0.03,
    )
    paths = ensemble(perceptron([2]), 100_000, 32, [0], Gaussian(0.45), rng)
    early, middle, late = np.log([autocorrelation(p, 25)[[5, 15, 25]] for p in paths]).T
    ratio, error = batch_mean((early - middle) / (middle - late))
    yield claim(
        id="autocorrelation-decays-exponentially",
        where="section 5",
        says="The autocorrelations go to zero at an exponential rate.",
        quantity="their rate of decay over lags 5-15, divided by that over lags 15-25",
        parameters="tanh(2 x1) + 0.45 e",
        printed=1,
        measured=ratio,
        error=error,
        tolerance=0.05,
    )
