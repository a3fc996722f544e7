"""Stability of a wave, from the linearised network along the wave's own Fourier series.

After T steps the angles return close to where they began. Arnoldi's method finds the largest
eigenvalue of the linearised T-step map, from which the shifts along the orbit are projected out. It
is exp(T exponent): exactly for a cycle, and up to the angles' miss for a circle or a torus.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....core.arrays import ComplexArray, FloatArray, generator
from .balance import phase_shifts
from .filter_bank import FilterBank
from .recurrence import Recurrence
from .series import FourierSeries, wrapped

_KRYLOV_SIZE = 60
_LONGEST_SWEEP = 60_000
# Growth or decay between projections, as a logarithm: it must not sink below the series' error.
_LARGEST_CHANGE = 6.0
# Up to this many lags, multiplying the steps' matrices is quicker than a sweep in many pieces.
_FEW_LAGS = 8
# Where an orbit slows to this share of its speed, as at a saddle, its tangent is mostly error.
_STANDSTILL = 1e-3


class Floquet:
    """The disturbance that grows fastest across an orbit: its ``exponent``, within ``error``."""

    def __init__(
        self, bank: FilterBank, wave: FourierSeries, shortest: int = 400, lengths: int = 3
    ) -> None:
        self._lags = lags = bank.lags
        self.steps, miss = _return_time(
            wave, lengths * lags + shortest * (wave.dimension**2 or lengths > 3)
        )
        self._filters, self._slopes = bank.filters, _slopes(bank, wave, self.steps)
        self._recurrence = Recurrence(self._filters, self._slopes)
        self._shifts = wave.series(phase_shifts(bank, wave), -lags, self.steps + lags)
        self._split(1)
        window = self._across(0, generator(0).standard_normal(lags))
        self.exponent, self.error, self._window = -math.inf, 0.0, window.astype(complex)
        self.real = True
        if lags > len(self._shifts):
            with np.errstate(all="ignore"):
                self._search(window / np.linalg.norm(window))
            self.error += (2 * miss + 1e-10) / self.steps

    @property
    def stable(self) -> bool:
        """Whether no disturbance is seen to grow."""
        return self.exponent < self.error

    def _split(self, pieces: int) -> None:
        self._cuts = np.linspace(0, self.steps, min(pieces, self.steps) + 1).astype(int).tolist()
        windows = np.array([self._shifts[:, cut : cut + self._lags].T for cut in self._cuts])
        self._frames = dict(zip(self._cuts, np.linalg.qr(windows)[0], strict=True))

    def _across(self, time: int, window: FloatArray) -> FloatArray:
        return np.asarray(window - self._frames[time] @ (window @ self._frames[time]))

    def _advance(self, window: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the unit vector that a window becomes, and its log growth over each piece."""
        growth = []
        for start, stop in pairwise(self._cuts):
            window = self._across(stop, self._recurrence.extend(window, start, stop)[-self._lags :])
            norm = np.linalg.norm(window)
            growth.append(np.log(norm))
            window = window / (norm or 1)
        return self._across(0, window), np.array(growth)

    def _search(self, window: FloatArray) -> None:
        """Cut the sweep into pieces over which a window changes little, and find the exponent."""
        while True:
            first, growth = self._advance(window)
            largest = np.abs(np.nan_to_num(growth, nan=99, posinf=99, neginf=-99)).mean()
            if largest < _LARGEST_CHANGE or len(growth) * min(self._lags, 4) >= self.steps:
                break
            if self._lags <= _FEW_LAGS and self._keeps_moving():
                self._multiply()
                return
            self._split(math.ceil(len(growth) * (1 + largest / 4)))
        if first.any():
            self._arnoldi(first)

    def _arnoldi(self, first: FloatArray) -> None:
        basis, scale = [first / np.linalg.norm(first)], math.nan
        matrix = np.zeros((_KRYLOV_SIZE + 1, _KRYLOV_SIZE))
        for size in range(1, _KRYLOV_SIZE + 1):
            image, growth = self._advance(basis[-1])
            scale = float(growth.sum()) if math.isnan(scale) else scale
            if scale == -math.inf:
                return
            image, known = image * np.exp(growth.sum() - scale), np.array(basis)
            for _ in range(2):
                overlap = known @ image
                matrix[:size, size - 1] += overlap
                image -= overlap @ known
            matrix[size, size - 1] = left = np.linalg.norm(image)
            values, vectors = np.linalg.eig(matrix[:size, :size])
            top = np.abs(values).argmax()
            doubt = float(left * abs(vectors[-1, top]) / abs(values[top]))
            if not doubt > 1e-9:
                break
            basis.append(image / left)
        self.real = bool(values[top].imag == 0)
        self.exponent = (scale + float(np.log(abs(values[top])))) / self.steps
        self.error, self._window = float(np.nan_to_num(doubt)) / self.steps, vectors[:, top] @ known

    def _keeps_moving(self) -> bool:
        speeds = np.linalg.norm(sliding_window_view(self._shifts, self._lags, axis=1), axis=2)
        return bool((speeds.min(axis=1) > _STANDSTILL * speeds.max(axis=1)).all())

    def _multiply(self) -> None:
        """Find the leading disturbance from the product of all steps, each of them projected."""
        lags, growth = self._lags, 0.0
        maps = np.tile(np.eye(lags, k=1), (self.steps + 1, 1, 1))
        maps[:-1, -1], maps[-1] = self._slopes.T @ self._filters[:, ::-1], np.eye(lags)
        windows = sliding_window_view(self._shifts, lags, axis=1).transpose(1, 2, 0)
        frames = np.roll(np.linalg.qr(windows)[0], -1, axis=0)  # the last leads back to the start
        maps -= frames @ (frames.transpose(0, 2, 1) @ maps)
        while pairs := len(maps) // 2:
            maps = np.concatenate([maps[1::2] @ maps[: 2 * pairs : 2], maps[2 * pairs :]])
            sizes = np.sqrt(np.einsum("tij,tij->t", maps, maps))
            if not sizes.all():
                return
            maps, growth = maps / sizes[:, None, None], growth + float(np.log(sizes).sum())
        values, vectors = np.linalg.eig(maps[0])
        top = np.abs(values).argmax()
        self.real, self._window = bool(values[top].imag == 0), vectors[:, top]
        self.exponent = (growth + float(np.log(abs(values[top])))) / self.steps

    def disturbance(self) -> ComplexArray:
        """Return the leading disturbance over ``steps`` steps, with its growth divided out.

        Near a loss of stability, where this is used, it is the shape of the orbit being born.
        """
        parts = (self._window.real, self._window.imag)
        real, imaginary = (self._recurrence.extend(part.copy(), 0, self.steps) for part in parts)
        values = real + 1j * imaginary
        # The projected eigenvector differs from the true one by a constant shift along the orbit.
        first, last = self._shifts[:, : self._lags].T, self._shifts[:, -self._lags :].T
        ends = np.linalg.lstsq(last, values[-self._lags :])[0]
        ratio = np.vdot(self._window, values[-self._lags :]) / np.vdot(self._window, self._window)
        if first.size and abs(ratio - 1) > 1e-3:
            values = values + (ends / (ratio - 1)) @ self._shifts
        return np.asarray(values[self._lags :] * np.exp(-self.exponent * np.arange(self.steps)))


