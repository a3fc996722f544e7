"""The least noise that throws a cycle out of step, or off it altogether."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....model.noise import Gaussian
from ....model.structure import is_odd
from ...orbits.orbit import Orbit
from ..paths import MOST_LAGS
from ..paths.attractors import Attractor
from ..paths.kicks import GaussianKicks
from ..paths.search import Search

# Of the cycle's range: the noise that sets the search's tolerances, and how near a path that has
# come back ends.
_RESOLUTION, _RETURNED = 0.003, 0.05


@dataclass(frozen=True, eq=False)
class _Phase(Attractor):
    """A cycle at one of its phases. Seen once a period, its shifted copies are other attractors."""

    exponent: float

    @cached_property
    def states(self) -> FloatArray:
        return np.resize(self.values, (1, self.model.lags))

    @cached_property
    def multiplier(self) -> complex:
        return math.exp(self.exponent) + 0j


def least_action(orbit: Orbit) -> tuple[float, bool] | None:
    """Return the least sum of kicks^2/2 that ends a cycle's phase; None if it is not found.

    Over sigma^2 this is the barrier of Freidlin & Wentzell, which assumes no slow variable. With
    it comes whether that path returns to the cycle, at another phase.
    """
    model, wave = orbit.model, orbit.wave
    if wave.dimension or not orbit.exponent < 0 or model.lags > MOST_LAGS:
        return None
    (cycle,) = wave.series(wave.coefficients[None], 0, wave.period)
    shifted = np.array([np.roll(cycle, shift) for shift in range(wave.period)])
    copies = np.vstack([shifted, -shifted]) if is_odd(model.body) else shifted
    distinct = [cycle]
    for copy in copies[np.argsort(np.linalg.norm(copies - cycle, axis=1))]:
        # A symmetric cycle's copies come in pairs that are equal but for rounding.
        if np.abs(np.array(distinct) - copy).max(axis=1).min() > 1e-6 * np.ptp(cycle):
            distinct.append(copy)
    start, *others = (_Phase(model, copy, wave.period, orbit.exponent) for copy in distinct)
    law = GaussianKicks(Gaussian(_RESOLUTION * float(np.ptp(cycle))))
    try:
        search = Search(start, others[: 2 * len(wave.tones)], law, wave.period)
    except SgenError:  # it relaxes too slowly
        return None
    if not (routes := search.exits()):
        return None
    end = search.paths(1.002 * routes[0].kicks[:, None], 24 * search.memory)[-model.lags :]
    returns = any(one.distances(end)[0] < _RETURNED * np.ptp(cycle) for one in (start, *others))
    return routes[0].barrier * law.std**2, returns
