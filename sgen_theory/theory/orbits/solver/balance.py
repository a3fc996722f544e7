"""Harmonic balance: the equations X_k = g_k[X] on a set of harmonics, and Newton's method."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ....core.arrays import FloatArray
from .filter_bank import FilterBank
from .jacobian import Jacobian
from .series import FourierSeries, IntArray, NotConverged, harmonics, pack, wrapped

EPSILON = float(np.finfo(float).eps)
# Frequencies closer than this, in turns, are one frequency to the float64 solver.
SAME_FREQUENCY = 1e-12
MAX_MODES = 80_000
MAX_GRID_VALUES = 12_000_000
_NEWTON_STEPS = 14
_GROWTH_ROUNDS = 25


class TooLong(NotConverged):
    """The series needs more terms than it may have."""


class Balance:
    """The equations at one wave: what is left over, and their derivatives.

    ``damping`` adds damping (|k|^2 - 1) X_k to each. It lets a circle pass through the gains at
    which the true one locks, and serves only to make starting points.
    """

    reached_by: Jacobian | None = None  # that of the short Newton step which led here

    def __init__(self, bank: FilterBank, wave: FourierSeries, damping: float = 0.0) -> None:
        self.wave, kept = wave, wave.harmonics
        require_room(bank, wave)
        self._transfer, self._moment = bank.transfer(wave, wave.turns, 2)
        self._filtered = kept.to_grid(self._transfer * wave.coefficients)
        rows = self._filtered.reshape(len(self._filtered), -1)
        with np.errstate(all="ignore"):
            output, slopes, self._by_gain = bank.respond(rows, wave.gain)
        if not (np.isfinite(output).all() and np.isfinite(slopes).all()):
            raise NotConverged("the network's output overflows")
        self._slopes = slopes.reshape(self._filtered.shape)
        self.spectrum = kept.transform(output.reshape(kept.shape))
        self._diagonal = 1 + damping * np.maximum((kept.modes[:, 1:] ** 2).sum(axis=1) - 1, 0)
        self.residual = self._diagonal * wave.packed - pack(kept.read(self.spectrum, kept.modes))
        bank.spend(4e-4 + 3e-8 * output.size * bank.width)
        self._spend = bank.spend
        terms = np.abs(output) + np.abs(slopes * rows).sum(axis=0)
        self.round_off = EPSILON * float(terms.mean())

    def jacobian(self, across: FloatArray | None = None, shifts: Any = None) -> Jacobian:
        """Return the linearised equations. Steps keep the gain, or are normal to ``across``.

        With ``shifts``, a change of ``turns`` means a steady drift along these directions.
        """
        wave, kept = self.wave, self.wave.harmonics
        shifts = wave.shifts if shifts is None else shifts
        changes = [
            (self._slopes * kept.to_grid(-2 * math.pi * self._moment * shift)).sum(axis=0)
            for shift in shifts
        ]
        changes.append(self._by_gain.reshape(kept.shape))
        columns = -pack(kept.read(kept.transform(np.array(changes)), kept.modes)).T
        rows = np.zeros((len(changes), len(wave.vector)))
        for row, mode in zip(rows, kept.find(wave.pinned), strict=False):
            if wave.coefficients[mode] == 0:
                raise NotConverged("an oscillation has died out")
            # The change in the phase of this mode, Im(dX/X), as a function of the packed vector.
            turned = (1 + 1j) / (2 * wave.coefficients[mode])
            row[mode], row[kept.mirror[mode]] = turned.imag, -turned.real
        if across is None:
            rows[-1, -1] = 1
        else:
            rows[-1] = across
        return Jacobian(
            kept, self._diagonal, self._transfer, self._slopes, (columns, rows), self._spend
        )

    @cached_property
    def omitted(self) -> FloatArray:
        """The size of g_k over the half spectrum, and zero at the modes that are kept."""
        return left_out(self.wave, np.abs(self.spectrum))


def phase_shifts(bank: FilterBank, wave: FourierSeries) -> Any:
    """Return the coefficients of the wave's derivative by each phase that is free or loose."""
    if not wave.loose:
        return wave.shifts
    jacobian, count = Balance(bank, wave).jacobian(), len(wave.packed)
    steps = (jacobian.response(count + index)[:count] for index in range(len(wave.turns)))
    return np.array([wave.harmonics.to_complex(step) for step in steps])


