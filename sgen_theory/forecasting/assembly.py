"""Writing a fit to standardised differences as a model of the series itself."""

import math
from typing import Any

import numpy as np

from ..model.families import linear, two_layer
from ..model.network import Model
from ..model.noise import Resampled
from ..model.uncertainty import Draws, Uncertainty
from ..theory.stationarity.integration import difference_terms, on_levels
from .contest import Choice
from .filters import is_stable, lagged, polynomial_of, weighted_sum

DRAWS = 200


def held_out_noise(choice: Choice) -> Resampled:
    """Return the centred held-out errors, blurred by sd / n^(1/3).

    That is the rate at which a kernel estimates quantiles best, and on a short series it widens
    the intervals about as much as Student's t would. The blur also takes in the errors' mean, as
    of a trend that was fitted without drift: centring alone would hide that bias.
    """
    errors = choice.setting.scale.spread * choice.errors[~np.isnan(choice.errors)]
    bias = float(errors.mean())
    errors = errors - bias
    # By the quartiles where they say less, so that one outlier does not blur every error.
    quartile_sd = np.subtract(*np.quantile(errors, [0.75, 0.25])) / 1.349
    size = float(np.clip(1.5 * quartile_sd, errors.std() / 100, errors.std()))
    size = max(size, 1e-12 * choice.setting.scale.spread)
    return Resampled(errors, math.hypot(size / len(errors) ** (1 / 3), bias))


def assembled(choice: Choice, rng: np.random.Generator, **fields: Any) -> Model:
    """Return the model, on the transform's own scale, with its unit roots exact."""
    scale, way, network = choice.setting.scale, choice.setting.differencing, choice.network
    centre = 0.0 if way.degree else scale.centre
    polynomial = choice.polynomial
    shortcut = np.zeros(max(len(polynomial) - 1, 1))
    shortcut[: len(polynomial) - 1] -= polynomial[1:]
    constant = scale.spread * choice.constant + centre * polynomial.sum()
    if network is None:
        model = linear(shortcut, constant)
    else:
        hidden = np.zeros((len(network.hidden), len(shortcut)))
        hidden[:, : network.hidden.shape[1]] = network.hidden / scale.spread
        model = two_layer(
            hidden,
            choice.share * scale.spread * network.output,
            bias=network.bias - centre * hidden.sum(axis=1),
            output_bias=constant,
            shortcut=shortcut,
        )
    fields |= {"noise": held_out_noise(choice), "transform": scale.transform}
    if way.degree:
        model = on_levels(model, way.order, way.seasonal, way.period)
    return model.replace(**fields, uncertainty=Uncertainty((_linear_draws(choice, DRAWS, rng),)))


def _linear_draws(choice: Choice, count: int, rng: np.random.Generator) -> Draws:
    """Return stable draws about the linear fit, from its weights' Gaussian posterior."""
    setting, fit = choice.setting, choice.setting.linear
    scale, way = setting.scale, setting.differencing
    series = fit.smoother.apply(setting.differences) if fit.smoother else setting.differences
    outer = fit.smoother.polynomial() if fit.smoother else np.ones(1)
    design = np.column_stack([lagged(series, fit.lags), np.ones(len(series))])
    design = design[~np.isnan(series + design.sum(axis=1))]
    variance = float(np.nanmean(fit.errors**2)) + 1e-24
    sizes, axes = np.linalg.eigh(design.T @ design)
    spreads = np.sqrt(variance / (np.maximum(sizes, 0) + variance))
    changes = spreads * rng.standard_normal((count, len(sizes))) @ axes.T
    terms = difference_terms(way.order, way.seasonal, way.period)
    difference = np.array([terms.get(lag, 0.0) for lag in range(way.degree + 1)], float)
    shortcuts, constants = [], []
    for change in changes:
        step = np.convolve(outer, polynomial_of(fit.lags, change[:-1], 0.0))
        tried = (weighted_sum([fit.polynomial, step], [1, size]) for size in (1, -1, 0))
        polynomial = next(filter(is_stable, tried), weighted_sum([fit.polynomial, step], [1, 0]))
        constant = scale.spread * (fit.constant + change[-1] * bool(fit.constant))
        constants.append(constant + (0.0 if way.degree else scale.centre * polynomial.sum()))
        shortcuts.append(-np.convolve(polynomial, difference)[1:])
    return Draws(
        scale.transform,
        held_out_noise(Choice(setting)),
        np.array(shortcuts) if len(shortcuts[0]) else np.zeros((count, 1)),
        np.array(constants),
        np.sqrt(len(design) / rng.chisquare(len(design), count)),
        np.full(count, way.order + way.seasonal),
    )
