"""Frequency locking: from a circle or torus to the cycle on it, and back."""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import FloatArray
from .balance import EPSILON, SAME_FREQUENCY, Balance, resolve
from .filter_bank import FilterBank
from .jacobian import Jacobian
from .series import FourierSeries, Harmonics, NotConverged, gathered

LONGEST_CYCLE = 4096
# Detuning times N, in turns, above which Newton's method can find a locked phase by itself.
_FIRM_LOCKING = 1e-7
_STEPS_PER_PERIOD = 18
_SWEEPS = 6
# A lone detuning that a step changes by less than this share is far from a zero: steps are longer.
_FLAT, _LONG_STRIDE = 0.02, 3
# The search for a zero needs a detuning only to this share, which so few Newton steps mostly give.
_SKETCHED, _SKETCH_STEPS = 0.02, 3


class NotLocked(NotConverged):
    """The detuning has one sign at every phase, so the phase keeps slipping."""


class Slider(NamedTuple):
    """A cycle with its loose phases held, in any precision.

    ``solve(a, b, share)`` gives the cycle between two others, ``turn(a, angles)`` the one at
    shifted phases, and ``detunings(a)`` how fast each phase would drift if it were let go.
    """

    solve: Callable[[Any, Any, Any], Any]
    turn: Callable[[Any, FloatArray], Any]
    detunings: Callable[[Any], Any]

    def followed_by(self, lock: Callable[[Any], Any]) -> "Slider":
        """Return a slider that applies ``lock`` to every cycle it makes."""
        return self._replace(
            solve=lambda *ends: lock(self.solve(*ends)), turn=lambda *move: lock(self.turn(*move))
        )


def locked_phases(slider: Slider, cycle: Any, wave: FourierSeries, noise: Any) -> Any:
    """Return the cycle at phases that attract their neighbours.

    Resonances hold combinations of phases, with forces many orders of magnitude apart. Moving one
    phase at a time would zigzag for ever, so the search follows the forces' principal directions.
    """
    ways = gauges = axes = np.eye(len(wave.loose))
    probe = _step(wave)
    for sweep in range(_SWEEPS):
        if len(axes) > 1:
            probes = (slider.turn(cycle, probe * axis) for axis in axes)
            slopes = np.array([slider.detunings(a) - slider.detunings(cycle) for a in probes])
            size = abs(slopes).max() + noise
            ways, _, gauges = np.linalg.svd((slopes / size).astype(float))
            # A shorter probe sees less curvature, and must still stand out from the noise.
            probe = _step(wave) * max(1e-5, float(noise / size * probe / _step(wave)) ** 0.5)
        rail = slider
        for way, gauge in zip(ways.T, gauges, strict=True):
            facing = gauge * math.copysign(1, gauge @ way)
            lock = partial(_locked_along, rail, way, facing, wave, noise)
            cycle = lock(cycle)
            if sweep > 1:  # the valley is curved: keep the stronger forces at zero on the way
                rail = rail.followed_by(lock)
        if all(abs(each) <= len(axes) * noise for each in slider.detunings(cycle)):
            return cycle
    raise NotConverged("the locked phases do not settle")


def _step(wave: FourierSeries) -> float:
    return 2 * math.pi / (wave.period * (_STEPS_PER_PERIOD - 0.3))


def _locked_along(
    slider: Slider, way: FloatArray, gauge: FloatArray, wave: FourierSeries, noise: Any, cycle: Any
) -> Any:
    """Return the cycle at an attracting zero of one combination of the detunings."""

    def drift(each: Any) -> Any:
        return slider.detunings(each) @ gauge

    # A lone tone's detuning repeats after 2 pi/period. One that is coupled to others may not.
    lone, step = len(wave.tones) == 1, _step(wave)
    most, growth = (_STEPS_PER_PERIOD + 1, 1.0) if lone else (4 * _STEPS_PER_PERIOD, 1.7)
    pair = [cycle, slider.turn(cycle, step * way)]
    if all(abs(drift(each)) <= noise for each in pair):
        return cycle
    for narrowed in range(3):
        sign = 1 if drift(pair[1]) > 0 else -1
        seen, count, steps = pair[::sign], 0, 1
        while count < most:
            behind, ahead = seen[-2:][::sign]
            if drift(behind) > 0 >= drift(ahead):
                return _false_position(slider, drift, behind, ahead, noise)
            flat = abs(drift(ahead) - drift(behind)) < _FLAT * steps * abs(drift(seen[-1]))
            steps = _LONG_STRIDE if lone and flat and not narrowed and count else 1
            stride = steps * min(step * growth**count, max(step, 0.2))
            seen.append(slider.turn(seen[-1], sign * stride * way))
            count += steps
        # Near the edge of an Arnold tongue the sign changes only in a narrow range of phases.
        nearest = min(seen, key=lambda each: abs(drift(each)))
        if abs(drift(nearest)) > 0.02 * (max(map(drift, seen)) - min(map(drift, seen))):
            break
        start = slider.turn(nearest, -sign * step * way)
        step /= 8
        pair = [start, slider.turn(start, step * way)]
    raise NotLocked("the phase does not lock")


