"""The independent frequencies of a series, with its other lines as their combinations."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, whole_number
from ..core.errors import SgenError
from ..core.records import Record
from .oscillation import Windowed, local_maxima, resolution

TURN = 2 * math.pi
MOST_LINES = 48
# Lines weaker than this share of the strongest are not looked at.
FLOOR = 1e-6
_STRONG = 0.05
# A line whose shape differs more than this from a steady sinusoid's is never called independent.
STEADY = 1e-3
# A relation counts only if a random frequency would meet a simpler one this seldom.
_CHANCE = 1e-2
_COMBINATIONS, _LARGEST_DIVISOR = 4000, 12


class Line(Record):
    """A spectral line.

    Attributes:
        frequency: In radians per step.
        amplitude: Its Fourier amplitude.
        error: The uncertainty of the frequency.
        combination: The factors on the independent frequencies that give this one, give or take a
            rational multiple of 2 pi; ``None`` if the line is not explained.
    """

    frequency: float
    amplitude: float
    error: float
    combination: tuple[int | Fraction, ...] | None = None


class Frequencies(Record):
    """The independent frequencies of a series.

    Attributes:
        frequencies: In radians per step, ascending.
        amplitudes: The Fourier amplitude at each.
        errors: The uncertainty of each frequency.
        resolved: Whether every strong line is explained, so that the list is complete. That fails
            for chaos, noise, a transient, or lines too close for the series' length.
        unexplained: The share of the variance outside the explained lines.
        lines: All lines found.
    """

    frequencies: FloatArray
    amplitudes: FloatArray
    errors: FloatArray
    resolved: bool
    unexplained: float
    lines: tuple[Line, ...]


def independent_frequencies(series: Any, at_most: int = 16) -> Frequencies:
    """Return the rationally independent frequencies of a settled series, in radians per step.

    Each of the strongest lines is tested for an integer relation with 2 pi and those before it.
    Their number is the dimension of a torus; a periodic series has none. The errors are below
    1e-12 if no other line is within 64/n, for n values; the dense weak lines of a 3-torus can
    raise them to about 1e-9.

    Args:
        series: At least 64 noise-free values, without gaps or a transient.
        at_most: The most frequencies to accept.

    Examples:
        >>> t = np.arange(20_000)
        >>> independent_frequencies(np.tanh(np.cos(0.7 * t) + np.cos(2**0.5 * t))).frequencies
        array([0.7       , 1.41421356])
    """
    windowed = Windowed(series)
    at_most = whole_number(at_most, "at_most")
    if windowed.constant:
        return Frequencies(np.empty(0), np.empty(0), np.empty(0), True, 0.0, ())
    lines = spectral_lines(windowed)
    if not windowed.resolves(lines[0].frequency) and lines[0].frequency < math.pi:
        raise SgenError(
            f"{windowed.length:,} values are too few for the strongest frequency, near "
            f"{lines[0].frequency:.3g}; give a longer series, without a trend or a transient"
        )
    return relate(windowed, lines, at_most)


def spectral_lines(windowed: Windowed, most: int = MOST_LINES) -> list[Line]:
    """Return the strongest peaks, strongest first, each with an error from its shape."""
    grid, heights = windowed.scan()
    peaks = local_maxima(heights)
    peaks = peaks[np.argsort(-heights[peaks])[:most]]
    lines = []
    for index in peaks[heights[peaks] >= FLOOR * heights[peaks[0]]]:
        top = windowed.peak_near(float(grid[index]))
        error = windowed.distortion(top) / windowed.duration + 2e-15
        lines.append(Line(top, abs(windowed.phasor(top)), error))
    return sorted(lines, key=lambda line: -line.amplitude)


def is_steady(windowed: Windowed, line: Line, steady: float = STEADY) -> bool:
    """Say whether a line is one sinusoid of constant amplitude, clear of the mean."""
    return line.error * windowed.duration < steady and line.frequency > resolution(windowed.length)


def relate(
    windowed: Windowed, lines: list[Line], at_most: int, steady: float = STEADY
) -> Frequencies:
    """Return the lines as combinations of as few of them as possible."""
    cycles = [_cycle(line) if is_steady(windowed, line, steady) else None for line in lines]
    cycle = 1
    for own in filter(None, cycles):
        cycle = math.lcm(cycle, own) if math.lcm(cycle, own) < windowed.length else cycle
    basis: list[Line] = []
    for line, length in zip(lines, cycles, strict=True):
        if length:
            continue
        found, searched = _relation(line, basis, cycle, windowed.duration)
        clear = is_steady(windowed, line, steady)
        if found is None:
            # Weaker lines may be combinations with a blurred one, so none is called independent.
            if not (clear and searched and len(basis) < at_most):
                break
            basis.append(line)
        elif clear:
            # Of a line and its stronger harmonic, the line is the fundamental.
            finer = [i for i, c in enumerate(found) if abs(c.numerator) == 1 < c.denominator]
            if finer and all(c.denominator <= found[finer[0]].denominator for c in found):
                basis[finer[0]] = line
    basis.sort(key=lambda line: line.frequency)
    named, power = [], 0.0
    for line, length in zip(lines, cycles, strict=True):
        found = (
            (Fraction(0),) * len(basis)
            if length
            else _relation(line, basis, cycle, windowed.duration)[0]
        )
        if found is not None:
            line = line.replace(combination=tuple(c if c % 1 else int(c) for c in found))
            power += (line.amplitude / windowed.unit) ** 2 / (1 if line.frequency == math.pi else 2)
        named.append(line)
    columns = np.array([(b.frequency, b.amplitude, b.error) for b in basis]).reshape(-1, 3).T
    unexplained = max(0.0, 1 - power / windowed.variance)
    strong = [line for line in named if line.amplitude > _STRONG * lines[0].amplitude]
    resolved = all(line.combination is not None for line in strong)
    return Frequencies(columns[0], columns[1], columns[2], resolved, unexplained, tuple(named))


def _cycle(line: Line) -> int | None:
    """Return q if the line's frequency is 2 pi p/q, to far better than chance."""
    turns = line.frequency / TURN
    allowed = max(line.error, 1e-11)
    nearest = Fraction(turns).limit_denominator(max(2, int(math.sqrt(0.01 * _CHANCE / allowed))))
    return nearest.denominator if abs(turns - nearest) <= allowed else None


