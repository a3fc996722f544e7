"""The stationary density of a one-lag network, from its transfer operator.

The density solves ``p(y) = integral f(y - g(x)) p(x) dx``, with f the noise's density. On a grid of
cells this is a finite Markov chain, whose error falls with the square of the cell's width.
"""

import math
from dataclasses import field

import numpy as np

from ...core.arrays import FloatArray, float_array, whole_number
from ...core.errors import SgenError
from ...core.records import Plottable
from ...model.network import Model, checked_model
from ...model.noise import Noise
from ..arithmetic.elimination import eliminate
from .verdict import noise_for, stationarity

MOST_CELLS = 3_000
_WORST_ERROR = 0.01
_MOST_WIDENINGS = 30


class Density(Plottable):
    """The stationary law as the probabilities of cells, in the data's units.

    Attributes:
        mean: The mean; ``None`` for heavy-tailed noise, where no grid holds the tails.
        variance: The variance, or ``None`` likewise.
        error: An estimate of the distribution function's largest error, from a grid half as fine.
        edges: The cells' edges.
        probabilities: The probability of each cell.
    """

    mean: float | None
    variance: float | None
    error: float
    edges: FloatArray = field(repr=False)
    probabilities: FloatArray = field(repr=False)

    @property
    def points(self) -> FloatArray:
        """The cells' centres."""
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def density(self) -> FloatArray:
        """The density at ``points``."""
        return self.probabilities / np.diff(self.edges)

    def cdf(self, values: FloatArray | float) -> FloatArray:
        """Return the probability of being at most ``values``.

        Args:
            values: A number or an array, in the data's units.

        Examples:
            >>> from sgen_theory import linear
            >>> round(float(stationary_density(linear([0.6]), cells=200).cdf(0)), 3)
            0.5
        """
        values = float_array(values, "values")
        return np.interp(values, self.edges, np.append(0, np.cumsum(self.probabilities)))