def decided(bank: FilterBank, wave: FourierSeries, shortest: int = 400) -> Floquet:
    """Return the leading disturbance, from a longer sweep if its sign is otherwise in doubt."""
    mode = Floquet(bank, wave, shortest)
    if wave.dimension and abs(mode.exponent) < 2 * mode.error:
        return Floquet(bank, wave, 20_000 // wave.dimension**2, lengths=6)
    return mode


def _return_time(wave: FourierSeries, shortest: int) -> tuple[int, float]:
    """Return a multiple of the period after which the angles are nearly back, and their miss."""
    free, period = wave.turns[: wave.dimension], wave.period
    if not wave.dimension:
        return period * math.ceil(max(shortest, 16) / period), 0.0
    # Near a resonance the orbit takes long to cover its torus, and the sweep must last as long.
    modes = wave.harmonics.modes[np.abs(wave.coefficients) > 1e-4 * wave.size]
    steps = np.vstack([modes + sign * pin for pin in wave.pinned for sign in (1, -1)])
    beats = np.abs(wave.turns_of(steps[steps[:, 1:].any(axis=1)]))
    slowest = min(1 / beats[beats > 1e-11].min(initial=1.0), _LONGEST_SWEEP / 2)
    first = math.ceil(max(shortest, 0.9 * slowest) / period)
    times = period * np.arange(first, 2 * first + 1)
    misses = np.abs(wrapped(np.outer(times, free))).max(axis=1)
    return int(times[misses.argmin()]), 2 * math.pi * float(misses.min())


def _slopes(bank: FilterBank, wave: FourierSeries, steps: int) -> FloatArray:
    count = steps if wave.dimension else wave.period
    filtered = wave.series(bank.filtered(wave), 0, count)
    blocks = np.array_split(filtered, 1 + count * bank.width // 20_000, axis=1)
    slopes = np.hstack([bank.respond(block, wave.gain)[1] for block in blocks])
    return np.tile(slopes, steps // count)
