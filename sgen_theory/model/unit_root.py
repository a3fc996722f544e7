"""Models of a differenced series, which have no level of their own."""

import numpy as np

from ..core.arrays import generator
from ..core.errors import SgenError
from .arithmetic import FLOAT64
from .network import Model

# The share of the weights' size by which rounding may miss a unit root.
_ROUNDING = 1e-13


def refuse_unit_root(model: Model, lacking: str) -> None:
    """Refuse a model for which g(x + c) = g(x) + c, so that all levels are alike.

    Its units must see differences only. Saturated ones that see the level may yet pull it back.
    """
    graph, sizes = model.graph, np.abs(model.graph.bank.values).sum(axis=1)
    if graph.black_boxes:
        return
    filtered = graph.bank.values @ generator(0).normal(size=(model.lags, 4))
    sums = graph.bank.values.sum(axis=1)
    sums *= np.abs(sums) > _ROUNDING * sizes
    with np.errstate(all="ignore"):
        here, there = (graph.forward(FLOAT64, filtered + c * sums[:, None]) for c in (0, 1))
        slack = _ROUNDING * (sizes.sum() + np.abs(here[-1]))
        if not (np.abs(there[-1] - here[-1] - 1) < slack).all():
            return
    inputs = zip(graph.activations, *map(graph.unit_inputs, (here, there)), strict=True)
    if all(unit.is_identity or np.allclose(a, b, 0, _ROUNDING) for unit, a, b in inputs):
        raise SgenError(
            f"the model has a unit root: its level wanders or drifts for ever, so it has no "
            f"{lacking}; use sg.forecast or sg.ensemble over the steps that you need"
        )
