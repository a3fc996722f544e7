"""Linear solves with the derivative of the harmonic-balance equations.

The derivative is ``v -> v - sum_c s_c (G_c v)``: a filter, which is diagonal in the harmonics, then
a product with the slope s, which is diagonal on the grid. A few rows and columns border it, for the
held phases, the frequencies and the gain. Small systems are factorised. Large ones go to GMRES,
preconditioned by a sparse factorisation of their large entries, which hold the small divisors.
Between the two, a system is factorised once, and that preconditions the nearly equal ones after it.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import fft
from scipy.linalg import lapack

from ....core.arrays import ComplexArray, FloatArray
from .series import Harmonics, NotConverged, pack

# Modes up to which factorising is quicker than GMRES. On a circle, all modes are coupled.
_LARGEST_DENSE, _LARGEST_DENSE_CIRCLE = 420, 1_200
_ENTRIES_IN_CACHE = 40_000
_SMALLEST_ENTRY = 1e-3
_ENTRIES_PER_ROW = 24
_CANDIDATE_ENTRIES = 3_000_000
_KRYLOV_STEPS = 120
# From this many modes on, these few steps of GMRES are quicker than a new factorisation.
_SMALLEST_BORROWING, _BORROWED_STEPS = 400, 10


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
        self._column_scale = np.append(np.ones(self._count), 1 / np.where(widths > 0, widths, 1))
        rows = rows * self._column_scale
        self._row_scale = np.append(np.ones(self._count), 1 / np.abs(rows).max(axis=1))
        self._columns = columns * self._column_scale[self._count :]
        self._rows = rows * self._row_scale[self._count :, None]
        self._factors: Any = None  # LU, of this matrix, or of a nearly equal one
        self._borrowed = False

    def reusing(self, earlier: "Jacobian | None") -> "Jacobian":
        """Return this Jacobian with the preconditioner of a nearly equal one, if that has any."""
        if earlier is not None and "_sparse" in earlier.__dict__:
            self.__dict__["_sparse"] = earlier._sparse
        if earlier is not None and earlier._factors is not None:
            self._factors, self._borrowed = earlier._factors, True
        return self

    def solve(self, change: FloatArray) -> FloatArray:
        """Return the step that changes the equations so; a short ``change`` keeps the border."""
        target = np.append(change, np.zeros(len(self._row_scale) - len(change)))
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
        circle = len(self._kept.shape) == 2
        if self._count <= (_LARGEST_DENSE_CIRCLE if circle else _LARGEST_DENSE):
            step = self._solve_dense(target, transposed)
        else:
            step = self._solve_sparse(target, transposed)
        if not np.isfinite(step).all():
            raise NotConverged("the equations are singular")
        return np.asarray(step)

    def _solve_dense(self, target: FloatArray, transposed: bool) -> Any:
        def inverse(vector: FloatArray) -> Any:
            return lapack.dgetrs(*self._factors, vector, trans=int(transposed))[0]

        if self._borrowed and self._count >= _SMALLEST_BORROWING:
            work = 5e-10 * self._count**2
            step, left = self._iterate(target, transposed, inverse, work, _BORROWED_STEPS)
            if left <= self.accuracy:
                return step
        if self._borrowed or self._factors is None:
            self._factors, self._borrowed = self._factorised(), False
        return inverse(target)

    def _solve_sparse(self, target: FloatArray, transposed: bool) -> FloatArray:
        inverse = partial(self._sparse.solve, trans="T" if transposed else "N")
        work = 2e-9 * self._sparse.nnz
        step, left = self._iterate(target, transposed, inverse, work, _KRYLOV_STEPS)
        if not left <= max(1e-3, self.accuracy):
            raise NotConverged("small divisors stall the linear solver")
        return step

    def _factorised(self) -> tuple[Any, Any]:
        kept, count = self._kept, self._count
        matrix = np.empty((len(self._row_scale),) * 2, order="F")
        matrix[:count, count:], matrix[count:] = self._columns, self._rows
        spectra = fft.fftn(self._slopes, axes=range(1, self._slopes.ndim), norm="forward")
        spectra = spectra.reshape(len(spectra), -1)
        # The columns of k and -k come from the same products.
        halves = np.flatnonzero(np.arange(count) <= kept.mirror)
        for part in np.array_split(halves, 1 + count**2 // _ENTRIES_IN_CACHE):
            offsets = kept.offsets_from(part)
            loop = np.zeros(offsets.shape, complex)
            for spectrum, transfer in zip(spectra, self._transfer[:, part, None], strict=True):
                loop -= spectrum[offsets] * transfer
            mirrored = loop.take(kept.mirror, axis=1)
            matrix.T[kept.mirror[part], :count] = mirrored.real + loop.imag
            matrix.T[part, :count] = loop.real - mirrored.imag
        matrix[np.diag_indices(count)] += self._diagonal
        self._spend(count**2 * (5e-9 + 2e-9 * len(spectra) + 2e-11 * count))
        factors, pivots, singular = lapack.dgetrf(matrix, overwrite_a=True)
        if singular:
            raise NotConverged("the equations are singular")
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

    def _iterate(
        self, target: FloatArray, transposed: bool, inverse: Any, work: float, steps: int
    ) -> tuple[FloatArray, float]:
        """Return GMRES's solution and the share of the target that is left, or 0 if it converged.

        ``inverse`` is the preconditioner, and each use of it costs ``work``.
        """
        from scipy.sparse.linalg import LinearOperator, gmres  # deferred, as above

        times: Callable[[Any], Any] = self._transposed_times if transposed else self._times

        def preconditioned(vector: FloatArray) -> Any:
            self._spend(3e-4 + 2e-8 * self._slopes.size + work)
            return times(inverse(vector))

        operator = LinearOperator((len(target),) * 2, preconditioned, dtype=float)
        with np.errstate(all="ignore"):
            found = gmres(operator, target, rtol=self.accuracy, restart=steps, maxiter=1)
            left = np.linalg.norm(operator @ found[0] - target) if found[1] else 0.0
        return np.asarray(inverse(found[0])), float(left and left / np.linalg.norm(target))


def _largest(sizes: FloatArray, most: int) -> Any:
    """Mark the sizes that are not negligible, but no more than ``most``."""
    ranked = np.sort(sizes[sizes > _SMALLEST_ENTRY])[::-1]
    return sizes > (ranked[most] if most < len(ranked) else _SMALLEST_ENTRY)
