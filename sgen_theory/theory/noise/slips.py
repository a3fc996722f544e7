"""The phase of a locked cycle, which diffuses only by slipping between its locked values."""

import math

import numpy as np
from scipy.special import logsumexp

from ...core.errors import SgenError
from ..orbits.balance import resolve
from ..orbits.feedback import Feedback
from ..orbits.orbit import Orbit
from ..orbits.wave import Lost

# The depth of locking is 2 k/(L^2 D) for a restoring rate k and L locked phases in a turn.
_SHALLOW, _DEEP = 0.02, 150.0
_SAMPLES, _GRID = 8, 400


def slip_factor(orbit: Orbit, restoring_rate: float, free: float) -> float:
    """Return the long-run diffusion coefficient over that of the free phase."""
    period = orbit.wave.period
    odd = all(layer.activation.odd and not layer.bias.values.any() for layer in orbit.model.stack)
    count = math.lcm(period, 2) if odd else period
    depth = 2 * restoring_rate / (count**2 * free)
    if depth < _SHALLOW:
        return 1.0
    if depth > _DEEP:
        return 0.0
    try:
        drift = _drift(orbit, count)
    except Lost:
        raise SgenError(
            "the noise is about as strong as the cycle's locking, and the force on its phase could "
            "not be found; measure.diffusion measures the coefficient from a run"
        ) from None
    return tilted_diffusion(*(2 * part / (count * free) for part in drift))


def _drift(orbit: Orbit, count: int) -> tuple[float, float]:
    """Return the mean and the amplitude of the phase's speed, from cycles with the phase held."""
    wave, feedback = orbit.wave, Feedback(orbit.model)
    if wave.dimension or len(wave.tones) != 1:
        raise Lost("several phases are coupled")
    held = resolve(feedback, wave.replace(loose=wave.tones, turns=np.zeros(1)), 1e-11)
    angles, speeds = [], []
    for _ in range(_SAMPLES):
        wave = held.wave
        angles.append(count * np.angle(wave.coefficients[wave.harmonics.find(wave.pinned)[0]]))
        speeds.append(2 * math.pi * wave.turns[0])
        turn = 2 * math.pi / (count * _SAMPLES) * held.jacobian().response(len(wave.packed))
        held = resolve(feedback, wave.with_vector(wave.vector + turn), 1e-11)
    basis = np.column_stack([np.ones(_SAMPLES), np.cos(angles), np.sin(angles)])
    mean, cosine, sine = np.linalg.lstsq(basis, speeds)[0]
    return abs(mean), math.hypot(cosine, sine)


def tilted_diffusion(tilt: float, depth: float) -> float:
    """Return D over its free value in the potential -tilt y - depth cos(y), at temperature 1.

    This is Reimann and others' formula. Without a tilt it is 1/I_0(depth)^2.

    >>> round(tilted_diffusion(0, 1) * float(np.i0(1)) ** 2, 6)
    1.0
    """
    places = 2 * math.pi * (np.arange(_GRID) + 0.5) / _GRID

    def log_integral(side: int) -> np.ndarray:
        rise = side * depth * (np.cos(places[:, None] - side * places) - np.cos(places)[:, None])
        return np.asarray(logsumexp(rise - tilt * places, axis=1))

    up, down = log_integral(1), log_integral(-1)
    return float(_GRID**2 * np.exp(logsumexp(2 * up + down) - 3 * logsumexp(up)))
