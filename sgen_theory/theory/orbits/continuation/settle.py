"""The orbits near a rough shape, whether the network is locked at that gain or not.

A circle exists only outside the Arnold tongues, and its series converges slowly next to one. With
its higher harmonics damped it exists everywhere. As the damping is taken away, it either becomes
the true circle or its frequency closes in on the ratio at which the network is locked.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from ....core.arrays import FloatArray
from ..solver.balance import TooLong, resolve
from ..solver.filter_bank import FilterBank
from ..solver.resonance import NotLocked, locked_if_resonant, near_ratios, on_cycle, slide, unlocked
from ..solver.series import FourierSeries, Harmonics, NotConverged, pack
from .branch import Branch

DAMPINGS = (3e-3, 3e-2, 0.3)
_SLIGHT_DAMPING, _LEAST_DAMPING = 1e-4, 2e-8
_ROUGH = 1e-4


def candidates(
    bank: FilterBank, shape: FourierSeries, gain: float, tolerance: float, most: int
) -> Iterator[FourierSeries]:
    """Yield orbits at a gain near a shape: alike, with an angle less, locked or unlocked."""
    moved = shape.replace(gain=gain)
    fewer = [_without(moved, angle) for angle in range(shape.dimension * (shape.dimension > 1))]
    for start in (moved.pruned(_ROUGH if shape.dimension else 0), *fewer):
        with bank.attempt():
            wave = resolve(bank, start, tolerance, most=most).wave
            yield locked_if_resonant(bank, wave, tolerance)
    free = [unlocked(shape)] if shape.dimension < 2 and _can_slip(shape) else []
    for start in [shape] * (0 < shape.dimension < 3) + free:
        with bank.attempt():
            yield from undamped(bank, *_damped(bank, start, gain), tolerance, most)


def _can_slip(wave: FourierSeries) -> bool:
    return bool(wave.tones and 2 * wave.tones[0] % wave.period)


def _without(wave: FourierSeries, angle: int) -> FourierSeries:
    """Return what is left of a torus when one of its oscillations has died out."""
    kept = wave.harmonics.modes[:, 1 + angle] == 0
    modes = np.delete(wave.harmonics.modes[kept], 1 + angle, axis=1)
    return wave.replace(
        harmonics=Harmonics(modes, wave.period),
        packed=wave.packed[kept],
        turns=np.delete(wave.turns, angle),
    )


def _damped(bank: FilterBank, wave: FourierSeries, gain: float) -> tuple[FourierSeries, float]:
    """Return a damped wave carried to another gain, and the damping that it took."""
    orders = (wave.harmonics.modes[:, 1:] ** 2).sum(axis=1)
    for damping in DAMPINGS:
        start = wave.replace(packed=wave.packed * np.exp(-damping * np.maximum(orders - 1, 0)))
        with bank.attempt():
            found = resolve(bank, start.pruned(1e-3), _ROUGH, damping=damping).wave
            if found.alive and found.size > 0.1 * wave.size:
                return Branch(bank, found, gain, damping=damping).end(), damping
    raise NotConverged("no damped orbit is near")


def undamped(
    bank: FilterBank, wave: FourierSeries, damping: float, tolerance: float, most: int
) -> Iterator[FourierSeries]:
    """Yield what a damped circle or torus becomes as the damping is taken away."""
    tried: set[tuple[int, Fraction]] = set()
    # A damped, rough circle has far fewer modes than the true one that it leads to.
    room = most // 2 if wave.dimension == 1 else most

    def locked(reach: FloatArray) -> Iterator[FourierSeries]:
        for angle, width in enumerate(reach):
            for ratio in near_ratios(wave, angle, width):
                if (angle, ratio) not in tried and ratio.denominator <= room:
                    tried.add((angle, ratio))
                    yield from _cycles(bank, wave, angle, ratio, tolerance)

    factor, failure = 0.1, None
    while damping > _LEAST_DAMPING and factor < 0.7:
        try:
            finer = resolve(bank, wave, _ROUGH, damping=factor * damping, most=room).wave
        except TooLong:
            break
        except NotConverged:
            factor = math.sqrt(factor)
            continue
        change = np.abs(finer.turns - wave.turns)[: wave.dimension]
        wave, damping = finer, factor * damping
        # Inside a tongue, the distance from the ratio shrinks as the root of the damping.
        yield from locked(3 * change / (factor**-0.5 - 1) + 1e-9)
        if damping < _SLIGHT_DAMPING and not isinstance(failure, TooLong):
            try:
                free = resolve(bank, wave, tolerance, most=most).wave
                yield locked_if_resonant(bank, free, tolerance)
                return
            except NotConverged as error:  # one that is too long stays so from a nearer start
                failure, bank.failure = error, str(error)
        factor = max(0.1, factor**1.5)
    yield from locked(np.ones(wave.dimension))


def _cycles(
    bank: FilterBank, wave: FourierSeries, angle: int, ratio: Fraction, tolerance: float
) -> Iterator[FourierSeries]:
    """Yield the orbits near a wave that have one of its frequencies locked at a ratio."""
    try:
        yield slide(bank, on_cycle(wave, {angle: ratio}), tolerance)
        return
    except NotLocked:
        return
    except NotConverged:
        pass
    # Where locking is strong, the cycle lies off the circle and most phases have no solution.
    for shift in np.arange(4 * (wave.dimension == 1)) * math.pi / (2 * ratio.denominator):
        turned = wave.coefficients * np.exp(1j * shift * wave.harmonics.modes[:, 1 + angle])
        cycle = on_cycle(wave.replace(packed=pack(turned)), {angle: ratio})
        with bank.attempt():
            yield resolve(bank, cycle.replace(loose=(), turns=np.zeros(0)), tolerance).wave
