"""The mean of a correlated series, with an error bar."""

import math

import numpy as np

from ..core.arrays import FloatArray

BATCHES = 32


def batch_mean(values: FloatArray) -> tuple[float, float]:
    """Return the mean and its standard error, from the scatter of consecutive batches.

    The error is right if a batch is much longer than the series' memory. Rows are taken one
    after another, so independent runs fall into different batches.

    >>> batch_mean(np.arange(64.0) % 2)
    (0.5, 0.0)
    """
    means = [batch.mean() for batch in np.array_split(values.ravel(), min(BATCHES, values.size))]
    return float(values.mean()), float(np.std(means, ddof=1)) / math.sqrt(len(means))
