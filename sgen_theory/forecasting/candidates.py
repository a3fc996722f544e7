"""Weighted linear processes for a series, as every family of them is handed to the average."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from .differencing import Differencing
from .evidence import Evidence
from .scales import Scale


class Process(NamedTuple):
    """A stationary linear process for the differences, fitted with ``parameters`` numbers.

    ``lags`` are those that a regression weighs; a structural process has none. ``drawn`` returns a
    polynomial from the posterior, if that has a spread about this one.
    """

    reflections: FloatArray
    parameters: float
    seasons: tuple[float, ...] = ()
    lags: tuple[int, ...] | None = None
    drawn: Callable[[np.random.Generator], FloatArray] | None = None


class Candidates(NamedTuple):
    """Processes on some scales, whose ``evidence`` includes their own prior."""

    scales: tuple[Scale, ...]
    differencing: Differencing
    process: Callable[[int], Process]
    evidence: Evidence


def with_prior(evidence: Evidence, log_priors: FloatArray) -> Evidence:
    """Add each process's log prior to its weights."""
    return evidence._replace(log_weights=evidence.log_weights + log_priors[:, None, None])