def _false_position(
    slider: Slider, drift: Callable[[Any], Any], behind: Any, ahead: Any, noise: Any
) -> Any:
    """Return the zero of the drift between two cycles, by the Illinois method."""
    old, new = drift(behind), drift(ahead)
    for _ in range(100):
        if abs(new) <= noise:
            return ahead
        middle = slider.solve(behind, ahead, old / (old - new))
        found = drift(middle)
        behind, old = (ahead, new) if (found > 0) != (new > 0) else (behind, old / 2)
        ahead, new = middle, found
    raise NotConverged("the locked phase does not converge")


def turning(jacobian: Jacobian, wave: FourierSeries, angles: FloatArray) -> FloatArray:
    """Return the step of the unknowns that shifts the loose phases by small angles."""
    return jacobian.solve(np.r_[np.zeros(len(wave.packed) + wave.dimension), angles])


class _Sketch(NamedTuple):
    """A cycle that is solved just well enough to know its one detuning, and the last Jacobian."""

    wave: FourierSeries
    last: Jacobian

    def jacobian(self) -> Jacobian:
        return self.last


def _sketched(bank: FilterBank, wave: FourierSeries, noise: float) -> _Sketch | None:
    """Return a sketch of the cycle near a wave, unless its detuning stays in doubt."""
    for _ in range(_SKETCH_STEPS):
        balance = Balance(bank, wave)
        step = wave.with_vector((jacobian := balance.jacobian()).solve(-balance.residual))
        moved, omitted = np.abs(step.packed).max() / wave.size, balance.omitted.max() / wave.size
        wave = wave.with_vector(wave.vector + step.vector)
        if max(abs(step.turns[0]), moved**2, omitted, noise) < _SKETCHED * abs(wave.turns[0]):
            return _Sketch(wave, jacobian)
    return None


def slide(bank: FilterBank, wave: FourierSeries, tolerance: float) -> FourierSeries:
    """Return a wave with each loose tone at its stable phase, and let go if it locks firmly."""
    solved = partial(resolve, bank, tolerance=tolerance)

    def between(a: Balance | _Sketch, b: Balance | _Sketch, share: float) -> Balance:
        return solved(a.wave.towards(b.wave, share))

    def turn(a: Balance | _Sketch, angles: FloatArray) -> Balance | _Sketch:
        guess = a.wave.with_vector(a.wave.vector + turning(a.jacobian(), a.wave, angles))
        if len(wave.turns) == 1:
            with suppress(NotConverged):
                if sketch := _sketched(bank, guess, noise):
                    return sketch
        return solved(guess)

    def detunings(a: Balance | _Sketch) -> FloatArray:
        return a.wave.turns[wave.dimension :]

    balance = solved(wave)
    noise = 100 * max(balance.round_off / balance.wave.size, EPSILON)
    balance = locked_phases(Slider(between, turn, detunings), balance, wave, noise)
    for tone in wave.loose:
        held = balance.wave
        others = np.array(held.loose) != tone
        pull = detunings(turn(balance, _step(wave) * ~others))[~others]
        # Moving the other phases jolts one that is let go, so among them it must be far firmer.
        firm = _FIRM_LOCKING * (1000 if others.any() else 1)
        if np.abs(pull).max(initial=0) * bank.lags > firm:
            turns = np.r_[held.turns[: wave.dimension], detunings(balance)[others]]
            loose = tuple(other for other in held.loose if other != tone)
            balance = solved(held.replace(loose=loose, turns=turns))
    return balance.wave


