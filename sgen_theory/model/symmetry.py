"""Symmetries that follow from a network's structure."""

from .network import Model


def is_odd(model: Model) -> bool:
    """Say whether g(-x) = -g(x), because every activation is odd and no unit has a bias."""
    return all(layer.activation.odd and not layer.bias.values.any() for layer in model.stack)
