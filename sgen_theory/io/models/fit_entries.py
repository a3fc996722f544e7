"""The noise, the transform and a fit's uncertainty, as a model file holds them."""

import math
from typing import Any

import sympy

from ...core.errors import SgenError
from ...model.noise import Gaussian, Noise, Resampled, StudentT, Uniform
from ...model.transform import BoxCox
from ...model.uncertainty import Draws, Uncertainty
from .schema import DrawsEntry, NoiseEntry, TransformEntry
from .terms import number_entry, packed_entry, unpacked

_NOISE_KINDS: dict[str, type[Noise]] = {
    "gaussian": Gaussian,
    "uniform": Uniform,
    "student_t": StudentT,
    "resampled": Resampled,
}
_PACKED = ("shortcuts", "constants", "noise_sizes", "hidden", "biases", "outputs")


def noise_entry(noise: Noise) -> dict[str, Any]:
    """Return a law's kind and its fields."""
    kind = next(name for name, cls in _NOISE_KINDS.items() if isinstance(noise, cls))
    return {"kind": kind} | {
        name: number_entry(value) if isinstance(value, sympy.Expr) else value.tolist()
        for name, value in noise.fields().items()
    }


def read_noise(entry: NoiseEntry) -> Noise:
    """Return the law that an entry describes."""
    return _NOISE_KINDS[entry.kind](**entry.model_dump(exclude={"kind"}))


def transform_entry(transform: BoxCox) -> dict[str, Any]:
    """Return a transform's kind and its fields."""
    return {"kind": "box_cox", "power": number_entry(transform.power), "signed": transform.signed}


def read_transform(entry: TransformEntry) -> BoxCox:
    """Return the transform that an entry describes."""
    return BoxCox(entry.power, entry.signed)


def uncertainty_entry(uncertainty: Uncertainty) -> list[dict[str, Any]]:
    """Return each group of draws, with its floats packed."""
    return [
        {
            **({"transform": transform_entry(group.transform)} if group.transform else {}),
            "noise": noise_entry(group.noise),
            "lags": group.lags,
            "units": group.outputs.shape[1],
            "unit_roots": group.unit_roots.tolist(),
            **{key: packed_entry(array) for key in _PACKED if (array := getattr(group, key)).size},
        }
        for group in uncertainty.groups
    ]


def read_uncertainty(entries: list[DrawsEntry]) -> Uncertainty:
    """Return the draws that the entries describe."""
    groups = []
    for index, entry in enumerate(entries):
        try:
            groups.append(_read_draws(entry))
        except SgenError as error:
            raise SgenError(f"uncertainty[{index}]: {error}") from None
    return Uncertainty(tuple(groups))


def _read_draws(entry: DrawsEntry) -> Draws:
    count, units, lags = len(entry.unit_roots), entry.units, entry.lags
    shapes = (count, lags), (count,), (count,), (count, units, lags), (count, units), (count, units)
    arrays = {}
    for key, shape in zip(_PACKED, shapes, strict=True):
        values = unpacked(packed) if (packed := getattr(entry, key)) else None
        if (found := 0 if values is None else values.size) != math.prod(shape):
            sizes = " x ".join(map(str, shape))
            raise SgenError(f"{key} has {found:,} numbers, but needs {sizes}; the file is damaged")
        if values is not None:
            arrays[key] = values.reshape(shape)
    transform = read_transform(entry.transform) if entry.transform else None
    return Draws(transform, read_noise(entry.noise), unit_roots=entry.unit_roots, **arrays)
