"""Additive noise. Each law carries its own properties, so that no method asks for its type."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # loads scipy.special, a slow import, only on first use
import sympy

from ..core.arrays import FloatArray, float_series, instance
from ..core.errors import SgenError, brief
from ..core.exact import exact, to_float
from ..core.records import Record

_LARGEST_EXPONENT = 400  # keeps a draw, and its square, within float64


def _size(value: Any, name: str) -> sympy.Expr:
    number = exact(value, name)
    if number < 0:
        raise SgenError(f"{name} must not be negative, but is {brief(value)}")
    return number


class Noise(Record):
    """Independent, identically distributed noise, added to the network's output.

    ``is_normal`` and ``is_uniform`` mark the two centred laws with rules and compiled draws of
    their own. ``normals_needed`` is how many numbers ``from_normals`` turns into one draw.
    ``exponential_moments`` says whether E exp(s |e|) is finite for some s > 0.
    """

    is_normal = is_uniform = False
    exponential_moments = True
    normals_needed = 0

    @property
    def variance(self) -> sympy.Expr:
        """The exact variance, which may be infinite."""
        raise NotImplementedError

    @property
    def support(self) -> tuple[float, float]:
        """The smallest and the largest value."""
        return (-math.inf, math.inf) if self.variance != 0 else (0.0, 0.0)

    @property
    def mean(self) -> float:
        """The mean, or NaN if there is none."""
        return 0.0

    @cached_property
    def std(self) -> float:
        """The standard deviation in float64."""
        return to_float(sympy.sqrt(self.variance, evaluate=False))

    @property
    def positive_density(self) -> bool:
        """Say whether there is a density that is positive on the whole line."""
        return self.support == (-math.inf, math.inf)

    @property
    def spread(self) -> float:
        """The size of a typical draw, which is finite even where ``std`` is not."""
        return self.std

    @property
    def resolution(self) -> float:
        """The length over which the density changes."""
        return self.spread

    @property
    def mean_size(self) -> float:
        """An upper bound on E|e|, for noise with a mean."""
        return math.hypot(self.std, self.mean)

    @property
    def shape(self) -> tuple[float, float]:
        """The skewness and the excess kurtosis, for noise with exponential moments."""
        raise NotImplementedError

    @property
    def peaks(self) -> FloatArray | None:
        """The centres, if the law is an even mixture of normal ones of sd ``resolution``."""
        return None

    def mirrored(self) -> "Noise":
        """Return the law of -e. A law that is not symmetric overrides this."""
        return self

    def density(self, values: Any) -> Any:
        """Return the density. A law with ``peaks`` is integrated by those instead."""
        raise NotImplementedError

    def cdf(self, values: Any) -> Any:
        """Return the distribution function, with its relative accuracy in the lower tail."""
        raise NotImplementedError

    def quantile(self, chance: float) -> float:
        """Return the inverse of ``cdf``. Only heavy tails need it, to bound a domain."""
        raise NotImplementedError

    def cumulant(self, tilts: FloatArray) -> Any:
        """Return log E exp(s (e - mean)) for each positive s, for noise with such moments."""
        raise NotImplementedError

    def variance_beyond(self, size: float) -> float:
        """Return the share of the variance that lies in a heavy tail's kicks above a size."""
        return 0.0

    def from_normals(self, normals: FloatArray) -> Any:
        """Turn standard normal numbers, ``normals_needed`` along the last axis, into draws."""
        raise NotImplementedError

    def fill(self, rng: np.random.Generator, out: FloatArray) -> None:
        """Overwrite a contiguous array with draws."""
        if not (isinstance(out, np.ndarray) and out.dtype == np.float64 and out.flags.writeable):
            raise SgenError(f"out must be a writable float64 array, not {brief(out)}")
        self._draw(instance(rng, "rng", np.random.Generator, "a NumPy Generator"), out)

    def _draw(self, rng: np.random.Generator, out: FloatArray) -> None:
        raise NotImplementedError