def stationary_density(model: Model, noise: Noise | None = None, cells: int = 800) -> Density:
    """Return the stationary law of a one-lag model, as the fixed point of its transfer operator.

    Args:
        model: A model of one lag that ``stationarity`` finds stationary.
        noise: Noise with a density; by default the model's own, or standard normal noise.
        cells: The size of the grid, from 100 to 3,000. Time grows as its cube. A grid that cannot
            resolve the noise is refused.

    Examples:
        >>> from sgen_theory import linear
        >>> round(stationary_density(linear([0.6])).variance, 6)  # 1 / (1 - 0.6^2)
        1.5625
    """
    if checked_model(model).lags != 1:
        raise SgenError(f"the transfer operator is for one lag, not {model.lags}; use simulate")
    cells = 2 * (whole_number(cells, "cells", 100, MOST_CELLS) // 2)
    noise = noise_for(model, noise)
    if not (noise.positive_density or (noise.is_uniform and noise.std)):
        raise SgenError("this noise has no density; give it a size, or a bandwidth if resampled")
    if (found := stationarity(model, noise)).verdict != "stationary":
        raise SgenError(f"there is no one stationary density to give: {found.reason}")
    edges, coarse = _wide_enough(model, noise, cells)
    fine = _invariant(_transitions(model, noise, edges))
    error = float(np.abs(np.cumsum(fine)[1::2] - np.cumsum(coarse)).max())
    heights = fine / np.diff(edges)
    widest = float(np.diff(edges)[heights > 0.01 * heights.max()].max())
    if not (error < _WORST_ERROR and widest < noise.spread):
        raise SgenError(f"{cells} cells do not resolve so small a noise; raise cells, or simulate")
    # A transform that stretches the upper tail puts weight where the grid has ended.
    tame = noise.exponential_moments and (model.transform is None or model.transform.power > 0)
    mean = variance = None
    if tame:  # Richardson's extrapolation removes the error of order width^2
        moments = 4 * _moments(model, edges, fine) - _moments(model, edges[::2], coarse)
        mean, variance = (moments / 3).tolist()
    edges = model.to_data(edges)
    kept = np.flatnonzero(np.isfinite(edges[1:]) & (edges[1:] > edges[:-1]))
    if fine[kept].sum() < 1 - 1e-6:
        raise SgenError("part of the law has no inverse under Box-Cox; remove the transform")
    return Density(mean, variance, error, np.append(edges[kept[0]], edges[kept + 1]), fine[kept])


def _wide_enough(model: Model, noise: Noise, cells: int) -> tuple[FloatArray, FloatArray]:
    """Return edges whose outer cells are all but empty, and the law on every second of them."""
    low, high = _core(model, noise)
    centre, core = (low + high) / 2, (high - low) / 2 + 4 * noise.spread
    steps = np.linspace(-1, 1, cells + 1)
    for widening in range(_MOST_WIDENINGS):
        if noise.exponential_moments:
            edges, empty = centre + core * 1.5**widening * steps, 1e-10
        else:
            edges, empty = centre + core * np.sinh((4 + widening) * steps), 1e-6
        coarse = _invariant(_transitions(model, noise, edges[::2]))
        if coarse[0] + coarse[-1] < empty:
            return edges, coarse
    raise SgenError("the stationary law is too wide for a grid; use simulate")


def _core(model: Model, noise: Noise) -> tuple[float, float]:
    """Return a range that holds the fixed points and two-cycles, each of which may hold mass."""
    shift = noise.mean if math.isfinite(noise.mean) else 0.0

    def step(x: FloatArray) -> FloatArray:
        return np.asarray(model.evaluate(x[:, None]) + shift)

    def rises(x: FloatArray) -> FloatArray:
        return np.asarray(step(step(x)) > x)

    start = step(np.zeros(1))[0]
    with np.errstate(all="ignore"):
        grid = start + noise.spread * np.sinh(np.linspace(-28, 28, 20_000))
        changes = np.flatnonzero(np.diff(rises(grid)))
        low, high = grid[changes], grid[changes + 1]
        for _ in range(40):
            middle = (low + high) / 2
            same = rises(middle) == rises(low)
            low, high = np.where(same, middle, low), np.where(same, high, middle)
    return (float(low.min()), float(high.max())) if low.size else (start, start)


def _transitions(model: Model, noise: Noise, edges: FloatArray) -> FloatArray:
    """Return the chance of going from each cell to each. The outer cells take what lies beyond."""
    centres = (edges[1:] + edges[:-1]) / 2
    gaps = edges - model.evaluate(centres[:, None])[:, None]
    gaps[:, 0], gaps[:, -1] = -np.inf, np.inf
    below, above = noise.cdf(gaps), noise.mirrored().cdf(-gaps)
    # Each tail is differenced where it is small, which keeps the chance of a rare crossing.
    return np.maximum(np.where(below[:, 1:] < 0.5, np.diff(below), -np.diff(above)), 0)


def _invariant(chances: FloatArray) -> FloatArray:
    """Return the invariant law, with the right shares for wells behind high barriers."""
    order = np.argsort(-chances.sum(axis=0), kind="stable")  # cells never reached go first
    table, weights = eliminate(chances[np.ix_(order, order)]), np.ones(len(chances))
    with np.errstate(all="ignore"):
        for k in range(1, len(chances)):
            weights[k] = weights[:k] @ table[:k, k]
        weights /= weights.sum()
    if not np.isfinite(weights).all():
        raise SgenError("the noise is too small to connect the cells; raise cells, or simulate")
    return weights[np.argsort(order)]


def _moments(model: Model, edges: FloatArray, chances: FloatArray) -> FloatArray:
    points = model.to_data((edges[1:] + edges[:-1]) / 2)
    mean = chances @ points
    return np.array([mean, chances @ (points - mean) ** 2])
