"""The constants of `theory/noise/memory.py`, from the recursion y = mean(last N) + noise.

The window's mean z plus a weighted sum of the window is a martingale Y, which diffuses exactly as
the theory assumes. When z first reaches a level, Y is past it by a length l on average, so by
Wald's identity the level acts as if it lay l further off. The recursion has no preferred level,
which lets one long run serve for all trials.

At a saddle the recursion is y = g mean + noise, with g > 1. Its growing direction Y sets the chance
q of going over. Paths are conditioned on going over, and the mean of 1/q where z first reaches 0
is the number of first arrivals for each passage. That gives l at the slope g.

    python studies/milne_length.py
"""

import math

import numba
import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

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


@numba.njit
def arrivals(size: int, slope: float, growth: float, rng: np.random.Generator) -> float:
    """Return the first arrivals of z at the saddle, for each passage over it."""
    width, total, trials = (growth**2 - 1) ** -0.5, 0.0, TRIALS // 5
    for _ in range(trials):
        # One kick starts Y far away. The window has forgotten it by the time Y arrives.
        window, oldest, growing = np.zeros(size), 0, -1e4 * width
        window[-1], mean = growing, growing / size
        while mean < 0:
            u = growing / width
            pull = -u  # the slope of ln q, far from the saddle
            if u > -30:
                pull = math.exp(-u * u / 2) / math.erfc(-u / 2**0.5) / (math.pi / 2) ** 0.5
            kick = rng.standard_normal() + pull / width
            value = slope * mean + kick
            mean += (value - window[oldest]) / size
            window[oldest], oldest = value, (oldest + 1) % size
            growing = growth * growing + kick
        total += 2 / math.erfc(-growing / width / 2**0.5)
    return total / trials


def saddle_length(size: int, slope: float) -> float:
    """Return l at a saddle, in units of sigma/sqrt(N)."""
    ages = np.arange(1.0, size + 1)
    growth = brentq(lambda m: slope * np.mean(m**-ages) - 1, 1, 2, xtol=1e-15)
    share = 1 / arrivals(size, slope, growth, np.random.default_rng(size))
    return ndtri(share) / math.sqrt(slope - 1)


if __name__ == "__main__":
    sizes, means = np.array([50, 100, 400, 1600]), []
    for size in sizes:
        found = lengths(size, np.random.default_rng(size))
        means.append(found.mean())
        print(f"N = {size:4}: l = {found.mean():.4f} +- {found.std() / TRIALS**0.5:.4f}")
    overshoot, limit = np.polyfit(sizes**-0.5, means, 1)
    print(f"l = {limit:.3f} + {overshoot:.2f}/sqrt(N)")
    # At larger slopes the window remembers how the path began, and l is no longer universal.
    excesses = np.array([0.25, 0.5])
    ratios = np.array([means[2] / saddle_length(400, 1 + excess) for excess in excesses])
    print(f"l(1)/l(g) at g = {1 + excesses}: {ratios.round(3)}")
    print(f"l(1)/l(g) = 1 + {np.mean((ratios - 1) / excesses):.2f} (g - 1)")
