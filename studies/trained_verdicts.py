"""The classifier against a million literal steps, on networks trained on the real series.

    python studies/trained_verdicts.py [networks] [seed]

Each network is an unregularised scikit-learn fit. The reference shares no code with the library:
it judges the second half of a plain loop, with an exponent from a twin path. Where it disagrees,
it is run for 30 times as long, and both of its answers are printed.
"""

import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numba
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

import sgen_theory as sg

SERIES = sorted((Path(__file__).parent.parent / "tests" / "data" / "series").glob("*.csv"))
ACTIVATIONS = ("tanh", "logistic", "relu")


@numba.njit
def step(lags, weights, bias, output, constant, kind):
    total = constant
    for unit in range(len(bias)):
        u = bias[unit]
        for j in range(len(lags)):
            u += weights[unit, j] * lags[j]
        value = np.tanh(u) if kind == 0 else 1 / (1 + np.exp(-u)) if kind == 1 else max(u, 0.0)
        total += output[unit] * value
    return total


@numba.njit
def shift_in(lags, value):
    for j in range(len(lags) - 1, 0, -1):
        lags[j] = lags[j - 1]
    lags[0] = value


@numba.njit
def literal(lags, steps, network):
    """Return the last 500,000 values, and the exponent over them from a path 1e-8 away."""
    lags, twin, path, growth = lags.copy(), lags.copy(), np.full(500_000, np.inf), 0.0
    for t in range(len(path) - steps, len(path)):
        if t == -10_000:
            twin = lags + 1e-8 * np.cos(np.arange(len(lags)) ** 2)
        shift_in(lags, step(lags, *network))
        if not abs(lags[0]) < 1e100:
            break
        if t >= -10_000:
            shift_in(twin, step(twin, *network))
            gap = max(np.sqrt(((twin - lags) ** 2).sum()), 1e-20)
            twin = lags + (twin - lags) * (1e-8 / gap)
        if t >= 0:
            path[t], growth = lags[0], growth + np.log(gap / 1e-8)
    return path, growth / len(path)


def reference(lags, steps, network):
    path, exponent = literal(lags, steps, network)
    if not np.abs(path).max() < 1e8:
        return "diverges", None
    if np.ptp(path[-10_000:]) < 1e-9:
        return "fixed_point", None
    end = path[-100_000:]
    for period in np.flatnonzero(np.abs(end[-2:-50_000:-1] - end[-1]) < 1e-8)[:200] + 1:
        if np.abs(end[period:] - end[:-period]).max() < 1e-8:
            return "periodic", int(period)
    return "chaotic" if exponent > 5e-5 else "quasi_periodic", None


def in_units(network, recent, centre, scale):
    weights, bias, output, constant, kind = network
    return sg.two_layer(
        weights / scale, output * scale, activation=ACTIVATIONS[kind],
        bias=bias - weights.sum(axis=1) * centre / scale, output_bias=centre + scale * constant,
        history=centre + scale * recent,
    )  # fmt: skip


def main(count=100, seed=0):
    warnings.simplefilter("ignore", ConvergenceWarning)
    rng, tally, slowest = np.random.default_rng(seed), Counter(), 0.0
    for draw in range(count):
        file = SERIES[draw % len(SERIES)]
        data = sg.read_series(file)
        lags, units, kind = int(rng.integers(2, 14)), int(rng.integers(2, 13)), draw % 3
        scaled = (data - data.mean()) / data.std()
        rows = np.lib.stride_tricks.sliding_window_view(scaled, lags + 1)
        fit = MLPRegressor(
            hidden_layer_sizes=(units,), activation=ACTIVATIONS[kind], solver="lbfgs", alpha=0,
            max_iter=200, random_state=int(rng.integers(2**31)),
        ).fit(rows[:, -2::-1], rows[:, -1])  # fmt: skip
        (weights, output), (bias, constant) = fit.coefs_, fit.intercepts_
        network = weights.T.copy(), bias, output[:, 0].copy(), float(constant[0]), kind
        found = []
        for unit in (1, 1e-6, 1e6):
            model = in_units(network, scaled[-lags:], unit * data.mean(), unit * data.std())
            start = time.process_time()
            result = sg.long_run(model)
            slowest = max(slowest, time.process_time() - start)
            found.append((result.kind, result.period))
        start = scaled[: -lags - 1 : -1].copy()
        expected = [reference(start, 10**6, network)]
        verdict = "undecided" if found[0][0] == "undecided" else "matches"
        if verdict == "matches" and found[0] != expected[0]:
            expected.append(reference(start, 3 * 10**7, network))
            verdict = "matches the longer run" if found[0] == expected[1] else "DIFFERS"
        rescaled = "" if found[0] == found[1] == found[2] else f"CHANGES WITH UNITS {found[1:]}"
        tally.update({verdict, found[0][0]} | ({"changes with units"} if rescaled else set()))
        shape = f"{file.stem} {lags}-{units}-1 {ACTIVATIONS[kind]}"
        print(draw, shape, found[0], expected, verdict, rescaled, flush=True)
    print(dict(tally), f"slowest {slowest:.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
