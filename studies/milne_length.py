"""The two constants of `theory/noise/memory.py`, from the recursion y = mean(last N) + noise.

The window's mean z plus a weighted sum of the window is a martingale Y, which diffuses exactly as
the theory assumes. When z first reaches a level, Y is past it by a length l on average, so by
Wald's identity the level acts as if it lay l further off. The recursion has no preferred level,
which lets one long run serve for all trials.

    python studies/milne_length.py
"""

import numba
import numpy as np

TRIALS, DISTANCE = 100_000, 3.5


@numba.njit
def lengths(size: int, rng: np.random.Generator) -> np.ndarray:
    """Return l for each trial, in units of sigma/sqrt(N)."""
    unit, window, found = size**-0.5, np.zeros(size), np.empty(TRIALS)
    mean, martingale, oldest = 0.0, 0.0, 0
    for trial in range(TRIALS):
        level, reached = martingale - DISTANCE * unit, False
        while not reached:
            kick = rng.standard_normal()
            value = mean + kick
            mean += (value - window[oldest]) / size
            window[oldest], oldest = value, (oldest + 1) % size
            martingale += 2 * kick / (size + 1)
            level = max(level, martingale - DISTANCE * unit)
            reached = mean <= level
        found[trial] = (level - martingale) / unit
    return found


if __name__ == "__main__":
    sizes, means = np.array([50, 100, 400, 1600]), []
    for size in sizes:
        found = lengths(size, np.random.default_rng(size))
        means.append(found.mean())
        print(f"N = {size:4}: l = {found.mean():.4f} +- {found.std() / TRIALS**0.5:.4f}")
    overshoot, limit = np.polyfit(sizes**-0.5, means, 1)
    print(f"l = {limit:.3f} + {overshoot:.2f}/sqrt(N)")
