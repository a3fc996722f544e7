"""Linear solves with the derivative of the harmonic-balance equations.

The derivative is ``v -> v - sum_c s_c (G_c v)``: a filter, which is diagonal in the harmonics, then
a product with the slope s, which is diagonal on the grid. A few rows and columns border it, for the
held phases, the frequencies and the gain. Small systems are factorised. Large ones go to GMRES,
preconditioned by a sparse factorisation of their large entries, which hold the small divisors.
Between the two, Newton's method factorises in single precision, and those factors precondition both
their own system and the nearly equal ones after it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft
from scipy.linalg import lapack

from ....core.arrays import ComplexArray, FloatArray
from .series import Harmonics, NotConverged, pack

# Modes up to which factorising is quicker than GMRES. On a circle or cycle, all are coupled.
_LARGEST_DENSE, _LARGEST_DENSE_COUPLED = 420, 1_200
_ENTRIES_IN_CACHE = 40_000
_SMALLEST_ENTRY = 1e-3
_ENTRIES_PER_ROW = 24
_CANDIDATE_ENTRIES = 3_000_000
_KRYLOV_STEPS = 120
# From this many modes on, a few Krylov steps cost less than precise or new factors.
_SMALLEST_ROUGH, _MODES_PER_STEP = 400, 60


class Jacobian:
    """The bordered derivative, on vectors of the packed series, the frequencies and the gain."""

    accuracy = 1e-5  # of an iterative solve; Newton's method makes up for the rest

    def __init__(
        self,
        kept: Harmonics,
        diagonal: FloatArray,
        transfer: ComplexArray,
        slopes: FloatArray,
        border: tuple[FloatArray, FloatArray],
        spend: Callable[[float], None],
    ) -> None:
        (columns, rows), self._spend = border, spend
        self._kept, self._diagonal, self._transfer, self._slopes = kept, diagonal, transfer, slopes
        # Frequencies, phases and the series have unlike units, so the border is scaled to size 1.
        self._count = len(diagonal)
        widths = np.abs(columns).max(axis=0)
        self._column_scale, self._row_scale = np.ones((2, rows.shape[1]))
        self._column_scale[self._count :] /= np.where(widths > 0, widths, 1)
        rows = rows * self._column_scale
        self._row_scale[self._count :] /= np.abs(rows).max(axis=1)
        self._columns = columns * self._column_scale[self._count :]
        self._rows = rows * self._row_scale[self._count :, None]
        self._rough: Any = None  # LU in single precision, of this matrix or of a nearly equal one
        self._roughly = False

    def reusing(self, earlier: "Jacobian | None") -> "Jacobian":
        """Return this Jacobian for solves to ``accuracy``, preconditioned by a nearly equal one."""
        if earlier is not None and "_sparse" in earlier.__dict__:
            self.__dict__["_sparse"] = earlier._sparse
        self._rough, self._roughly = earlier and earlier._rough, self._count >= _SMALLEST_ROUGH
        return self

    def solve(self, change: FloatArray) -> FloatArray:
        """Return the step that changes the equations so; a short ``change`` keeps the border."""
        target = np.concatenate([change, np.zeros(len(self._row_scale) - len(change))])
        return self._column_scale * self._solve(self._row_scale * target, transposed=False)

    def response(self, row: int) -> FloatArray:
        """Return the step that changes one row, counted from the end, by 1."""
        return self.solve(self._unit(row))

    def sensitivity(self, unknown: int) -> FloatArray:
        """Return the derivatives of one unknown by every equation: a row of the inverse."""
        target = self._column_scale * self._unit(unknown)
        return self._row_scale * self._solve(target, transposed=True)

    def _unit(self, index: int) -> FloatArray:
        return np.eye(1, size := len(self._row_scale), index % size)[0]

    def _solve(self, target: FloatArray, transposed: bool) -> FloatArray:
        coupled = len(self._kept.shape) <= 2
        if self._count > (_LARGEST_DENSE_COUPLED if coupled else _LARGEST_DENSE):
            step = self._iterate(target, transposed)
        elif transposed or not self._roughly or (step := self._solve_roughly(target)) is None:
            step = lapack.dgetrs(*self._dense, target, trans=int(transposed))[0]
        if not np.isfinite(step).all():
            raise NotConverged("the equations are singular")
        return np.asarray(step)

    def _solve_roughly(self, target: FloatArray) -> Any:
        """Return a solution from borrowed rough factors, or from new ones, or else ``None``."""
        with np.errstate(all="ignore"):  # single precision may overflow, and is then passed over
            if self._rough is None or (step := self._refined(target)) is None:
                self._rough = self._factorised(np.float32)
                step = self._refined(target)
        return step

    def _refined(self, target: FloatArray) -> Any:
        """Return a solution to ``accuracy`` by a few conjugate-residual steps, or ``None``."""
        most, size = self._count // _MODES_PER_STEP, np.linalg.norm(target) or 1.0
        ways, images = np.zeros((2, most, len(target)))
        step, left = np.zeros(len(target)), target / size
        for index in range(most):
            self._spend(3e-4 + 2e-8 * self._slopes.size + 5e-10 * self._count**2)
            way = lapack.sgetrs(*self._rough, left)[0].astype(float)
            overlaps = images @ (image := self._times(way))
            way, image = way - overlaps @ ways, image - overlaps @ images
            ways[index], images[index] = np.array([way, image]) / np.linalg.norm(image)
            share = images[index] @ left
            step, left = step + share * ways[index], left - share * images[index]
            if np.linalg.norm(left) <= self.accuracy:
                return size * step
        return None

    @cached_property
    def _dense(self) -> tuple[Any, Any]:
        return self._factorised(np.float64)

    def _factorised(self, real: Any) -> tuple[Any, Any]:
        """Return LU factors. Those of a singular matrix give steps that are not finite."""
        kept, count = self._kept, self._count
        matrix = np.empty((len(self._row_scale),) * 2, real, order="F")
        matrix[:count, count:], matrix[count:] = self._columns, self._rows
        spectra = fft.fftn(self._slopes.astype(real), axes=kept.axes, norm="forward")
        spectra, transfers = (
            spectra.reshape(len(spectra), -1),
            -self._transfer.astype(spectra.dtype),
        )
        # The columns of k and -k come from the same products.
        halves, most = np.flatnonzero(np.arange(count) <= kept.mirror), _ENTRIES_IN_CACHE // count
        for first in range(0, len(halves), most):
            offsets = kept.offsets_from(part := halves[first : first + most])
            loop = spectra[0].take(offsets) * transfers[0, part, None]
            for spectrum, transfer in zip(spectra[1:], transfers[1:], strict=True):
                loop += spectrum.take(offsets) * transfer[part, None]
            mirrored = loop.take(kept.mirror, axis=1)
            matrix.T[kept.mirror[part], :count] = mirrored.real + loop.imag
            matrix.T[part, :count] = loop.real - mirrored.imag
        np.einsum("ii->i", matrix)[:count] += self._diagonal
        self._spend(count**2 * (5e-9 + 2e-9 * len(spectra) + 2e-11 * count))
        factorise = lapack.sgetrf if real is np.float32 else lapack.dgetrf
        factors, pivots, _ = factorise(matrix, overwrite_a=True)
        return factors, pivots

    @cached_property
    def _sparse(self) -> Any:
        from scipy import sparse  # deferred: a slow import that only large systems need
        from scipy.sparse.linalg import splu

        kept, count = self._kept, self._count
        spectrum = kept.transform(self._slopes)
        reach = np.tensordot(np.abs(self._transfer).max(axis=1), np.abs(spectrum), 1)
        offsets = kept.modes_where(_largest(reach, _CANDIDATE_ENTRIES // (2 * count)))
        entries = kept.read(spectrum, offsets).T @ self._transfer
        most = _ENTRIES_PER_ROW * count if len(kept.shape) < 4 else _ENTRIES_PER_ROW * count // 5
        offset, column = np.nonzero(_largest(np.abs(entries), most))
        row = kept.find(kept.modes[column] + offsets[offset])
        values, row, column = (part[row >= 0] for part in (entries[offset, column], row, column))
        places = np.r_[row, row], np.r_[column, kept.mirror[column]]
        loop = sparse.coo_array((np.r_[values.real, values.imag], places), shape=(count, count))
        columns, rows = (
            sparse.coo_array(np.where(np.abs(part) > 1e-2 * _SMALLEST_ENTRY, part, 0))
            for part in (self._columns, self._rows)
        )
        top = sparse.hstack([sparse.diags_array(self._diagonal) - loop, columns])
        try:
            matrix = sparse.vstack([top, rows]).tocsc()
            factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=1e-3)
        except RuntimeError:
            raise NotConverged("the equations are singular") from None
        self._spend(2e-8 * entries.size + 1e-7 * factors.nnz + 1e-10 * factors.nnz**2 / count)
        return factors

    def _times(self, step: FloatArray) -> FloatArray:
        kept, series = self._kept, step[: self._count]
        values = (self._slopes * kept.to_grid(self._transfer * kept.to_complex(series))).sum(axis=0)
        top = self._diagonal * series - pack(kept.read(kept.transform(values), kept.modes))
        return np.concatenate([top + self._columns @ step[self._count :], self._rows @ step])

    def _transposed_times(self, weights: FloatArray) -> FloatArray:
        kept, series = self._kept, weights[: self._count]
        spectra = kept.transform(self._slopes * kept.to_grid(kept.to_complex(series)))
        loop = (self._transfer.conj() * kept.read(spectra, kept.modes)).sum(axis=0)
        top = np.concatenate([self._diagonal * series - pack(loop), series @ self._columns])
        return np.asarray(top + weights[self._count :] @ self._rows)

    def _iterate(self, target: FloatArray, transposed: bool) -> FloatArray:
        from scipy.sparse.linalg import LinearOperator, gmres  # deferred, as above

        times: Callable[[Any], Any] = self._transposed_times if transposed else self._times
        way = "T" if transposed else "N"

        def preconditioned(vector: FloatArray) -> Any:
            self._spend(3e-4 + 2e-8 * self._slopes.size + 2e-9 * self._sparse.nnz)
            return times(self._sparse.solve(vector, way))

        operator = LinearOperator((len(target),) * 2, preconditioned, dtype=float)
        with np.errstate(all="ignore"):
            found = gmres(operator, target, rtol=self.accuracy, restart=_KRYLOV_STEPS, maxiter=1)
            left = np.linalg.norm(operator @ found[0] - target) if found[1] else 0.0
        if not left <= max(1e-3, self.accuracy) * np.linalg.norm(target):
            raise NotConverged("small divisors stall the linear solver")
        return np.asarray(self._sparse.solve(found[0], way))


def _largest(sizes: FloatArray, most: int) -> Any:
    """Mark the sizes that are not negligible, but no more than ``most``."""
    ranked = np.sort(sizes[sizes > _SMALLEST_ENTRY])[::-1]
    return sizes > (ranked[most] if most < len(ranked) else _SMALLEST_ENTRY)
