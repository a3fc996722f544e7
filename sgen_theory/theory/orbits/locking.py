"""Frequency locking: from a circle or torus to the cycle on it, and back."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .balance import EPSILON, SAME_FREQUENCY, Balance, resolve
from .feedback import Feedback
from .wave import Harmonics, Lost, Wave, gathered

LONGEST_CYCLE = 4096
# Detuning times N, in turns, above which Newton's method can find a locked phase by itself.
_FIRM_LOCKING = 1e-7
_STEPS_PER_PERIOD = 18


class NotLocked(Lost):
    """The detuning has one sign at every phase, so the phase keeps slipping."""


class Slider(NamedTuple):
    """A cycle with one phase held, in any precision.

    ``solve(a, b, share)`` gives the cycle at a phase between two others, ``turn(a, angle)`` the one
    at a shifted phase, and ``detuning(a)`` how fast that phase would drift if it were let go.
    """

    solve: Callable[[Any, Any, Any], Any]
    turn: Callable[[Any, float], Any]
    detuning: Callable[[Any], Any]


def locked_phase(slider: Slider, cycle: Any, wave: Wave, noise: Any) -> tuple[Any, Any]:
    """Return the cycle at a phase that attracts its neighbours, and the largest detuning seen."""
    step = 2 * math.pi / (wave.period * (_STEPS_PER_PERIOD - 0.3))
    # A lone tone's detuning repeats after 2 pi/period. One that is coupled to others may not.
    most = _STEPS_PER_PERIOD + 1 if len(wave.tones) == 1 else 5 * _STEPS_PER_PERIOD
    pair = [cycle, slider.turn(cycle, step)]
    strength = max(abs(slider.detuning(each)) for each in pair)
    if strength <= noise:
        return cycle, strength
    for _ in range(3):
        forward = slider.detuning(pair[1]) > 0
        seen = pair if forward else pair[::-1]
        for count in range(most):
            behind, ahead = seen[-2:] if forward else seen[:-3:-1]
            if slider.detuning(behind) > 0 >= slider.detuning(ahead):
                strength = max(abs(slider.detuning(each)) for each in seen)
                return _false_position(slider, behind, ahead, noise), strength
            stride = step * 1.3 ** max(0, count - _STEPS_PER_PERIOD)
            seen.append(slider.turn(seen[-1], min(stride, max(step, 0.2)) * (1 if forward else -1)))
        # Near the edge of an Arnold tongue the sign changes only in a narrow range of phases.
        nearest = min(seen, key=lambda each: abs(slider.detuning(each)))
        if abs(slider.detuning(nearest)) > 0.02 * _spread(slider, seen):
            break
        start = slider.turn(nearest, -step if forward else step)
        step /= 8
        pair = [start, slider.turn(start, step)]
    raise NotLocked("the phase does not lock")


def _spread(slider: Slider, cycles: Sequence[Any]) -> Any:
    detunings = [slider.detuning(cycle) for cycle in cycles]
    return max(detunings) - min(detunings)


def _false_position(slider: Slider, behind: Any, ahead: Any, noise: Any) -> Any:
    """Return the zero of the detuning between two cycles, by the Illinois method."""
    old, new = slider.detuning(behind), slider.detuning(ahead)
    for _ in range(100):
        if abs(new) <= noise:
            return ahead
        middle = slider.solve(behind, ahead, old / (old - new))
        found = slider.detuning(middle)
        behind, old = (ahead, new) if (found > 0) != (new > 0) else (behind, old / 2)
        ahead, new = middle, found
    raise Lost("the locked phase does not converge")


def slide(feedback: Feedback, wave: Wave, tolerance: float) -> Wave:
    """Return a wave with each loose tone at its stable phase, and let go if it locks firmly."""

    def solved(start: Wave) -> Balance:
        return resolve(feedback, start, tolerance)

    def between(a: Balance, b: Balance, share: float) -> Balance:
        start = a.wave.on(b.wave.harmonics).vector
        return solved(b.wave.with_vector(start + share * (b.wave.vector - start)))

    balance = solved(wave)
    for tone in wave.loose * (2 if len(wave.loose) > 1 else 1):
        if tone not in balance.wave.loose:
            continue
        index = wave.dimension + balance.wave.loose.index(tone)

        def turn(a: Balance, angle: float, index: int = index) -> Balance:
            shift = a.jacobian().response(len(a.wave.packed) + index)
            return solved(a.wave.with_vector(a.wave.vector + angle * shift))

        def detuning(a: Balance, index: int = index) -> float:
            return float(a.wave.turns[index])

        noise = 100 * max(balance.round_off / balance.wave.size, EPSILON)
        found, strength = locked_phase(Slider(between, turn, detuning), balance, wave, noise)
        balance = found
        if strength * feedback.lags > _FIRM_LOCKING:
            loose = tuple(other for other in found.wave.loose if other != tone)
            turns = np.delete(found.wave.turns, index)
            balance = solved(found.wave.replace(loose=loose, turns=turns))
    return balance.wave


def on_cycle(wave: Wave, ratios: dict[int, Fraction]) -> Wave:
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


def shortest_cycle(wave: Wave) -> Wave:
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


def rational_angles(wave: Wave, lags: int) -> dict[int, Fraction]:
    """Return the free frequencies that are ratios of integers, as with phase-less weights."""
    found = {}
    for angle, turns in enumerate(wave.turns[: wave.dimension].tolist()):
        window = Fraction(round(2 * lags * turns), 2 * lags)
        for ratio in (Fraction(turns).limit_denominator(LONGEST_CYCLE), window):
            if abs(ratio - Fraction(turns)) < SAME_FREQUENCY / 10 and ratio.denominator > 2:
                found[angle] = ratio
    return found


def locked_if_resonant(feedback: Feedback, wave: Wave, tolerance: float) -> Wave:
    """Return the solved wave; as a cycle if it is exactly resonant and the resonance is felt."""
    if wave.loose:
        return slide(feedback, wave, tolerance)
    ratios = rational_angles(wave, feedback.lags)
    if ratios and resolve(feedback, wave, tolerance).omitted.max() > 2 * tolerance * wave.size:
        return slide(feedback, on_cycle(wave, ratios), tolerance)
    return wave


def near_ratios(wave: Wave, angle: int, width: float) -> list[Fraction]:
    """Return the ratios within ``width`` of a free frequency at which it may be locked."""
    turns = float(wave.turns[angle])
    reach = int(np.abs(wave.harmonics.modes[:, 1 + angle]).max())
    denominators = np.arange(2, min(max(2 * reach, 8), LONGEST_CYCLE // wave.period) + 1)
    numerators = np.round(turns * denominators).astype(int)
    # A tongue narrows quickly as its period grows.
    near = np.abs(turns - numerators / denominators) < np.minimum(width, 0.35 / denominators**2)
    near &= np.gcd(numerators, denominators) == 1
    return list(map(Fraction, numerators[near].tolist(), denominators[near].tolist()))[:4]


def unlocked(wave: Wave) -> Wave:
    """Return a smooth circle, or torus, through a wave whose strongest tone is locked."""
    modes, period = wave.harmonics.modes, wave.period
    tone = wave.tones[0]
    own = period // math.gcd(tone, period)
    numbers = np.arange(-min((own - 1) // 2, 8), min((own - 1) // 2, 8) + 1)
    row, column = np.nonzero((modes[:, :1] - numbers * tone) % period == 0)
    rows = np.column_stack([np.zeros_like(row), numbers[column], modes[row, 1:]])
    turns = np.r_[tone / period, wave.turns[: wave.dimension]]
    return gathered(rows, wave.coefficients[row], 1, turns=turns, gain=wave.gain)
