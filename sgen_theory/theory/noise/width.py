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
# Of the amplitude, or of the curve's shorter half-axis. Beyond it the distance is not linear.
_WIDEST = 0.2
# Past this gain the output saturates, and jitter of the phase adds to its width.
_HIGHEST_GAIN = 2


class Width(Record):
    """The rms distance from the noise-free curve, in the plane of two successive values.

    The values are the unit's input (``field``), its ``output``, or the noisy ``series``; only the
    first two shrink like 1/sqrt(N). ``amplitude_spread`` is the standard deviation of the field's
    amplitude, and ``closed_form`` the value of ``formula`` for it, which ignores a phase.
    """

    field: float
    output: float
    series: float
    amplitude_spread: float
    closed_form: float
    formula: sympy.Expr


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

    The amplitude's variance is the integral of its spectrum over the side bands. A change of
    amplitude moves a point of the curve partly along it, and the rest is the width. It holds for a
    tanh or sine unit whose weights are one non-resonant wave, with a phase up to about 1/2, at up
    to twice the onset.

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
    spread = noise.std / unit.scale * math.sqrt(_variance(carrier))
    # The ellipse of successive fields is thin if the frequency is near 0 or pi.
    shorter = carrier.amplitude * math.sqrt(1 - abs(math.cos(carrier.frequency)))
    if not spread < _WIDEST * carrier.amplitude or noise.std > 0.5 * unit.scale * shorter:
        raise SgenError(
            f"the noise is too strong to leave a thin curve; lower it, or {_MEASURE_IT}"
        )
    lagged = unit.activation.derivative(carrier.amplitude * np.cos(ANGLES - carrier.frequency))
    output = unit.scale * spread * _across(carrier.frequency, carrier.slopes, lagged)
    values = {G: carrier.gain, N_eff: carrier.delay.real, g_r: carrier.radial_slope}
    return Width(
        field=spread * _across(carrier.frequency, 1.0, 1.0),
        output=output,
        series=math.hypot(noise.std, output),
        amplitude_spread=spread,
        closed_form=float(spread_formula().xreplace(values | {sigma: noise.std / unit.scale})),
        formula=spread_formula(),
    )


def _variance(carrier: Carrier) -> float:
    """Return the variance of A for noise of variance 1."""
    lobe = 2 * math.pi / len(carrier.unit.weights)
    rate = 2 * (1 - carrier.radial_slope) * (1 / carrier.delay).real
    # Past half the distance to the carrier's mirror image, the bands would be counted twice.
    reach = min(carrier.frequency, math.pi - carrier.frequency, 12 * lobe)
    edges = rate * np.sinh(np.linspace(0, math.asinh(reach / rate), 241))
    upper, lower = np.array([carrier.bands(nu) for nu in (edges[1:] + edges[:-1]) / 2]).T
    power = np.abs(upper * (1 - lower)) ** 2 + np.abs(lower * (1 - upper)) ** 2
    inside = np.diff(edges) @ (power / np.abs(carrier.determinant(upper, lower)) ** 2) / math.pi
    # Further out nothing feeds back, and a window passes a power 2/(N nu)^2 on average.
    beyond = lobe**2 / (math.pi**3 * reach)
    return float(carrier.gain**2 * (inside + beyond))


def _across(frequency: float, now: FloatArray | float, before: FloatArray | float) -> float:
    """Return the rms move across the curve per unit of A, given both coordinates' slopes."""
    outward = now * np.cos(ANGLES), before * np.cos(ANGLES - frequency)
    along = now * np.sin(ANGLES), before * np.sin(ANGLES - frequency)
    cross = outward[0] * along[1] - outward[1] * along[0]
    return math.sqrt(np.mean(cross**2 / (along[0] ** 2 + along[1] ** 2)))
