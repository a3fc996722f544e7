"""Section 4: integrated and fractionally integrated models."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import binom, gamma

from ...core.arrays import FloatArray, generator
from ...measure.batches import batch_mean
from ...model.families import linear, two_layer
from ...model.network import Model
from ...simulation.paths import ensemble, simulate
from ...theory.stationarity.fractional import fractional_difference
from ...theory.stationarity.integration import on_levels
from ..ledger import LEISCH, Claim
from .stationarity import NOISE, variance_power

INNER = two_layer([[1, -0.5, 0.2], [0.3, 0.8, -0.6]], [0.7, -0.4], bias=[0.2, -0.4])

claim = partial(Claim, paper=LEISCH, where="section 4", notebook="12_stationarity")


def claims(seed: int) -> Iterator[Claim]:
    """Yield the claims. The models are the library's; the filters are typed from the paper."""
    rng = generator(seed)
    for group in (_differences, _levels, _fractional):
        yield from group(rng)


def _equation_12(k: int) -> FloatArray:
    return np.array([(-1) ** n * math.comb(k, n) for n in range(k + 1)], float)


def _equation_13(k: float, last: int) -> FloatArray:
    n = np.arange(last + 1)
    return np.asarray(gamma(n - k) / (gamma(-k) * gamma(n + 1)))


def _lagged(series: FloatArray, lags: int) -> FloatArray:
    return sliding_window_view(series[:-1], lags)[:, ::-1]


def _response(model: Model, steps: int) -> FloatArray:
    """Return the path after a unit shock."""
    return simulate(model, steps, np.eye(model.lags)[-1])


def level_form_gap(inner: Model, k: int, rng: np.random.Generator) -> float:
    """Return by how much the k-th differences of the level form's path miss ``inner``'s rule."""
    start = rng.normal(size=inner.lags + k)
    path = np.append(start, simulate(on_levels(inner, k), 30, start))
    changes = np.convolve(path, _equation_12(k), "valid")
    return float(abs(changes[inner.lags :] - inner.evaluate(_lagged(changes, inner.lags))).max())


def _differences(rng: np.random.Generator) -> Iterator[Claim]:
    for k in (1, 2, 3):
        paths = ensemble(on_levels(linear([0]), k), 200, 1000, np.zeros(k + 1), NOISE, rng)
        square, error = batch_mean((sliding_window_view(paths, k + 1, 1) @ _equation_12(k)) ** 2)
        yield claim(
            id=f"difference-of-order-{k}",
            where=f"eq. {9 + k}",
            says=f"The difference of order {k} turns noise integrated to order {k} into noise.",
            quantity="mean square of the differences",
            parameters="standard normal noise",
            printed=1,
            measured=square,
            error=error,
        )
    yield claim(
        id="order-up-to-p",
        says="A network of p lags can model series that are integrated up to order p.",
        quantity="power of time at which the variance grows, 2p - 1 at order p",
        parameters="2 x1 - x2 + e",
        printed=3,
        **variance_power(linear([2, -1]), rng),
        tolerance=0.02,
    )
    walk = simulate(linear([1], 0.5), 2000, [0], NOISE, rng)
    (fitted, later), (_, differenced) = (_errors(s, rng) for s in (walk, np.diff(walk)))
    yield claim(
        id="poor-out-of-sample",
        says="Without shortcuts a network can mimic a non-stationary series for a while, but "
        "predicts it poorly out of sample. Differencing first is one remedy.",
        quantity="whether the rms error is under 1.5 in sample, over 15 later, and under 1.5 later "
        "on differences",
        parameters="x1 + 0.5 + e; 20 tanh units, with the output fitted to 400 of 2000 values",
        printed="yes",
        measured="yes" if max(fitted, differenced) < 1.5 and later > 15 else "no",
    )


