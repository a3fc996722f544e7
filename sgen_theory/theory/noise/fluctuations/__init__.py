"""The mean, variance, autocorrelation and spectrum of weak noise about a stable fixed point."""

import math
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.polynomial.polynomial import polyval

from ....core.arrays import FloatArray, float_array, real_number
from ....core.errors import SgenError, brief
from ....core.records import Plottable
from ....model.network import Model, checked_model
from ....model.noise import Noise, checked_noise
from ....model.unit_root import refuse_unit_root
from ...bifurcations.jets import Jets
from ...fixed_points import FixedPoint, fixed_points
from .linear import LinearProcess, hermite_series
from .next_order import TOLERANCE, Errors, Expansion

LONGEST_LAG = 10**7
# Noise this far below the level is lost in the rounding of g, and is surely weak.
FAINT = 1e-10
MOST_SHOWN_SLOPES = 8
MEAN_STEPS, NEWTON_STEPS = 8, 30


class Fluctuations(Plottable):
    """Weak noise about the noise-free ``fixed_point``. All numbers are in the data's units.

    ``formula`` is the spectrum on the network's scale. ``error`` bounds what the next order adds to
    an autocovariance, over the variance, and ``spectrum_error`` what it adds, relatively, to the
    spectrum where that is worst. ``rivals`` are the other stable fixed points. ``mean`` and
    ``variance`` are those of the noisy series.
    """

    mean: float
    variance: float
    fixed_point: float
    error: float
    spectrum_error: float
    formula: sympy.Basic
    rivals: tuple[float, ...]
    slopes: FloatArray = field(repr=False)
    shares: FloatArray = field(repr=False)  # of the variance, by power of the linear correlation

    @cached_property
    def _process(self) -> LinearProcess:
        return LinearProcess(self.slopes)

    def autocorrelation(self, lags: Any) -> Any:
        """Return the autocorrelation.

        Args:
            lags: One whole lag, or an array of them.

        Examples:
            >>> import sgen_theory as sg
            >>> fluctuations(sg.linear([0.5]), sg.Gaussian(1)).autocorrelation([1, 2]).round(9)
            array([0.5 , 0.25])
        """
        steps = np.abs(float_array(lags, "lags"))
        if not (steps <= LONGEST_LAG).all() or (steps % 1).any():
            raise SgenError(f"lags must be whole numbers up to {LONGEST_LAG:,}, not {brief(lags)}")
        linear = self._process.correlations(int(steps.max(initial=0)) + 1)
        return polyval(linear[steps.astype(int)], self.shares)

    def spectrum(self, frequencies: Any) -> Any:
        """Return the spectral density, whose integral from 0 to pi is the variance.

        Args:
            frequencies: One frequency in radians per step, or an array of them.

        Examples:
            >>> import sgen_theory as sg
            >>> found = fluctuations(sg.linear([0.5]), sg.Gaussian(1))
            >>> round(math.pi * float(found.spectrum(0)), 9)  # 1 / (1 - 0.5)^2
            4.0
        """
        angles, process = float_array(frequencies, "frequencies"), self._process
        if not np.isfinite(angles).all():
            raise SgenError(f"frequencies must be finite numbers, not {brief(frequencies)}")
        if self.spectrum_error > TOLERANCE:
            raise SgenError(
                "the noise is weak enough for the variance, but the next order may change part "
                f"of the spectrum by {self.spectrum_error:.1%}; use sg.measure.power_spectrum"
            )
        turns = np.exp(-1j * angles)
        density = (
            self.shares[1] / process.variance / np.abs(polyval(turns, process.polynomial)) ** 2
        )
        if len(self.shares) > 2:  # a transform adds harmonics
            higher = polyval(process.correlations(process.memory), [0, 0, *self.shares[2:]])
            density = density + 2 * polyval(turns, higher).real - higher[0]
        return self.variance * density / math.pi

    def rows(self) -> list[tuple[str, Any]]:
        shown = [row for row in super().rows() if row[0] != "rivals" or self.rivals]
        return [*shown[:2], ("autocorrelation at lag 1", self.autocorrelation(1)), *shown[2:]]


