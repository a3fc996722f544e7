"""What a kick of the noise costs, and the noise tilted towards it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import logsumexp, softmax

from ....core.arrays import FloatArray
from ....core.errors import SgenError
from ....model.noise import Noise
from ..validity import MEASURE_IT

# Uniform noise is taken as this many equal atoms, which is exact to (tilt x spacing)^2/24 a step.
_ATOMS = 2048
# In inverse standard deviations. Bounded noise is then within 1% of a deviation of its bound.
STRONGEST_TILT = 100.0


class GaussianKicks:
    """The cost r^2/2 sigma^2. Its slope is the *tilt* s: exp(s r) moves the noise's mean to r."""

    def __init__(self, noise: Noise) -> None:
        self.std, self.mean = noise.std, noise.mean

    def cost(self, kicks: FloatArray) -> Any:
        """Return the rate function at each kick, which is measured from the noise's mean."""
        return (kicks / self.std) ** 2 / 2

    def tilt(self, kicks: FloatArray) -> Any:
        """Return the cost's derivative."""
        return kicks / self.std**2

    def variance(self, kicks: FloatArray) -> Any:
        """Return the inverse of the cost's second derivative."""
        return np.full(len(kicks), self.std**2)

    def cumulant(self, tilts: FloatArray) -> float:
        """Return the sum of ln E exp(s e) over the tilts."""
        return float(tilts @ tilts) * self.std**2 / 2

    def draw(
        self, rng: np.random.Generator, tilts: FloatArray, count: int, precision: Any = float
    ) -> FloatArray:
        """Return ``count`` columns of noise, each row with its own tilt."""
        draws: FloatArray = rng.standard_normal((len(tilts), count), precision)
        draws *= float(self.std)
        draws += (tilts[:, None] * self.std**2).astype(precision)
        return draws


class MixtureKicks(GaussianKicks):
    """Cramer's rate function of equal atoms, each blurred by a normal law."""

    def __init__(self, noise: Noise) -> None:
        super().__init__(noise)
        if noise.peaks is None:
            self.atoms, self.blur = np.linspace(*noise.support, 2 * _ATOMS + 1)[1::2], 0.0
        else:
            self.atoms, self.blur = noise.peaks, noise.resolution

    @cached_property
    def _slope(self) -> PchipInterpolator:
        tilts = np.sinh(np.linspace(-1, 1, 161) * np.arcsinh(STRONGEST_TILT)) / self.std
        means = np.array([softmax(s * self.atoms) @ self.atoms for s in tilts]) - self.mean
        # A trace of blur gives kicks past the bounds a finite cost, from which a descent returns.
        means += tilts * max(self.blur, 1e-3 * self.std) ** 2
        far = np.array([-1e6, 1e6])
        beyond = (
            means[[0, -1]] + far * STRONGEST_TILT / self.std * max(self.blur, 0.01 * self.std) ** 2
        )
        ends = tilts[[0, -1]] + far * STRONGEST_TILT / self.std
        return PchipInterpolator(np.insert(beyond, 1, means), np.insert(ends, 1, tilts))

    @cached_property
    def _area(self) -> Any:
        area = self._slope.antiderivative()
        # Summed outwards from zero, since the far ends would swamp the middle in rounding.
        widths, powers = np.diff(area.x), np.arange(len(area.c) - 1, 0, -1)[:, None]
        rises, middle = (area.c[:-1] * widths**powers).sum(axis=0), len(widths) // 2
        area.c[-1, :middle] = -np.cumsum(rises[:middle][::-1])[::-1]
        area.c[-1, middle:] = np.append(0, np.cumsum(rises[middle:-1]))
        return area

    def cost(self, kicks: FloatArray) -> Any:
        return self._area(kicks)

    def tilt(self, kicks: FloatArray) -> Any:
        return self._slope(kicks)

    def variance(self, kicks: FloatArray) -> Any:
        return 1 / np.maximum(self._slope(kicks, 1), 0.01 / self.std**2)

    def cumulant(self, tilts: FloatArray) -> float:
        sums = (logsumexp(s * self.atoms, b=1 / len(self.atoms)) for s in tilts[tilts != 0])
        return float(sum(sums) + tilts @ tilts * self.blur**2 / 2)

    def draw(
        self, rng: np.random.Generator, tilts: FloatArray, count: int, precision: Any = float
    ) -> FloatArray:
        draws = rng.choice(self.atoms, (len(tilts), count))
        for t in np.flatnonzero(tilts):
            draws[t] = rng.choice(self.atoms, count, p=softmax(tilts[t] * self.atoms))
        if self.blur:
            draws += rng.normal(tilts[:, None] * self.blur**2, self.blur, draws.shape)
        return np.asarray(draws, precision)


def kicks_for(noise: Noise) -> GaussianKicks:
    """Return the costs of a noise, or refuse one that has no most probable path."""
    if not noise.exponential_moments:
        raise SgenError(
            "noise with heavy tails escapes by one large jump, which the barrier does not "
            f"describe; {MEASURE_IT}"
        )
    if not 1e-100 < noise.std < 1e100:
        raise SgenError(
            f"noise with a deviation of {noise.std:g} gives no barrier in float64; {MEASURE_IT}"
        )
    return (GaussianKicks if noise.is_normal else MixtureKicks)(noise)
