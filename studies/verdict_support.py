"""How often the best-supported long run is that of the process, on 500 of its values.

The right answer is what the process does without its noise. Every path starts afresh if it escapes.

Run from the project's root: python -m studies.verdict_support [first seed] [draws] [names ...]
"""

import sys
import time
from collections import Counter

import numpy as np

import sgen_theory as sg
from sgen_theory.analysis.support import fit_support

CYCLE, CHAOS, REST = ("periodic", "quasi_periodic"), ("chaotic",), ("fixed_point",)


def henon(x1, x2):
    return 1 - 1.4 * x1**2 + 0.3 * x2


def logistic(rate):
    return lambda x1, x2: rate * x1 * (1 - x1)


# The map, the sd of the noise in it and of the noise in its observation, and the right kinds.
PROCESSES = {
    "limit-cycle": (lambda x1, x2: np.tanh(1.2 * x1 - 1.4 * x2), 0.1, 0, CYCLE),
    "delayed-logistic": (lambda x1, x2: 2.1 * x1 * (1 - x2), 0.01, 0, CYCLE),
    "period-2": (logistic(3.2), 0.02, 0, CYCLE),
    "period-4": (logistic(3.5), 0.005, 0, CYCLE),
    "observed-sine": (None, 0, 0.3, CYCLE),
    "henon": (henon, 0.005, 0, CHAOS),
    "observed-henon": (henon, 0, 0.03, CHAOS),
    "logistic": (logistic(3.8), 0.01, 0, CHAOS),
    "observed-logistic": (logistic(3.9), 0, 0.015, CHAOS),
    "white": (lambda x1, x2: 0.0, 1, 0, REST),
    "ar1": (lambda x1, x2: 0.7 * x1, 1, 0, REST),
    "resonant-ar2": (lambda x1, x2: 1.6 * x1 - 0.9 * x2, 1, 0, REST),
}


def series(name, seed, count=500):
    """Return values of a process. The sine has a period from 5 to 40 steps, and any phase."""
    step, inside, outside, _ = PROCESSES[name]
    rng = np.random.default_rng([seed, *name.encode()])
    values = (
        [] if step else np.sin(2 * np.pi * (np.arange(count) / rng.uniform(5, 40) + rng.random()))
    )
    while len(values) < count:
        values = list(rng.uniform(0.2, 0.3, 2))
        for kick in inside * rng.standard_normal(count + 200):
            values.append(step(values[-1], values[-2]) + kick)
            if abs(values[-1]) > 1e3:
                values = []
                break
    return np.array(values[-count:]) + outside * rng.standard_normal(count)


def report(name, seeds):
    """Print one process's row."""
    right, start = PROCESSES[name][3], time.process_time()
    models = [sg.fit(series(name, seed)) for seed in seeds]
    middle = time.process_time()
    shares = [fit_support(model).shares for model in models]
    seconds = np.array([middle - start, time.process_time() - middle]) / len(seeds)
    best = [max(each, key=each.get) for each in shares]
    print(
        f"{name:18} {sum(kind in right for kind in best):3} of {len(seeds)}",
        f"{np.mean([sum(each[kind] for kind in right) for each in shares]):8.2f}",
        f"{sum(each['chaotic'] > 0.5 for each in shares):8} {seconds[0]:6.2f} {seconds[1]:6.2f} ",
        dict(Counter(kind for kind in best if kind not in right)) or "",
        flush=True,
    )


if __name__ == "__main__":
    first, draws = map(int, sys.argv[1:3] or (1000, 20))
    print(f"{'':18} {'right':>9}  support  chaotic  fit s  sup s  wrong kinds")
    for each in sys.argv[3:] or PROCESSES:
        report(each, range(first, first + draws))