def fluctuations(
    model: Model, noise: Noise, near: float | None = None, within: Any = None
) -> Fluctuations:
    """Return the linear response to noise about a stable fixed point, and the mean's shift.

    The point is the stable one nearest to the value ``near``, or else to the history's last value,
    or else the highest. Noise is refused if the next order changes a covariance by 2.5% of the
    variance, or carries the series away.

    Args:
        model: The network or map.
        noise: The noise that is added at every step, on the network's scale.
        near: A value near the fixed point.
        within: The range in which fixed points are sought, as in ``fixed_points``.

    Examples:
        >>> import sgen_theory as sg
        >>> found = fluctuations(sg.delay_map("x1/2 + x1**2"), sg.Gaussian(0.01))
        >>> round(found.mean, 7), round(found.variance, 7), found.autocorrelation([1, 2])
        (0.0002667, 0.0001333, array([0.5 , 0.25]))
    """
    model, noise = checked_model(model), checked_noise(noise)
    near = None if near is None else real_number(near, "near")
    refuse_unit_root(model, "steady mean or variance")
    if math.isinf(noise.std) or (model.transform and not noise.exponential_moments):
        raise SgenError("the noise's tail is too heavy for a variance; use sg.simulate's quantiles")
    point, rivals = _chosen(model, near, within)
    level = _moved_by(noise.mean, model, point.level)
    process = LinearProcess(model.gradient(np.full(model.lags, level)))
    expansion = Expansion(model, noise, level, process)
    shift = noise.std**2 * _curvature(model, level, process) / (1 - process.slopes.sum())
    series, errors = hermite_series(model, level + shift, expansion.width), Errors()
    exact = model.is_linear and (model.transform is None or noise.is_normal)
    if not exact and noise.std > FAINT * abs(level):
        errors = expansion.errors(series)
        _require_weak(errors)
        if not model.is_linear:
            expansion.require_return()
    powers = np.append(0, series[1:] ** 2)
    return Fluctuations(
        mean=float(series[0]),
        variance=float(powers.sum()),
        fixed_point=point.value,
        error=errors.covariance,
        spectrum_error=errors.spectrum,
        formula=_spectrum_formula(process.slopes),
        rivals=rivals,
        slopes=process.slopes,
        shares=powers / powers.sum() if powers.any() else np.array([0.0, 1.0]),
    )


def _chosen(model: Model, near: float | None, within: Any) -> tuple[FixedPoint, tuple[float, ...]]:
    stable = [point for point in fixed_points(model, within=within) if point.stable]
    if not stable:
        raise SgenError(
            "the model has no stable fixed point; for an oscillation, see sg.phase_diffusion"
        )
    if near is None and model.history is not None:
        near = float(model.to_data(model.window(model.history))[-1])
    point = stable[-1] if near is None else min(stable, key=lambda each: abs(each.value - near))
    if point.slopes is None:
        raise SgenError(
            f"the fixed point {point.value:.6g} lies on a kink, where no noise is weak enough "
            "for a linear theory; use sg.simulate"
        )
    return point, tuple(each.value for each in stable if each is not point)


def _moved_by(mean: float, model: Model, level: float) -> float:
    """Follow a fixed point as the noise's mean is added to g, a little at a time."""
    for added in np.linspace(0, mean, MEAN_STEPS + 1)[1:] if mean else ():
        for _ in range(NEWTON_STEPS):
            window = np.full(model.lags, level)
            with np.errstate(all="ignore"):
                pull = 1 - model.gradient(window).sum()
                miss = model.evaluate(window) + added - level if pull > 0 else math.nan
                level += float(miss / pull)
        if not abs(miss) <= 1e-9 * (abs(mean) + abs(level)):
            raise SgenError(
                f"the noise's mean, {mean:.3g}, destroys the fixed point; centre the noise"
            )
    return level


def _curvature(model: Model, level: float, process: LinearProcess) -> float:
    """Return the mean of g's quadratic term, summed along the filters' principal directions."""
    bank = model.graph.bank.values
    variances, directions = np.linalg.eigh(process.covariances(bank) @ bank.T)
    filtered = np.zeros((len(bank), 3, len(bank)))
    filtered[:, 0] = level * bank.sum(axis=1, keepdims=True)
    filtered[:, 1] = directions * np.sqrt(np.maximum(variances, 0))
    return float(model.graph.forward(Jets(3), filtered)[-1][0, 2].sum())


def _require_weak(errors: Errors) -> None:
    if errors.covariance <= TOLERANCE and errors.mean <= TOLERANCE:
        return
    worst = max(errors.covariance, errors.mean)
    what = "the mean by {} of a standard deviation"
    if worst == errors.covariance:
        what = "a covariance by {} of the variance"
    raise SgenError(
        "the noise is too strong for a linear theory: the next order may change "
        f"{what.format(f'{worst:.1%}' if worst < 1 else 'more than all')}; use sg.simulate"
    )


def _spectrum_formula(slopes: FloatArray) -> sympy.Basic:
    omega, sigma, j = sympy.symbols("omega sigma j", real=True)
    used = np.flatnonzero(slopes).tolist()
    if len(used) <= MOST_SHOWN_SLOPES:
        total = sum(sympy.Float(slopes[k]) * sympy.exp(-sympy.I * (k + 1) * omega) for k in used)
    else:
        wave = sympy.IndexedBase("a")[j] * sympy.exp(-sympy.I * j * omega)
        total = sympy.Sum(wave, (j, 1, len(slopes)))
    density = sigma**2 / (sympy.pi * sympy.Abs(1 - total, evaluate=False) ** 2)
    return sympy.Eq(sympy.Function("S")(omega), density, evaluate=False)