def require_room(bank: FilterBank, wave: FourierSeries, most: int = MAX_MODES) -> None:
    """Give up on a wave that has outgrown the limits on harmonics and on memory."""
    points = math.prod(wave.harmonics.shape)
    if len(wave.packed) > most or points * bank.width > MAX_GRID_VALUES:
        raise TooLong(f"the Fourier series has not converged with {len(wave.packed):,} terms")


def left_out(wave: FourierSeries, sizes: Any) -> Any:
    """Return sizes over a half spectrum with those of the wave's own modes set to zero."""
    places = wave.harmonics.places
    half = places[-1] < sizes.shape[-1]
    sizes[tuple(place[half] for place in places)] = 0
    return sizes


def _longest_step(iteration: int, previous: float, unknowns: int) -> float:
    """Return the relative length of a step beyond which Newton's method is taken to diverge."""
    if iteration < 2:
        return 10.0  # the start may be far off; a long step is cut short anyway
    # Steps may at most double. A small system is cheap, so it may wander a little longer.
    return 2 * previous + (0.3 if iteration < 6 and unknowns < 100 else 0.0)


def newton(
    bank: FilterBank, wave: FourierSeries, accuracy: float, across: Any = None, damping: float = 0.0
) -> Balance:
    """Solve the equations on the wave's own harmonics, to a share ``accuracy`` of its size."""
    previous, count, jacobian = math.inf, len(wave.packed), None
    for iteration in range(_NEWTON_STEPS):
        balance = Balance(bank, wave, damping)
        balance.reached_by = jacobian if previous < 0.03 else None
        left = float(np.abs(balance.residual).max())
        if left <= balance.round_off or (previous < 1e-2 * math.sqrt(accuracy) and iteration):
            return balance
        if (iteration or wave.dimension > 1) and left <= 30 * balance.round_off:
            return balance
        jacobian = balance.jacobian(across).reusing(balance.reached_by)
        step = jacobian.solve(-balance.residual)
        length = max(
            float(np.abs(step[:count]).max()) / wave.size,
            float(np.abs(step[count:-1]).max(initial=0)) * bank.lags,
            abs(step[-1] / (wave.gain or 1)),
        )
        if not length < _longest_step(iteration, previous, count):
            break
        wave, previous = wave.with_vector(wave.vector + step / max(1.0, 2 * length)), length
    raise NotConverged("Newton's method does not converge")


def resolve(
    bank: FilterBank,
    wave: FourierSeries,
    tolerance: float,
    across: FourierSeries | None = None,
    damping: float = 0.0,
    most: int = MAX_MODES,
    accuracy: float = 1.0,
) -> Balance:
    """Solve the equations, adding harmonics until those left out are below ``tolerance``."""
    if wave.dimension == 0:
        tolerance = EPSILON  # a cycle's harmonics are few, and its weakest ones fix its phase
    for _ in range(_GROWTH_ROUNDS):
        require_room(bank, wave, most)
        row = None if across is None else across.on(wave.harmonics).vector
        balance = newton(bank, wave, min(tolerance, accuracy), row, damping)
        wave = balance.wave
        floor = max(tolerance * wave.size, 4 * balance.round_off)
        # On a 3-torus a few stragglers are not worth a round; the next tolerance takes them in.
        if len(_wanted(balance, floor, damping)) <= len(wave.packed) // 300 * (wave.dimension > 2):
            return balance
        wave = grown(wave, _wanted(balance, max(floor / 8, 2 * balance.round_off), damping))
    raise NotConverged("the Fourier series does not converge")


def _wanted(balance: Balance, floor: float, damping: float) -> IntArray:
    wave = balance.wave
    modes = wave.harmonics.modes_where(balance.omitted > floor)
    modes = modes[wave.harmonics.find(modes) < 0]
    if damping:
        return modes
    # A mode at exactly a fundamental's frequency makes the equations singular: the orbit locks.
    free = np.abs(wrapped(wave.turns[: wave.dimension]))
    apart = np.abs(np.abs(wave.turns_of(modes))[:, None] - free) > SAME_FREQUENCY
    return np.asarray(modes[apart.all(axis=1)])


def grown(wave: FourierSeries, modes: IntArray) -> FourierSeries:
    """Return the wave with room for more modes."""
    return wave.on(harmonics(np.vstack([wave.harmonics.modes, modes]), wave.period))
