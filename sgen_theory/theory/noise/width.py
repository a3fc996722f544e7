"""How wide noise makes the closed curve of a perceptron's oscillation."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import sympy
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...core.records import Record
from ...measure.curves import node_angles, squared_distances
from ...model.network import Model, checked_model
from ...model.noise import Noise, checked_noise
from ..amplitude import cosine_moment
from .potential import G, N_eff, sigma
from .sidebands import ANGLES, Carrier, carrier_of, one_mode_unit

g_r = sympy.Symbol("g_r", real=True)
_MEASURE_IT = "measure.width measures it from a run"
_WEAKEST = 1e-4
# Of the amplitude. Beyond it the amplitude is not Gaussian.
_WIDEST = 0.2
# Past this gain the output saturates, and jitter of the phase adds to its width.
_HIGHEST_GAIN = 2
# The share of the noise's mean square that may lie in its mean, or in kicks past the linear range.
_TAIL = 0.1


class Width(Record):
    """The rms distance from the noise-free curve, in the plane of two successive values.

    The values are the unit's input (``field``), its ``output``, or the noisy ``series``; only the
    first two shrink like 1/sqrt(N). ``amplitude_spread`` is the standard deviation of the field's
    amplitude, and ``closed_form`` the value of ``formula`` for it, which ignores a phase.
    For noise that is neither Gaussian nor uniform, ``series`` is ``None`` unless the noise is
    centred, and small against the curve's shorter axis.
    """

    field: float
    output: float
    series: float | None
    amplitude_spread: float
    closed_form: float
    formula: sympy.Expr


@cache
def spread_formula() -> sympy.Expr:
    """Return the spread of A = G r, by equipartition in a well of curvature 1 - g_r.

    Examples:
        >>> spread_formula() ** 2
        2*G**2*sigma**2/(N_eff*(1 - g_r))
    """
    temperature = sigma**2 / (N_eff * cosine_moment(1))
    return G * sympy.sqrt(temperature) / sympy.sqrt(1 - g_r)


def attractor_width(model: Model, noise: Noise) -> Width:
    """Return the width of Priel & Kanter's fig. 8, for weak noise.

    The field's fluctuation is resolved, to first order, into side bands of the oscillation. The
    distance that it causes is not linearised: near frequency 0 or pi the curve is a sliver, whose
    tips are sharper than its width. It holds for a tanh or sine unit whose weights are one
    non-resonant wave, with a phase up to about 1/2, at up to twice the onset.

    Args:
        model: One tanh or sine unit whose weights are one wave.
        noise: The noise that is added at every step, on the network's scale.

    Examples:
        >>> from sgen_theory import Uniform, fourier, perceptron
        >>> model = perceptron(fourier(50, 17, phi=0.123), "1/17")
        >>> found = attractor_width(model, Uniform(0.1))
        >>> round(found.field, 3), round(found.output, 4), round(found.series, 3)
        (0.021, 0.0066, 0.058)
    """
    model, noise = checked_model(model), checked_noise(noise)
    unit = one_mode_unit(model)
    if unit is None or model.transform is not None:
        raise SgenError(
            "the width is derived for one tanh or sin unit whose weights are one Fourier wave; "
            f"for this network {_MEASURE_IT}"
        )
    carrier = carrier_of(model, unit, _MEASURE_IT)
    if carrier.gain > _HIGHEST_GAIN * (1 + 1e-6):
        raise SgenError(
            f"the width is derived up to {_HIGHEST_GAIN} times the onset, not {carrier.gain:.4g}; "
            + _MEASURE_IT
        )
    size = noise.std / unit.scale
    spectrum = _Spectrum(carrier)
    spread = size * math.sqrt(spectrum.of_amplitude())
    if not spread < _WIDEST * carrier.amplitude:
        raise SgenError(
            f"the noise is too strong to leave a thin curve; lower it, or {_MEASURE_IT}"
        )
    # A kick this large moves the field by its whole amplitude.
    if noise.variance_beyond(carrier.amplitude / np.abs(unit.weights).max() * unit.scale) > _TAIL:
        raise SgenError(
            f"the noise's rare large kicks, not its variance, set the width; {_MEASURE_IT}"
        )
    # Weaker noise would drown in the curve's rounding, and the widths are linear in it there.
    probe = max(size, _WEAKEST)
    curve = _Curve(carrier, unit.activation.function)
    output, blur = noise.std * curve.width(spectrum, probe), curve.blur(noise, probe)
    values = {G: carrier.gain, N_eff: carrier.delay.real, g_r: carrier.radial_slope, sigma: size}
    return Width(
        field=size * _Curve(carrier, np.asarray).width(spectrum, probe),
        output=output,
        series=None if blur is None else math.hypot(noise.std * blur, output),
        amplitude_spread=spread,
        closed_form=float(spread_formula().xreplace(values)),
        formula=spread_formula(),
    )


class _Spectrum:
    """The field's response to white noise of variance 1.

    Near the carrier it is a pair of side bands, which feed back. Elsewhere the weights pass the
    noise once.
    """

    def __init__(self, carrier: Carrier) -> None:
        self.frequency, weights = carrier.frequency, carrier.unit.weights
        rate = 2 * (1 - carrier.radial_slope) * (1 / carrier.delay).real
        # Past half the distance to the carrier's mirror image, bands would be counted twice.
        reach = min(self.frequency, math.pi - self.frequency, 24 * math.pi / len(weights))
        edges = rate * np.sinh(np.linspace(0, math.asinh(reach / rate), 241))
        self.modulations, self.shares = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / math.pi
        upper, lower = np.array([carrier.bands(nu) for nu in self.modulations]).T
        same, mixed = (carrier.radial_slope + 1) / 2, (carrier.radial_slope - 1) / 2
        across = mixed * upper * lower
        # By the band that is driven, then the band that answers.
        self.bands = np.array(
            [[upper * (1 - same * lower), across], [across, lower * (1 - same * upper)]]
        )
        self.bands *= carrier.gain / carrier.determinant(upper, lower)
        count = 8 * len(weights)
        others = 2 * math.pi * np.fft.rfftfreq(count)
        power = np.abs(np.fft.rfft(weights, count)) ** 2 * (abs(others - self.frequency) > reach)
        # The variance of the rest, and its covariance at lag 1.
        self.rest = 2 * power.sum() / count, 2 * power @ np.cos(others) / count

    def of_amplitude(self) -> float:
        """Return the variance of A."""
        return float(np.sum(np.abs(self.bands.sum(axis=1)) ** 2 * self.shares) + self.rest[0])

    def of_radius(self, angles: FloatArray) -> FloatArray:
        """Return, at each phase, the variance of the amplitude that two successive values imply."""
        earlier = angles - self.frequency
        first, second = np.array([np.sin(earlier), -np.sin(angles)]) / math.sin(self.frequency)
        delayed = second * np.exp(-1j * self.modulations[:, None])
        radial = [first * np.exp(s * angles) + delayed * np.exp(s * earlier) for s in (1j, -1j)]
        near = np.abs(np.einsum("dbm,bma->dma", self.bands, radial)) ** 2
        far = (first**2 + second**2) * self.rest[0] + 2 * first * second * self.rest[1]
        return np.asarray(self.shares @ near.sum(axis=0) + far)


class _Curve:
    """The noise-free curve of the field, or of a function of it, in the plane of two values."""

    def __init__(self, carrier: Carrier, function: Callable[[FloatArray], FloatArray]) -> None:
        self.carrier, self.function = carrier, function
        self.nodes = self.at(node_angles(math.sin(carrier.frequency) / 2))

    def at(self, angles: FloatArray, excess: FloatArray | float = 0.0) -> FloatArray:
        """Return the points at these phases, for an amplitude that is larger by ``excess``."""
        waves = np.cos(angles), np.cos(angles - self.carrier.frequency)
        fields = [(self.carrier.amplitude + excess) * wave for wave in waves]
        return self.function(np.stack(fields, axis=-1))

    def mean_square(self, points: FloatArray, weights: FloatArray) -> float:
        """Return the weighted mean of the points' squared distances."""
        squares = squared_distances(points.reshape(-1, 2), self.nodes)
        return float(np.average(squares, weights=weights.ravel()))

    def width(self, spectrum: _Spectrum, size: float) -> float:
        """Return the rms distance, over ``size``, for a Gaussian amplitude at every phase."""
        # Phases crowd at the ends of the axes, where most of a thin curve's width arises.
        even = math.pi * (np.arange(384) + 0.5) / 384
        angles = self.carrier.frequency / 2 + even - np.sin(4 * even) / 4
        kicks, shares = hermegauss(24)
        excess = size * np.outer(kicks, np.sqrt(spectrum.of_radius(angles)))
        weights = np.outer(shares, 1 - np.cos(4 * even))
        return math.sqrt(self.mean_square(self.at(angles, excess), weights)) / size

    def blur(self, noise: Noise, size: float) -> float | None:
        """Return the rms distance, over ``size``, of points that have noise in each coordinate."""
        if not (noise.is_normal or noise.is_uniform):
            # Without a rule for the density, the curve must be as good as straight.
            shorter = np.linalg.eigvalsh(np.cov(self.nodes.T))[0] ** 0.5
            stray = noise.variance_beyond(shorter * noise.std / size)
            plain = stray < _TAIL and noise.mean**2 <= _TAIL * noise.std**2
            return 1.0 if plain and size < 0.15 * shorter else None
        kicks, shares = hermegauss(16) if noise.is_normal else leggauss(16)
        kicks = size * kicks / math.sqrt(np.average(kicks**2, weights=shares))
        pairs = np.stack(np.meshgrid(kicks, kicks), axis=-1)
        points = self.at(ANGLES[: len(ANGLES) // 2 : 2])[:, None, None] + pairs
        weights = np.broadcast_to(np.outer(shares, shares), points.shape[:-1])
        return math.sqrt(self.mean_square(points, weights)) / size
