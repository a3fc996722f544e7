"""The plausible fits that a model keeps: its average's members, with all that is unsure drawn."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from scipy import special

from ..model.uncertainty import Draws
from .levinson import to_polynomial
from .quasirandom import evenly_drawn, uniform_points
from .residuals import held_out_noise, noise_sizes, thinned
from .selection import Setting


def linear_draws(
    settings: Sequence[Setting], count: int, lags: int, rng: np.random.Generator
) -> Iterator[Draws]:
    """Yield ``count`` draws in groups. Those that need more than ``lags`` values stand apart."""
    owned = [(index, member) for index, each in enumerate(settings) for member in each.members]
    drawn = [owned[place] for place in evenly_drawn(np.ones(len(owned)), count)]
    for index, pairs in groupby(drawn, lambda pair: pair[0]):
        members = [member for _, member in pairs]
        yield from _groups(settings[index]._replace(members=members), lags, rng)


def _groups(setting: Setting, lags: int, rng: np.random.Generator) -> Iterator[Draws]:
    scale, way, count = setting.scale, setting.differencing, len(setting.members)
    noise = held_out_noise(setting.linear.errors, scale.spread)
    points = uniform_points(count, 2)
    sizes = noise_sizes(setting.linear.errors, points[:, 0])
    shifts = (
        special.ndtri(points[:, 1]) * sizes * math.hypot(noise.residuals.std(), noise.resolution)
    )
    polynomials, constants = [], np.zeros(count)
    for index, (_, _, process, mean, mean_variance) in enumerate(setting.members):
        mode = to_polynomial(process.reflections)
        polynomial = process.drawn(rng) if process.drawn else mode
        level = scale.spread * mean + (0.0 if way.degree else scale.centre)
        shift = shifts[index] * mean_variance**0.5
        constants[index] = level * polynomial.sum() + shift * mode.sum()
        polynomials.append(np.convolve(polynomial, way.polynomial))
    reaches = np.array([max(len(polynomial) - 1, 1) for polynomial in polynomials])
    noise = thinned(noise)
    for group in (np.flatnonzero(reaches <= lags), np.flatnonzero(reaches > lags)):
        if group.size:
            shortcuts = np.zeros((len(group), reaches[group].max()))
            for row, index in zip(shortcuts, group.tolist(), strict=True):
                row[: len(polynomials[index]) - 1] -= polynomials[index][1:]
            roots = np.full(len(group), way.roots)
            yield Draws(scale.transform, noise, shortcuts, constants[group], sizes[group], roots)
