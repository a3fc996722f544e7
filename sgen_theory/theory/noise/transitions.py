"""One step of a noisy map as a matrix between quadrature nodes, and the mean time to leave it.

Everything is done by adding, multiplying and dividing positive numbers, so a time of 1e1000 steps
is as accurate as one of 10.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from ...core.arrays import FloatArray
from ...core.exact import to_float
from ...model.noise import Gaussian, Noise, Resampled, StudentT, Uniform

# States removed between two matrix products. Few enough that, in logarithms, the chances that
# matter differ by less than the range of float64 within a block.
_BLOCK = 16


def panel_nodes(edges: FloatArray, order: int) -> tuple[FloatArray, FloatArray]:
    """Return Gauss's nodes and weights on the panels between ``edges``, along a new last axis."""
    nodes, weights = legendre.leggauss(order)
    half = np.diff(edges)[..., None] / 2
    return edges[..., :-1, None] + half * (1 + nodes), half * weights


def noise_scale(noise: Noise) -> float:
    """Return the length over which the noise's density changes."""
    if isinstance(noise, StudentT):
        return to_float(noise.scale) * min(1.0, math.sqrt(to_float(noise.df)) / 3)
    return to_float(noise.bandwidth) if isinstance(noise, Resampled) else noise.std


def log_time(
    noise: Noise, step: Callable[[Any], Any], edges: FloatArray, order: int, start: float
) -> float:
    """Return ln of the mean number of steps of y = step(x) + noise from ``start`` to y <= edges[0].

    It solves t(x) = 1 + integral of p(y - step(x)) t(y) dy on panels of ``order`` nodes.
    """
    nodes, weights = (part.ravel() for part in panel_nodes(edges, order))
    # The start is a state of its own, to which nothing returns.
    means = step(np.append(start, nodes))
    if isinstance(noise, Uniform | StudentT):
        moves, exits = _by_interpolation(noise, means, edges, order)
        return _reduce(np.column_stack([exits, np.ones_like(exits), 0 * exits, moves]), False)
    assert isinstance(noise, Gaussian | Resampled)
    width = noise_scale(noise)
    centres = np.zeros(1) if isinstance(noise, Gaussian) else noise.residuals
    table = np.full((len(means), len(nodes) + 3), -np.inf)
    for row, mean in zip(table, means, strict=True):
        peaks = (mean + centres)[:, None]
        row[0] = np.logaddexp.reduce(special.log_ndtr((edges[0] - peaks[:, 0]) / width))
        exponents = -0.5 * ((nodes - peaks) / width) ** 2
        top = exponents.max(axis=0)
        row[3:] = top + np.log(np.exp(exponents - top).sum(axis=0))
    table[:, 3:] += np.log(weights / (width * math.sqrt(2 * math.pi)))
    table -= math.log(len(centres))
    table[:, 1] = 0
    return _reduce(table, True)


def _by_interpolation(
    noise: Uniform | StudentT, means: FloatArray, edges: FloatArray, order: int
) -> tuple[FloatArray, FloatArray]:
    """Integrate the density against each panel's polynomials, which a jump or a long tail needs."""
    if isinstance(noise, Uniform):
        cuts = np.array(noise.support)
        exits = np.clip((edges[0] - means - cuts[0]) / np.ptp(cuts), 0, 1)

        def density(kick: FloatArray) -> Any:
            return 1 / np.ptp(cuts)
    else:
        df, scale, near = to_float(noise.df), to_float(noise.scale), noise_scale(noise)
        span = np.abs(edges).max() + np.abs(means).max()
        reach = near * np.sinh(np.arange(0, math.asinh(span / near) + 1, 0.5))
        cuts = np.union1d(-reach, reach)
        exits = special.stdtr(df, (edges[0] - means) / scale)
        height = 1 / (scale * math.sqrt(df) * special.beta(0.5, df / 2))

        def density(kick: FloatArray) -> Any:
            return height * np.exp(-(df + 1) / 2 * np.log1p((kick / scale) ** 2 / df))

    to_nodes = np.linalg.inv(legendre.legvander(legendre.leggauss(order)[0], order - 1))
    moves = np.zeros((len(means), len(edges) - 1, order))
    for row, mean in zip(moves, means, strict=True):
        # Measured from the mean, so that the density's core is resolved however far out that is.
        walls = edges - mean
        pieces = np.union1d(walls, cuts)
        pieces = pieces[(pieces >= max(walls[0], cuts[0])) & (pieces <= min(walls[-1], cuts[-1]))]
        kicks, weights = panel_nodes(pieces, order)
        panels = np.searchsorted(walls, pieces[:-1], "right") - 1
        local = 2 * (kicks - walls[panels, None]) / np.diff(walls)[panels, None] - 1
        basis = legendre.legvander(local, order - 1)
        np.add.at(row, panels, np.einsum("pk,pkn->pn", weights * density(kicks), basis))
    return (moves @ to_nodes).reshape(len(means), -1), exits


def _reduce(table: FloatArray, logarithms: bool) -> float:
    """Remove states one by one (Grassmann, Taksar & Heyman) and return ln of the first one's time.

    A row holds a state's chance to exit, its cost in steps, and its chances to move to each state.
    The chance of not staying put is summed from its parts, never found by subtracting from 1.
    """
    add, multiply, divide = (
        (np.logaddexp, np.add, np.subtract) if logarithms else (np.add, np.multiply, np.divide)
    )
    product = _log_product if logarithms else np.matmul
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for end in range(len(table), 1, -_BLOCK):
            first = max(end - _BLOCK, 1)
            for state in range(end - 1, first - 1, -1):
                row, into = table[state, : state + 2], table[:state, state + 2, None]
                divide(row, add(row[0], add.reduce(row[2:])), out=row)
                within, towards = (
                    table[first:state, : state + 2],
                    table[:first, first + 2 : state + 2],
                )
                add(within, multiply(into[first:], row), out=within)
                add(towards, multiply(into[:first], row[first + 2 :]), out=towards)
            rest = table[:first, : first + 2]
            detours = product(table[:first, first + 2 : end + 2], table[first:end, : first + 2])
            add(rest, detours, out=rest)
        time = divide(table[0, 1], table[0, 0])
        return float(time if logarithms else np.log(time))


def _log_product(left: FloatArray, right: FloatArray) -> Any:
    rows = left.max(axis=1, keepdims=True).clip(-1e300)
    columns = right.max(axis=0).clip(-1e300)
    return np.log(np.exp(left - rows) @ np.exp(right - columns)) + rows + columns
