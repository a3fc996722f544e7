"""Predicted passage times of random networks, beside a plain simulation.

    python studies/passage_draws.py switch|level SEED COUNT
    python studies/passage_draws.py speed SEED COUNT [LAGS]

A network has 2 to 50 lags, one or two hidden layers of 2 to 6 units, and one of six activations.
For a switch it has two stable fixed points and no other attractor that was found; for a level it
has one. The noise is set for a barrier of 7 to 8.5. The simulation is a literal compiled loop that
shares nothing with the library. It stops after 100 passages, or after 10 million steps.
``speed`` only times the switches, by default at 25 lags, and a fixed NumPy job beside them.
"""

import math
import sys
import time
from itertools import pairwise

import numba
import numpy as np

import sgen_theory as sg
from sgen_theory.theory.noise.paths import question
from sgen_theory.theory.noise.paths.events import Threshold
from sgen_theory.theory.noise.paths.kicks import kicks_for
from sgen_theory.theory.noise.paths.search import Search

ACTIVATIONS = ("tanh", "logistic", "u/sqrt(1 + u**2)", "softplus", "silu", "relu")
PASSAGES, MOST_STEPS, LANES = 100, 10_000_000, 64


@numba.njit(fastmath=True, inline="always")
def exponential(u):
    """Return exp(u) to 1e-6 by plain arithmetic, which the compiler runs on many lanes at once."""
    x = min(max(u, -20.0), 20.0) / 64
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(6):
        y *= y
    return y


@numba.njit(fastmath=True, error_model="numpy")
def layer(weights, bias, inputs, out, kind):
    for i in range(len(bias)):
        u = out[i]
        u[:] = bias[i]
        for j in range(len(inputs)):
            for k in range(LANES):
                u[k] += weights[i, j] * inputs[j, k]
        if kind == 0:
            for k in range(LANES):
                u[k] = 1 - 2 / (1 + exponential(2 * u[k]))
        elif kind == 1:
            for k in range(LANES):
                u[k] = 1 / (1 + exponential(-u[k]))
        elif kind == 2:
            for k in range(LANES):
                u[k] /= math.sqrt(1 + u[k] ** 2)
        elif kind == 3:
            for k in range(LANES):
                u[k] = max(u[k], 0) + math.log(1 + exponential(-abs(u[k])))
        elif kind == 4:
            for k in range(LANES):
                u[k] /= 1 + exponential(-u[k])
        elif kind == 5:
            for k in range(LANES):
                u[k] = max(u[k], 0)


@numba.njit(fastmath=True)
def simulated(weights, biases, kinds, start, level, span, sigma, rng):
    """Return the steps taken and the passages seen. A lane starts again after each passage."""
    lags, sign = weights[0].shape[1], np.sign(level - start)
    ring, total = np.full((2 * lags, LANES), start), np.full(LANES, span * start)
    outs, passages, t = [np.empty((len(bias), LANES)) for bias in biases], 0, 0
    while passages < PASSAGES and t * LANES < MOST_STEPS:
        at = -t % lags
        signal = ring[at : at + lags]
        for i in range(len(outs)):
            layer(weights[i], biases[i], signal, outs[i], kinds[i])
            signal = outs[i]
        new = (at - 1) % lags
        for k in range(LANES):
            x = signal[0, k] + sigma * rng.standard_normal()
            total[k] += x - ring[at + span - 1, k]
            ring[new, k] = ring[new + lags, k] = x
            if sign * (total[k] / span - level) > 0:
                ring[:, k], total[k], passages = start, span * start, passages + 1
        t += 1
    return t * LANES, passages


def drawn(rng, bistable, lags=None):
    """Return a network's layers. Unbounded units are followed by a tanh layer in a switch."""
    lags = lags or round(math.exp(rng.uniform(math.log(2), math.log(50))))
    kind = rng.integers(6)
    kinds = [kind] * rng.integers(1, 3)
    if bistable and kind >= 3:
        kinds = [kind, 0]
    sizes = [lags, *rng.integers(2, 7, len(kinds)), 1]
    weights = [rng.normal(size=(b, a)) / math.sqrt(a) for a, b in pairwise(sizes)]
    weights[0] = rng.uniform(0.3, 1) * weights[0] + 2 * rng.normal(size=(sizes[1], 1)) / lags
    biases = [0.3 * rng.normal(size=size) for size in sizes[1:]]
    gain = rng.uniform(1, 2) if bistable else rng.uniform(0.6, 1.4)
    for i, each in enumerate(kinds):
        weights[i + 1] *= gain ** (1 / len(kinds)) * (4 if each == 1 else 1)
        biases[i + 1] -= weights[i + 1].sum(axis=1) / 2 * (each == 1)
    return tuple(weights), tuple(biases), np.array([*kinds, 6])


