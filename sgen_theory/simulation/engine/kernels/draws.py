"""Gaussian and uniform noise on vectors, from ``LANES`` independent SFC64 generators at once.

NumPy's ziggurat takes as long as a whole step of an ensemble, and its branches do not vectorise.
Box and Muller's transform has none. With 53-bit uniforms it reaches 8.57 standard deviations,
beyond which lies a probability of 1e-17.
"""

import math
from collections.abc import Callable, Iterator

from . import elementary as f
from .calls import INDEX, INDICES, REAL, REALS, Pointer, routine
from .lanes import LANES, Lanes, Memory, Variable, builtin, fma, loop, traced
from .scratch import fill

STATE_SIZE = 4 * LANES


def _pairs(state: Memory, count: Lanes) -> Iterator[tuple[Lanes, Callable[[], Lanes]]]:
    """Loop over pairs of vectors, with a function that returns the next random words."""
    parts = [Variable((state + k * LANES).load()) for k in range(4)]

    def words() -> Lanes:
        a, b, c, counter = (part.get() for part in parts)
        result = a + b + counter
        following = b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + result, counter + 1
        for part, value in zip(parts, following, strict=True):
            part.set(value)
        return result

    for i in loop(0, count, 2 * LANES):
        yield i, words
    for k, part in enumerate(parts):
        (state + k * LANES).store(part.get())


def _symmetric(words: Lanes) -> Lanes:
    """Return values uniform in (-1, 1), from the top 53 bits."""
    return fma((words >> 11).as_float(), 2.0**-52, 2.0**-53 - 1)


@traced
def _gaussian(state: Memory, out: Memory, count: Lanes, sigma: Lanes) -> None:
    for i, words in _pairs(state, count):
        uniform = ((words() >> 11) + 1).as_float() * 2.0**-53
        radius = builtin("sqrt", -2 * f.log(uniform)) * sigma
        # The angle covers half of the circle, and its lowest bit chooses which.
        bits = words()
        angle = _symmetric(bits) * (math.pi / 2)
        radius = (radius.reinterpreted() ^ (bits << 63)).reinterpreted()
        (out + i).store(radius * f.small_cos(angle))
        (out + i + LANES).store(radius * f.small_sin(angle))


@traced
def _uniform(state: Memory, out: Memory, count: Lanes, half_width: Lanes) -> None:
    for i, words in _pairs(state, count):
        for offset in (0, LANES):
            (out + i + offset).store(_symmetric(words()) * half_width)


@routine(INDICES, REALS, INDEX, REAL)
def gaussian(state: Pointer, out: Pointer, count: int, sigma: float) -> None:
    """Write normal values. ``count`` is a multiple of ``2 LANES``."""
    _gaussian(state, out, count, sigma)


@routine(INDICES, REALS, INDEX, REAL)
def uniform(state: Pointer, out: Pointer, count: int, half_width: float) -> None:
    """Write uniform values. ``count`` is a multiple of ``2 LANES``."""
    _uniform(state, out, count, half_width)


@routine(INDICES, REALS, INDEX, REAL)
def nothing(_state: Pointer, out: Pointer, count: int, _scale: float) -> None:
    """Write zeros, for a run without noise."""
    fill(out, count, 0.0)
