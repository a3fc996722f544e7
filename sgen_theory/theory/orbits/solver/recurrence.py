"""The linearised recurrence ``v[t] = sum_c s_c[t] (W_c . past of v)``, without an N x N matrix."""

from typing import Any

import numpy as np
from scipy import fft
from scipy.linalg import blas

from ....core.arrays import FloatArray

_BLOCK = 192
_SMALL_BAND = 30_000  # values; copying these, with rows for the window, is quicker than an FFT
_LARGEST_BAND = 2_000_000  # values; a larger one is made afresh for each block


class Recurrence:
    """Solves stretches of the recurrence: short blocks as banded systems, older lags by FFT."""

    def __init__(self, bank: FloatArray, slopes: FloatArray) -> None:
        self._bank, self._slopes, self._lags = bank, slopes, bank.shape[1]
        self._spectra: dict[int, Any] = {}
        # Row t holds the weights of v[t - width], ..., v[t]: BLAS's band storage, transposed.
        self._near = -np.pad(bank[:, :_BLOCK][:, ::-1], ((0, 0), (0, 1)))
        kept = self._lags <= _BLOCK or slopes.shape[1] * _BLOCK <= _LARGEST_BAND
        self._band = slopes.T @ self._near if kept else None

    def extend(self, window: FloatArray, start: int, stop: int) -> FloatArray:
        """Return the window of N values before ``start``, followed by the values up to ``stop``."""
        values = np.zeros(stop - start)
        if self._band is not None and (self._lags + len(values)) * self._lags <= _SMALL_BAND:
            band = np.concatenate([np.zeros((self._lags, self._lags + 1)), self._band[start:stop]])
            whole = np.concatenate([window, values])
            return np.asarray(blas.dtbsv(self._lags, band.T, whole, trans=1, diag=1))
        self._add_older(window, start, values[: self._lags])
        self._fill(start, values)
        return np.concatenate([window, values])

    def _fill(self, start: int, values: FloatArray) -> None:
        if min(len(values), self._lags) <= _BLOCK:
            times = slice(start, start + len(values))
            kept = self._band
            band = np.dot(self._slopes[:, times].T, self._near) if kept is None else kept[times]
            values[:] = blas.dtbsv(band.shape[1] - 1, band.T, values, trans=1, diag=1)
            return
        half = len(values) // 2
        self._fill(start, values[:half])
        self._add_older(values[:half][-self._lags :], start + half, values[half:][: self._lags])
        self._fill(start + half, values[half:])

    def _add_older(self, older: FloatArray, start: int, values: FloatArray) -> None:
        """Add to the values from ``start`` on what the ones just before contribute."""
        size = fft.next_fast_len(len(older) + len(values), real=True)
        if size not in self._spectra:
            self._spectra[size] = fft.rfft(self._bank, size)
        sums = fft.irfft(self._spectra[size] * fft.rfft(older, size), size)
        part = sums[:, len(older) - 1 : len(older) - 1 + len(values)]
        values += (self._slopes[:, start : start + len(values)] * part).sum(axis=0)
