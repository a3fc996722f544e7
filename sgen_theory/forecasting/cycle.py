"""A network for a steady cycle that is observed with noise.

A few noisy lags give the phase poorly, so their best forecast fades. Two long filters that are
matched to the cycle give it well, and units that saturate hold its amplitude. This is Priel &
Kanter's network with Fourier weights.
"""

import math

import numpy as np

from ..core.arrays import FloatArray
from .inputs import SHORT, Sample, log_likelihood
from .nonlinear import SCREENING_MARGIN, Proposal, search
from .options import Options
from .ridge import ridge
from .selection import Setting

# The filters span this share of the series, which leaves most of it as rows, and a whole cycle.
SPAN = 0.2
LONGEST_FILTER = 250
# These carry any short memory of the noise.
SHORTCUTS = (1, 2)
_PADDING = 16


def propose_cycle(
    setting: Setting, options: Options, window: int, behind: float, rng: np.random.Generator
) -> Proposal | None:
    """Return a network on the strongest cycle, if its filters forecast better than the lags do."""
    series = setting.differences
    length = min(int(SPAN * len(series)), LONGEST_FILTER, window)
    if options.lags or options.hidden or setting.differencing.degree or length < SPAN * SHORT:
        return None
    frequency = _strongest_frequency(series)
    if not 2 * math.pi / length < frequency < math.pi * (1 - 1 / length):
        return None
    sample = Sample(series, SHORTCUTS, _matched_filters(frequency, length))
    rival = setting.linear.errors[sample.rows] / sample.spread
    if (known := ~np.isnan(rival)).sum() < SHORT / 2:
        return None
    problem = sample.problem((), (*SHORTCUTS, *sample.filters))
    errors = ridge(problem.linear, problem.target, np.zeros((1, 5))).held_out[0]
    if log_likelihood(errors[known]) - log_likelihood(rival[known]) < SCREENING_MARGIN + behind:
        return None
    best = search(sample, sample.filters, SHORTCUTS, options, 1, rng)
    return Proposal(setting, sample, best, 2 * math.pi / frequency)


def _strongest_frequency(series: FloatArray) -> float:
    size = _PADDING * len(series)
    heights = np.abs(np.fft.rfft(np.nan_to_num(series - np.nanmean(series)), size))
    return 2 * math.pi * int(heights.argmax()) / size


def _matched_filters(frequency: float, length: int) -> FloatArray:
    """Return the weights, by lag, of a least-squares sine's next value and of its quadrature."""
    phases = frequency * np.arange(1, length + 1)
    return np.linalg.pinv(np.column_stack([np.cos(phases), np.sin(phases), np.ones(length)]))[:2]
