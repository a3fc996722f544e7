"""How fast noise makes an oscillation forget its phase."""

import math
from functools import cache
from typing import Any

import numpy as np
import sympy

from ...core.arrays import one_of
from ...core.errors import SgenError, brief
from ...core.records import Record
from ...model.network import Model, checked_model
from ...model.noise import Noise, checked_noise
from ..amplitude import cosine_moment
from ..orbits.adjoint import phase_response
from ..orbits.orbit import Orbit
from ..orbits.orbit import orbit as find_orbit
from .landscape import INTEGRALS, Landscape
from .modes import Mode, Unit, dimension, single_unit
from .potential import N, N_eff, sigma
from .slips import firmly_locked, slip_factor
from .update import UPDATES, ring_spectrum
from .validity import ripple

a_1 = sympy.Symbol("a_1", positive=True)
# The closed form is reported where it is this close to the adjoint's value.
_CLOSE = 0.005
# Below this share of the free coefficient, slips are too rare to be called diffusion.
_LOCKED = 1e-3
# D over the amplitude's relaxation rate: twice the amplitude's relative variance.
_WEAK_NOISE, _DROWNED = 0.04, 0.5
_LINEAR_RANGE = 0.3


class PhaseDiffusion(Record):
    """``coefficient`` is D in Var(phase) = constant + D t, in rad^2 per step, with no factor 2.

    ``coherence_time`` is 2/D, in which the mean of exp(i phase) falls by a factor e. A ``locked``
    cycle has D = 0. On a torus, ``coefficient`` belongs to the strongest ``frequency``, and
    ``by_frequency`` pairs every frequency with its own. ``free_coefficient`` is sigma^2 <Z^2>,
    before any correction for a resonance. ``closed_form`` is the formula's value for a perceptron,
    whether or not it holds.
    """

    coefficient: float
    coherence_time: float
    locked: bool
    method: str
    formula: sympy.Basic
    frequency: float
    by_frequency: tuple[tuple[float, float], ...]
    free_coefficient: float
    closed_form: float | None = None
    notes: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, Any]]:
        hidden = {"notes"} if len(self.by_frequency) > 1 else {"notes", "by frequency"}
        return [r for r in super().rows() if r[0] not in hidden] + [("note", n) for n in self.notes]


@cache
def diffusion_formula(update: str = "sequential") -> sympy.Expr:
    """Return D for a perceptron whose series has the fundamental amplitude a_1.

    A kick moves the Fourier amplitude of n values by 2/n of itself, and turns the phase by the part
    of that across a_1. A window's own feedback doubles the turn; a ring takes N + 1 kicks a step.

    >>> diffusion_formula(), diffusion_formula("parallel")
    (8*sigma**2/(N_eff**2*a_1**2), 2*sigma**2/(a_1**2*(N + 1)))
    """
    if one_of(update, "update", UPDATES) == "parallel":
        return (N + 1) * (2 * sigma / ((N + 1) * a_1)) ** 2 * cosine_moment(1)
    group_delay = N_eff / 2
    return (2 * sigma / (group_delay * a_1)) ** 2 * cosine_moment(1)


def phase_diffusion(
    model: Model,
    noise: Noise,
    *,
    orbit: Orbit | None = None,
    guess: Any = None,
    update: str = "sequential",
) -> PhaseDiffusion:
    """Return D in Var(phase) = D t for weak noise (Priel & Kanter's eq. 36 and 37).

    For any smooth network, D = sigma^2 <Z^2>, with Z the phase response of the harmonic-balance
    orbit. For a perceptron without resonance that is 8 sigma^2/(N_eff a_1)^2. The phase of a cycle
    is also held by locking: if the noise overcomes that, D is corrected for it, and if not, the
    result is ``locked``. The orbit is the one that ``orbit(model)`` finds, the one near a ``guess``
    (a stretch of noise-free series), or the given ``orbit``. ``update="parallel"`` is eq. 34.

    >>> from sgen_theory import Gaussian, fourier, perceptron
    >>> found = phase_diffusion(perceptron(fourier(100, 17), gain=0.022), Gaussian(0.05))
    >>> f"{found.coefficient:.3g}", found.method
    ('5.63e-06', 'closed form')
    >>> phase_diffusion(perceptron(fourier(100, 25), gain=0.03), Gaussian(0.05)).locked
    True
    """
    model, noise = checked_model(model), checked_noise(noise)
    if not noise.std < 1e150:
        raise SgenError("the phase diffuses only under noise of finite variance; use other noise")
    if one_of(update, "update", UPDATES) == "parallel":
        if orbit is not None or guess is not None:
            raise SgenError("orbit and guess belong to the sequential update; leave them out")
        return _on_ring(model, noise)
    orbit = _stable_orbit(model, orbit, guess)
    responses = phase_response(orbit)
    free = [noise.std**2 * response.mean_square for response in responses]
    factors = [slip_factor(orbit, r, d) for r, d in zip(responses, free, strict=True)]
    values = [d * factor * (factor > _LOCKED) for d, factor in zip(free, factors, strict=True)]
    main = int(np.argmax([float(amplitude) for amplitude in orbit.amplitudes]))
    frequency, factor = responses[main].frequency, factors[main]

    unit = single_unit(model) if len(responses) == 1 and frequency < math.pi - 1e-9 else None
    closed = None if unit is None else _closed_form(unit, orbit, noise)
    adjoint = sigma**2 * sympy.Symbol(r"\langle Z^2 \rangle")
    notes = []
    if factor <= _LOCKED:
        method, formula = "locked", sympy.S.Zero
        notes.append("The cycle is locked: its phase returns after a kick, and does not diffuse.")
        if firmly_locked(orbit, responses[main]):
            notes.append("Noise strong enough to throw the cycle a step out of time is left out.")
    elif abs(factor - 1) > _CLOSE:
        method, formula = "adjoint with slips", adjoint * sympy.Symbol("f_slip")
        notes.append(f"A resonance makes D {factor:.3g} times sigma^2 <Z^2>, at long times.")
        if factor < 0.5 and responses[main].restoring_rate:
            notes.append("Slips are rare, and their rate is known only to about a factor 2.")
    elif closed is not None and abs(closed - values[main]) <= _CLOSE * closed:
        method, formula, values[main] = "closed form", diffusion_formula(), closed
    else:
        method, formula = "adjoint", adjoint
    if factor > _LOCKED:
        notes += _strength_notes(free[main] / _relaxation_rate(unit, orbit))
        reach = abs(model.gain_value) * np.linalg.norm(model.stack[0].matrix, axis=1).max()
        if reach * noise.std > _LINEAR_RANGE:
            notes.append("The noise drives a unit past its linear range, so D is only a guide.")
    if abs(noise.mean) > 0.1 * noise.std:
        notes.append("The noise's mean, which would move the orbit, is left out.")
    pairs = tuple((r.frequency, value) for r, value in zip(responses, values, strict=True))
    return _result(
        values[main], method, formula, frequency, pairs, free[main], closed, tuple(notes)
    )