def _errors(series: FloatArray, rng: np.random.Generator) -> tuple[float, float]:
    """Fit the output of a bounded network. Return its one-step rms error in and out of sample."""
    past, future = series[:-1, None], series[1:]
    scale, middle = past[:400].std(), past[:400].mean()
    slopes = rng.normal(size=20) / scale
    hidden = np.tanh((past - middle) * slopes + rng.normal(size=20))
    output = np.linalg.solve(
        hidden[:400].T @ hidden[:400] + 1e-3 * np.eye(20), hidden[:400].T @ future[:400]
    )
    squares = (hidden @ output - future) ** 2
    return math.sqrt(np.mean(squares[:400])), math.sqrt(np.mean(squares[400:]))


def _levels(rng: np.random.Generator) -> Iterator[Claim]:
    parameters = "two tanh units, p = 3, k = 2"
    yield claim(
        id="level-form-exists",
        says="A network on p lags of the k-th differences is always one on p + k levels.",
        quantity="largest miss of the first one's rule by the second one's differenced path",
        parameters=f"{parameters}, 30 steps",
        printed=0,
        measured=level_form_gap(INNER, 2, rng),
        tolerance=1e-10,
    )
    # Beside a lag of 1e12 the bounded part is invisible, and the next value shows its shortcut.
    seen = [simulate(on_levels(INNER, 2), 1, 1e12 * row)[0] / 1e12 for row in np.eye(5)[::-1]]
    yield claim(
        id="level-form-shortcuts",
        says="For p > k, the shortcuts on levels are signed binomial coefficients up to lag k.",
        quantity="largest distance of a measured shortcut from (2, -1, 0, 0, 0)",
        parameters=parameters,
        printed=0,
        measured=abs(np.append(-_equation_12(2)[1:], [0, 0, 0]) - seen).max(),
        tolerance=1e-10,
    )


def _fractional(rng: np.random.Generator) -> Iterator[Claim]:
    fractional = partial(claim, where="section 4.1")
    yield fractional(
        id="fractional-series",
        where="eq. 13",
        says="The fractional difference of order k is the Taylor series of (1 - z)^k.",
        quantity="response at lag 20 with eq. 13 as shortcuts, against the term of (1 - z)^-k",
        parameters="k = 0.4, 20 lags",
        printed=binom(-0.4, 20),
        measured=_response(linear(-_equation_13(0.4, 20)[1:]), 20)[-1],
        tolerance=1e-12,
    )
    model = fractional_difference(0.9, 200).model()
    yield fractional(
        id="fractional-self-similar",
        says="A series of order k between 0.5 and 1 is self-similar.",
        quantity="power of time at which the variance grows, 2k - 1",
        parameters="k = 0.9, over as many steps as there are lags, 200",
        printed=2 * 0.9 - 1,
        **variance_power(model, rng, 200, 8000),
        tolerance=0.02,
    )
    early, middle, late = np.log(_response(model, 200)[[49, 99, 199]])
    yield fractional(
        id="fractional-long-memory",
        says="Such a series has long memory.",
        quantity="fall of a shock's logarithm over lags 100-200, divided by that over 50-100: "
        "1 for a power law, 2 for an exponential",
        parameters="k = 0.9, 200 lags",
        printed=1,
        measured=(middle - late) / (early - middle),
        tolerance=0.02,
    )
    shock = np.append(1, _response(fractional_difference(0.3, 10).model(), 10))
    yield fractional(
        id="fractional-by-shortcuts",
        says="A network with p shortcuts can approximate that series up to its first p terms.",
        quantity="largest value that eq. 13 leaves of a shock's response, up to lag p",
        parameters="k = 0.3, p = 10",
        printed=0,
        measured=abs(np.convolve(shock, _equation_13(0.3, 10))[1:11]).max(),
        tolerance=1e-12,
    )
    start = rng.normal(size=11)
    path = np.append(start, simulate(fractional_difference(1.4, 11).model(), 30, start))
    yield fractional(
        id="fractional-above-one",
        says="Above order 1, take whole differences first and the series for the remainder.",
        quantity="largest value that eq. 10 and then eq. 13 leave of a noise-free path",
        parameters="k = 1.4, p = 11",
        printed=0,
        measured=abs(np.convolve(np.diff(path), _equation_13(0.4, 10), "valid")).max(),
        tolerance=1e-12,
    )
