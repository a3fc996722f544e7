"""How fast noise makes an oscillation forget its phase."""

import math
from typing import Any

import numpy as np
import sympy
from numpy.lib.stride_tricks import sliding_window_view

from ....core.arrays import generator, one_of
from ....core.errors import SgenError, brief
from ....core.records import Record
from ....model.activations import TANH
from ....model.graph import Graph
from ....model.network import Model, checked_model
from ....model.nodes import Add, Constant
from ....model.noise import Noise, checked_noise
from ....model.weights import vector
from ...amplitude import cosine_moment
from ...orbits.adjoint import PhaseResponse, phase_response
from ...orbits.orbit import Orbit
from ...orbits.orbit import orbit as find_orbit
from ..landscape import INTEGRALS, Landscape
from ..modes import Mode, Unit, dimension, single_unit
from ..potential import N, N_eff, sigma
from ..update import UPDATES, ring_spectrum
from ..validity import ripple
from .slips import MEASURE_IT, Spreading, spreading

a_1 = sympy.Symbol("a_1", positive=True)
# The closed form is reported where it is this close to the adjoint's value.
_CLOSE = 0.005
# Of D over the amplitude's rate of return, which is twice the amplitude's relative variance. Past
# the first it is corrected for; past the second, the phase also winds round the orbit's centre.
_WEAK_NOISE, _DROWNED = 0.01, 0.1
# Of the noise's size: the most that the network's curvature, or a heavy tail, may add or take away.
_NONLINEAR = 0.3
# Of the noise's size: a smaller mean does not move a circle, or (the second) a cycle's barrier.
_SMALL_MEAN, _NO_MEAN = 0.01, 1e-9


class PhaseDiffusion(Record):
    """``coefficient`` is D in Var(phase) = constant + D t, in rad^2 per step, with no factor 2.

    ``coherence_time`` is 2/D, in which the mean of exp(i phase) falls by about a factor e. A
    ``locked`` cycle slips less than once in a billion steps, and has D = 0. On a torus,
    ``coefficient`` belongs to the strongest ``frequency``, and ``by_frequency`` pairs each one that
    has a formula with its own. ``free_coefficient`` is sigma^2 <Z^2>, before any correction.
    ``closed_form`` is the formula's value for a perceptron, whether or not it holds. ``method`` and
    ``formula`` say how D was found, and ``notes`` what qualifies it.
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


def diffusion_formula(update: str = "sequential") -> sympy.Expr:
    """Return D for a perceptron whose series has the fundamental amplitude a_1.

    A kick moves the Fourier amplitude of n values by 2/n of itself, and turns the phase by the part
    of that across a_1. A window's own feedback doubles the turn; a ring takes N + 1 kicks a step.

    Args:
        update: ``"sequential"``, or ``"parallel"`` for eq. 34.

    Examples:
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
    orbit. For a perceptron without resonance that is 8 sigma^2/(N_eff a_1)^2. In and beside an
    Arnold tongue, D is that of the phase's slips, or the result is ``locked`` if it has none. Noise
    too strong for these methods is an ``SgenError``.

    Args:
        model: The network or map.
        noise: The noise that is added at every step, on the network's scale.
        orbit: The orbit whose phase diffuses; by default, the one that ``orbit(model)`` finds.
        guess: A stretch of noise-free series near the orbit, in its place.
        update: ``"sequential"``, or ``"parallel"`` for eq. 34.

    Examples:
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
    orbit = _under_mean(_stable_orbit(model, orbit, guess), noise)
    responses = phase_response(orbit)
    main = responses[int(np.argmax([float(amplitude) for amplitude in orbit.amplitudes]))]
    found, notes = _linear_spreading(orbit, main, noise), []
    value, free = found.coefficient, noise.std**2 * main.mean_square

    unit = single_unit(orbit.model) if len(responses) == 1 and orbit.period != 2 else None
    closed = None if unit is None else _closed_form(unit, orbit, noise)
    method, formula = "adjoint", sigma**2 * sympy.Symbol(r"\langle Z^2 \rangle")
    if found.locked:
        method, formula = "locked", sympy.S.Zero
        notes.append("The cycle is locked: its phase slips less than once in a billion steps.")
    elif abs(value - free) > _CLOSE * free:
        method, formula = "adjoint with slips", formula * sympy.Symbol("f_slip")
        held = f" The barrier is {found.barrier:.2g} temperatures." if found.barrier else ""
        notes.append(f"A resonance holds the phase between slips; D is that of long times.{held}")
    elif closed is not None and abs(closed - value) <= _CLOSE * closed:
        method, formula, value = "closed form", diffusion_formula(), closed
    factor = _amplitude_factor(found.local / main.amplitude_rate, notes)
    pairs = [(main.frequency, value * factor)]
    for other in (response for response in responses if response is not main):
        try:
            side = _linear_spreading(orbit, other, noise)
            swell = _amplitude_factor(side.local / other.amplitude_rate, [])
            pairs.append((other.frequency, side.coefficient * swell))
        except SgenError:
            notes.append(f"No formula holds for the phase of the frequency {other.frequency:.4g}.")
    rest = main.frequency, tuple(sorted(pairs)), free, closed, tuple(notes)
    return _result(value * factor, method, formula, *rest)


