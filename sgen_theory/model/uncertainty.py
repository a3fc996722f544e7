"""What the data leave open about a fit: equally weighted draws of the fits that they allow."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, float_array, instance, listed, whole_number
from ..core.errors import SgenError
from ..core.limits import MAX_LAGS
from ..core.records import Record
from .gaps import last_stretch
from .layers import layer
from .noise import Noise, checked_noise
from .transform import BoxCox

MAX_DRAWS = 10_000
MAX_DRAWN_WEIGHTS = 5_000_000
MAX_UNIT_ROOTS = 5
# A decimal of 15 digits survives float64. One digit is left for the sums that make a root exact.
_EXACT_DIGITS = 14
# A stated unit root may be missed by this share of the weights' size, which is round-off.
_ROOT_TOLERANCE = 1e-9


class Draws(Record):
    """K fits on one scale, with L lags and H tanh units each. On the ``transform``'s scale, k is

    ``x[t] = shortcuts[k] . lags + outputs[k] . tanh(hidden[k] @ lags + biases[k]) + constants[k]
    + noise_sizes[k] * noise``.

    Weights are on levels, lag 1 first. Draw k is a model of its ``unit_roots[k]``-th differences:
    (1 - z) to that power divides its shortcut polynomial and each unit's weights. The shapes are
    (K, L) for ``shortcuts``, (K, H, L) for ``hidden``, (K, H) for ``biases`` and ``outputs``, and
    (K,) for the rest. Leave out the units if there are none.
    """

    transform: BoxCox | None
    noise: Noise
    shortcuts: FloatArray
    constants: FloatArray
    noise_sizes: FloatArray
    unit_roots: Any
    hidden: Any = None
    biases: Any = None
    outputs: Any = None

    def _checked(self) -> dict[str, Any]:
        if self.transform is not None:
            instance(self.transform, "transform", BoxCox, "BoxCox(power)")
        checked_noise(self.noise)
        count, lags = _finite(self.shortcuts, "shortcuts", (None, None)).shape
        whole_number(count, "the number of draws", maximum=MAX_DRAWS)
        whole_number(lags, "the draws' number of lags", maximum=MAX_LAGS)
        units = 0
        if self.outputs is not None:
            units = _finite(self.outputs, "outputs", (count, None)).shape[1]
        shapes: dict[str, tuple[int, ...]] = {
            "shortcuts": (count, lags),
            "hidden": (count, units, lags),
            **dict.fromkeys(("biases", "outputs"), (count, units)),
            **dict.fromkeys(("constants", "noise_sizes", "unit_roots"), (count,)),
        }
        arrays = {
            name: np.zeros(shape)
            if getattr(self, name) is None and 0 in shape
            else _finite(getattr(self, name), name, shape)
            for name, shape in shapes.items()
        }
        if (arrays["noise_sizes"] < 0).any():
            raise SgenError("noise_sizes must not be negative")
        roots = arrays["unit_roots"]
        if not np.isin(roots, range(min(MAX_UNIT_ROOTS, lags) + 1)).all():
            raise SgenError(
                f"unit_roots must be whole numbers from 0 to {min(MAX_UNIT_ROOTS, lags)}"
            )
        _require_roots(_polynomials(arrays["shortcuts"]), roots, "shortcuts")
        _require_roots(arrays["hidden"], roots, "hidden")
        return arrays | {"unit_roots": roots.astype(np.int64)}

    @property
    def count(self) -> int:
        """K, the number of draws."""
        return len(self.shortcuts)

    @property
    def lags(self) -> int:
        """L, the number of past values that the draws see."""
        return int(self.shortcuts.shape[1])

    def can_follow(self, history: FloatArray, whole: bool = True) -> bool:
        """Say whether a history has a window to start from, and suits the transform.

        Unless ``whole`` is set, only its ``last_stretch`` must suit it.
        """
        if last_stretch(history, self.lags, not self.outputs.any()) is None:
            return False
        if self.transform is None or self.transform.signed:
            return True
        lowest = np.nanmin(history if whole else self.last_stretch(history))
        return bool(lowest >= 0 if self.transform.power > 0 else lowest > 0)

    def last_stretch(self, history: FloatArray) -> FloatArray:
        """Return all that a run needs of a history that it ``can_follow``."""
        stretch = last_stretch(history, self.lags, not self.outputs.any())
        assert stretch is not None
        return stretch

    def model_fields(self, index: int, of_differences: bool = False) -> dict[str, Any]:
        """Return one draw as arguments of ``Model``, with its unit roots exact or divided out."""
        roots, constant = int(self.unit_roots[index]), self.constants[index : index + 1]
        used = self.outputs[index] != 0
        written = _without_roots if of_differences else _with_exact_roots
        shortcut = -written(_polynomials(self.shortcuts[index]), roots)[1:] + 0.0
        shortcut = shortcut if shortcut.size else np.zeros(1)
        layers = [layer([np.zeros(shortcut.size)], constant)] if constant.any() else []
        if used.any():
            rows = [written(row, roots) for row in self.hidden[index, used]]
            rows = [row if row.size else np.zeros(1) for row in rows]
            units = layer(rows, self.biases[index, used], "tanh")
            layers = [units, layer([self.outputs[index, used]], constant)]
        size = float(self.noise_sizes[index])
        lengths = {k: v * size for k, v in self.noise.fields().items() if k != "df"}
        noise = self.noise.replace(**lengths) if size else None
        transform = None if of_differences else self.transform
        return {"layers": layers, "shortcut": shortcut, "noise": noise, "transform": transform}

    def __repr__(self) -> str:
        scale = f", {self.transform.label} scale" if self.transform else ""
        return f"Draws({self.count} of {self.lags} lags, {self.outputs.shape[1]} tanh units{scale})"


class Uncertainty(Record):
    """The fits that the data allow, in ``groups`` of ``Draws``. Every draw has the same weight."""

    groups: tuple[Draws, ...]

    def _checked(self) -> dict[str, Any]:
        groups = listed(self.groups, "groups")
        for group in groups:
            instance(group, "each group", Draws, "a Draws")
        whole_number(sum(each.count for each in groups), "the number of draws", maximum=MAX_DRAWS)
        weights = sum(each.shortcuts.size + each.hidden.size for each in groups)
        whole_number(weights, "the number of the draws' weights", maximum=MAX_DRAWN_WEIGHTS)
        return {"groups": groups}

    @property
    def count(self) -> int:
        """The number of draws in all groups."""
        return sum(group.count for group in self.groups)

    def following(self, history: FloatArray, whole: bool = True) -> "Uncertainty | None":
        """Return the groups that can start from a history, or ``None`` if none can."""
        kept = tuple(group for group in self.groups if group.can_follow(history, whole))
        return self if len(kept) == len(self.groups) else Uncertainty(kept) if kept else None

    def spread(self, count: int) -> Iterator[tuple[Draws, int]]:
        """Yield the group and the index of ``count`` evenly spread draws, or of all if fewer."""
        places = [(group, index) for group in self.groups for index in range(group.count)]
        count = min(count, len(places))
        return (places[(2 * rank + 1) * len(places) // (2 * count)] for rank in range(count))


def _finite(values: Any, name: str, shape: tuple[int | None, ...]) -> FloatArray:
    array = float_array(values, name)
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, size) for size, wanted in sizes):
        wanted = " x ".join("any" if size is None else str(size) for size in shape)
        raise SgenError(f"the draws' {name} must have the shape {wanted}, not {array.shape}")
    if not np.isfinite(array).all():
        raise SgenError(f"the draws' {name} must be finite numbers")
    return array


def _polynomials(shortcuts: FloatArray) -> FloatArray:
    return np.concatenate([np.ones((*shortcuts.shape[:-1], 1)), -shortcuts], axis=-1)


def _require_roots(polynomials: FloatArray, roots: FloatArray, name: str) -> None:
    """Refuse polynomials, along the last axis, that (1 - z)^roots does not divide."""
    for order in range(1, int(roots.max()) + 1):
        polynomials, roots = polynomials[roots >= order], roots[roots >= order]
        with np.errstate(over="ignore", invalid="ignore"):
            sizes, sums = np.abs(polynomials).sum(axis=-1), polynomials.cumsum(axis=-1)
        if not (np.abs(sums[..., -1]) <= _ROOT_TOLERANCE * sizes).all():
            raise SgenError(f"the draws' {name} lack the unit roots that unit_roots states")
        polynomials = sums[..., :-1]


def _without_roots(polynomial: FloatArray, roots: int) -> FloatArray:
    for _ in range(roots):
        polynomial = polynomial.cumsum()[:-1]
    return polynomial


def _with_exact_roots(polynomial: FloatArray, roots: int) -> FloatArray:
    """Round to decimals that (1 - z)^roots divides exactly: a float means what it prints as."""
    if not roots or not polynomial.any():
        return polynomial
    power = max(math.floor(math.log10(np.abs(polynomial).max())) + 1 - _EXACT_DIGITS, -300)
    whole = np.round(_without_roots(polynomial, roots) / 10.0**power)
    for _ in range(roots):
        whole = np.diff(whole, prepend=0, append=0)
    return np.array([float(f"{each:.0f}e{power}") for each in whole])
