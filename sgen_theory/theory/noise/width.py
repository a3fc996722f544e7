"""How wide noise makes the closed curve of a perceptron's oscillation."""

import math
from functools import cache

import numpy as np
import sympy

from ...core.arrays import FloatArray
from ...core.errors import SgenError
from ...core.records import Record
from ...model.network import Model, checked_model
from ...model.noise import Noise, checked_noise
from ..amplitude import cosine_moment
from .potential import G, N_eff, sigma
from .sidebands import ANGLES, Carrier, carrier_of, one_mode_unit

g_r = sympy.Symbol("g_r", real=True)
_MEASURE_IT = "measure.width measures it from a run"
_THIN = "The curve is a thin sliver with sharp tips, so the widths are good to about 12% only."
# Of the amplitude. Beyond it the distance is not linear.
_WIDEST = 0.2
# Past this gain the output saturates, and jitter of the phase adds to its width.
_HIGHEST_GAIN = 2


class Width(Record):
    """The rms distance from the noise-free curve, in the plane of two successive values.

    The values are the unit's input (``field``), its ``output``, or the noisy ``series``; only the
    first two shrink like 1/sqrt(N). ``amplitude_spread`` is the standard deviation of the field's
    amplitude, and ``closed_form`` the value of ``formula`` for it, which ignores a phase.
    ``series`` is ``None`` if the noise is not small against the curve's shorter axis.
    """

    field: float
    output: float
    series: float | None
    amplitude_spread: float
    closed_form: float
    formula: sympy.Expr
    note: str | None = None


@cache
def spread_formula() -> sympy.Expr:
    """Return the spread of A = G r, by equipartition in a well of curvature 1 - g_r.

    >>> spread_formula() ** 2
    2*G**2*sigma**2/(N_eff*(1 - g_r))
    """
    temperature = sigma**2 / (N_eff * cosine_moment(1))
    return G * sympy.sqrt(temperature) / sympy.sqrt(1 - g_r)


def attractor_width(model: Model, noise: Noise) -> Width:
    """Return the width of Priel & Kanter's fig. 8, to first order in the noise.

    The field's fluctuation is resolved into side bands of the oscillation, and their spectrum is
    projected across the curve and integrated. It holds for a tanh or sine unit whose weights are
    one non-resonant wave, with a phase up to about 1/2, at up to twice the onset.

    >>> from sgen_theory import Uniform, fourier, perceptron
    >>> found = attractor_width(perceptron(fourier(50, 17, phi=0.123), "1/17"), Uniform(0.1))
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
    lagged = unit.activation.derivative(carrier.amplitude * np.cos(ANGLES - carrier.frequency))
    output = noise.std * math.sqrt(spectrum.across(carrier.slopes, lagged))
    # The curve is thin if the frequency is near 0 or pi, and the series' own noise may fill it.
    shorter = carrier.amplitude / carrier.gain * math.sqrt(1 - abs(math.cos(carrier.frequency)))
    values = {G: carrier.gain, N_eff: carrier.delay.real, g_r: carrier.radial_slope, sigma: size}
    return Width(
        field=size * math.sqrt(spectrum.across(1.0, 1.0)),
        output=output,
        series=math.hypot(noise.std, output) if size < 0.3 * shorter else None,
        amplitude_spread=spread,
        closed_form=float(spread_formula().xreplace(values)),
        formula=spread_formula(),
        note=_THIN if math.sin(carrier.frequency) < 0.1 else None,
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

    def across(self, now: FloatArray | float, before: FloatArray | float) -> float:
        """Return the mean square distance from the curve, given both coordinates' slopes."""
        earlier = ANGLES - self.frequency
        length = np.hypot(now * np.sin(ANGLES), before * np.sin(earlier))
        first, second = now * before * np.array([np.sin(earlier), -np.sin(ANGLES)]) / length
        delayed = second * np.exp(-1j * self.modulations[:, None])
        normal = [first * np.exp(s * ANGLES) + delayed * np.exp(s * earlier) for s in (1j, -1j)]
        near = np.abs(np.einsum("dbm,bma->dma", self.bands, normal)) ** 2
        far = (first**2 + second**2) * self.rest[0] + 2 * first * second * self.rest[1]
        return float(np.mean(self.shares @ near.sum(axis=0) + far))
