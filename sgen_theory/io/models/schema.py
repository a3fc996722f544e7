"""The schema of the model file, and JSON checked against a schema."""

import json
from collections import Counter
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Discriminator, FailFast, Field, Tag, ValidationError

from ...core.errors import SgenError, brief
from ...core.limits import MAX_FILE_BYTES, MAX_JSON_PARTS, MAX_PARAMETERS
from ...model.uncertainty import MAX_DRAWS

FORMAT = "sgen-model/1"
# The same with formulas, symbols, a graph or a fit's uncertainty, which version 0.1.0 cannot read.
EXTENDED_FORMAT = "sgen-model/1.1"

# Numbers are left to the model's own checks, which know exact strings and name the entry at fault.
Numbers: TypeAlias = list[Any]

Item = TypeVar("Item")
# Stops at the first bad item: an error for each of millions would not fit in memory.
Items: TypeAlias = Annotated[list[Item], FailFast()]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class ComponentEntry(_Strict):
    K: Any
    a: Any = 1
    phi: Any = 0


class FourierEntry(_Strict):
    fourier: Items[ComponentEntry] = Field(min_length=1)
    offset: Any = 0


class PackedEntry(_Strict):
    float64: str


Row = Annotated[
    Annotated[Numbers, Tag("")]
    | Annotated[FourierEntry, Tag(" ")]
    | Annotated[PackedEntry, Tag("  ")],
    Discriminator(lambda row: ("  " if "float64" in row else " ") if isinstance(row, dict) else ""),
]


class LayerEntry(_Strict):
    weights: Items[Row]
    bias: Numbers | None = None
    activation: str


class RadialEntry(_Strict):
    centers: Items[Numbers]
    widths: Numbers | None = None
    activation: str = "gaussian"


AnyLayer = Annotated[
    Annotated[LayerEntry, Tag("")] | Annotated[RadialEntry, Tag(" ")],
    Discriminator(lambda entry: " " if isinstance(entry, dict) and "centers" in entry else ""),
]


class NodeEntry(_Strict):
    kind: Literal[
        "filters", "constant", "parameter", "linear", "apply", "take", "add", "multiply", "join"
    ]
    of: Items[int] = []
    weights: Items[Row] = []
    values: Numbers = []
    name: str = ""
    value: Any = None
    activation: str = ""
    units: Items[int] = []


class GaussianEntry(_Strict):
    kind: Literal["gaussian"]
    sigma: Any


class UniformEntry(_Strict):
    kind: Literal["uniform"]
    half_width: Any


class StudentEntry(_Strict):
    kind: Literal["student_t"]
    df: Any
    scale: Any = 1


class ResampledEntry(_Strict):
    kind: Literal["resampled"]
    residuals: Items[float]
    bandwidth: Any = 0


NoiseEntry = Annotated[
    GaussianEntry | UniformEntry | StudentEntry | ResampledEntry, Field(discriminator="kind")
]


class TransformEntry(_Strict):
    kind: Literal["box_cox"]
    power: Any
    signed: bool = False


class TimelineEntry(_Strict):
    last: float | str
    step: float | str
    zone: str | None = None
    calendar: dict[str, Items[str]] = {}


class DrawsEntry(_Strict):
    transform: TransformEntry | None = None
    noise: NoiseEntry
    lags: int = Field(ge=1)
    units: int = Field(0, ge=0)
    unit_roots: Items[int] = Field(min_length=1, max_length=MAX_DRAWS)
    shortcuts: PackedEntry
    constants: PackedEntry
    noise_sizes: PackedEntry
    hidden: PackedEntry | None = None
    biases: PackedEntry | None = None
    outputs: PackedEntry | None = None


class ModelEntry(_Strict):
    format: Literal["sgen-model/1", "sgen-model/1.1"]
    lags: Any = None
    gain: Any = 1
    layers: Items[AnyLayer] = []
    graph: Items[NodeEntry] = Field([], min_length=1)
    formula: str | None = None
    parameters: dict[str, Any] = Field({}, max_length=MAX_PARAMETERS)
    assumptions: dict[str, dict[str, bool]] = Field({}, max_length=MAX_PARAMETERS)
    shortcut: Numbers | None = None
    noise: NoiseEntry | None = None
    history: Numbers | None = None
    transform: TransformEntry | None = None
    timeline: TimelineEntry | None = None
    name: str | None = None
    notes: Items[Annotated[Items[str], Field(min_length=2, max_length=2)]] = []
    uncertainty: Items[DrawsEntry] = Field([], min_length=1, max_length=MAX_DRAWS)


Schema = TypeVar("Schema", bound=BaseModel)


def require_few_parts(content: bytes) -> None:
    """Refuse JSON with too many lists, objects and strings. Each costs far more than a number."""
    if content.count(b",") > MAX_FILE_BYTES // 2:
        raise SgenError(f"the JSON has over {MAX_FILE_BYTES // 2:,} numbers; pack its weights")
    parts = content.count(b"[") + content.count(b"{") + content.count(b'"') // 2
    if parts > MAX_JSON_PARTS:
        raise SgenError(
            f"the JSON has {parts:,} lists, objects and strings, past the limit of "
            f"{MAX_JSON_PARTS:,}; write numbers without quotes, or use fewer units"
        )


def parse_json(content: bytes) -> Any:
    """Return a file's JSON value."""
    require_few_parts(content)
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise SgenError("the JSON is nested far deeper than any model file") from None
    except SgenError:
        raise
    except ValueError as error:
        raise SgenError(
            f"this is not valid JSON ({error}); the file may be truncated, or of another kind"
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise SgenError(f"the key {brief(key)} appears twice; keep one")
    return entries


def validated(schema: type[Schema], data: Any) -> Schema:
    """Return JSON data as a schema's object, or refuse it, naming the first key at fault."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        # A mistyped key is also a missing one, and its own name says more.
        fault = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    steps = (
        f"[{s}]" if isinstance(s, int) else f".{s}"
        for s in fault["loc"]
        if s not in ("", " ", "  ")
    )
    place = "".join(steps).lstrip(".") or "the file"
    if fault["type"] == "extra_forbidden":
        raise SgenError(f"unknown key {brief(place, 80)}; correct its spelling or remove it")
    if fault["type"] == "missing":
        raise SgenError(f"the key {place!r} is missing; add it")
    if fault["type"] == "model_type":
        raise SgenError(f"{place} must be a JSON object, not {brief(fault['input'])}")
    raise SgenError(f"{place}: {fault['msg'].lower()}, not {brief(fault['input'])}")
