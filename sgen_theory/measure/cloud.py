"""A series as a cloud of points in delay coordinates, and distances from it."""

import numpy as np

from ..core.arrays import FloatArray

_COORDINATES, _PROBES, _MOST_POINTS = 8, 96, 8192


class Cloud:
    """The last ``points`` windows of a series, each seen at up to eight of its ``lags``.

    Distances are root-mean-square differences of those values, in units of the series' range.
    """

    def __init__(self, series: FloatArray, lags: int, points: int = _MOST_POINTS) -> None:
        # Uneven lags, so that no single frequency is aliased away in all of them.
        spread = (np.linspace(0, 1, _COORDINATES) ** 2 * (lags - 1)).astype(int)
        self._lags = np.unique(np.maximum(spread, np.minimum(np.arange(_COORDINATES), lags - 1)))
        self._centre, self._range = float(series.mean()), float(np.ptp(series)) or 1.0
        first = max(lags - 1, len(series) - min(points, _MOST_POINTS))
        self._points = self._embed(series, np.arange(first, len(series)))
        self._squares = (self._points**2).sum(axis=1)
        own = np.unique(np.linspace(0, len(self._points) - 1, _PROBES).astype(int))
        squares = self._squared_distances(self._points[own])
        squares[np.arange(len(own)), own] = np.inf
        self.spacing = self._nearest(squares)  # from some of its points to their nearest others

    def distances(self, series: FloatArray, ends: np.ndarray) -> FloatArray:
        """Return how far from the cloud the windows of a series are that end at these indices."""
        with np.errstate(over="ignore", invalid="ignore"):
            found = self._nearest(self._squared_distances(self._embed(series, ends)))
        return np.where(np.isnan(found), np.inf, found)

    def _embed(self, series: FloatArray, ends: np.ndarray) -> FloatArray:
        return np.asarray((series[ends[:, None] - self._lags] - self._centre) / self._range)

    def _squared_distances(self, points: FloatArray) -> FloatArray:
        squares = (-2 * points) @ self._points.T
        squares += self._squares
        squares += (points**2).sum(axis=1)[:, None]
        return np.asarray(squares)

    def _nearest(self, squares: FloatArray) -> FloatArray:
        return np.asarray(np.sqrt(np.maximum(squares.min(axis=1), 0) / len(self._lags)))