def case(rng, bistable, lags=None, hidden=None):
    """Draw until the attractors are right, and return the layers, the model and the passage."""
    while True:
        layers = drawn(rng, bistable, lags)
        if hidden not in (None, len(layers[2]) - 1):
            continue
        names = [(*ACTIVATIONS, "identity")[kind] for kind in layers[2]]
        model = sg.network([sg.layer(*row) for row in zip(*layers[:2], names, strict=True)])
        line = np.linspace(-12, 12, 481)
        excess = model.evaluate(np.outer(line, np.ones(model.lags))) - line
        if np.sum(np.diff(np.sign(excess)) != 0) != (3 if bistable else 1):
            continue
        try:
            asked = question(model, None, None, None if bistable else 1e9)
        except sg.SgenError:
            continue
        if len(asked.others) != bistable or any(
            a.period != 1 for a in [asked.start, *asked.others]
        ):
            continue
        start = float(asked.start.values[0])
        level = start + rng.choice([-1, 1]) * rng.uniform(0.5, 2)
        level, span = (float(asked.target.values[0]), model.lags) if bistable else (level, 1)
        try:
            search = Search(asked.start, asked.others, kicks_for(sg.Gaussian(0.02)))
        except sg.SgenError:
            continue
        routes = search.to_threshold(Threshold(span, level, np.sign(level - start)))
        routes += search.exits() if bistable else []
        sigma = 0.02 * math.sqrt(min(route.barrier for route in routes) / rng.uniform(7, 8.5))
        return layers, model, names[0], (start, level, span, sigma)


def main(event, seed, count):
    rows = []
    for draw in range(count):
        rng = np.random.default_rng([seed, draw])
        layers, model, name, passage = case(rng, event == "switch")
        options = {} if event == "switch" else {"level": passage[1]}
        label = f"{draw:3} N={model.lags:<2} hidden={len(layers[2]) - 1} {name[:8]:8}"
        began = time.process_time()
        try:
            found = sg.passage_time(model, sg.Gaussian(passage[3]), **options)
        except sg.SgenError as error:
            print(label, "refused:", str(error)[:70], flush=True)
            continue
        seconds = time.process_time() - began
        steps, passages = simulated(*layers, *passage, rng)
        if max(passages, steps / found.steps) < 10:
            print(label, f"T={float(found.steps):.2e} is too long to check; {passages} passages")
            continue
        ratio, error = float(found.steps) * passages / steps, max(passages, 1) ** -0.5
        rows.append((ratio, error, seconds))
        miss = "!" if abs(ratio - 1) > 0.15 + 2 * error else ""
        print(
            f"{label} B={found.barrier:.1f} T={float(found.steps):.2e} {ratio:.2f}({error:.2f}) "
            f"own error {found.relative_error:.3f} {seconds:.2f} s {miss}",
            flush=True,
        )
    ratios, errors, times = np.array(rows).T
    print(
        f"checked {len(rows)} of {count}; within 15% plus two errors: "
        f"{np.sum(np.abs(ratios - 1) <= 0.15 + 2 * errors)}; ratios {ratios.min():.2f} to "
        f"{ratios.max():.2f}, median {np.median(ratios):.2f}; error {np.median(errors):.2f}; "
        f"seconds: median {np.median(times):.2f}, most {times.max():.2f}"
    )


def speed(seed, count, lags=25):
    times, refused = [], 0
    for draw in range(count):
        _, model, _, passage = case(np.random.default_rng([seed, draw]), True, lags)
        began = time.process_time()
        try:
            sg.passage_time(model, sg.Gaussian(passage[3]))
        except sg.SgenError:
            refused += 1
        times.append(time.process_time() - began)
    weights, windows, began = np.ones((5, 25)), np.ones((25, 100)), time.process_time()
    for _ in range(50_000):
        np.tanh(weights @ windows + 1)
    print(
        f"CPU seconds: {np.sort(times).round(2)}; median {np.median(times):.2f}; {refused} refused;"
        f" the fixed NumPy job: {time.process_time() - began:.2f}"
    )


if __name__ == "__main__":
    task, numbers = sys.argv[1], map(int, sys.argv[2:])
    speed(*numbers) if task == "speed" else main(task, *numbers)