def _relation(
    line: Line, basis: list[Line], cycle: int, duration: float
) -> tuple[tuple[Fraction, ...] | None, bool]:
    """Return the simplest k/m with ``m line = k . basis`` modulo 2 pi/cycle, if there is one.

    Also say whether the errors were small enough to rule out a simple relation.
    """
    if not basis:
        return None, True
    integers = _integer_vectors(len(basis))
    sums = integers @ np.array([b.frequency for b in basis])
    errors = np.abs(integers) @ np.array([b.error for b in basis])
    step, searched = TURN / cycle, False
    for divisor in range(1, _LARGEST_DIVISOR + 1):
        count = len(integers) // divisor**2
        allowed = 3 * (errors[:count] + divisor * line.error)
        trusted = np.cumsum(allowed) * 2 * divisor**2 / step < _CHANCE
        searched = searched or bool(trusted[: 8 * len(basis) ** 2].all())
        turns = (divisor * line.frequency - sums[:count]) / step
        miss = np.abs(turns - np.round(turns)) * step
        # A very close neighbour shifts a line without showing in its shape, so a miss far below
        # both the resolution and chance counts as a hit too.
        unlikely = np.arange(1, count + 1) * miss * 2 * divisor**2 / step < 0.01 * _CHANCE
        hits = np.flatnonzero((trusted & (miss <= allowed)) | (unlikely & (miss * duration < 0.01)))
        if hits.size:
            return tuple(Fraction(int(k), divisor) for k in integers[hits[0]]), True
    return None, searched


@cache
def _integer_vectors(size: int) -> FloatArray:
    """Return the shortest integer vectors, in order of the sum of their magnitudes."""
    steps = np.concatenate([np.eye(size), -np.eye(size)])
    shells = [np.zeros((1, size))]
    while sum(map(len, shells)) < _COMBINATIONS and len(shells) <= 200:
        reached = (shells[-1][:, None] + steps).reshape(-1, size)
        shells.append(np.unique(reached[np.abs(reached).sum(axis=1) == len(shells)], axis=0))
    return np.concatenate(shells)
