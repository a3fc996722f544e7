"""An orbit as a Fourier series on a finite cycle times a torus.

``x[t] = sum_k X_k exp(2 pi i t (k_0/q + k_1 f_1 + ... + k_d f_d))``. A fixed point has q = 1 and
d = 0, a cycle d = 0, an invariant circle d = 1. Frequencies are in turns per step in this package,
and in radians only in its results.
"""

import logging
import math
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ....core.arrays import ComplexArray, FloatArray, read_only
from ....core.records import Record

IntArray: TypeAlias = NDArray[np.int64]

# Grid points for each harmonic of an angle, by dimension. Beyond two, they show what is left out.
_OVERSAMPLING = (0.0, 4.0, 3.0, 2.3)


class NotConverged(Exception):
    """A solver gave up, and logs why. The public functions try another way, or raise an error."""

    def __init__(self, cause: str = "no orbit is locked at this ratio") -> None:
        super().__init__(cause)
        logging.getLogger(__name__).debug("harmonic balance gives up: %s", cause)


class Harmonics(Record):
    """The rows k that a series keeps, closed under k -> -k, and the grid that resolves them.

    A real series on them is one real vector, Re X_k + Im X_k, as in the Hartley transform.
    """

    modes: IntArray
    period: int

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The grid's points along the cycle and along each angle."""
        reach = np.abs(self.modes[:, 1:]).max(axis=0)
        factor = _OVERSAMPLING[min(len(reach), 3)]
        points = np.minimum(factor * reach, 2.3 * reach + 400).astype(int) + 10
        return self.period, *(fft.next_fast_len(count, real=True) for count in points.tolist())

    @cached_property
    def _index(self) -> IntArray:
        index = np.full(self.shape, -1)
        index[self.places] = np.arange(len(self.modes))
        return index

    @cached_property
    def places(self) -> tuple[IntArray, ...]:
        """Where each mode sits in the grid's discrete Fourier transform."""
        return tuple((self.modes % self.shape).T)

    def find(self, modes: IntArray) -> IntArray:
        """Return the row of each mode, or -1 where it is not kept."""
        inside = (2 * np.abs(modes[..., 1:]) < self.shape[1:]).all(axis=-1)
        return np.where(inside, self._index[tuple((modes % self.shape).T)], -1)

    def offsets_from(self, rows: IntArray) -> IntArray:
        """Return where each mode less each of some rows sits in the flattened transform."""
        axes = [place for place, size in zip(self.places, self.shape, strict=True) if size > 1]
        if len(axes) == 1:
            return axes[0] - axes[0][rows, None]
        grid = np.arange(math.prod(self.shape)).reshape(self.shape).squeeze()
        found = grid[tuple(place - place[rows, None] for place in axes)]  # negative ones wrap round
        return np.broadcast_to(found, (len(rows), len(self.modes)))

    @cached_property
    def mirror(self) -> IntArray:
        """The row of -k, for each k."""
        return self.find(-self.modes)

    def to_complex(self, packed: Any) -> Any:
        """Return the coefficients X_k of a packed vector."""
        other = packed[self.mirror]
        return (packed + other) / 2 + 0.5j * (packed - other)

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """Those of the grid's axes that need a transform: a cycle of one step does not."""
        return tuple(range(-max(1, len(self.shape) - (self.period == 1)), 0))

    @cached_property
    def _half(self) -> tuple[Any, Any]:
        """Which modes a half spectrum holds, and where."""
        half = self.places[-1] <= self.shape[-1] // 2
        return half, (..., *(place[half] for place in self.places))

    def to_grid(self, coefficients: Any) -> Any:
        """Return the values on the grid of real series, one for each row of coefficients."""
        half, where = self._half
        shape = (*coefficients.shape[:-1], *self.shape[:-1], self.shape[-1] // 2 + 1)
        spectrum = np.zeros(shape, coefficients.dtype)
        spectrum[where] = coefficients[..., half]
        if len(self.axes) == 1:  # on a small grid, the general transform costs twice as much
            return fft.irfft(spectrum, self.shape[-1], norm="forward", overwrite_x=True)
        sizes = [self.shape[axis] for axis in self.axes]
        return fft.irfftn(spectrum, sizes, self.axes, norm="forward", overwrite_x=True)

    def transform(self, values: Any) -> Any:
        """Return the half spectrum of real values on the grid."""
        if len(self.axes) == 1:
            return fft.rfft(values, norm="forward")
        return fft.rfftn(values, axes=self.axes, norm="forward")

    def read(self, spectrum: Any, modes: IntArray) -> Any:
        """Return a half spectrum's coefficients at any modes."""
        flipped, where = self._own_places if modes is self.modes else self._half_places(modes)
        found = spectrum[where]
        return np.where(flipped, found.conj(), found)

    @cached_property
    def _own_places(self) -> tuple[Any, Any]:
        return self._half_places(self.modes)

    def _half_places(self, modes: IntArray) -> tuple[Any, Any]:
        """Return which modes a half spectrum holds as their mirror images, and where all are."""
        flipped = modes[..., -1] % self.shape[-1] > self.shape[-1] // 2
        places = np.where(flipped[..., None], -modes, modes) % self.shape
        return flipped, (..., *places.T)

    def modes_where(self, chosen: Any) -> IntArray:
        """Return the modes marked in a mask over a half spectrum, and their mirror images."""
        modes, lengths = np.argwhere(chosen), np.array(self.shape[1:], dtype=np.int64)
        modes[:, 1:] = (modes[:, 1:] + lengths // 2) % lengths - lengths // 2
        return harmonics(modes, self.period).modes


def harmonics(modes: IntArray, period: int) -> Harmonics:
    """Return the smallest set that holds these modes, their mirror images and the mean."""
    rows = np.concatenate([modes, -modes, np.zeros((1, modes.shape[1]), np.int64)])
    rows[:, 0] %= period
    low = rows.min(axis=0)
    keys = np.ravel_multi_index(tuple((rows - low).T), tuple(rows.max(axis=0) - low + 1))
    return Harmonics(rows[np.unique(keys, return_index=True)[1]], period)


class FourierSeries(Record):
    """A series and the gain that it belongs to, or a direction in which to change both.

    ``tones`` are the k_0 of the fundamentals that have locked to the cycle. A ``loose`` tone locks
    too weakly for Newton's method to find its phase. Its phase is held instead, and its frequency
    may detune; the cycle is exact where the detuning is zero. ``turns`` lists the free frequencies,
    then the detunings.
    """

    harmonics: Harmonics
    packed: FloatArray
    turns: FloatArray
    gain: float
    tones: tuple[int, ...] = ()
    loose: tuple[int, ...] = ()

    @property
    def period(self) -> int:
        """q, the length of the finite cycle."""
        return self.harmonics.period

    @property
    def dimension(self) -> int:
        """d, the number of free angles."""
        return int(self.harmonics.modes.shape[1]) - 1

    @cached_property
    def coefficients(self) -> ComplexArray:
        """X_k."""
        return np.asarray(self.harmonics.to_complex(self.packed))

    @cached_property
    def size(self) -> float:
        """The largest coefficient but the mean; of a fixed point, its value."""
        moving = np.abs(self.coefficients[self.harmonics.modes.any(axis=1)])
        return float(moving.max(initial=0.0) or np.abs(self.packed).max() or 1.0)

    @cached_property
    def pinned(self) -> IntArray:
        """The modes whose phases are held: one for each of ``turns``."""
        return _angles_and_tones(self.dimension, self.loose)

    @cached_property
    def fundamentals(self) -> IntArray:
        """The modes of the free angles, then those of the tones."""
        return _angles_and_tones(self.dimension, self.tones)

    @property
    def alive(self) -> bool:
        """Whether there are fundamentals, and none has faded to the level of the solver's error."""
        rows = self.harmonics.find(self.fundamentals)
        least = 1e-7 * self.size + 1e-12 * np.abs(self.packed).max()
        return bool(
            len(rows) and (rows >= 0).all() and np.abs(self.coefficients[rows]).min() > least
        )

    @cached_property
    def winding(self) -> IntArray:
        """How many times each mode's frequency holds each of ``turns``."""
        if not self.loose:
            return self.harmonics.modes[:, 1:]
        rows = self.harmonics.find(self.pinned[self.dimension :])
        detuned = np.zeros((len(self.packed), len(rows)), np.int64)
        detuned[rows, range(len(rows))] = 1
        return np.hstack([self.harmonics.modes[:, 1:], detuned - detuned[self.harmonics.mirror]])

    @property
    def shifts(self) -> ComplexArray:
        """The coefficients' rates of change as each of ``turns`` advances its modes' phases."""
        return np.asarray(1j * self.winding.T * self.coefficients)

    def turns_of(self, modes: IntArray) -> FloatArray:
        """Return the frequencies of modes, between -1/2 and 1/2."""
        return wrapped(modes[:, 0] / self.period + modes[:, 1:] @ self.turns[: self.dimension])

    @property
    def vector(self) -> FloatArray:
        """Every unknown in one vector."""
        return np.concatenate([self.packed, self.turns, [self.gain]])

    def with_vector(self, vector: FloatArray) -> "FourierSeries":
        """Return the wave with other values of its unknowns."""
        packed, turns = vector[: len(self.packed)], vector[len(self.packed) : -1]
        return FourierSeries(
            self.harmonics, packed, turns, float(vector[-1]), self.tones, self.loose
        )

    def on(self, other: Harmonics) -> "FourierSeries":
        """Return the wave cut or padded to other harmonics."""
        if other is self.harmonics:
            return self
        rows = self.harmonics.find(other.modes)
        return self.replace(harmonics=other, packed=np.where(rows < 0, 0.0, self.packed[rows]))

    def towards(self, other: "FourierSeries", share: float) -> "FourierSeries":
        """Return the wave a share of the way to another, on that one's harmonics."""
        start = self.on(other.harmonics).vector
        return other.with_vector(start + share * (other.vector - start))

    def pruned(self, share: float) -> "FourierSeries":
        """Return the wave without the modes below a share of its size."""
        kept = self.harmonics.modes[np.abs(self.coefficients) > share * self.size]
        return self.on(harmonics(np.vstack([kept, self.fundamentals]), self.period))

    def phasors(self, times: IntArray, turns: Any) -> Any:
        """Return exp(2 pi i t frequency), one row for each time, in the precision of ``turns``."""
        real = turns.dtype.type
        angles = (times[:, None] * self.harmonics.modes[:, 0] % self.period) / real(self.period)
        if len(turns):
            # Whole turns are removed exactly, so that long windows cost no accuracy.
            coarse = np.rint(turns * 2**28) / 2**28
            angles += wrapped(times[:, None] * wrapped(self.winding @ coarse))
            angles += times[:, None] * (self.winding @ (turns - coarse))
        return np.exp(8j * np.arctan(real(1)) * angles)

    def series(self, coefficients: ComplexArray, start: int, count: int) -> FloatArray:
        """Return ``count`` steps from time ``start``, for each row of coefficients."""
        side = math.isqrt(count - 1) + 1
        turns = np.where(np.arange(len(self.turns)) < self.dimension, self.turns, 0.0)
        rows = self.phasors(np.arange(start, start + count, side), turns)
        columns = self.phasors(np.arange(side), turns).conj().view(float).T
        values = np.empty((len(coefficients), count))
        for row, out in zip(coefficients, values, strict=True):
            out[:] = ((rows * row).view(float) @ columns).ravel()[:count]
        return values


@lru_cache
def _angles_and_tones(dimension: int, tones: tuple[int, ...]) -> IntArray:
    unit = np.eye(dimension + 1, dtype=np.int64)
    return read_only(np.vstack([unit[1:], *(tone * unit[0] for tone in tones)]))


def wrapped(turns: Any) -> Any:
    """Return turns without their whole part, between -1/2 and 1/2."""
    return turns - np.rint(turns)


def pack(coefficients: Any) -> Any:
    """Return a real series' coefficients as one real vector."""
    return coefficients.real + coefficients.imag


def gathered(modes: IntArray, coefficients: Any, period: int, **fields: Any) -> FourierSeries:
    """Return the wave ``Re sum coefficients[n] exp(i modes[n] . angles)``; modes may repeat."""
    kept = harmonics(modes, period)
    total = np.zeros(len(kept.modes), complex)
    np.add.at(total, kept.find(modes), coefficients)
    return FourierSeries(kept, pack(total + total[kept.mirror].conj()) / 2, **fields)


def constant(value: float, gain: float) -> FourierSeries:
    """Return a fixed point as a wave."""
    return gathered(np.zeros((1, 1), np.int64), [value], 1, turns=np.zeros(0), gain=gain)
