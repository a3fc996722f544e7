"""Writing a fit to standardised differences as a model of the series itself."""

from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import FloatArray
from ..model.families import linear
from ..model.network import Model
from ..model.uncertainty import Draws, Uncertainty
from ..theory.stationarity.integration import difference_terms, on_levels
from .contest import Networks
from .filters import is_stable, lagged, polynomial_of, weighted_sum
from .residuals import held_out_noise
from .selection import Setting

DRAWS = 200


class Choice(NamedTuple):
    """The best linear setting, and any networks that share the plausible fits with it."""

    leader: Setting
    networks: Networks | None

    @property
    def network(self) -> Networks | None:
        """The networks, if the central model is one of them."""
        return self.networks if self.networks and self.networks.central else None

    @property
    def setting(self) -> Setting:
        """The central model's setting."""
        return self.network.setting if self.network else self.leader

    @property
    def errors(self) -> FloatArray:
        """The central model's held-out errors."""
        return self.network.errors if self.network else self.leader.linear.errors


def assembled(choice: Choice, rng: np.random.Generator, **fields: Any) -> Model:
    """Return the model, on the transform's own scale, with its unit roots exact."""
    leader, networks = choice
    count = networks.linear_draws() if networks else DRAWS
    groups = [_linear_draws(leader, count, rng)] if count else []
    fields["uncertainty"] = Uncertainty((*groups, networks.draws) if networks else tuple(groups))
    if networks and networks.central:
        return networks.central.replace(**fields)
    scale, way, polynomial = leader.scale, leader.differencing, leader.linear.polynomial
    centre = 0.0 if way.degree else scale.centre
    shortcut = np.zeros(max(len(polynomial) - 1, 1))
    shortcut[: len(polynomial) - 1] -= polynomial[1:]
    model = linear(shortcut, scale.spread * leader.linear.constant + centre * polynomial.sum())
    if way.degree:
        model = on_levels(model, way.order, way.seasonal, way.period)
    noise = held_out_noise(leader.linear.errors, scale.spread)
    return model.replace(**fields, noise=noise, transform=scale.transform)


def _linear_draws(setting: Setting, count: int, rng: np.random.Generator) -> Draws:
    """Return stable draws about the linear fit, from its weights' Gaussian posterior."""
    scale, way, fit = setting.scale, setting.differencing, setting.linear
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
        held_out_noise(fit.errors, scale.spread),
        np.array(shortcuts) if len(shortcuts[0]) else np.zeros((count, 1)),
        np.array(constants),
        np.sqrt(len(design) / rng.chisquare(len(design), count)),
        np.full(count, way.order + way.seasonal),
    )