def _result(coefficient: float, method: str, *rest: Any) -> PhaseDiffusion:
    coherence = 2 / coefficient if coefficient else math.inf
    return PhaseDiffusion(coefficient, coherence, method == "locked", method, *rest)


def _stable_orbit(model: Model, orbit: Any, guess: Any) -> Orbit:
    if orbit is None:
        orbit = find_orbit(model, digits=6, guess=guess)
    elif guess is not None:
        raise SgenError("give either orbit or guess, not both")
    elif not isinstance(orbit, Orbit):
        raise SgenError(f"orbit must be the result of orbit(model), not {brief(orbit)}")
    elif any(getattr(orbit.model, n) != getattr(model, n) for n in ("layers", "gain", "shortcut")):
        raise SgenError("orbit belongs to another network or gain; find this model's own")
    if not orbit.stable:
        raise SgenError(
            "the orbit is unstable, so the series does not stay on it (it may be chaotic); lower "
            "the gain, or give a stretch of a stable oscillation as guess="
        )
    return orbit


def _closed_form(unit: Unit, orbit: Orbit, noise: Noise) -> float:
    frequency = float(orbit.frequencies[0])
    fundamental = unit.scale * float(orbit.amplitudes[0]) / abs(unit.response(frequency))
    values = {sigma: noise.std, N_eff: abs(unit.delay(frequency).real), a_1: fundamental}
    return float(diffusion_formula().xreplace(values))


def _relaxation_rate(unit: Unit | None, orbit: Orbit) -> float:
    """Return about how fast the amplitude returns. A cycle's exponent is that of its locking."""
    if unit is None:
        return max(-orbit.exponent, 1e-300) if orbit.dimension else 1 / orbit.model.lags
    frequency, shape = float(orbit.frequencies[0]), np.cos(np.linspace(0, math.pi, 64, False))
    slopes = unit.activation.derivative(float(orbit.amplitudes[0]) * shape)
    radial = 2 * abs(unit.response(frequency)) * np.mean(slopes * shape**2)
    return float(2 * abs(1 - radial) / abs(unit.delay(frequency).real))


def _strength_notes(strength: float) -> list[str]:
    if strength > _DROWNED:
        raise SgenError(
            "the noise moves the amplitude by more than half of itself, so the oscillation has no "
            "lasting phase; lower the noise or raise the gain"
        )
    if strength > _WEAK_NOISE:
        spread = math.sqrt(strength / 2)
        return [
            f"The noise moves the amplitude by about {spread:.0%}; the true D is likely larger."
        ]
    return []


def _on_ring(model: Model, noise: Noise) -> PhaseDiffusion:
    unit, size = single_unit(model), model.lags + 1
    remedy = "simulation.parallel.parallel_phase_diffusion measures it instead"
    if unit is None or unit.activation.name not in INTEGRALS:
        raise SgenError(f"the ring's D is derived for one tanh or sin unit with no bias; {remedy}")
    gains = ring_spectrum(unit)
    wave = int(np.abs(gains).argmax())
    gain, rivals = abs(gains[wave]), np.abs(np.delete(gains, wave))
    if dimension(wave, size) == 1 or gain <= 1 + 1e-6:
        raise SgenError("the ring settles without a travelling wave, so it has no phase")
    if gain > (2 if unit.activation.name == "tanh" else 1.5) or rivals.max() > 0.75 * gain:
        raise SgenError(f"the ring's D is derived for one wave at a moderate gain; {remedy}")
    landscape = Landscape((Mode(wave, 2, gain, size),), unit.activation)
    state = landscape.states[0]
    values = {sigma: noise.std, N: model.lags, a_1: unit.scale * math.sqrt(2) * state[0]}
    value = float(diffusion_formula("parallel").xreplace(values))
    temperature = gain * (noise.std / unit.scale) ** 2 / (2 * size)
    if np.ptp(ripple(landscape, state, size)[0]) > 0.3 * temperature + 1e-14:
        raise SgenError(f"the wave {wave} is resonant on a ring of {size}, and may lock; {remedy}")
    notes = _strength_notes(value / (1 - landscape.principal_slopes(state)[0]))
    frequency, formula = abs(float(np.angle(gains[wave]))), diffusion_formula("parallel")
    pairs = ((frequency, value),)
    return _result(value, "closed form", formula, frequency, pairs, value, value, tuple(notes))
