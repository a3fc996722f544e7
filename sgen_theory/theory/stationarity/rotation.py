"""A simple pair of complex roots on the circle: the drift of the oscillation's amplitude.

With c(z) = (1 - 2 cos(w) z + z^2) r(z) and y = r(L) x, the number u = y[t] - exp(-iw) y[t-1] turns
by w at each step and gains B + e. Far out the first layer saturates, so B is a step function of
the phase. If w/pi is irrational the phase is equidistributed, and |u| drifts by B's first harmonic.
"""

import math
from dataclasses import replace

import numpy as np
from flint import fmpq_poly

from ...model.noise import Noise
from .circle import mirrored_factor
from .enclosure import weighted_range
from .rationals import floats
from .result import Stationarity, span
from .skeleton import Skeleton
from .unit_root import Side, without_integration

_CLEARANCE = 1e-6
# A longer fraction stands in for an irrational cosine, whose angle may well be rational.
_LONGEST_DENOMINATOR = 10**40


def simple_pair(skeleton: Skeleton, polynomial: fmpq_poly, noise: Noise) -> Stationarity | None:
    """Decide for one pair on the circle, if the first layer saturates; else return ``None``."""
    first, pair = skeleton.stages[0], mirrored_factor(polynomial)
    # Niven's theorem: a rational 2 cos(w) belongs to a rational w/pi only if it is a whole number.
    irrational = 1 < pair[1].q < _LONGEST_DENOMINATOR and 2 - abs(float(pair[1])) > _CLEARANCE
    if first.activation.limits is None or not irrational or not math.isfinite(noise.mean):
        return None
    delays = np.exp(-1j * math.acos(-float(pair[1]) / 2) * np.arange(skeleton.lags + 1))
    rest = floats((polynomial // pair).coeffs())
    inertia = rest @ delays[: len(rest)] * (1 - delays[2]) / 2
    if abs(inertia) < _CLEARANCE * np.abs(rest).sum():
        return None
    responses = first.matrix @ delays[1:] * inertia.conjugate() / abs(inertia)
    switches = (math.pi / 2 - np.angle(np.append(responses, 1))) % math.pi
    phases = np.sort([0, *switches, *(switches + math.pi), 2 * math.pi])
    inputs = (responses[:, None] * np.exp(0.5j * (phases[1:] + phases[:-1]))).real
    saturated = np.where(inputs > 0, *first.activation.limits[::-1])
    deaf = (np.abs(responses) <= _CLEARANCE * np.abs(first.matrix).sum(axis=1))[:, None]
    outputs = (np.where(deaf, end, saturated) for end in first.activation.bounds)
    least, most = replace(skeleton, stages=skeleton.stages[1:]).network_range(*outputs)
    shares = np.diff(np.sin(phases))[None] / (2 * math.pi * abs(inertia))
    low, high = (end.item() for end in weighted_range(shares, least, most))
    blur = _CLEARANCE * np.abs([least, most]).max() / abs(inertia)
    side = Side("returns" if high < -blur else "leaves" if low > blur else "open", (low, high))
    premise = f"far out, the oscillation's amplitude changes by {span((low, high))} a step"
    return without_integration(side, noise).given(premise)
