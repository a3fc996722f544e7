"""How often the default 95% interval covers simulated autoregressions and random walks.

Run from the project's root: python -m studies.simulated_coverage [DRAWS] [SEED] [--linear]
Each draw's coverage is the probability of its interval under the true process.
"""

import sys

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm

import sgen_theory as sg

STEPS = np.array([1, 6, 12])
# (weights, constant), with standard normal noise.
PROCESSES = {
    "white noise": ([0.0], 0.0),
    "0.6 x1": ([0.6], 0.0),
    "0.9 x1": ([0.9], 0.0),
    "-0.7 x1": ([-0.7], 0.0),
    "1.3 x1 - 0.7 x2": ([1.3, -0.7], 0.0),
    "random walk": ([1.0], 0.0),
    "walk with drift 0.3": ([1.0], 0.3),
    "walk from 100": ([1.0], 0.0),
}


def coverage(name, length, rng, **options):
    """Fit one draw; return the true probability of its intervals at ``STEPS``."""
    weights, constant = PROCESSES[name]
    polynomial, burn_in = np.r_[1, -np.array(weights)], 0 if sum(weights) == 1 else 100
    kicks = np.r_[rng.standard_normal(burn_in + length), np.zeros(STEPS[-1])] + constant
    values = lfilter([1], polynomial, kicks)[burn_in:] + 100 * name.endswith("100")
    ahead = sg.forecast(sg.fit(values[:length], **options), STEPS[-1], paths=2000)
    spread = np.sqrt(np.cumsum(lfilter([1], polynomial, np.eye(STEPS[-1])[0]) ** 2))
    lower, upper = (norm.cdf(end, values[length:], spread) for end in (ahead.lower, ahead.upper))
    return (upper - lower)[STEPS - 1]


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[1:] if word.isdigit()]
    draws, seed = (*numbers, *(100, 0)[len(numbers) :])
    rng, hidden = np.random.default_rng(seed), 0 if "--linear" in sys.argv else None
    print(f"{'values':20}", *(f"{length:>16}" for length in (25, 50, 100, 1000)))
    for name in PROCESSES:
        cells = []
        for length in (25, 50, 100, 1000):
            count = draws if length < 1000 else max(draws // 5, 1)
            shares = np.mean([coverage(name, length, rng, hidden=hidden) for _ in range(count)], 0)
            cells.append(" ".join(f"{100 * share:.1f}" for share in shares).rjust(16))
        print(f"{name:20}", *cells, flush=True)