def _linear_spreading(orbit: Orbit, response: PhaseResponse, noise: Noise) -> Spreading:
    """Return how a phase spreads, if kicks of the noise's size move it in proportion."""
    found = spreading(orbit, response, noise)
    if not found.local:
        return found
    model, rng = orbit.model, generator(0)
    count = max(8, min(256, 2**18 // model.lags))
    lagged = sliding_window_view(model.from_data(orbit.sample(model.lags + count)), model.lags)
    lagged, kicks = lagged[:, ::-1], noise.std * rng.standard_normal(lagged.shape)
    curved = (model.evaluate(lagged + kicks) + model.evaluate(lagged - kicks)) / 2
    allowed = _NONLINEAR * noise.std + 1e-12 * np.abs(lagged).max()  # the second is for round-off
    if not np.sqrt(np.mean((curved - model.evaluate(lagged)) ** 2)) < allowed:
        raise SgenError(f"the noise drives the network past its linear range; {MEASURE_IT}")
    if noise.variance_beyond(noise.std / math.sqrt(found.local)) > _NONLINEAR:
        raise SgenError(
            "much of the noise's variance lies in kicks that turn the phase by over a radian, so "
            f"the variance does not set D; {MEASURE_IT}"
        )
    return found


def _under_mean(orbit: Orbit, noise: Noise) -> Orbit:
    """Return the orbit of the network that has the noise's mean added to its output."""
    if abs(noise.mean) <= (_SMALL_MEAN if orbit.dimension else _NO_MEAN) * noise.std:
        return orbit
    model, body = orbit.model, orbit.model.body
    nodes, end = (*body.nodes, Constant(vector([noise.mean], "mean")), Add()), len(body.nodes)
    shifted = model.replace(layers=Graph(nodes, (*body.operands, (), (end - 1, end))))
    try:
        return _stable_orbit(shifted, None, orbit.sample(max(4000, 20 * model.lags)))
    except SgenError:
        raise SgenError(f"the noise's mean changes the oscillation; {MEASURE_IT}") from None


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


def _amplitude_factor(strength: float, notes: list[str]) -> float:
    """Return the mean of 1/amplitude^2 over its noise-free value, to first order near an onset."""
    if strength > _DROWNED:
        raise SgenError(
            f"the noise moves the amplitude by over {math.sqrt(_DROWNED / 2):.0%}, so the "
            f"oscillation has no lasting phase; lower the noise, raise the gain, or {MEASURE_IT}"
        )
    if strength < _WEAK_NOISE:
        return 1.0
    spread, factor = math.sqrt(strength / 2), 1 + 2 * strength
    notes.append(
        f"The noise moves the amplitude by {spread:.0%}; D includes a factor {factor:.3g}."
    )
    return factor


def _on_ring(model: Model, noise: Noise) -> PhaseDiffusion:
    unit, size = single_unit(model), model.lags + 1
    remedy = "simulation.parallel.parallel_phase_diffusion measures it instead"
    if unit is None or unit.activation not in INTEGRALS:
        raise SgenError(f"the ring's D is derived for one tanh or sin unit with no bias; {remedy}")
    gains = ring_spectrum(unit)
    wave = int(np.abs(gains).argmax())
    gain, rivals = abs(gains[wave]), np.abs(np.delete(gains, wave))
    if dimension(wave, size) == 1 or gain <= 1 + 1e-6:
        raise SgenError("the ring settles without a travelling wave, so it has no phase")
    if gain > (2 if unit.activation == TANH else 1.5) or rivals.max() > 0.75 * gain:
        raise SgenError(f"the ring's D is derived for one wave at a moderate gain; {remedy}")
    landscape = Landscape((Mode(wave, 2, gain, size),), unit.activation)
    state = landscape.states[0]
    values = {sigma: noise.std, N: model.lags, a_1: unit.scale * math.sqrt(2) * state[0]}
    value = float(diffusion_formula("parallel").xreplace(values))
    temperature = gain * (noise.std / unit.scale) ** 2 / (2 * size)
    if np.ptp(ripple(landscape, state, size)[0]) > 0.3 * temperature + 1e-14:
        raise SgenError(f"the wave {wave} is resonant on a ring of {size}, and may lock; {remedy}")
    slope = landscape.principal_slopes(state)[0]
    notes: list[str] = []
    closed, value = value, value * _amplitude_factor(value / (1 - slope), notes)
    frequency, formula = abs(float(np.angle(gains[wave]))), diffusion_formula("parallel")
    pairs = ((frequency, value),)
    return _result(value, "closed form", formula, frequency, pairs, closed, closed, tuple(notes))