class Gaussian(Noise):
    """Normal noise with mean 0.

    Args:
        sigma: The standard deviation, from 0 up.

    Examples:
        >>> Gaussian(0.1).variance
        1/100
    """

    sigma: Any
    is_normal, normals_needed, shape = True, 1, (0.0, 0.0)

    def _checked(self) -> dict[str, Any]:
        return {"sigma": _size(self.sigma, "sigma")}

    @property
    def variance(self) -> sympy.Expr:
        return self.sigma**2

    @property
    def spread(self) -> float:
        return to_float(self.sigma)

    @property
    def peaks(self) -> FloatArray:
        return np.zeros(1)

    def cdf(self, values: Any) -> Any:
        return scipy.special.ndtr(values / self.spread)

    def from_normals(self, normals: FloatArray) -> Any:
        return self.spread * normals[..., 0]

    def _draw(self, rng: np.random.Generator, out: FloatArray) -> None:
        rng.standard_normal(out=out)
        out *= to_float(self.sigma)


class Uniform(Noise):
    """Uniform noise with mean 0.

    Args:
        half_width: The largest size of a draw, from 0 up.

    Examples:
        >>> Uniform(3).support, Uniform(3).variance
        ((-3.0, 3.0), 3)
    """

    half_width: Any
    is_uniform, normals_needed, shape = True, 1, (0.0, -6 / 5)

    def _checked(self) -> dict[str, Any]:
        return {"half_width": _size(self.half_width, "half_width")}

    @property
    def variance(self) -> sympy.Expr:
        return self.half_width**2 / 3

    @property
    def support(self) -> tuple[float, float]:
        return -to_float(self.half_width), to_float(self.half_width)

    def density(self, values: Any) -> Any:
        reach = to_float(self.half_width)
        return (abs(values) <= reach) / (2 * reach)

    def cdf(self, values: Any) -> Any:
        reach = to_float(self.half_width)
        return np.clip((values + reach) / (2 * reach), 0, 1)

    def cumulant(self, tilts: FloatArray) -> Any:
        reach = to_float(self.half_width) * tilts
        return reach + np.log(scipy.special.exprel(-2 * reach))

    def from_normals(self, normals: FloatArray) -> Any:
        return to_float(self.half_width) * (2 * scipy.special.ndtr(normals[..., 0]) - 1)

    def _draw(self, rng: np.random.Generator, out: FloatArray) -> None:
        rng.random(out=out)
        out -= 0.5
        out *= 2 * to_float(self.half_width)


class StudentT(Noise):
    """Heavy-tailed noise: a multiple of Student's t.

    Args:
        df: The degrees of freedom, above 0. The mean needs more than 1, and the variance more than
            2.
        scale: The factor, above 0.

    Examples:
        >>> StudentT(4, scale=3).variance, StudentT(2).variance
        (18, oo)
    """

    df: Any
    scale: Any = 1
    exponential_moments = False
    normals_needed = 2

    def _checked(self) -> dict[str, Any]:
        checked = {"df": _size(self.df, "df"), "scale": _size(self.scale, "scale")}
        if 0 in checked.values():
            raise SgenError("Student-t noise needs df and scale above zero")
        return checked

    @property
    def variance(self) -> sympy.Expr:
        return self.scale**2 * self.df / (self.df - 2) if self.df > 2 else sympy.oo

    @property
    def mean(self) -> float:
        return 0.0 if self.df > 1 else math.nan

    @property
    def spread(self) -> float:
        return to_float(self.scale)

    @property
    def resolution(self) -> float:
        return self.spread * min(1.0, math.sqrt(to_float(self.df)) / 3)

    @property
    def mean_size(self) -> float:
        df = to_float(self.df)
        return float(2 * self.spread**2 * self.density(0.0) * df / (df - 1))

    def density(self, values: Any) -> Any:
        df, scale = to_float(self.df), self.spread
        height = 1 / (scale * math.sqrt(df) * scipy.special.beta(0.5, df / 2))
        return height * np.exp(-(df + 1) / 2 * np.log1p((values / scale) ** 2 / df))

    def cdf(self, values: Any) -> Any:
        return scipy.special.stdtr(to_float(self.df), values / self.spread)

    def quantile(self, chance: float) -> float:
        return self.spread * float(scipy.special.stdtrit(to_float(self.df), chance))

    def variance_beyond(self, size: float) -> float:
        df = to_float(self.df)
        edge = df / (df + min(size / self.spread, 1e150) ** 2)
        return float(scipy.special.betainc(df / 2 - 1, 1.5, edge))

    def from_normals(self, normals: FloatArray) -> Any:
        """Use the polar form of Student's t."""
        df, squares = to_float(self.df), (normals**2).sum(axis=-1)
        stretch = df * np.expm1(np.minimum(squares / df, _LARGEST_EXPONENT)) / squares
        return self.spread * normals[..., 0] * np.sqrt(stretch)

    def _draw(self, rng: np.random.Generator, out: FloatArray) -> None:
        np.multiply(rng.standard_t(to_float(self.df), out.shape), to_float(self.scale), out=out)


