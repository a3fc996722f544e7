"""Networks of the reference cases, and passage times found without the library's simulation."""

import numpy as np
from scipy.special import ndtr

import sgen_theory as sg
from tests.support import noise_cases

QUANTITIES = "switch_two_modes", "switch_bias", "switch_parallel"
CASES = {case["id"]: case for quantity in QUANTITIES for case in noise_cases(quantity)}


def two_modes(N=60, K=(7, 19), tau=0.3, **second):
    return sg.perceptron(sg.fourier(N, K[0]) + sg.fourier(N, K[1], **second), 2 * (1 + tau) / N)


def reference(number):
    """The model and the noise of a case in noise.json."""
    p = CASES[number]["parameters"]
    if "M" in p:
        weights = (sg.fourier(p["M"], p["K1"]) + sg.fourier(p["M"], p["K2"])).values[:-1]
        model = sg.perceptron(weights, (1 + p["tau"]) / (p["M"] / 2 - 2))
    elif "K1" in p:
        model = two_modes(p["N"], (p["K1"], p["K2"]), p["tau"])
    else:
        model = sg.perceptron([1] * p["N"], (1 + p["tau"]) / p["N"])
    return model, sg.Gaussian(p["sigma"])


def agrees(found, expected, error=0.0):
    return abs(found.steps - expected) < 3.5 * np.hypot(found.error, error)


def one_lag_time(model, sigma, start, level, nodes=200):
    """The mean time to x <= level, from the integral equation, solved without subtraction."""
    x, w = np.polynomial.legendre.leggauss(nodes)
    half = (1.2 + 8 * sigma - level) / 2
    x, w = np.append(start, level + (x + 1) * half), np.append(0, w * half)
    means = model.evaluate(x[:, None])
    moves = w * np.exp(-0.5 * ((x - means[:, None]) / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
    exits, costs = ndtr((level - means) / sigma), np.ones(nodes + 1)
    for k in range(nodes, 0, -1):
        into = moves[:k, k] / (moves[k, :k].sum() + exits[k])
        moves[:k, :k] += np.outer(into, moves[k, :k])
        exits[:k] += into * exits[k]
        costs[:k] += into * costs[k]
    return costs[0] / exits[0]


def literal_times(model, sigma, history, passed, trials, seed=0):
    """Passage times by a plain loop. ``passed`` takes windows as rows, newest value first."""
    rng, windows = np.random.default_rng(seed), np.tile(np.asarray(history)[::-1], (trials, 1))
    times, step = [], 0
    while len(windows):
        new = model.evaluate(windows) + rng.normal(0, sigma, len(windows))
        windows, step = np.column_stack([new, windows[:, :-1]]), step + 1
        done = passed(windows)
        windows = windows[~done]
        times += [step] * int(done.sum())
    return np.mean(times), np.std(times) / np.sqrt(trials)
