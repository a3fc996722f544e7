"""Writing a fit to standardised differences as a model of the series itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core.arrays import FloatArray, generator
from ..model.families import linear
from ..model.network import Model
from ..model.uncertainty import Uncertainty
from ..theory.stationarity.integration import on_levels
from .average import DRAWS
from .contest import STREAM, Networks
from .draws import linear_draws
from .residuals import held_out_noise
from .selection import Setting


class Choice(NamedTuple):
    """The linear settings, the heaviest first, and any networks that share the fits with them."""

    settings: Sequence[Setting]
    networks: Networks | None

    @property
    def network(self) -> Networks | None:
        """The networks, if the central model is one of them."""
        return self.networks if self.networks and self.networks.central else None

    @property
    def setting(self) -> Setting:
        """The central model's setting."""
        return self.network.setting if self.network else self.settings[0]

    @property
    def errors(self) -> FloatArray:
        """The central model's held-out errors."""
        return self.network.errors if self.network else self.settings[0].linear.errors


def assembled(choice: Choice, **fields: Any) -> Model:
    """Return the model with its plausible fits, on the transform's scale, its unit roots exact."""
    networks = choice.networks
    model = networks.central if networks and networks.central else _linear_model(choice.settings[0])
    count = networks.linear_draws() if networks else DRAWS
    groups = list(linear_draws(choice.settings, count, model.lags, generator(STREAM)))
    groups += [networks.draws] if networks else []
    return model.replace(**fields, uncertainty=Uncertainty(tuple(groups)))


def _linear_model(setting: Setting) -> Model:
    scale, way, fit = setting.scale, setting.differencing, setting.linear
    centre = 0.0 if way.degree else scale.centre
    constant = scale.spread * fit.constant + centre * fit.polynomial.sum()
    if len(fit.polynomial) == 1:  # no idle lag, for which the gaps may leave no room
        model = linear(0.0 - way.polynomial[1:] if way.degree else [0.0], constant)
    else:
        model = linear(0.0 - fit.polynomial[1:], constant)
        model = on_levels(model, way.order, way.seasonal, way.period) if way.degree else model
    return model.replace(noise=held_out_noise(fit.errors, scale.spread), transform=scale.transform)