class Resampled(Noise):
    """Noise that is drawn from given numbers, with replacement.

    Args:
        residuals: The numbers, which are used as they are, without centring.
        bandwidth: The standard deviation of a normal that blurs each draw. At 0 the noise is
            bounded and has no density.

    Examples:
        >>> Resampled([-1, 0, 4]).support, Resampled([-1, 0, 4]).mean
        ((-1.0, 4.0), 1.0)
    """

    residuals: Any
    bandwidth: Any = 0
    normals_needed = 2

    def _checked(self) -> dict[str, Any]:
        residuals = float_series(self.residuals, "residuals")
        if residuals.size == 0:
            raise SgenError("residuals is empty; give at least one number")
        return {"residuals": residuals, "bandwidth": _size(self.bandwidth, "bandwidth")}

    @property
    def variance(self) -> sympy.Expr:
        return exact(self.residuals.var(), "the residuals' variance") + self.bandwidth**2

    @property
    def support(self) -> tuple[float, float]:
        if self.bandwidth:
            return -math.inf, math.inf
        return float(self.residuals.min()), float(self.residuals.max())

    @property
    def mean(self) -> float:
        return math.fsum(self.residuals) / len(self.residuals)

    @property
    def resolution(self) -> float:
        return to_float(self.bandwidth)

    @property
    def shape(self) -> tuple[float, float]:
        scaled = (self.residuals - self.mean) / self.std
        return float(np.mean(scaled**3)), float(np.mean(scaled**4) - 3 * np.mean(scaled**2) ** 2)

    @property
    def peaks(self) -> FloatArray:
        return np.asarray(self.residuals)

    def mirrored(self) -> Noise:
        return self.replace(residuals=-self.residuals)

    def cdf(self, values: Any) -> Any:
        """Interpolate a table of logarithms, out to where float64 has 0 and 1. Needs a blur."""
        peaks, width, special = self.peaks, self.resolution, scipy.special
        knots = np.linspace(peaks.min() - 40 * width, peaks.max() + 10 * width, 4_000)
        parts = (special.log_ndtr((part[:, None] - peaks) / width) for part in np.split(knots, 40))
        logs = np.concatenate([special.logsumexp(part, axis=1) for part in parts])
        return np.exp(np.interp(values, knots, logs - math.log(len(peaks)), -np.inf))

    def cumulant(self, tilts: FloatArray) -> Any:
        kicks = self.residuals - self.mean
        sums = [scipy.special.logsumexp(tilt * kicks, b=1 / len(kicks)) for tilt in tilts]
        return sums + (tilts * self.resolution) ** 2 / 2

    def variance_beyond(self, size: float) -> float:
        kicks = self.residuals - self.mean
        return float(np.mean(kicks**2 * (np.abs(kicks) > size))) / (self.std**2 or 1)

    def from_normals(self, normals: FloatArray) -> Any:
        count = len(self.residuals)
        ranks = np.minimum(scipy.special.ndtr(normals[..., 0]) * count, count - 1).astype(int)
        return np.sort(self.residuals)[ranks] + self.resolution * normals[..., 1]

    def _draw(self, rng: np.random.Generator, out: FloatArray) -> None:
        np.take(self.residuals, rng.integers(self.residuals.size, size=out.shape), out=out)
        if self.bandwidth:
            out += rng.normal(0.0, to_float(self.bandwidth), out.shape)


def checked_noise(noise: Any) -> Noise:
    """Return a ``noise`` argument, refusing a bare number and anything else that is not noise."""
    if not isinstance(noise, Noise):
        raise SgenError(f"noise must be, for example, Gaussian(0.1), not {brief(noise)}")
    return noise