def on_cycle(wave: FourierSeries, ratios: dict[int, Fraction]) -> FourierSeries:
    """Return the wave with the given angles at rational frequencies, as loose tones."""
    period = math.lcm(wave.period, *(ratio.denominator for ratio in ratios.values()))
    stretch, modes = period // wave.period, wave.harmonics.modes
    tones = [int(ratio * period) % period for ratio in ratios.values()]
    free = [angle for angle in range(wave.dimension) if angle not in ratios]
    along = stretch * modes[:, 0] + modes[:, 1:][:, list(ratios)] @ tones
    loose = (*(stretch * tone for tone in wave.loose), *tones)
    return gathered(
        np.column_stack([along, modes[:, 1:][:, free]]),
        wave.coefficients,
        period,
        turns=np.r_[wave.turns[free], np.zeros(len(loose))],
        gain=wave.gain,
        tones=(*(stretch * tone for tone in wave.tones), *tones),
        loose=loose,
    )


def shortest_cycle(wave: FourierSeries) -> FourierSeries:
    """Return a cycle with its least period, should it repeat within the one it was solved on."""
    along = wave.harmonics.modes[:, 0]
    present = np.abs(wave.coefficients) > 1e-9 * wave.size
    repeats = math.gcd(wave.period, *wave.tones, *along[present].tolist())
    if wave.dimension or repeats == 1:
        return wave
    kept = along % repeats == 0
    return wave.replace(
        harmonics=Harmonics(wave.harmonics.modes[kept] // repeats, wave.period // repeats),
        packed=wave.packed[kept],
        tones=tuple(tone // repeats for tone in wave.tones),
        loose=tuple(tone // repeats for tone in wave.loose),
    )


def rational_angles(wave: FourierSeries, lags: int) -> dict[int, Fraction]:
    """Return the free frequencies that are ratios of integers, as with phase-less weights."""
    found = {}
    for angle, turns in enumerate(wave.turns[: wave.dimension].tolist()):
        window = Fraction(round(2 * lags * turns), 2 * lags)
        for ratio in (Fraction(turns).limit_denominator(LONGEST_CYCLE), window):
            if abs(ratio - Fraction(turns)) < SAME_FREQUENCY / 10 and ratio.denominator > 2:
                found[angle] = ratio
    return found


def locked_if_resonant(bank: FilterBank, wave: FourierSeries, tolerance: float) -> FourierSeries:
    """Return the solved wave; as a cycle if it is exactly resonant and the resonance is felt."""
    if wave.loose:
        return slide(bank, wave, tolerance)
    ratios = rational_angles(wave, bank.lags)
    if ratios and resolve(bank, wave, tolerance).omitted.max() > 2 * tolerance * wave.size:
        return slide(bank, on_cycle(wave, ratios), tolerance)
    return wave


def near_ratios(wave: FourierSeries, angle: int, width: float) -> list[Fraction]:
    """Return the ratios within ``width`` of a free frequency at which it may be locked."""
    turns = float(wave.turns[angle])
    reach = int(np.abs(wave.harmonics.modes[:, 1 + angle]).max())
    denominators = np.arange(2, min(max(2 * reach, 8), LONGEST_CYCLE // wave.period) + 1)
    numerators = np.round(turns * denominators).astype(int)
    # Tongues narrow with their period. Within 1/(2 q^2) lie only a frequency's convergents.
    near = np.abs(turns - numerators / denominators) < np.minimum(width, 0.5 / denominators**2)
    near &= np.gcd(numerators, denominators) == 1
    return list(map(Fraction, numerators[near].tolist(), denominators[near].tolist()))[:4]


def unlocked(wave: FourierSeries) -> FourierSeries:
    """Return a smooth circle, or torus, through a wave whose strongest tone is locked."""
    modes, period = wave.harmonics.modes, wave.period
    tone = wave.tones[0]
    own = period // math.gcd(tone, period)
    numbers = np.arange(-min((own - 1) // 2, 8), min((own - 1) // 2, 8) + 1)
    row, column = np.nonzero((modes[:, :1] - numbers * tone) % period == 0)
    rows = np.column_stack([np.zeros_like(row), numbers[column], modes[row, 1:]])
    turns = np.r_[tone / period, wave.turns[: wave.dimension]]
    return gathered(rows, wave.coefficients[row], 1, turns=turns, gain=wave.gain)
