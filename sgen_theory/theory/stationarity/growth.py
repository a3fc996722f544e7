"""Directions in which the homogeneous part H of a ReLU network grows, found and then checked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import FloatArray, generator
from .ramps import Ramps

CLEARANCE = 1e-9
_STARTS = 24
_STEPS = 210
_MOST_TRIED = 3
_MOST_LAGS = 300
_SQUARINGS = 26


class Search(NamedTuple):
    """The fastest growth per step seen, and the rate and period of a ray that proves growth."""

    seen: float
    rate: float | None = None
    period: int | None = None


def search(ramps: Ramps) -> Search:
    """Run the power method for H from fixed starts, and check the cycles of pieces it ends in."""
    states = generator(0).standard_normal((_STARTS, ramps.lags))
    states[:2] = np.array([[1.0], [-1.0]]) * (1 + 0.01 * states[:2])
    steps = _STEPS + 2 * min(ramps.lags, _MOST_LAGS)
    logs, patterns = np.zeros(_STARTS), []
    for step in range(steps):
        states, inputs = ramps.step(states)
        sizes = np.abs(states).max(axis=1, keepdims=True) + 1e-300
        states /= sizes
        if step >= steps // 3:
            logs += np.log(sizes[:, 0])
            patterns.append(inputs > 0)
    rates = np.nan_to_num(np.exp(logs / len(patterns)))
    history = np.array(patterns)
    for start in np.argsort(-rates)[:_MOST_TRIED]:
        cycle = _final_cycle(history[:, start]) if rates[start] > 1 else None
        if cycle is not None and (rate := _ray_rate(ramps, cycle, states[start])):
            return Search(float(rates.max()), rate, len(cycle))
    return Search(float(rates.max()))


def _final_cycle(patterns: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
    for period in range(1, len(patterns) // 2):
        window = max(period, len(patterns) // 4)
        if np.array_equal(patterns[-window:], patterns[-window - period : -period]):
            return patterns[-period:]
    return None


def _ray_rate(ramps: Ramps, cycle: NDArray[np.bool_], state: FloatArray) -> float | None:
    """Return the growth per step of a ray that repeats this cycle of pieces, if it attracts.

    The ray must be an eigenvector of the cycle's product M that no other direction outgrows, and
    lie strictly inside each piece. Noise then shrinks relative to a path that starts far along it.
    """
    if ramps.lags > _MOST_LAGS:
        return None
    pieces = [ramps.piece(active) for active in cycle]
    product = identity = np.eye(ramps.lags)
    for gradient, _ in pieces:
        product = np.vstack([gradient @ product, product[:-1]])
    if not np.isfinite(product).all():
        return None
    factor = float(np.abs(np.linalg.eigvals(product)).max())
    if factor <= 1 + CLEARANCE:
        return None
    scaled = product / factor
    powers = np.linalg.matrix_power(np.array([scaled, (scaled + identity) / 2]), 2**_SQUARINGS)
    ray = powers[1] @ state  # the average of the powers projects on the eigenvalue 1
    size = np.abs(ray).max()
    bounded = np.abs(powers[0]).max() < 1e4
    if not (bounded and size > 1e-6 and np.abs(scaled @ ray - ray).max() < 1e-11 * size):
        return None
    for active, (gradient, rows) in zip(cycle, pieces, strict=True):
        clear = 1e-7 * np.abs(rows).sum(axis=1) * np.abs(ray).max()
        if not (np.where(active, 1, -1) * (rows @ ray) >= clear).all():
            return None
        ray = np.concatenate([[gradient @ ray], ray[:-1]])
    return float(factor ** (1 / len(cycle)))
