"""Structural time series, each written as the autoregression that predicts it best.

The series is a random walk, a slope that fades, seasons that change slowly, and autocorrelated
noise (Harvey's basic structural model, with every part but the walk made stationary). Exponential
smoothing, the damped trend and the theta method are special cases. The parts' sizes and memories
are integrated over by adaptive importance sampling, on fixed points, so no seed is involved.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from ..core.arrays import FloatArray
from .candidates import Candidates, Process, with_prior
from .evidence import Evidence, Likelihood
from .levinson import from_autocovariances
from .quasirandom import normal_points

# Normal priors, as (mean, sd), without and with a known season. They were set on the series of the
# M1 and Tourism competitions. Variances are relative to that of the walk's step plus the noise.
LOGIT_WALK_SHARE = (2.2, 2.4), (-0.5, 2.5)
LOG_SLOPE_VARIANCE = (-3.0, 2.0), (-5.0, 2.0)
LOG_SLOPE_MEMORY = (2.3, 1.5)  # in steps
ATANH_NOISE_CORRELATION = (0.2, 0.5)
# Nearer 1, a stationary model would pass for a short walk, and then pull it back.
ATANH_STATIONARY_CORRELATION = (0.45, 0.35)
LOG_SEASON_VARIANCE = (-0.7, 2.5)
# In seasons. A guessed season that soon forgets its phase is a cycle, for the regressions to fit.
LOG_SEASON_MEMORY = (4.3, 0.9), (3.9, 1.4)
WITHOUT_SLOPE = 0.4
# A season's harmonic j has a variance like j^-roll_off. The last is nearly a sine.
ROLL_OFFS = np.array([0, 1, 2, 5])

FIRST_POINTS, LATER_POINTS = 256, 128
MAX_ROUNDS = 6
ENOUGH_POINTS = 30
# Each proposal is fitted to at least this many effective points, by flattening their weights.
PROPOSAL_POINTS = 20
SHORTEST_WINDOW, USUAL_WINDOW, LONGEST_WINDOW = 60, 400, 1_500
# The sizes and memories that the data really determine, for generalised cross-validation.
PARAMETERS = 2


def structural_candidates(
    likelihood: Likelihood, seasons: tuple[float, ...], window: int, log_prior: float
) -> Candidates:
    """Return weighted structural processes with these seasons, of at most ``window`` lags."""
    longest = max(seasons, default=0)
    # Eight past seasons give a pattern well; of a long season, four must do.
    lags = max(min(8 * longest, USUAL_WINDOW), min(4 * longest, LONGEST_WINDOW), longest) + 1
    lags = min(int(max(lags, SHORTEST_WINDOW)), window - likelihood.way.degree)
    dimension = 4 + 3 * len(seasons)
    proposals = [(FIRST_POINTS, np.zeros(dimension), np.eye(dimension))]
    points, reflections, parts = np.zeros((0, dimension)), np.zeros((0, lags)), []
    while True:
        count, centre, factor = proposals[-1]
        fresh = centre + normal_points(count, dimension, len(points)) @ factor.T
        added = from_autocovariances(_autocovariances(fresh, likelihood, seasons, lags))
        points, reflections = np.vstack([points, fresh]), np.vstack([reflections, added])
        parts.append(likelihood(added))
        densities = [np.log(n) + _log_normal(points, *shape) for n, *shape in proposals]
        ratios = _log_normal(points, *proposals[0][1:]) - np.logaddexp.reduce(densities)
        evidence = with_prior(Evidence(*map(np.concatenate, zip(*parts, strict=True))), ratios)
        weights = np.exp(evidence.log_weights - evidence.log_weights.max()).sum(axis=(1, 2))
        if _effective(weights) > ENOUGH_POINTS or len(proposals) == MAX_ROUNDS:
            break
        proposals.append((LATER_POINTS, *_proposal(points, evidence.log_weights.max(axis=(1, 2)))))
    return Candidates(
        tuple(likelihood.scales),
        likelihood.way,
        lambda index: Process(reflections[index], PARAMETERS, seasons),
        evidence._replace(log_weights=evidence.log_weights + log_prior),
    )


def _autocovariances(
    points: FloatArray, likelihood: Likelihood, seasons: tuple[float, ...], lags: int
) -> FloatArray:
    """Return those of the differenced series, for standard normal ``points`` of the prior."""
    way, timescale = likelihood.way, int(likelihood.period > 1)
    steps, normals = np.arange(lags + way.degree + 1), iter(points.T[:, :, None])

    def drawn(prior: tuple[float, float]) -> FloatArray:
        return prior[0] + prior[1] * next(normals)

    def powers(factors: FloatArray) -> FloatArray:
        return np.cumprod(np.where(steps > 0, factors, 1.0), axis=1, dtype=np.float64)

    walk = special.expit(drawn(LOGIT_WALK_SHARE[timescale]))
    correlation = ATANH_NOISE_CORRELATION if way.order else ATANH_STATIONARY_CORRELATION
    total = (1 - walk * (1 if way.order else 0.5)) * powers(np.tanh(drawn(correlation)))
    slope = np.exp(drawn(LOG_SLOPE_VARIANCE[timescale]))
    slope *= special.ndtr(points[:, 2:3]) > WITHOUT_SLOPE
    fading = powers(np.exp(-np.exp(-drawn(LOG_SLOPE_MEMORY))))
    for period in seasons:
        size, memory = (
            np.exp(drawn(LOG_SEASON_VARIANCE)),
            np.exp(drawn(LOG_SEASON_MEMORY[timescale])),
        )
        shape = np.minimum(special.ndtr(next(normals)[:, 0]) * len(ROLL_OFFS), len(ROLL_OFFS) - 1)
        pattern = _seasonal_correlations(period, len(steps))[shape.astype(int)]
        total += size * powers(np.exp(-1 / (memory * period))) * pattern
    if way.order:
        total = _differenced(total, 1) + (slope * fading)[:, :-1]
    total[:, :1] += walk * (1 if way.order else 0.5)  # without a difference, it is white noise
    for _ in range(way.seasonal):
        total = _differenced(total, way.period)
    return np.ascontiguousarray(total)


def _differenced(autocovariances: FloatArray, lag: int) -> FloatArray:
    earlier = np.abs(np.arange(autocovariances.shape[1] - lag) - lag)
    return 2 * autocovariances[:, :-lag] - autocovariances[:, lag:] - autocovariances[:, earlier]


@lru_cache(maxsize=16)
def _seasonal_correlations(period: float, count: int) -> FloatArray:
    """Return the autocorrelations of a random periodic pattern, a row for each roll-off."""
    harmonics = np.arange(1.0, period // 2 + 1)
    variances = harmonics ** -ROLL_OFFS[:, None] * np.where(2 * harmonics == period, 0.5, 1)
    waves = np.cos(2 * np.pi / period * np.outer(harmonics, np.arange(count)))
    return variances @ waves / variances.sum(axis=1, keepdims=True)


def _proposal(points: FloatArray, log_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and Cholesky factor of a normal law a little wider than the points."""
    log_weights = log_weights - log_weights.max()
    while _effective(weights := np.exp(log_weights)) < PROPOSAL_POINTS:
        log_weights = 0.7 * log_weights
    covariance = 1.2 * np.cov(points.T, aweights=weights) + 1e-4 * np.eye(points.shape[1])
    return weights @ points / weights.sum(), np.asarray(np.linalg.cholesky(covariance), float)


def _effective(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _log_normal(points: FloatArray, centre: FloatArray, factor: FloatArray) -> FloatArray:
    standard = (points - centre) @ np.linalg.inv(factor).T
    return -(standard**2).sum(axis=1) / 2 - np.log(factor.diagonal()).sum()
