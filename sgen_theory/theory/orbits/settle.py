"""The stable orbit near a rough shape, whether it is locked at this gain or not."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .balance import resolve
from .feedback import Feedback
from .floquet import Floquet
from .locking import locked_if_resonant, near_ratios, on_cycle, slide, unlocked
from .wave import Harmonics, Lost, Wave

DAMPINGS = (3e-2, 3e-3, 3e-4, 3e-5, 3e-6, 3e-7, 3e-8)
_ROUGH = 1e-4


def candidates(feedback: Feedback, shape: Wave, tolerance: float, most: int) -> Iterator[Wave]:
    """Yield orbits near a shape at its gain: alike, with an angle less, locked, unlocked."""
    with suppress(Lost):
        wave = resolve(feedback, shape, tolerance, most=most).wave
        yield locked_if_resonant(feedback, wave, tolerance)
    if shape.dimension > 1:
        for angle in range(shape.dimension):
            with suppress(Lost):
                yield resolve(feedback, _without(shape, angle), tolerance, most=most).wave
    if 0 < shape.dimension < 3:
        yield from _through_damping(feedback, shape, tolerance, most)
    if shape.tones and shape.dimension < 2:
        yield from _through_damping(feedback, unlocked(shape), tolerance, most)


def _without(wave: Wave, angle: int) -> Wave:
    """Return what is left of a torus when one of its oscillations has died out."""
    kept = wave.harmonics.modes[:, 1 + angle] == 0
    modes = np.delete(wave.harmonics.modes[kept], 1 + angle, axis=1)
    return wave.replace(
        harmonics=Harmonics(modes, wave.period),
        packed=wave.packed[kept],
        turns=np.delete(wave.turns, angle),
    )


def _through_damping(feedback: Feedback, wave: Wave, tolerance: float, most: int) -> Iterator[Wave]:
    """Yield what a damped circle or torus becomes as the damping is taken away."""
    tried, wave = set(), wave.pruned(1e-3)
    for damping in DAMPINGS:
        try:
            wave = resolve(feedback, wave, _ROUGH, damping=damping, most=most).wave
        except Lost:
            if damping < DAMPINGS[1]:
                return
            continue
        for angle in range(wave.dimension):
            for ratio in near_ratios(wave, angle):
                if (angle, ratio) not in tried:
                    tried.add((angle, ratio))
                    with suppress(Lost):
                        yield slide(feedback, on_cycle(wave, {angle: ratio}), tolerance)
        with suppress(Lost):
            free = resolve(feedback, wave, tolerance, most=most).wave
            yield locked_if_resonant(feedback, free, tolerance)
            return


def settle(feedback: Feedback, shape: Wave, tolerance: float, most: int) -> Wave:
    """Return the first stable one of the ``candidates``."""
    for wave in candidates(feedback, shape, tolerance, most):
        if wave.alive and wave.size > 1e-3 * shape.size and Floquet(feedback, wave).stable:
            return wave
    raise Lost("no stable cycle, circle or torus is near")
