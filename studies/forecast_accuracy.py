"""Held-out accuracy of the default fit: beside R on real series, and on non-linear processes.

Run from the project's root: python -m studies.forecast_accuracy [real | processes]
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import sgen_theory as sg

SERIES = Path(__file__).parent.parent / "tests" / "data" / "series"
PROCESSES = {
    "Henon": (lambda x1, x2: 1 - 1.4 * x1**2 + 0.3 * x2, 0.003),
    "threshold": (lambda x1, x2: 0.7 * x1 if x1 < 0 else -0.6 * x1, 1.0),
    "tanh": (lambda x1, x2: np.tanh(2 * (0.5 * x1 - x2)), 0.05),
}


def held_out(values, period, paths=2000):
    """Return the RMSE at one step and over steps 1-12, and which one-step intervals cover."""
    train = int(0.8 * len(values))
    model = sg.fit(values[:train], period)
    origins = range(train, len(values))
    ahead = [sg.forecast(model, 12, values[:t], paths=paths, seed=t) for t in origins]
    means, truth = np.array([each.mean for each in ahead]), values[train:]
    blocks = np.lib.stride_tricks.sliding_window_view(truth, 12)
    errors = truth - means[:, 0], blocks - means[: len(blocks)]
    inside = [each.lower[0] <= x <= each.upper[0] for each, x in zip(ahead, truth, strict=True)]
    return [np.sqrt(np.mean(part**2)) for part in errors], inside


def real_series(folder, paths=2000):
    """Print each series; return the geometric mean ratios to nnetar and AR, and the coverage."""
    ratios, covered = [], []
    print(f"{folder.name:16} nnetar:1  1-12  linear:1  1-12  coverage")
    for name, peers in json.loads((folder / "baseline.json").read_text())["series"].items():
        ours, inside = held_out(sg.read_series(folder / f"{name}.csv"), peers["period"], paths)
        theirs = [[peers[p]["rmse_1"], peers[p]["rmse_h1_to_12"]] for p in ("nnetar", "ar_ols")]
        ratios.append(np.divide(ours, theirs))
        covered += inside
        print(f"{name:16}", *(f"{r:7.3f}" for r in ratios[-1].flat), f"{np.mean(inside):9.1%}")
    means = np.exp(np.log(ratios).mean(axis=0))
    print(f"{'all':16}", *(f"{r:7.3f}" for r in means.flat), f"{np.mean(covered):9.1%}\n")
    return means, np.mean(covered)


def draw(name, count, rng):
    """Return a path of a process, and its noise. A path that escapes is drawn again."""
    step, sigma = PROCESSES[name]
    while True:
        noise, values = sigma * rng.standard_normal(count + 100), [0.1, 0.1]
        for kick in noise:
            values.append(step(values[-1], values[-2]) + kick)
            if abs(values[-1]) > 10:
                break
        else:
            return np.array(values[-count:]), noise[-count:]


def process_ratio(name, seed):
    """Fit 800 of 1,000 points; return the error on the rest over the noise that they were given."""
    values, noise = draw(name, 1000, np.random.default_rng(seed))
    model = sg.fit(values[:800])
    means = [
        sg.forecast(model, 1, values[:t], paths=2000, seed=t).mean[0] for t in range(800, 1000)
    ]
    return np.sqrt(np.mean((values[800:] - means) ** 2) / np.mean(noise[800:] ** 2)), model


if __name__ == "__main__":
    if "processes" not in sys.argv:
        real_series(SERIES)
        real_series(SERIES / "confirmation")
    for name in PROCESSES if "real" not in sys.argv else ():
        for seed in range(10):
            start = time.process_time()
            ratio, model = process_ratio(name, seed)
            spent = time.process_time() - start
            print(f"{name} {seed}: {ratio:.3f} in {spent:.1f} s; {dict(model.notes)['network']}")
