"""The long-run diffusion of a phase at or near a resonance, which holds it until it slips."""

import math
from typing import NamedTuple

import numpy as np

from ....core.errors import SgenError
from ....model.noise import Noise
from ....model.structure import is_odd
from ...orbits.adjoint import PhaseResponse
from ...orbits.orbit import Orbit
from .slip_path import least_action
from .washboard import CELLS, Washboard, held_washboard

MEASURE_IT = "simulate a long run, and give it to measure.diffusion.measured_diffusion"
# A locked phase slips less than once in a billion steps, and once in a thousand relaxation times.
_LOCKED_STEPS, _LOCKED_BARRIER = 1e9, 7.0
# The depth of locking is 2 k/(L^2 D), for a restoring rate k and L locked phases in a turn. It
# understates the washboard next to an edge, where k vanishes, so one is sought from far below 1.
_UNFELT, _SHALLOW = 1e-6, 0.02
# Past this ratio of the phase's rate of return to the amplitude's, a slip may cut the circle short.
_STRONG_LOCKING = 0.1
# A cheaper path matters only between these barriers: D hardly depends on it, or is nil anyway.
_LOW_BARRIER, _HIGH_BARRIER = 1.0, 300.0
# The share of the washboard's barrier that the cheapest path may save, and still be like its own.
_MOST_SHORTCUT = 0.4
# What the tails of the noise may change a barrier by, in temperatures.
_TAIL_DOUBT = 0.3
# Of the mean of Z^2: a slow harmonic below the first is ignored; on a torus, below the second.
_FAINT, _FAINT_ON_TORUS = 0.01, 0.2
# A smaller variance would overflow the forces.
_SILENT = 1e-280
# Within this many standard deviations, heavy-tailed kicks are counted by their variance.
_CORE = 3.0


class Spreading(NamedTuple):
    """D, the variance that a step adds at the noisiest phase, and a slip's barrier, if any."""

    coefficient: float
    local: float
    barrier: float | None = None
    locked: bool = False


def spreading(orbit: Orbit, response: PhaseResponse, noise: Noise) -> Spreading:
    """Return how one of an orbit's phases spreads at long times."""
    wave, rate = orbit.wave, response.restoring_rate
    free = noise.std**2 * response.mean_square
    if response.mean_square and not rate and (wave.dimension or wave.loose):
        beside = _near_resonance(orbit, response, free) if free > _SILENT else free
        # Z^2 peaks where a circle lingers, and noise that is not faint does not stay there.
        return Spreading(beside, min(beside, free))
    if noise.std**2 < _SILENT:
        return Spreading(0.0, 0.0, math.inf, locked=True)
    count = math.lcm(wave.period, 2) if is_odd(orbit.model.body) else wave.period
    # The response of a cycle that returns within a window says nothing about its slips.
    slow = rate and -orbit.exponent * orbit.model.lags < 1
    depth = 2 * rate / (count**2 * free) if slow else math.inf
    board = held_washboard(orbit, count, noise.std**2) if depth > _UNFELT else None
    if board is None and depth < _SHALLOW:
        return Spreading(free, free)
    return _by_slips(orbit, response, noise, board)


def _by_slips(
    orbit: Orbit, response: PhaseResponse, noise: Noise, board: Washboard | None
) -> Spreading:
    rate = max(-orbit.exponent, response.restoring_rate * (board is not None))
    local = 0.0 if board is None else float(board.variances.max())
    barrier, returns = None if board is None else board.barrier, True
    if barrier is None or (
        rate > _STRONG_LOCKING * response.amplitude_rate
        and barrier > _LOW_BARRIER
        and min(barrier, response.amplitude_rate / local) < _HIGH_BARRIER
    ):
        if (cheapest := least_action(orbit)) is None:
            raise SgenError(
                f"a resonance holds the phase, and how it slips could not be found; {MEASURE_IT}"
            )
        barrier, returns = cheapest[0] / noise.std**2, cheapest[1]
    lowest, highest = barrier_range(noise, barrier, max(1 / rate, 1))
    needed = max(_LOCKED_BARRIER, math.log(min(rate, 1) * _LOCKED_STEPS))
    if lowest > needed:
        return Spreading(0.0, 0.0, barrier, locked=True)
    if not (board and returns) or abs(barrier - board.barrier) > _MOST_SHORTCUT * board.barrier:
        raise SgenError(
            "the noise throws the path out of step or off the cycle, over a barrier of "
            f"{lowest:.2g} temperatures, and no formula gives that rate; {MEASURE_IT}"
        )
    if max(highest - barrier, barrier - lowest) > _TAIL_DOUBT:
        raise SgenError(
            "slips need noise so far from its typical size that its tails, and not its variance, "
            f"set their rate; use Gaussian noise, or {MEASURE_IT}"
        )
    if barrier != board.barrier:
        board = board._replace(speeds=board.speeds * barrier / board.barrier)
    return Spreading(board.coefficient, local, barrier)


def barrier_range(noise: Noise, barrier: float, steps: float) -> tuple[float, float]:
    """Return about the least and the most that a Gaussian barrier becomes for this noise.

    The crossing is taken as one steady push over ``steps`` steps, of either sign, which costs the
    noise's rate function in each. Heavy tails make part of the way in one jump instead.
    """
    push = math.sqrt(2 * barrier / steps)
    if not noise.exponential_moments:
        whole = max(push * steps / 2, math.sqrt(2 * barrier), _CORE)
        jumps = np.linspace(_CORE, whole, 64)
        chances = noise.cdf(-jumps * noise.std)
        costs = barrier * (1 - jumps / whole) ** 2 - np.log(steps * chances.clip(1e-300))
        return float(-np.logaddexp(-barrier, -costs.min())), barrier
    if noise.is_normal or not 0 < push < math.inf:
        return barrier, barrier
    tilts = push * np.geomspace(0.01, 10, 301)
    cumulants = [law.cumulant(tilts / noise.std) for law in (noise, noise.mirrored())]
    heights = [steps * float(np.max(tilts * push - each)) for each in cumulants]
    return min(heights), max(heights)


def _near_resonance(orbit: Orbit, response: PhaseResponse, free: float) -> float:
    """Return D on a circle, one of whose harmonics may all but stand still.

    Such a circle lingers near a cycle, which makes Z^2 vary slowly with that multiple of the phase.
    Noise that carries the phase through those places faster than the drift does evens that out.
    """
    wave, kept = response.wave, response.wave.harmonics
    spectrum = kept.transform(kept.to_grid(wave.coefficients) ** 2 / response.mean_square)
    modes = kept.modes_where(np.abs(spectrum) > _FAINT)
    modes = modes[modes[:, 1:].any(axis=1)]
    beats = 2 * math.pi * np.abs(wave.turns_of(modes))
    slow = beats < response.amplitude_rate
    if wave.dimension != 1 or wave.period != 1:
        evened = slow & (beats < free * (modes[:, 1:] ** 2).sum(axis=1))
        if (np.abs(kept.read(spectrum, modes[evened])) > _FAINT_ON_TORUS).any():
            raise SgenError(f"the orbit's phases are close to locking together; {MEASURE_IT}")
        return free
    if not slow.any():
        return free
    order = abs(int(modes[beats.argmin(), 1]))
    shape = np.fft.irfft(spectrum[0, ::order], max(CELLS, 2 * spectrum.size), norm="forward")
    speeds = np.full_like(shape, beats.min() / order)
    return Washboard(speeds, free * shape.clip(1e-9), order).coefficient
